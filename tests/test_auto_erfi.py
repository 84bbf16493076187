"""AutoErfi: its rule, its bounds on actions, sparse rounds, and what it refuses."""

import pickle
import sys

import mpmath
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

import ufo_fast as uf
from learners import make_gradients
from ufo_fast import reference

INF = np.inf
WALLS = dict(lower=[-INF, 0.0, -0.3, 1.0, -0.1], upper=[INF, INF, 0.1, 1.0, 40.0])


def sparse_gradients(rounds, dim, seed=0):
    rng = np.random.default_rng(seed)
    return make_gradients(rounds, dim, seed) * (rng.random((rounds, dim)) < 0.4)


@pytest.mark.parametrize(("unit", "scale"), [(1.0, None), (1e150, None), (1e-150, 1e-100)])
def test_a_steady_push_follows_mpmath(unit, scale):
    learner, stake = uf.AutoErfi(1, scale=scale), scale or min(0.5, 1 / unit)
    for n in range(1, 4500 if stake < 0.5 else 3000):
        learner.update(-unit)
        if n < 40 or n % 250 == 0:
            z = n / mpmath.sqrt(3 * (2 * n + 2))
            expected = stake * mpmath.sqrt(mpmath.pi) / 2 * mpmath.erfi(z)
            assert learner.predict()[0] == pytest.approx(float(expected), rel=1e-12, abs=0)


@pytest.mark.parametrize("unit", [1e-280, 1e-150, 1.0, 1e150, 1e280])
@pytest.mark.parametrize("scale", [None, 0.7])
def test_it_follows_its_twin_between_walls(unit, scale):
    gradients = unit * sparse_gradients(80, 5) * np.random.default_rng(1).lognormal(0, 2, (80, 5))
    ours, twin = (module.AutoErfi(5, **WALLS, scale=scale) for module in (uf, reference))
    for gradient in np.vstack([gradients, -gradients]):
        ours.update(gradient)
        twin.update(gradient[gradient != 0], indices=np.flatnonzero(gradient))
        np.testing.assert_allclose(ours.predict(), twin.predict(), rtol=1e-9)
        assert (ours.lower <= ours.predict()).all()
        assert (ours.predict() <= ours.upper).all()


def test_with_a_scale_the_unit_of_the_loss_does_not_matter():
    losses = [uf.losses.Linear(2.0**power * make_gradients(200, 3)) for power in (-500, 0, 500)]
    runs = [uf.AutoErfi(3, scale=2.0).run(each, record_actions=True).actions for each in losses]
    assert runs[0].tobytes() == runs[1].tobytes() == runs[2].tobytes()


@pytest.mark.parametrize("when", [0, 1, 2, 500])
@pytest.mark.parametrize("factor", [1e12, 1e-12])
def test_a_lone_outlier_does_no_harm(when, factor):
    learner, targets = uf.AutoErfi(1), np.random.default_rng(0).normal(5, 1, 2000)
    for t, target in enumerate(targets):
        learner.update((learner.predict() - target) * (factor if t == when else 1))
    assert learner.predict()[0] == pytest.approx(5, abs=0.3)


def test_it_leaves_a_wall_at_once_however_long_it_was_pushed():
    learner = uf.AutoErfi(1, upper=2.0)
    learner.run(uf.losses.Linear(-np.ones((10_000, 1))))
    assert learner.predict()[0] == 2.0
    learner.update(1.0)
    assert learner.predict()[0] < 2.0


def test_a_good_start_costs_little():
    y = np.random.default_rng(0).exponential(size=20_000)
    losses = uf.losses.Quantile(np.ones((len(y), 1)), y, 0.9)
    assert uf.AutoErfi(1, start=2.3).run(losses).total_loss <= 1.02 * losses.values([2.3]).sum()


def test_it_starts_as_near_to_zero_as_it_may():
    assert uf.AutoErfi(3, lower=[-1, 2, -9], upper=[1, 3, -4]).predict().tolist() == [0, 2, -4]
    assert uf.AutoErfi(1, upper=0.1, start=np.float32(0.1)).predict()[0] == 0.1


@pytest.mark.parametrize("walls", [WALLS, dict(lower=-0.2, upper=INF), {}])
def test_sparse_and_dense_rounds_give_the_same_bits(walls):
    dense, sparse, rng = uf.AutoErfi(5, **walls), uf.AutoErfi(5, **walls), np.random.default_rng(0)
    played = [dense.predict()]
    for t, gradient in enumerate(sparse_gradients(200, 5)):
        where = rng.permutation(np.flatnonzero(gradient)).repeat(2)
        at = played[t // 2] if t % 3 else None
        assert sparse.predict(where).tolist() == dense.predict()[where].tolist()
        dense.update(gradient, at=at)
        sparse.update(gradient[where] / 2, indices=where, at=None if at is None else at[where])
        played.append(dense.predict())
        sparse = pickle.loads(pickle.dumps(sparse)) if t % 50 == 0 else sparse
    assert sparse.to_bytes() == dense.to_bytes()
    assert sparse.predict().tobytes() == dense.predict().tobytes()
    assert (
        eval(repr(dense), vars(uf) | {"inf": INF}).to_bytes() == uf.AutoErfi(5, **walls).to_bytes()
    )


@pytest.mark.parametrize(
    "indices",
    [
        [3, 1],
        (3, 1),
        range(3, 0, -2),
        [np.int8(3), 1],
        np.int32([3, 1]),
        np.uint64([3, 1]),
        np.array([3, 1], ">i8"),
        np.array([1, 2, 3])[::-2],
        pd.Series([3, 1]),
    ],
)
def test_indices_come_in_any_form(indices):
    learner, expected = uf.AutoErfi(4), uf.AutoErfi(4)
    learner.update([1, -2], indices=indices)
    expected.update([0, -2, 0, 1])
    assert learner.to_bytes() == expected.to_bytes()
    assert learner.predict(indices).tolist() == expected.predict()[[3, 1]].tolist()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (dict(indices=[0, 4]), ValueError, "from 0 to 3, got 4"),
        (dict(indices=[0, -1]), ValueError, "from 0 to 3, got -1"),
        (dict(indices=np.array([0, 2**32 + 1])), ValueError, "from 0 to 3"),
        (dict(indices=[0.0, 1.5]), TypeError, "integers"),
        (dict(indices=[True, False]), TypeError, "mask"),
        (dict(indices=np.ma.array([0, 1], mask=[0, 1])), TypeError, "missing"),
        (dict(indices=[[0, 1]]), ValueError, "shape"),
        (dict(indices=[0, 1, 2]), ValueError, r"gradient must have shape \(3,\)"),
        (dict(gradient=[1.0, np.nan]), ValueError, "finite"),
        (dict(gradient=[9e287, 9e287], indices=[1, 1]), OverflowError, "at most"),
        (dict(at=[0.0]), ValueError, "shape"),
        (dict(at=[0.0, np.nan]), ValueError, "at must be finite"),
        (dict(at=[0.0, 2.0]), ValueError, "lie in"),
        (dict(at=[0.0, 0.5], indices=[1, 1]), ValueError, "one value"),
    ],
)
def test_a_refused_sparse_round_changes_nothing(call, error, message):
    learner = uf.AutoErfi(4, upper=1.0)
    saved = learner.to_bytes()
    with pytest.raises(error, match=message):
        learner.update(**dict(gradient=[1.0, 1.0], indices=[0, 2]) | call)
    assert learner.to_bytes() == saved
    assert not learner.predict().any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (dict(lower=1, upper=0), "at most upper"),
        (dict(lower=np.nan), "at most upper"),
        (dict(lower=INF), "between lower and upper"),
        (dict(upper=[1.0]), "shape"),
        (dict(upper=[[1.0, 1.0]]), "shape"),
        (dict(lower=1, start=[0, 0]), "start must"),
        (dict(scale=0), "scale"),
        (dict(scale=1e300), "scale"),
        (dict(lower=pd.Series({"a": 0, "b": 0}), upper=pd.Series({"b": 1, "a": 2})), "same order"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises((ValueError, OverflowError), match=message):
        uf.AutoErfi(2, **arguments)


@pytest.mark.parametrize("radius", [0.0, 0.05, 0.5, 5.0, 100.0])
def test_the_certificate_is_the_regret_against_the_best_point_it_may_play(radius):
    learner, gradients = uf.AutoErfi(5, **WALLS), make_gradients(50, 5, seed=2)
    start, total = learner.predict(), gradients.sum(0)
    paid = learner.run(uf.losses.Linear(gradients)).total_loss
    best = minimize(
        lambda u: total @ (start + radius * u) / (radius or 1) / 50,
        np.zeros(5),
        bounds=(np.transpose(list(WALLS.values())) - start[:, None]) / (radius or 1),
        constraints={"type": "ineq", "fun": lambda u: 1 - u @ u},
        tol=1e-12,
    )
    regret = paid - total @ (start + radius * best.x)
    assert learner.regret_bound(radius=radius) == pytest.approx(regret, rel=1e-5)


def test_finite_bounds_need_no_radius():
    learner, losses = uf.AutoErfi(3, lower=-1, upper=2), uf.losses.Linear(make_gradients(50, 3))
    regret = (
        learner.run(losses).total_loss - uf.best_in_hindsight(losses, uf.Box(-1, 2, 3)).total_loss
    )
    assert learner.regret_bound() == pytest.approx(regret)
    with pytest.raises(ValueError, match="radius"):
        uf.AutoErfi(3, lower=-1).regret_bound()


def test_memory_is_under_100_bytes_a_coordinate():
    ones = np.ones(10_000)
    assert sys.getsizeof(uf.AutoErfi(len(ones), lower=-ones, upper=ones, start=ones)) < 1e6
