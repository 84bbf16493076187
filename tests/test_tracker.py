"""Tracker follows a moving target, and its bound holds against the worst path."""

from itertools import product

import numpy as np
import pytest
from scipy.optimize import linprog

import ufo_fast as uf
from adversaries import OPPONENTS, Game, bad_paths
from learners import OTHER_SHAPES, SHAPES, make_domain, make_gradients

DOMAINS = {shape: make_domain(shape, 3) for shape in SHAPES}
DOMAINS["uneven box"] = uf.Box([0, -500, 2], [0.01, 500, 2])


def assert_bound_holds(learner, actions, gradients):
    rounding = 1e-11 * np.abs(gradients).sum() * learner.domain.diameter
    for path in bad_paths(learner.domain, gradients):
        length = np.linalg.norm(np.diff(path, axis=0), axis=1).sum()
        regret = (gradients * (actions - path)).sum()
        assert regret <= learner.dynamic_regret_bound(length) + rounding


class Scaled:
    """It hands a learner each gradient times that round's size, `delay` rounds late."""

    def __init__(self, learner, sizes, delay):
        self.learner, self.sizes, self.delay, self.sent = learner, iter(sizes), delay, []
        self.predict = learner.predict

    def update(self, gradient):
        self.sent.append((self.predict(), next(self.sizes) * gradient))
        if len(self.sent) > self.delay:
            action, gradient = self.sent[-1 - self.delay]
            self.learner.update(gradient, at=action if self.delay else None)


@pytest.mark.parametrize(
    ("shape", "opponent"),
    [*product(DOMAINS, OPPONENTS), *product(OTHER_SHAPES, ["turncoat", "punish the action"])],
)
def test_the_bound_holds_against_adaptive_opponents(shape, opponent):
    domain, t = DOMAINS.get(shape) or make_domain(shape, 3), np.arange(100)
    outlier, rising = np.where(t == 60, 1e9, 1.0), 10.0 ** (3 * t - 150)
    cases = [(1e-150 + 0 * t, 0), (1e150 + 0 * t, 7), (outlier, 0), (rising, 0), (rising[::-1], 0)]
    for seed, (sizes, delay) in enumerate(cases):
        player = Scaled(uf.Tracker(domain), sizes, delay)
        Game("Linear", domain, opponent, 100, seed).play(player)
        actions, gradients = map(np.array, zip(*player.sent[: 100 - delay], strict=True))
        assert_bound_holds(player.learner, actions, gradients)


@pytest.mark.parametrize("shape", DOMAINS)
def test_a_reversal_after_a_long_run_costs_little_and_the_bound_shows_it(shape):
    domain, push = DOMAINS[shape], make_gradients(1, 3)
    gradients, learner = np.repeat([1, -1], [30_000, 3000])[:, None] * push, uf.Tracker(domain)
    actions = learner.run(uf.losses.Linear(gradients), record_actions=True).actions
    ends = [domain.project(domain.center + 1e9 * way * push[0]) for way in (-1, 1)]
    regret = (gradients * (actions - np.repeat(ends, [30_000, 3000], axis=0))).sum()
    bound = learner.dynamic_regret_bound(np.linalg.norm(ends[0] - ends[1]))
    assert regret - 1e-6 * domain.diameter <= bound <= 100 * domain.diameter


@pytest.mark.parametrize("length", [0.0, 0.3, 2.0, 10.0, 1e300])
def test_the_bound_is_near_the_worst_regret_that_a_linear_programme_finds(length):
    n, learner = 200, uf.Tracker(uf.Box(2, 3, dim=1))
    g = np.random.default_rng(0).normal(size=n) + np.sin(np.arange(n) / 15)
    actions = learner.run(uf.losses.Linear(g[:, None]), record_actions=True).actions[:, 0]
    moves, slack = np.diff(np.eye(n), axis=0), -np.eye(n - 1)
    rows = np.block([[moves, slack], [-moves, slack], [np.zeros(n), np.ones(n - 1)]])
    limits = np.r_[np.zeros(2 * n - 2), min(length, n)]
    best = linprog(
        np.r_[g, np.zeros(n - 1)], rows, limits, bounds=[(2, 3)] * n + [(0, 1)] * (n - 1)
    )
    excess = learner.dynamic_regret_bound(length) - (g @ actions - best.fun)
    assert -1e-9 <= excess <= (1e-9 if length in (0, 1e300) else 0.25 * np.abs(g).sum())


def test_the_bound_refuses_what_is_no_length():
    learner = uf.Tracker(uf.Ball(2))
    assert learner.dynamic_regret_bound(5) == 0
    for length in -1, np.nan, np.inf:
        with pytest.raises(ValueError, match="path_length"):
            learner.dynamic_regret_bound(length)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("factor", [1e-12, 1e-3, 0.03, 1.0, 1e3, 1e12])
def test_it_follows_a_target_that_moves_as_the_gradients_change_size(shape, factor):
    domain, rng = make_domain(shape, 4), np.random.default_rng(0)
    stops = [domain.project(domain.center + 0.2 * rng.normal(size=4)) for _ in range(8)]
    path, X = np.repeat(stops, 1000, axis=0), rng.normal(size=(8000, 4))
    y, root = (X * path).sum(1) + 0.1 * rng.normal(size=8000), factor**0.5
    learner = uf.Tracker(domain)
    learner.run(uf.losses.Squared(X[:5000], y[:5000]))
    later = learner.run(uf.losses.Squared(root * X[5000:], root * y[5000:]), record_actions=True)

    def error(trace):
        return ((trace.actions - path[5000:]) ** 2).sum()

    steps = [uf.FixedStep(domain, step=2.0**-k, start=path[4999]) for k in range(3, 10)]
    clean = uf.losses.Squared(X[5000:], y[5000:])
    best = min(error(step.run(clean, record_actions=True)) for step in steps)
    assert error(later) <= 2.5 * best


@pytest.mark.parametrize("shape", SHAPES)
def test_it_follows_its_twin_through_a_fall_and_a_rise(shape):
    """Until a step earns weight, the still expert's gains are rounding. They are measured against
    1e-6, the root of `LEAST_SQUARE`, so the first mixture has a million times that error. Each
    learner gets the gradient at its own action, which then draws the two together."""
    domain, sizes = make_domain(shape, 3), np.repeat([1, 1e-3, 1e2], [90, 70, 40])
    ours, twin = uf.Tracker(domain), uf.reference.Tracker(domain)
    for size, noise in zip(sizes, make_gradients(200, 3), strict=True):
        for each in ours, twin:
            each.update(size * (each.predict() - domain.center + 0.2 * noise))
        tolerance = 1e-8 if ours.rounds <= 40 else 1e-9
        np.testing.assert_allclose(ours.predict(), twin.predict(), rtol=0, atol=tolerance)


def test_sizes_that_come_and_go_are_not_taken_for_rare_events():
    rng, learner = np.random.default_rng(0), uf.Tracker(uf.Ball(2))
    for turn, rounds in enumerate([100, 100, 300, 100, 2000]):
        size, target = 1e6 ** (turn % 2), np.array([0.5, 0.1]) * (-1) ** turn
        for center in target + 0.1 * rng.normal(size=(rounds, 2)):
            learner.update(size * (learner.predict() - center))
    assert np.linalg.norm(learner.predict() - target) < 0.1


def test_the_recorded_weights_go_to_the_steps_when_the_target_moves():
    path = np.outer(np.sin(np.maximum(0, np.arange(-3000, 3000)) / 100), [0.5, 0.5])
    centers = path + 0.1 * np.random.default_rng(0).normal(size=path.shape)
    trace = uf.Tracker(uf.Ball(2)).run(uf.losses.Quadratic(centers), record_weights=True)
    np.testing.assert_allclose(trace.weights.sum(1), 1)
    assert trace.weights[4000:, 0].mean() < 0.2


def test_one_outlier_does_not_stop_it():
    rng, path = np.random.default_rng(0), np.repeat([[0.5, 0], [-0.5, 0.2]], 1000, axis=0)
    learner = uf.Tracker(uf.Ball(2))
    for t, center in enumerate(path + 0.1 * rng.normal(size=path.shape)):
        learner.update((1e12 if t == 990 else 1) * (learner.predict() - center))
        assert t % 1000 < 100 or np.linalg.norm(learner.predict() - path[t]) < 0.15
