"""`losses.Custom`, with a plain function and with a compiled one."""

import copy
import gc
import pickle
import sys
import threading
import weakref
from types import ModuleType

import numpy as np
import pytest

import ufo_fast as uf
from learners import each_kind, each_shape, make_domain
from loss_table import LOSS_KINDS

DIM, ROUNDS = 3, 40
RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(ROUNDS, DIM)), RNG.normal(size=ROUNDS)
POINT = np.array([0.3, 0.2, 0.5])
RAISES, OUT_OF_BOUNDS, HELPER_OUT_OF_BOUNDS, NAN, INFINITE, UNFILLED, OVERWRITES = range(1, 8)


def make_squared(compile):
    """One function does it all, as each compilation takes a second. A row is a, y and a fault."""

    @compile
    def put(vector, index, value):
        vector[index] = value

    @compile
    def squared(x, row, gradient):
        dim, residual, fault = len(x), -row[-2], row[-1]
        for i in range(dim):
            residual += row[i] * x[i]
        for i in range(dim - (fault == UNFILLED)):
            gradient[i] = 2 * residual * row[i]
        if fault == RAISES:
            raise ValueError("mine")
        if fault == OUT_OF_BOUNDS:
            gradient[dim] = 1.0
        if fault == HELPER_OUT_OF_BOUNDS:
            put(gradient, 10**9, 1.0)
        if fault == INFINITE:
            gradient[1] = np.inf
        if fault == OVERWRITES:
            x[0] = row[0] = np.nan
        return np.nan if fault == NAN else residual * residual

    return squared


PLAIN = make_squared(lambda function: function)


def absolute(x, row, gradient):
    gradient[:] = np.sign(row[:-1] @ x - row[-1]) * row[:-1]
    return abs(row[:-1] @ x - row[-1])


@pytest.fixture(scope="module")
def compiled():
    return make_squared(pytest.importorskip("numba").njit)


@pytest.fixture(params=["plain", "compiled"])
def squared(request):
    return PLAIN if request.param == "plain" else request.getfixturevalue("compiled")


def custom(function, fault=0, at=slice(None), **options):
    rows = np.c_[X, Y, np.zeros(ROUNDS)]
    rows[at, -1] = fault
    return uf.losses.Custom(function, rows, dim=DIM, **options)


def table(losses):
    return [(losses.value(t, POINT), *losses.gradient(t, POINT)) for t in range(len(losses))]


@pytest.mark.parametrize("l2", [0.0, 0.3])
def test_values_and_gradients(squared, l2):
    losses = custom(squared, l2=l2, strong_convexity=0.25)
    values, gradients = LOSS_KINDS["Squared"].by_formula([X, Y], l2, POINT)
    assert (len(losses), losses.dim, losses.strong_convexity) == (ROUNDS, DIM, 0.25 + l2)
    np.testing.assert_allclose(table(losses), np.c_[values, gradients], rtol=1e-12, atol=1e-14)
    np.testing.assert_allclose(losses.values(POINT), values, rtol=1e-12, atol=1e-14)


@each_kind()
def test_every_learner_plays_it_as_it_does_the_built_in_loss(kind, squared):
    domain = make_domain("ball", DIM)
    ours, theirs = (
        kind.build(domain, 500.0).run(losses, record_actions=True)
        for losses in (uf.losses.Squared(X, Y, l2=0.1), custom(squared, l2=0.1))
    )
    np.testing.assert_allclose(theirs.actions, ours.actions, rtol=1e-9, atol=1e-12)
    np.testing.assert_allclose(theirs.losses, ours.losses, rtol=1e-9)


def test_slices_copies_and_pickles_keep_the_function_and_settings(compiled):
    options = {"l2": 0.3, "strong_convexity": 0.1}
    plain = uf.losses.Custom(absolute, np.c_[X, Y], dim=DIM, **options)
    for losses in plain, custom(compiled, **options):
        whole = table(losses)
        for rows in np.s_[:], np.s_[3:7], np.s_[7:3], np.s_[::-3]:
            part = losses[rows]
            for same in part, copy.deepcopy(part), pickle.loads(pickle.dumps(part)):
                assert table(same) == whole[rows]
                assert (same.dim, same.strong_convexity) == (DIM, 0.4)
                assert same.function is losses.function


@pytest.mark.parametrize(
    ("fault", "error", "words"),
    [
        (RAISES, ValueError, "^row 17: mine"),
        (OUT_OF_BOUNDS, IndexError, "out of bounds"),
        (HELPER_OUT_OF_BOUNDS, IndexError, "out of bounds"),
        (NAN, ValueError, "finite loss"),
        (INFINITE, ValueError, "got inf .* 1"),
        (UNFILLED, ValueError, "fill all of gradient"),
    ],
)
def test_a_faulty_round_is_refused_by_its_number_and_loses_nothing(squared, fault, error, words):
    domain, losses = uf.Ball(DIM), custom(squared, fault, at=17)
    chunks, learner, unharmed = [losses[:10], losses[10:]], uf.AutoUFO(domain), uf.AutoUFO(domain)
    with pytest.raises(error, match=words) as failure:
        learner.run(chunks)
    failure.match("row 17")
    assert failure.value.partial.losses.tolist() == unharmed.run(losses[:17]).losses.tolist()
    assert learner.to_bytes() == unharmed.to_bytes()
    with pytest.raises(error, match="row 17"):
        uf.best_in_hindsight(chunks, domain)


def test_a_function_that_overwrites_its_arguments_changes_nothing(squared):
    losses = custom(squared, OVERWRITES, l2=0.1)
    first, second = (uf.SOGD(uf.Ball(DIM)).run(each) for each in (losses, custom(squared, l2=0.1)))
    assert first.losses.tolist() == second.losses.tolist()
    assert table(losses) == table(custom(squared, l2=0.1))
    assert np.array_equal(losses.rows[:, :DIM], X)


def test_a_signature_and_a_helper_in_a_module_get_bounds_checks_too():
    numba, helpers = pytest.importorskip("numba"), ModuleType("helpers")
    helpers.pick = numba.njit(lambda vector, index: vector[int(index)])

    @numba.njit("float32(float64[:], float64[:], float64[:])")
    def picked(x, row, gradient):
        gradient[0] = 1.0
        return helpers.pick(x, row[0])

    losses = uf.losses.Custom(picked, [0, 1], dim=1)
    assert losses.value(0, [0.1]) == float(np.float32(0.1))
    with pytest.raises(IndexError):
        losses.value(1, [0.1])


def test_a_compiled_function_runs_without_the_gil(compiled):
    """With so long a switch interval, another thread runs only if the GIL is let go."""
    losses, learner, go, seen = custom(compiled), uf.SOGD(uf.Ball(DIM)), threading.Event(), []
    other = threading.Thread(target=lambda: seen.append(go.wait()))
    learner.run(losses)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        assert any(learner.run(losses) and seen for _ in range(20_000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_a_plain_function_is_called_once_a_round_and_may_look_at_the_learner():
    learner, seen = uf.SOGD(uf.Ball(DIM)), []

    def looking(x, row, gradient):
        seen.append(learner.rounds)
        return PLAIN(x, row, gradient)

    learner.run(custom(looking))
    assert seen == list(range(ROUNDS))


def test_losses_that_their_function_refers_to_are_collected():
    class Problem:
        def loss(self, x, row, gradient): ...

    problem = Problem()
    problem.losses, watched = custom(problem.loss), weakref.ref(problem)
    del problem
    gc.collect()
    assert watched() is None


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"function": 3}, TypeError, "callable"),
        ({"dim": 0}, ValueError, "dim"),
        ({"dim": None}, ValueError, "dim"),
        ({"rows": [[1.0, np.nan]]}, ValueError, "rows must be finite"),
        ({"rows": np.ones((2, 2, 2))}, ValueError, "rows must have shape"),
        ({"strong_convexity": -1}, ValueError, "strong_convexity"),
    ],
)
def test_bad_arguments_are_refused(arguments, error, words):
    with pytest.raises(error, match=words):
        uf.losses.Custom(**{"function": PLAIN, "rows": X, "dim": DIM} | arguments)


def test_a_function_that_returns_no_number_is_refused():
    for returned in None, "1", np.ones(2):
        losses = custom(lambda x, row, gradient, returned=returned: gradient.fill(0) or returned)
        with pytest.raises((TypeError, ValueError), match="loss"):
            losses.value(0, POINT)
    with pytest.raises(TypeError, match="returning the loss"):
        custom(pytest.importorskip("numba").njit(lambda x, row, gradient: None))


def test_it_does_not_guess_a_gradient_bound():
    with pytest.raises(ValueError, match="no gradient bound"):
        custom(PLAIN).lipschitz(uf.Ball(DIM))


@each_shape
def test_the_best_action_is_that_of_the_built_in_loss(squared, shape):
    domain = make_domain(shape, DIM)
    pairs = [(custom(squared, l2=0.1), uf.losses.Squared(X, Y, l2=0.1))]
    if squared is PLAIN:
        pairs += [(uf.losses.Custom(absolute, np.c_[X, Y], dim=DIM), uf.losses.Absolute(X, Y))]
    for losses, built_in in pairs:
        best, known = uf.best_in_hindsight(losses, domain), uf.best_in_hindsight(built_in, domain)
        assert 0 <= best.gap <= 1e-8
        assert best.total_loss - best.gap - 1e-12 <= known.total_loss <= best.total_loss + 1e-10


@pytest.mark.parametrize("running", [False, True])
def test_regret_and_sweeps_are_those_of_the_built_in_loss(squared, running):
    domain = uf.Ball(DIM)
    both = {"custom": custom(squared), "built in": uf.losses.Squared(X, Y)}
    curves = [
        uf.regret(uf.SOGD(domain).run(losses, every=10), losses, domain, running=running)
        for losses in both.values()
    ]
    rows = uf.sweep(
        {"SOGD": lambda domain, losses: uf.SOGD(domain)},
        {
            "whole": lambda seed: (domain, both["custom"]),
            "stream": lambda seed: (domain, (both["custom"][t : t + 8] for t in range(0, 40, 8))),
        },
        seeds=[0],
        every=10,
        running=running,
    )
    assert [row["error"] for row in rows] == [None, None]
    for curve in curves[0], *(row["regret"] for row in rows):
        np.testing.assert_allclose(curve, curves[1], atol=1e-6)


def test_regret_refuses_another_function_of_the_same_name():
    def scaled(factor):
        return custom(lambda x, row, gradient: factor * PLAIN(x, row, gradient))

    trace = uf.SOGD(uf.Ball(DIM)).run(scaled(1))
    assert len(uf.regret(trace, scaled(1), uf.Ball(DIM))) == ROUNDS
    with pytest.raises(ValueError, match="those that the trace played"):
        uf.regret(trace, scaled(2), uf.Ball(DIM))
