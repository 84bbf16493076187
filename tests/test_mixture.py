"""The two halves of an ensemble's proof: the mixture's potential, and each expert's own regret.

The bound on the whole is a weak test, since healthy experts cover for a broken one. Everything here
is worked out from what `experts()` shows, and from the formulas in docs/algorithms.md.
"""

from math import log, sqrt
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import example, given

import ufo_fast as uf
from adversaries import Game, games

ENSEMBLES = ["UFO", "PASS", "Maler", "MetaGrad"]


class History(NamedTuple):
    name: str
    game: object
    x: np.ndarray
    g: np.ndarray
    experts: list  # before each round

    def surrogates(self, k, y):
        """Expert k's surrogate loss in each round, at one point or at one for each round."""
        family, eta, *_ = self.experts[0][k]
        linear = np.sum(self.g * (y - self.x), axis=1)
        penalty = {
            "strong": self.squares() * np.sum((y - self.x) ** 2, axis=1),
            "newton": linear**2,
            "convex": self.squares() * self.game.domain.diameter**2,
        }[family]
        return eta * linear + eta**2 * penalty

    def squares(self):
        return self.game.lipschitz**2 if self.name == "Maler" else np.sum(self.g**2, axis=1)

    def own_losses(self, k):
        return self.surrogates(k, np.array([experts[k].point for experts in self.experts]))

    def best_point(self, k):
        """The surrogates sum to a quadratic, whose minimiser is a projection in its own metric."""
        (family, eta, *_), (n, d), g = self.experts[0][k], self.g.shape, self.g
        curvatures = {
            "strong": np.multiply.outer(self.squares() * np.ones(n), np.eye(d)),
            "newton": g[:, :, None] * g[:, None, :],
            "convex": np.zeros((n, d, d)),
        }[family]
        center = self.game.domain.center
        metric = curvatures.sum(axis=0) + 1e-7 * self.game.lipschitz**2 * np.eye(d)
        pull = np.einsum("tij,tj->i", curvatures, self.x - center) - g.sum(axis=0) / (2 * eta)
        return self.game.domain.project(center + np.linalg.solve(metric, pull), metric)

    def own_bound(self, k):
        (family, eta, *_), (n, d), Q = self.experts[0][k], self.g.shape, np.sum(self.g**2)
        G, D = self.game.lipschitz, self.game.domain.diameter
        match self.name, family:
            case "Maler", "strong":
                return 0.49 * (1 + log(n))
            case "Maler", "convex":
                return 1.5 * eta * G * D * sqrt(n)
            case "MetaGrad", "newton":
                matrix = np.eye(d) + 2 * (eta * D) ** 2 * self.g.T @ self.g
                return 0.5 + 0.5 * np.linalg.slogdet(matrix).logabsdet
            case _, "strong":
                return 0.04 + 0.49 * log(1 + Q / G**2)
            case _, "newton":
                return 1.12 * (1 + d * log(1 + Q / (64 * d * G**2)))
            case _, "convex":
                return eta * D * (1.5 * sqrt(1 + Q) - 0.5)


def history(name, game):
    # The horizon is short, because none of this needs the rounds to stay within it.
    learner, seen = getattr(uf, name)(game.domain, lipschitz=game.lipschitz, horizon=40), []
    _, actions, gradients = game.play(learner, watch=lambda: seen.append(learner.experts()))
    return History(name, game, actions, gradients, seen)


@pytest.mark.parametrize("name", ENSEMBLES)
@given(game=games(rounds=(150, 20, 2)))
def test_the_potential_never_rises_and_sets_the_weights(name, game):
    past = history(name, game)
    _, rates, priors, _ = map(np.array, zip(*past.experts[0], strict=True))
    losses = np.column_stack([past.own_losses(k) for k in range(len(priors))])
    masses = priors * np.exp(-np.cumsum(np.vstack([0 * priors, losses]), axis=0))
    potential = np.log(masses.sum(axis=1))
    assert potential[0] == pytest.approx(0, abs=1e-14)
    assert np.diff(potential).max() <= 1e-13

    weights = np.array([[expert.weight for expert in experts] for experts in past.experts])
    np.testing.assert_allclose(weights, (masses / np.exp(potential)[:, None])[:-1], rtol=1e-9)
    points = np.array([[expert.point for expert in experts] for experts in past.experts])
    tilted = np.einsum("tk,tki->ti", weights * rates, points) / (weights @ rates)[:, None]
    np.testing.assert_allclose(past.x, tilted, rtol=0, atol=1e-12 * game.domain.diameter)


@pytest.mark.parametrize("name", ENSEMBLES)
@given(game=games(rounds=(200, 20, 1)))
@example(game=Game("Linear", uf.Ball(2), "punish the action", rounds=400, seed=0))
@example(game=Game("Quadratic", uf.Ball(2), "turncoat", rounds=1000, seed=0))
def test_each_expert_is_under_its_own_bound(name, game):
    past = history(name, game)
    for k in range(len(past.experts[0])):
        regret = np.sum(past.own_losses(k) - past.surrogates(k, past.best_point(k)))
        assert regret <= past.own_bound(k) + 1e-12, past.experts[0][k]
