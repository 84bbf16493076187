"""`CappedSimplex`, `L1Ball` and `Polytope`: against Clarabel and HiGHS, and under every learner."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import linprog

import conic
import ufo_fast as uf
from learners import (
    KINDS,
    OTHER_SHAPES,
    POLYHEDRA,
    each_kind,
    make_domain,
    make_gradients,
    takes_any_domain,
)
from ufo_fast.reference.projections import project


def random_polytope(flaw, rng):
    """Its rows hold at one point, which is often on several walls."""
    dim, rows = rng.choice([2, 3, 6, 15]), rng.choice([1, 4, 25])
    lower = -rng.random(dim)
    upper = lower + rng.random(dim) * (rng.random(dim) < 0.9)
    point = np.clip(rng.uniform(lower - 0.1, upper + 0.1), lower, upper)
    A, equal = rng.normal(size=(rows, dim)), rng.integers(-2, 3, (rng.integers(min(dim, 3)), dim))
    room = rng.random(rows)
    if flaw == "redundant":
        A, room = np.vstack([A, 3 * A, A.sum(0), 0 * A[0]]), [*room, *3 * room, room.sum(), 0]
        equal = np.vstack([equal, -equal, equal.sum(0)])
    if flaw == "degenerate":
        A, room = np.round(A), room * (rng.random(rows) < 0.3)
    if flaw == "nearly empty":
        A, room = np.vstack([A, -A[0], -A.sum(0)]), rng.choice([0, 1e-12, 1e-9], rows + 2)
    limits = {"A_ub": A, "b_ub": A @ point + room, "A_eq": equal, "b_eq": equal @ point}
    return uf.Polytope(lower, upper, **limits)


def assert_feasible(domain, points):
    points = np.atleast_2d(points)
    assert all(map(domain.contains, points))
    if isinstance(domain, uf.L1Ball):
        assert np.abs(points - domain.center).sum(1).max() <= domain.radius * (1 + 1e-14)
    if hasattr(domain, "lower"):
        assert ((domain.lower <= points) & (points <= domain.upper)).all()
    if hasattr(domain, "total"):
        assert points.sum(1) == pytest.approx(domain.total, rel=1e-14, abs=1e-14)
    if getattr(domain, "A_ub", None) is not None:
        assert (points @ domain.A_ub.T - domain.b_ub).max() <= 1e-12
    if getattr(domain, "A_eq", None) is not None:
        assert np.abs(points @ domain.A_eq.T - domain.b_eq).max() <= 1e-12


def assert_projects_as_clarabel_does(domain, rng):
    for scale in 0.3, 5.0:
        z = domain.center + scale * rng.normal(size=domain.dim)
        x = domain.project(z)
        assert_feasible(domain, x)
        assert x == pytest.approx(conic.minimise(uf.losses.Quadratic([z]), domain), abs=1e-8)
        assert x == pytest.approx(project(domain, z), abs=1e-9)
        assert np.linalg.norm(x - domain.center) <= domain._radius + 1e-12
        assert np.linalg.norm(x - domain.project(-z)) <= domain.diameter + 1e-12
    for scale in 1e9, 1e17, 1e300:
        assert_feasible(domain, domain.project(scale * rng.normal(size=domain.dim)))


@pytest.mark.parametrize("flaw", ["none", "redundant", "degenerate", "nearly empty"])
def test_a_polytope_agrees_with_clarabel_and_highs(flaw):
    for seed in range(15):
        rng = np.random.default_rng(seed)
        domain = random_polytope(flaw, rng)
        assert_projects_as_clarabel_does(domain, rng)
        gradients, learner = make_gradients(30, domain.dim, seed), uf.AutoUFO(domain)
        trace = learner.run(uf.losses.Linear(gradients), record_actions=True)
        assert_feasible(domain, trace.actions)
        rows = domain.A_ub, domain.b_ub, domain.A_eq, domain.b_eq
        least = linprog(gradients.sum(0), *rows, np.c_[domain.lower, domain.upper]).fun
        assert learner.regret_bound() == pytest.approx(trace.total_loss - least, abs=1e-6)


@pytest.mark.parametrize("dim", [1, 2, 7, 40])
def test_a_capped_simplex_and_an_l1_ball_agree_with_clarabel(dim):
    rng = np.random.default_rng(dim)
    lower = -rng.random(dim)
    upper = lower + rng.random(dim) * (rng.random(dim) < 0.9)
    for share in 0, 1e-10, 0.3, 0.9, 1:
        total = lower.sum() + share * (upper - lower).sum()
        assert_projects_as_clarabel_does(uf.CappedSimplex(lower, upper, total=total), rng)
    assert_projects_as_clarabel_does(uf.L1Ball(dim, 0.8, lower), rng)


def test_projections_worked_by_hand():
    assert uf.CappedSimplex(0, 0.5, 3).project([0.2, 0.9, 0.5]) == pytest.approx([0.1, 0.5, 0.4])
    assert uf.CappedSimplex(0, 1, 3).project([1e17, 1e17, 0]).tolist() == [0.5, 0.5, 0]
    assert uf.CappedSimplex(0, 0.5, 3).project([1e300, 0.3, 0.1]) == pytest.approx(
        [0.5, 0.35, 0.15]
    )
    assert uf.L1Ball(3).project([-0.9, 0.7, 0.1]) == pytest.approx([-0.6, 0.4, 0])
    assert uf.L1Ball(3).project([1e17, -1e17, 0]).tolist() == [0.5, -0.5, 0]
    assert uf.Polytope(0, 1, A_ub=[1, 1], b_ub=1).project([1, 0.8]) == pytest.approx([0.6, 0.4])


@pytest.mark.parametrize("wide", [1.0, 1e6, 1e30])
def test_a_box_that_is_far_too_wide_does_not_set_the_diameter(wide):
    simplices = uf.CappedSimplex(0, wide, 50), uf.Polytope(0, wide, A_eq=np.ones(50), b_eq=1)
    for simplex in simplices:
        assert simplex.diameter == pytest.approx(2**0.5)
        assert simplex.center == pytest.approx(0.02)
    diamond = uf.Polytope(-wide, wide, A_ub=[[1, 1], [1, -1], [-1, 1], [-1, -1]], b_ub=np.ones(4))
    assert 2 <= diamond.diameter <= 2.83
    assert diamond.project([2, 1.5]) == pytest.approx([0.75, 0.25])


def test_a_set_of_one_point_is_played():
    points = uf.CappedSimplex(0, 0.1, 10), uf.Polytope(0, 0.1, A_eq=np.ones(10), b_eq=1)
    for domain in *points, uf.Polytope(0, 1, A_ub=np.ones(10), b_ub=0):
        assert domain.diameter == 0
        for name in "AutoUFO", "UFO", "SOGD":
            learner = KINDS[name].build(domain)
            learner.run(uf.losses.Linear(make_gradients(5, 10)))
            assert np.array_equal(uf.from_bytes(learner.to_bytes()).predict(), domain.center)
            assert learner.regret_bound() == pytest.approx(0, abs=1e-14)


# The equality needs a first coordinate of 1e84, and the last inequality forbids it.
ONLY_FAR_AWAY = {
    "A_eq": [1e-100, -1, 1],
    "b_eq": np.nextafter(0.6, 1),
    "A_ub": [[0, 0.5, 0], [0, -1, 0], [1, 0.54, -0.5]],
    "b_ub": [0.3, 0.6, 1],
}


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: uf.CappedSimplex(0, 0.1 - 1e-12, 10), "empty"),
        (lambda: uf.CappedSimplex(0.5, 1, 3), "empty"),
        (lambda: uf.CappedSimplex(0, 1, 3, total=np.nan), "total must be finite"),
        (lambda: uf.CappedSimplex(0, 1), "dim is needed"),
        (lambda: uf.L1Ball(3, radius=0), "radius must be positive"),
        (lambda: uf.Polytope(0, 1, A_ub=[[1, 1], [-1, -1]], b_ub=[1, -1 - 1e-11]), "empty"),
        (lambda: uf.Polytope(0, 1e9, A_eq=[[1, 1], [2, 2]], b_eq=[1, 2 + 1e-9]), "empty"),
        (lambda: uf.Polytope(0, 1, A_eq=[1, 1], b_eq=3), "empty"),
        (lambda: uf.Polytope([-1, 0, 0], [1e170, 6e99, 0.6], **ONLY_FAR_AWAY), "empty"),
        (lambda: uf.Polytope(0, 1, A_ub=[0, 0], b_ub=-1), "empty"),
        (lambda: uf.Polytope(0, 1, A_ub=[[1, 1]]), "A_ub and b_ub must be given together"),
        (
            lambda: uf.Polytope(0, 1, 3, A_eq=[[1, 1]], b_eq=[1]),
            r"A_eq must have shape \(rows, 3\)",
        ),
        (lambda: uf.Polytope(0, 1, A_ub=[[1, 1]], b_ub=[1, 2]), r"b_ub must have shape \(1,\)"),
        (lambda: uf.Polytope(0, 1, A_ub=[[1, np.nan]], b_ub=[1]), "A_ub must be finite"),
        (lambda: uf.L1Ball(2).project([3, 0], metric=np.eye(2)), "only a Euclidean projection"),
    ],
)
def test_a_refusal_names_its_cause(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_constraints_may_be_sparse_or_labelled():
    A = pd.DataFrame([[1.0, 0], [1, 1]], index=["tech", "all"], columns=["a", "b"])
    b = pd.Series({"tech": 0.3, "all": 1.0})
    domain = uf.Polytope(0, 1, A_ub=A, b_ub=b)
    assert domain == uf.Polytope(0, 1, A_ub=sparse.csr_array(A), b_ub=[0.3, 1])
    assert domain == eval(repr(domain), vars(uf)) == pickle.loads(pickle.dumps(domain))
    with pytest.raises(ValueError, match="same order"):
        uf.Polytope(0, 1, A_ub=A, b_ub=b[::-1])
    with pytest.raises(ValueError, match="same order"):
        uf.Polytope(0, pd.Series({"b": 1, "a": 0.5}), A_ub=A, b_ub=b)
    with pytest.raises(ValueError, match="same order"):
        domain.project(pd.Series({"b": 1, "a": 0.5}))


@each_kind(takes_any_domain)
@pytest.mark.parametrize("shape", OTHER_SHAPES)
def test_actions_are_feasible_and_the_certificate_is_the_regret(kind, shape):
    domain, rows = make_domain(shape, 7), make_gradients(120, 7, drift=2.0)
    rows[80:] *= -1
    for losses in uf.losses.Linear(rows), uf.losses.Quadratic(2 * rows):
        learner = kind.build(domain, lipschitz=losses.lipschitz(domain))
        trace = learner.run(losses, record_actions=True)
        assert_feasible(domain, trace.actions)
        regret = trace.total_loss - losses.values(conic.solve(losses, domain)).sum()
        certificate = learner.regret_bound(losses.strong_convexity)
        assert certificate >= regret - 1e-8
        if shape != "custom" or losses.strong_convexity:
            assert certificate == pytest.approx(regret, abs=1e-8)


def moved(shape, unit=1.0, offset=0.0):
    if shape == "capped":
        return uf.CappedSimplex(offset, offset + unit / 2, 4, total=4 * offset + unit)
    if shape == "l1":
        return uf.L1Ball(4, unit, np.full(4, offset))
    limits = {"A_ub": [1, 1, 0, 0], "b_ub": 2 * offset + unit / 4}
    return uf.Polytope(offset, offset + unit, **limits, A_eq=np.ones(4), b_eq=4 * offset + unit)


@pytest.mark.parametrize("name", ["AutoUFO", "MetaGrad", "SOGD"])
@pytest.mark.parametrize("shape", POLYHEDRA)
@pytest.mark.parametrize(("unit", "offset"), [(1e-200, 0.0), (1e200, 0.0), (1.0, 2.0**27)])
def test_units_and_the_origin_do_not_matter(name, shape, unit, offset):
    gradients = make_gradients(2000, 4)
    plain, other = (KINDS[name].build(d) for d in (moved(shape), moved(shape, unit, offset)))
    expected = plain.run(uf.losses.Linear(gradients), record_actions=True).actions
    actions = (other.run(uf.losses.Linear(gradients), record_actions=True).actions - offset) / unit
    assert actions == pytest.approx(expected, abs=1e-4 if offset else 1e-9)
    regret = np.sum(gradients * (actions - expected)) + plain.regret_bound()
    assert uf.from_bytes(other.to_bytes()).regret_bound() / unit == pytest.approx(regret, abs=1e-4)


@pytest.mark.parametrize("shape", ["simplex", "capped", "polytope"])
def test_autoufo_ignores_what_an_equality_makes_constant(shape):
    domain, gradients = make_domain(shape, 5), make_gradients(300, 5)
    plain, shifted = uf.AutoUFO(domain), uf.AutoUFO(domain)
    shifted.update(np.full(5, 0.1))
    assert np.array_equal(shifted.predict(), domain.center)
    plain.run(uf.losses.Linear(gradients))
    shifted.run(uf.losses.Linear(gradients + 1e4 * np.cos(np.arange(300))[:, None]))
    assert shifted.predict() == pytest.approx(plain.predict(), abs=1e-8)


def test_learners_that_share_a_polytope_leave_no_trace_in_each_other():
    def play(domain, seed):
        learner = uf.AutoUFO(domain)
        learner.run(uf.losses.Linear(make_gradients(2000, 9, seed)))
        return learner.to_bytes()

    alone = [play(make_domain("polytope", 9), seed) for seed in range(4)]
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(play, [make_domain("polytope", 9)] * 4, range(4))) == alone


@pytest.mark.parametrize("name", ["UFO", "PASS", "Maler", "MetaGrad", "ONS"])
@pytest.mark.parametrize("shape", POLYHEDRA)
def test_a_published_bound_holds_with_the_diameter_of_the_ball(name, shape):
    domain, X = make_domain(shape, 3), make_gradients(3000, 3)
    losses, D = uf.losses.Squared(X, X @ [1, -1, 0.5]), uf.bounds.reduced_diameter(domain)
    G, alpha = losses.lipschitz(domain), 1 / (2 * (1.5 + domain.diameter + 1) ** 2)
    settings = {"exp_concavity": alpha} if name == "ONS" else {"horizon": len(X)}
    learner = getattr(uf, name)(domain, lipschitz=G, **settings)
    regret = uf.regret(learner.run(losses), losses, domain)[-1]
    facts = {"rounds": len(X)} | ({} if name == "PASS" else {"dim": 3, "exp_concavity": alpha})
    assert regret <= getattr(uf.bounds, name)(diameter=D, lipschitz=G, **settings | facts)
    if name != "ONS":
        assert learner.experts()[0].rate == pytest.approx(1 / (5 * G * D))
