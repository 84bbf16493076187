"""What every learner promises, whatever its update rule."""

import math
import sys
import weakref

import numpy as np
import pytest

import ufo_fast as uf
from learners import (
    LEARNERS,
    PORTFOLIOS,
    each_kind,
    each_kind_and_shape,
    each_shape,
    make_domain,
    make_gradients,
    make_losses,
)


def trained(kind, shape="ball", dim=5, rounds=37, **settings):
    learner = kind.build(make_domain(shape, dim), **settings)
    learner.run(make_losses(rounds, dim))
    return learner


def test_the_table_holds_every_learner():
    exported = {name: getattr(uf, name) for name in uf.__all__}
    classes = {name for name, value in exported.items() if isinstance(value, type)}
    learners = {name for name in classes if issubclass(exported[name], uf.Learner)}
    assert learners - {"Learner"} == {kind.name for kind in LEARNERS + PORTFOLIOS}


@each_kind_and_shape()
def test_it_starts_at_the_centre_or_at_start(kind, shape):
    domain = make_domain(shape, 4)
    learner = kind.build(domain)
    assert (learner.rounds, learner.dim) == (0, 4)
    centre = domain.center if kind.constrained else np.zeros(4)
    np.testing.assert_allclose(learner.predict(), centre, rtol=0, atol=1e-15)

    start = domain.project([3.0, -1.0, 0.2, 2.5])
    np.testing.assert_allclose(kind.build(domain, start=start).predict(), start, rtol=0, atol=1e-15)


@each_kind()
def test_reading_changes_nothing(kind):
    read, left_alone = trained(kind), trained(kind)
    for gradient in make_gradients(20, 5, seed=1):
        assert read.predict().tobytes() == read.predict().tobytes()
        read.regret_bound(radius=None if kind.constrained else 1.0)
        repr(read), read.to_bytes(), kind.has_experts and read.experts()
        assert read.update(gradient) is None
        left_alone.update(gradient)
    assert read.to_bytes() == left_alone.to_bytes()


@each_kind()
def test_predict_returns_a_new_array(kind):
    learner = trained(kind)
    saved, action = learner.to_bytes(), learner.predict()
    assert (type(action), action.dtype, action.shape) == (np.ndarray, np.float64, (5,))
    expected = action.copy()
    action[:] = np.nan
    for expert in learner.experts() if kind.has_experts else []:
        expert.point[:] = np.nan
    assert learner.to_bytes() == saved
    assert np.array_equal(learner.predict(), expected)


@each_kind()
def test_inputs_are_neither_changed_nor_kept(kind):
    domain = make_domain("ball", 5)
    start, gradient, rows = domain.center + 0.1, np.full(5, 0.3), make_gradients(9, 5)
    inputs = [start, gradient, rows]
    originals = [array.copy() for array in inputs]
    learner = kind.build(domain, start=start)
    learner.update(gradient)
    learner.run(uf.losses.Linear(rows))
    saved = learner.to_bytes()

    assert all(map(np.array_equal, inputs, originals))
    start[:] = gradient[:] = rows[:] = np.nan
    assert learner.to_bytes() == saved
    watched = list(map(weakref.ref, inputs))
    del start, gradient, rows, inputs
    assert [array() for array in watched] == [None] * 3


@each_kind(lambda kind: kind.constrained)
@each_shape
@pytest.mark.parametrize("dim", [1, 3, 19])
def test_actions_are_feasible(kind, shape, dim):
    domain = make_domain(shape, dim)
    learner = kind.build(domain, start=domain.project(np.arange(dim) + 9.0))
    push = make_gradients(150, dim, drift=3.0)
    trace = learner.run(uf.losses.Linear(np.vstack([push, -push])), record_actions=True)
    points = [expert.point for expert in learner.experts()] if kind.has_experts else []
    for action in [*trace.actions, *points]:
        assert np.abs(domain.project(action) - action).max() <= 1e-14


@each_kind_and_shape()
@pytest.mark.parametrize("dim", [1, 5, 33])
def test_run_chunks_and_updates_give_the_same_bits(kind, shape, dim):
    domain, losses = make_domain(shape, dim), make_losses(300, dim)
    at_once, by_sevens, ragged, by_hand = (kind.build(domain) for _ in range(4))
    trace = at_once.run(losses, record_actions=True)
    chunked = by_sevens.run((losses[t : t + 7] for t in range(0, 300, 7)), record_actions=True)
    for start, stop in [(0, 1), (1, 1), (1, 65), (65, 68), (68, 300)]:
        ragged.run(losses[start:stop])
    actions, values = [], []
    for t in range(300):
        actions.append(by_hand.predict())
        values.append(losses.value(t, actions[-1]))
        by_hand.update(losses.gradient(t, actions[-1]))

    assert at_once.rounds == 300
    assert at_once.to_bytes() == by_sevens.to_bytes() == ragged.to_bytes() == by_hand.to_bytes()
    assert trace.actions.tobytes() == chunked.actions.tobytes() == np.array(actions).tobytes()
    assert trace.losses.tolist() == chunked.losses.tolist() == values
    assert trace.total_loss == chunked.total_loss


@each_kind_and_shape()
def test_a_refusal_changes_nothing(kind, shape):
    learner, undisturbed = trained(kind, shape), trained(kind, shape)
    late_nan = [0.1, 0.1, 0.1, 0.1, np.nan]
    for gradient in [late_nan, [0.1] * 4, [0.1] * 6, ["0.1"] * 5, [1.7e308, -1.7e308] * 2 + [0]]:
        with pytest.raises((ValueError, TypeError, OverflowError)):
            learner.update(gradient)
    with pytest.raises(ValueError):
        learner.run(make_losses(3, 4))
    assert learner.to_bytes() == undisturbed.to_bytes()

    # Nor does it leave anything in working memory, which is not saved.
    for each in learner, undisturbed:
        each.run(make_losses(20, 5, seed=1))
    assert learner.to_bytes() == undisturbed.to_bytes()


@each_kind()
def test_every_accepted_update_counts(kind):
    learner = kind.build(make_domain("box", 1))
    for gradient in [0.0, 0.5, np.float32(-0.25), [0.0], np.array(1), True]:
        learner.update(gradient)
    assert learner.rounds == 6


@each_kind()
@each_shape
def test_repr_builds_an_equal_learner(kind, shape):
    domain = make_domain(shape, 3)
    clip = {"clip": True} if kind.takes_lipschitz else {}
    learner = kind.build(domain, 2.5, start=domain.project([0.0, 0.3, 0.2]), **clip)
    assert eval(repr(learner), vars(uf)).to_bytes() == learner.to_bytes()


@each_kind()
def test_arguments_after_the_first_are_keywords_and_attributes(kind):
    domain = make_domain("ball", 3)
    learner = kind.build(domain, 2.5)
    for name, value in kind.settings.items():
        assert getattr(learner, name) == value
    assert not kind.takes_lipschitz or learner.lipschitz == 2.5
    assert not kind.constrained or learner.domain == domain
    with pytest.raises(TypeError):
        type(learner)(domain if kind.constrained else 3, 1.0)


@each_kind(lambda kind: kind.has_experts)
@each_shape
def test_the_action_is_the_experts_tilted_mean(kind, shape):
    learner = trained(kind, shape)
    experts = learner.experts()
    assert experts[0]._fields == ("family", "rate", "weight", "point")
    assert tuple(dict.fromkeys(expert.family for expert in experts)) == tuple(learner.families)
    assert math.fsum(expert.weight for expert in experts) == pytest.approx(1, abs=1e-14)
    assert all(learner.domain.contains(expert.point) for expert in experts)
    if kind.name == "AutoUFO" and shape != "ball":
        return  # It projects its experts' mean, which is not the mean of their projections.
    tilts = [expert.weight * expert.rate for expert in experts]
    mean = np.average([expert.point for expert in experts], axis=0, weights=tilts)
    np.testing.assert_allclose(learner.predict(), mean, rtol=0, atol=1e-13)


@each_kind(lambda kind: kind.name not in ("AutoUFO", "Tracker"))
def test_memory_does_not_grow_with_rounds(kind):
    learner = trained(kind)
    size = sys.getsizeof(learner)
    learner.run(uf.losses.Linear(make_gradients(5000, 5, drift=0.0)))
    assert sys.getsizeof(learner) == size


@each_kind()
def test_it_learns(kind):
    target = np.array([0.4, -0.1, 0.5])
    learner = kind.build(make_domain("ball", 3), 3.0)
    before = np.linalg.norm(learner.predict() - target)
    trace = learner.run(uf.losses.Quadratic(np.tile(target, (5000, 1))), record_actions=True)
    assert np.linalg.norm(trace.actions[-500:].mean(0) - target) < 0.2 * before
