"""Weights that have a variance but no covariance: those of levels, words and gaps."""

from collections.abc import Hashable

import numpy as np

from ufo_fast.reference.projections import Array

# Each filter's first prior, and the share of its way back to the prior that a variance goes.
PRIOR = np.array([0.03, 0.1, 0.3, 3.0, 0.1, 0.1, 0.1, 1.0])
DRIFT = np.array([0.0, 0.0, 0.0, 1e-5, 1e-3, 0.01, 1e-3, 0.1])
PRIOR_RANGE = 1e-4, 1e6
LEAST_INFORMATION = 0.5
FADING = 1e-4
LARGEST_STEP = 0.3

Term = tuple[Hashable, Hashable, float]
"""A feature, the group whose prior it shares, and its value."""


class Diagonal:
    """A weight is its evidence and its precision. A group is its prior and its information."""

    def __init__(self, terms: list[Term]) -> None:
        self.terms = terms  # Those of the row in hand.
        self.weights: dict[Hashable, Array] = {}
        self.groups: dict[Hashable, Array] = {}

    def _group(self, group: Hashable) -> Array:
        return self.groups.setdefault(group, np.array([PRIOR, 0 * PRIOR]))

    def _moments(self, feature: Hashable, group: Hashable) -> tuple[Array, Array]:
        evidence, precision = self.weights.get(feature, np.zeros((2, len(PRIOR))))
        variance = 1 / (1 / self._group(group)[0] + precision)
        return evidence * variance, variance

    def look(self, with_new: bool = False) -> Array:
        """What the terms add to each filter's mean and variance. Predictions know no new ones."""
        sums = np.zeros((2, len(PRIOR)))
        for feature, group, x in self.terms:
            w, p = self._moments(feature, group)
            if with_new or w[0] != 0:
                sums += w * x, p * x**2
        return sums

    def learn(self, step: Array, gain: Array, noise: float, time: float) -> None:
        slopes: dict[Hashable, Array] = {}
        for feature, group, x in self.terms:
            (w, p), prior = self._moments(feature, group), self._group(group)[0]
            slopes[group] = slopes.get(group, 0) + w * x * p / prior
            variance = p - gain * (p * x) ** 2
            variance += np.minimum(DRIFT * time, 1) * (prior - variance)
            precision = np.maximum(1 / variance - 1 / prior, 0)
            self.weights[feature] = np.array([(w + step * p * x) / variance, precision])
        for group, slope in slopes.items():
            prior, information = self._group(group)
            score = (step * slope / max(noise, 1e-100)).clip(-3, 3)
            information = information * (1 - FADING) + score**2
            half = (score / (information + LEAST_INFORMATION)).clip(-LARGEST_STEP, LARGEST_STEP) / 2
            prior = (prior * (1 + half) / (1 - half)).clip(*PRIOR_RANGE)
            self.groups[group] = np.array([prior, information])

    def rescale(self, factor: float) -> None:
        for weight in self.weights.values():
            weight[0] *= factor

    def arrays(self) -> list[Array]:
        return [*self.weights.values(), *self.groups.values()]
