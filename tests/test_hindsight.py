"""`best_in_hindsight` and `regret`."""

import tracemalloc

import numpy as np
import pytest

import conic
import ufo_fast as uf
from learners import make_domain
from loss_table import LOSS_KINDS
from processes import run_python
from ufo_fast.hindsight import first_order, interior

LOSSES = list(LOSS_KINDS)
SUPERVISED = [name for name in LOSSES if hasattr(getattr(uf.losses, name), "y")]
TRUTH = np.array([0.4, 0.3, 0.2, 0.1])
DOMAINS = {
    "wide ball": lambda: uf.Ball(4, radius=20.0),
    "tight ball": lambda: uf.Ball(4, radius=0.2),
    "off-centre ball": lambda: uf.Ball(4, radius=1.5, center=[3.0, -1.0, 2.0, 0.5]),
    "wide box": lambda: uf.Box(-20.0, 30.0, dim=4),
    "tight box": lambda: uf.Box([-1, 0.5, -1, 0], [0.1, 1, 1, 0.05]),
    "pinned box": lambda: uf.Box([-1, 0.7, -1, 0], [1, 0.7, 1, 0]),
    "simplex": lambda: uf.Simplex(4),
    "capped simplex": lambda: uf.CappedSimplex([0, 0.1, 0.2, 0], [0.3, 0.5, 0.2, 0.6]),
    "L1 ball": lambda: uf.L1Ball(4, radius=0.5, center=[0.1, 0.2, 0.3, 0.4]),
    # Its first two rows make an equality, and the last repeats the third.
    "polytope": lambda: uf.Polytope(
        0, 0.6, A_ub=[[1] * 4, [-1] * 4, [1, 1, 0, 0], [2, 2, 0, 0]], b_ub=[1, -1, 0.4, 0.8]
    ),
    "custom": lambda: make_domain("custom", 4),
}


def problem(name, rows=60, *, l2=0.0, truth=TRUTH, noise=0.3, seed=0, spoil=lambda X: X):
    rng = np.random.default_rng(seed)
    X = spoil(rng.normal(size=(rows, len(truth))))
    y = X @ truth + noise * rng.normal(size=rows)
    return LOSS_KINDS[name].on(truth + noise * X if name == "Quadratic" else X, y, l2=l2)


def total(losses, action):
    return losses.values(action).sum()


def assert_agrees_with_clarabel(losses, domain):
    best, theirs = uf.best_in_hindsight(losses, domain), total(losses, conic.solve(losses, domain))
    assert domain.contains(best.action)
    assert best.total_loss == pytest.approx(total(losses, best.action), rel=1e-12, abs=1e-12)
    assert best.total_loss == pytest.approx(theirs, rel=0, abs=1e-7)
    assert 0 <= best.gap <= 1e-8
    assert best.total_loss - best.gap <= theirs + 1e-11
    return best.action


@pytest.mark.parametrize("l2", [0.0, 0.05])
@pytest.mark.parametrize("domain", DOMAINS)
@pytest.mark.parametrize("name", LOSSES)
def test_every_loss_on_every_domain_agrees_with_clarabel(name, domain, l2):
    action = assert_agrees_with_clarabel(problem(name, l2=l2), DOMAINS[domain]())
    if domain == "wide ball" and (l2 or name not in ("Linear", "LogWealth")):
        assert np.linalg.norm(action) < 19
    if domain == "off-centre ball" and name not in ("Logistic", "Hinge", "LogWealth"):
        assert np.linalg.norm(action - DOMAINS[domain]().center) == pytest.approx(1.5)


@pytest.mark.parametrize("name", LOSSES)
def test_an_optimum_on_a_face_of_the_simplex_agrees_with_clarabel(name):
    losses = problem(name, truth=np.array([1, 0.8, -1, 0]), spoil=lambda X: X - [0, 0, 2, 0])
    assert assert_agrees_with_clarabel(losses, uf.Simplex(4)).min() < 1e-9


@pytest.mark.parametrize("domain", ["wide ball", "tight ball", "wide box", "simplex"])
@pytest.mark.parametrize("name", LOSSES[2:])
@pytest.mark.parametrize(
    "settings",
    [
        dict(spoil=lambda X: X[:, [0, 0, 1, 1]] * [1, 1, 1, 0]),
        dict(spoil=np.round, noise=0.0),
        dict(rows=2),
    ],
    ids=["rank two", "exact ties", "fewer rows than columns"],
)
def test_degenerate_rows_agree_with_clarabel(name, domain, settings):
    assert_agrees_with_clarabel(problem(name, **settings), DOMAINS[domain]())


@pytest.mark.parametrize("name", LOSSES[2:])
@pytest.mark.parametrize("units", [[1e-9, 1e9, 1.0, 1e4], [1e-60] * 4, [1e60] * 4])
def test_the_features_units_do_not_matter(name, units):
    losses, box, units = problem(name), DOMAINS["tight box"](), np.array(units)
    if name == "LogWealth":
        scaled = uf.losses.LogWealth(losses.price_ratios * units)
    else:
        scaled = LOSS_KINDS[name].build(losses.X * units, losses.y)
    best = uf.best_in_hindsight(scaled, uf.Box(box.lower / units, box.upper / units))
    assert best.total_loss == pytest.approx(uf.best_in_hindsight(losses, box).total_loss, rel=1e-11)


@pytest.mark.parametrize("name", SUPERVISED)
def test_a_vast_domain_gives_the_same_optimum(name):
    losses = problem(name)
    expected = uf.best_in_hindsight(losses, DOMAINS["wide ball"]()).total_loss
    for domain in (uf.Ball(4, radius=1e9), uf.Box(-20.0, 1e9, dim=4), uf.L1Ball(4, radius=1e9)):
        assert uf.best_in_hindsight(losses, domain).total_loss == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("upper", [1e15, 1e30])
@pytest.mark.parametrize("name", SUPERVISED)
def test_a_huge_corner_may_stand_in_for_infinity(name, upper):
    losses = problem(name, truth=TRUTH * [1, -1, 1, 1], noise=1.0)
    expected = uf.best_in_hindsight(losses, uf.Box(0, 100, dim=4)).total_loss
    best = uf.best_in_hindsight(losses, uf.Box(0, upper, dim=4))
    assert best.total_loss == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ["Absolute", "Quantile", "Hinge"])
def test_repeated_columns_in_a_vast_box_give_the_same_optimum(name, seed):
    losses = problem(name, 400, seed=seed, noise=3.0, spoil=lambda X: X[:, [0, 0, 1, 1]])
    expected = uf.best_in_hindsight(losses, DOMAINS["wide ball"]()).total_loss
    best = uf.best_in_hindsight(losses, uf.Box(-1e6, 1e6, dim=4))
    assert best.total_loss == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("radius", [0.5, 1e4])
@pytest.mark.parametrize("name", ["Absolute", "Quantile", "Hinge"])
def test_a_sparse_fit_in_an_l1_ball_needs_no_ellipsoids(name, radius, monkeypatch):
    monkeypatch.delattr(first_order, "cut_ellipsoids")  # They would take minutes.
    losses, ball = problem(name, 200, truth=np.pad(TRUTH, (0, 56))), uf.L1Ball(60, radius)
    best, theirs = uf.best_in_hindsight(losses, ball), total(losses, conic.solve(losses, ball))
    assert best.total_loss == pytest.approx(theirs, abs=1e-7) and best.gap < 1e-6


def test_a_median_of_many_rows_is_exact():
    y = np.random.default_rng(0).standard_cauchy(20_001)
    best = uf.best_in_hindsight(uf.losses.Absolute(np.ones((len(y), 1)), y), uf.Ball(1))
    assert best.total_loss == pytest.approx(np.abs(y - np.median(y)).sum(), rel=1e-13)


def test_quadratic_losses_far_from_the_origin_keep_their_digits():
    losses = uf.losses.Quadratic(1e9 + np.array([[-1.0], [0.0], [1.0], [4.0]]))
    best = uf.best_in_hindsight([losses[:1], losses[1:]], uf.Ball(1, radius=9.0, center=[1e9]))
    assert (best.action[0], best.total_loss) == (1e9 + 1, pytest.approx(7.0, abs=1e-6))


@pytest.mark.parametrize("name", LOSSES)
def test_a_domain_of_one_point_gives_that_point(name):
    losses = problem(name)
    best = uf.best_in_hindsight(losses, uf.Box(TRUTH, TRUTH))
    assert best.action.tolist() == TRUTH.tolist()
    assert best.total_loss == pytest.approx(total(losses, TRUTH))


def test_no_rows_give_the_centre_and_no_loss():
    for nothing in ([], problem("Hinge")[:0]):
        best = uf.best_in_hindsight(nothing, uf.Box(0, 2, dim=4))
        assert (best.action.tolist(), best.total_loss) == ([1.0] * 4, 0.0)


@pytest.mark.parametrize("name", LOSSES)
def test_a_generator_of_chunks_gives_the_same_answer(name):
    losses, domain = problem(name, l2=0.01), DOMAINS["tight box"]()
    chunked = uf.best_in_hindsight((losses[t : t + 7] for t in range(0, 70, 7)), domain)
    whole = uf.best_in_hindsight(losses, domain)
    assert chunked.total_loss == pytest.approx(whole.total_loss, rel=1e-12)


def test_chunks_of_different_kinds_are_summed():
    chunks = [problem(name, l2=0.01 * i, seed=i) for i, name in enumerate(LOSSES)]
    domain = uf.Simplex(4)
    best = uf.best_in_hindsight(chunks, domain)
    assert best.total_loss == pytest.approx(sum(total(chunk, best.action) for chunk in chunks))
    for nudge in 1e-4 * np.random.default_rng(0).normal(size=(50, 4)):
        other = domain.project(best.action + nudge)
        assert sum(total(chunk, other) for chunk in chunks) > best.total_loss


def test_no_solver_package_is_needed():
    script = """
        sys.modules.update(scipy=None, clarabel=None)
        print(uf.best_in_hindsight(uf.losses.Squared([[1.0]], [3.0]), uf.Ball(1)).total_loss)
    """
    assert float(run_python(script)) == pytest.approx(4.0)


@pytest.mark.parametrize("name", LOSSES[2:])
def test_an_unconverged_answer_is_refused(name, monkeypatch):
    monkeypatch.setattr(interior.Path, "advance", lambda self, x, step, mu: x)
    monkeypatch.setattr(first_order, "descend", lambda bracket, patience: None)
    monkeypatch.setattr(first_order, "cut_ellipsoids", lambda bracket: None)
    for domain in DOMAINS["tight box"](), Projection(DOMAINS["tight box"]()):
        with pytest.raises(RuntimeError, match="not found"):
            uf.best_in_hindsight(problem(name), domain)


@pytest.mark.parametrize("bounds", [(-2.0, -1.0), (-1.0, 0.0), (-1.0, -1.0)])
def test_log_wealth_with_no_solvent_action_is_refused(bounds):
    with pytest.raises(ValueError, match="wealth positive"):
        uf.best_in_hindsight(problem("LogWealth"), uf.Box(*bounds, dim=4))


def test_log_wealth_on_a_ball_that_only_touches_solvency_is_refused():
    # Rounding decides whether any action is solvent, so there may be no proof either way.
    with pytest.raises((ValueError, RuntimeError), match="wealth positive"):
        uf.best_in_hindsight(
            uf.losses.LogWealth([[1.0, 0.0], [0.0, 1.0]]), uf.Ball(2, radius=1.0, center=[1, -1])
        )


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="dimension 3, got 4"):
        uf.best_in_hindsight(problem("Linear"), uf.Ball(3))
    with pytest.raises(TypeError, match="losses must have"):
        uf.best_in_hindsight(np.ones((5, 3)), uf.Ball(3))
    with pytest.raises(TypeError, match="domain must be"):
        uf.best_in_hindsight(problem("Linear"), 4)
    with pytest.raises(OverflowError):
        uf.best_in_hindsight(uf.losses.Squared([[1.0]], [1e200]), uf.Ball(1))


@pytest.mark.parametrize("name", ["Linear", "Quadratic", "Squared", "Hinge", "LogWealth"])
@pytest.mark.parametrize(("rows", "every"), [(3, 1), (60, 25), (1100, 1000), (15, "log")])
def test_regret_follows_its_definition(name, rows, every):
    losses, domain = problem(name, rows, l2=0.01), uf.Simplex(4)
    trace = uf.SOGD(domain).run(losses, every=every)
    played, ends = np.cumsum(trace.losses), trace.ends
    best = uf.best_in_hindsight(losses, domain).action
    fixed = played - [total(losses[:end], best) for end in ends]
    running = played - [uf.best_in_hindsight(losses[:end], domain).total_loss for end in ends]

    for expected, keywords in [(fixed, {}), (running, dict(running=True))]:
        for given in (losses, (losses[t : t + 37] for t in range(0, rows, 37))):
            assert uf.regret(trace, given, domain, **keywords) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("every", [10, 1000])
@pytest.mark.parametrize("kind", [uf.losses.Squared, uf.losses.Absolute])
def test_a_generator_may_write_each_chunk_over_the_last(kind, every):
    source, domain = problem("Squared", 2000), uf.Ball(4)

    def chunks():
        X, y = np.empty((500, 4)), np.empty(500)
        for t in range(0, 2000, 500):
            X[:], y[:] = source.X[t : t + 500], source.y[t : t + 500]
            yield kind(X, y)

    trace = uf.SOGD(domain).run(chunks(), every=every)
    expected = uf.regret(trace, kind(source.X, source.y), domain)
    assert uf.regret(trace, chunks(), domain) == pytest.approx(expected, abs=1e-8)


def test_a_stream_in_geometric_blocks_is_kept_at_first_and_then_summarised():
    losses, domain = problem("Squared", 30_000), uf.Ball(4)
    trace = uf.SOGD(domain).run(losses, every="log")
    chunks = (losses[t : t + 777] for t in range(0, 30_000, 777))
    assert uf.regret(trace, chunks, domain) == pytest.approx(uf.regret(trace, losses, domain))


def test_regret_on_a_long_stream_of_squared_losses_keeps_no_rows():
    def chunks():
        return (problem("Squared", 2000, seed=seed) for seed in range(100))  # 8 MB in all

    trace = uf.SOGD(uf.Ball(4)).run(chunks(), every=10_000)
    tracemalloc.start()
    uf.regret(trace, chunks(), uf.Ball(4))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e6


@pytest.mark.parametrize("running", [False, True])
def test_regret_refuses_losses_of_another_length(running):
    losses, domain = problem("Linear"), uf.Ball(4)
    trace = uf.SOGD(domain).run(losses[:50])
    for given, message in [(losses, "at least 60"), (losses[:9], "got 9"), (iter([]), "used up")]:
        with pytest.raises(ValueError, match=f"50 rounds.*{message}"):
            uf.regret(trace, given, domain, running=running)
    assert uf.regret(uf.SOGD(domain).run([]), [], domain, running=running).shape == (0,)


@pytest.mark.parametrize("size", [1e3, 1e9, 1e15])
@pytest.mark.parametrize("target", [0.0, 0.3])
def test_a_flat_direction_in_a_vast_box_costs_no_digits(size, target):
    losses, box = uf.losses.Absolute([[1, 2, -0.7]], [target]), uf.Box(-size, 2 * size, 3)
    for domain in box, uf.Ball(3, size, [size / 2, 0, size / 3]):
        best = uf.best_in_hindsight(losses, domain)
        assert total(losses, best.action) < 1e-9 and best.gap < 1e-9


@pytest.mark.parametrize("size", [1e9, 1e15])
@pytest.mark.parametrize("name", SUPERVISED)
def test_repeated_columns_in_a_vast_lopsided_box_give_the_same_optimum(name, size):
    losses = problem(name, noise=1.0, spoil=lambda X: X[:, [0, 0, 1, 1]] * [1, -3, 1, -0.7])
    expected = uf.best_in_hindsight(losses, DOMAINS["wide ball"]()).total_loss
    best = uf.best_in_hindsight(losses, uf.Box(-20, size, dim=4))
    assert best.total_loss == pytest.approx(expected, rel=1e-10)


def test_losses_that_vanish_at_the_origin_bring_no_warning_or_overflow():
    bowl, tilt = uf.losses.Squared(np.eye(2), [0, 0]), uf.losses.Linear([[1, 0.5]])
    assert uf.best_in_hindsight([bowl, tilt], uf.Ball(2)).total_loss == pytest.approx(-0.3125)
    kinks = uf.losses.Absolute(np.random.default_rng(0).normal(size=(40, 3)), np.zeros(40))
    assert uf.best_in_hindsight(kinks, uf.Box(1e-300, 1, dim=3)).total_loss < 1e-20


def test_a_generator_that_was_used_up_is_refused():
    chunks = (problem("Linear") for _ in range(2))
    uf.SOGD(uf.Ball(4)).run(chunks)
    with pytest.raises(ValueError, match="used up"):
        uf.best_in_hindsight(chunks, uf.Ball(4))


class Projection:
    """A domain with nothing to offer but its projection, as a new kind of domain starts out."""

    def __init__(self, domain):
        for member in "dim", "center", "diameter", "project":
            setattr(self, member, getattr(domain, member))


class Opaque:
    """Losses with nothing to offer but values and gradients."""

    def __init__(self, losses):
        self.value, self.gradient, self.rounds = losses.value, losses.gradient, len(losses)

    def __len__(self):
        return self.rounds


def assert_is_proven(best, expected):
    assert best.total_loss == pytest.approx(expected.total_loss, rel=0, abs=1e-8)
    assert best.total_loss - best.gap <= expected.total_loss + 1e-12 and 0 <= best.gap < 1e-8


@pytest.mark.parametrize("domain", ["wide ball", "off-centre ball", "pinned box", "simplex"])
@pytest.mark.parametrize("name", LOSSES)
def test_a_projection_is_all_that_a_domain_needs(name, domain):
    losses, domain = problem(name), DOMAINS[domain]()
    best = uf.best_in_hindsight(losses, Projection(domain))
    assert domain.contains(best.action)
    assert_is_proven(best, uf.best_in_hindsight(losses, domain))


@pytest.mark.parametrize("name", ["Squared", "Absolute", "LogWealth"])
def test_values_and_gradients_are_all_that_losses_need(name):
    losses, domain = problem(name, 8), uf.Simplex(4)
    best = uf.best_in_hindsight([losses[:3], Opaque(losses[3:])], domain)
    assert_is_proven(best, uf.best_in_hindsight(losses, domain))


@pytest.mark.parametrize(
    ("method", "answer", "message"),
    [
        ("value", lambda: np.nan, "row 5: the loss must be finite"),
        ("gradient", lambda: [1.0], r"row 5: the gradient must have shape \(4,\)"),
        ("gradient", lambda: 1 / 0, "in row 5"),
    ],
)
def test_a_bad_answer_from_own_losses_is_named_by_its_row(method, answer, message):
    losses = problem("Squared", 3)
    own, right = Opaque(losses), getattr(losses, method)
    setattr(own, method, lambda t, x: answer() if t == 2 else right(t, x))
    with pytest.raises((ValueError, ZeroDivisionError), match=message):
        uf.best_in_hindsight([losses, own], uf.Ball(4))


def test_own_losses_with_false_gradients_get_no_proof():
    losses = problem("Squared", 8)
    own = Opaque(losses)
    own.gradient = lambda t, x: losses.gradient(t, x) / 10
    with pytest.raises(ValueError, match="convex"):
        uf.best_in_hindsight(own, uf.Ball(4))


@pytest.mark.parametrize("l2", [0.0, 0.05])
@pytest.mark.parametrize("name", ["Absolute", "Hinge"])
def test_a_few_rows_in_a_wide_ball_are_solved_in_their_span(name, l2, monkeypatch):
    widths, triangle = [], interior.triangle
    monkeypatch.setattr(interior, "triangle", lambda A: widths.append(A[0].shape[1]) or triangle(A))
    losses = problem(name, 5, l2=l2, truth=np.ones(40))
    assert_agrees_with_clarabel(losses, uf.Ball(40, 0.2, np.linspace(-0.1, 0.1, 40)))
    assert widths[-1] == 5 + bool(l2)


def test_one_row_chunks_are_factorised_in_batches(monkeypatch):
    losses, factorised, qr = problem("Squared", 600), [], np.linalg.qr
    monkeypatch.setattr(np.linalg, "qr", lambda A, mode: factorised.append(A) or qr(A, mode))
    best = uf.best_in_hindsight((losses[t : t + 1] for t in range(600)), uf.Ball(4))
    assert len(factorised) == 3
    assert best.total_loss == pytest.approx(np.linalg.lstsq(losses.X, losses.y)[1][0])


def test_regret_in_each_round_of_a_stream_keeps_no_rows_in_memory():
    def chunks():  # 8 MB in all
        return (problem("Squared", 200, truth=np.ones(50), seed=seed) for seed in range(100))

    domain = uf.Ball(50, 10.0)
    trace = uf.SOGD(domain).run(chunks())
    tracemalloc.start()
    regret = uf.regret(trace, chunks(), domain)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e6
    assert regret == pytest.approx(uf.regret(trace, list(chunks()), domain))


@pytest.mark.parametrize("wrap", [lambda losses: losses, Opaque])
def test_regret_against_a_path_or_a_point(wrap):
    domain, losses = uf.Box(-1, 1, dim=1), uf.losses.Linear([[1.0], [-2.0], [4.0]])
    trace, chunks = (
        uf.Trace(3, 30.0, np.array([10.0, 20.0]), 2),
        [wrap(losses[:1]), wrap(losses[1:])],
    )
    for comparator, expected in [
        ([[-1], [1], [0.5]], [13, 31]),
        ([-1, 1, 0.5], [13, 31]),
        ([1], [11, 27]),
    ]:
        assert uf.regret(trace, chunks, domain, comparator=comparator).tolist() == expected
    for options, message in [
        (dict(comparator=[0, 0]), "shape"),
        (dict(comparator=[0, 1.1, 0]), "row 1: .* in the domain"),
        (dict(comparator=[0, 0, np.nan]), "row 2"),
        (dict(comparator=[0], running=True), "no comparator"),
    ]:
        with pytest.raises(ValueError, match=message):
            uf.regret(trace, chunks, domain, **options)


@pytest.mark.parametrize("spoil", [np.float32, lambda x: x.round(6)], ids=["float32", "rounded"])
@pytest.mark.parametrize("loss", [uf.losses.Absolute, uf.losses.Squared])
@pytest.mark.parametrize("size", [0.1, 1.0])
def test_an_inexact_projection_gives_an_answer_as_good_as_itself(spoil, loss, size):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 3))
    losses = loss(X, size * (X @ [0.3, -1, 0.5] + rng.normal(size=80)))
    domain = uf.CustomDomain(lambda x: spoil(np.clip(x, -0.5, 0.5)), 3, radius=0.87)
    best, exact = (uf.best_in_hindsight(losses, each) for each in (domain, uf.Box(-0.5, 0.5, 3)))
    assert best.total_loss - best.gap - 1e-9 <= exact.total_loss <= best.total_loss + 1e-9
    assert best.gap <= 1e-6 * np.abs(X).sum()
