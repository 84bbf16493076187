"""The Kalman filters that the linear models mix, and how each kind of target moves them.

A filter sees a standardised row z, whose first entry is 1. It predicts m = z.w with variance
v = z.Pz, in units of the noise. The target then sets a step and a gain: w += step Pz, and
P -= gain Pz (Pz)'. Last, P's diagonal grows by the filter's drift.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from ufo_fast.reference.projections import Array

# A larger jump in a unit is treated as this one, beyond which the downdate would cancel.
LARGEST_GROWTH = 1e3


class Belief(NamedTuple):
    """The variances that tell one filter from another."""

    prior: float  # of each coefficient, at first
    drift: float  # added by each row, and shared among the coefficients
    level: float  # added by each row to the intercept


@dataclass
class Filter:
    belief: Belief
    point: Array
    covariance: Array
    memory: float = 0.0  # A running mean that its objective keeps.

    def add_column(self) -> None:
        self.point = np.append(self.point, 0.0)
        self.covariance = np.pad(self.covariance, (0, 1))
        self.covariance[-1, -1] = self.belief.prior

    def admit(self, j: int, leap: float) -> None:
        """Column j varies for the first time, with a coefficient `leap` times the usual size."""
        self.covariance = self.covariance.copy()
        self.covariance[j, j] = self.belief.prior * min(leap, LARGEST_GROWTH) ** 2

    def widen(self, j: int, growth: float) -> None:
        """Move coefficient j to a larger unit, and add the precision that its prior now lacks."""
        growth = min(growth, LARGEST_GROWTH)
        q = self.covariance[j]
        gain = 1 / (self.belief.prior / (growth**2 - 1) + q[j])
        self.move(q, -gain * self.point[j], gain)
        scale = np.where(np.arange(len(q)) == j, growth, 1.0)
        self.point = self.point * scale
        self.covariance = self.covariance * np.outer(scale, scale)

    def move(self, q: Array, step: float, gain: float) -> None:
        self.point = self.point + step * q
        self.covariance = self.covariance - gain * np.outer(q, q)


class Objective(ABC):
    """A loss, and the filters that suit it."""

    beliefs: ClassVar[tuple[Belief, ...]] = (
        Belief(0.1, 0.0, 0.0),
        Belief(0.4, 0.0, 0.0),
        Belief(4.0, 0.0, 0.0),
        Belief(1000.0, 1e-6, 1e-8),
        Belief(3.0, 1e-3, 1e-4),
        Belief(10.0, 0.03, 0.01),
        Belief(10.0, 1.0, 1.0),
        Belief(1e4, 0.03, 30.0),
    )
    intercept_prior: ClassVar[float] = 1e4

    @abstractmethod
    def loss(self, prediction: float, y: float) -> float: ...

    @abstractmethod
    def learn(self, each: Filter, m: float, v: float, y: float, weight: float, rows: int) -> Array:
        """The step and the gain, for the filter's row number `rows`."""

    def confidence(self, each: Filter) -> float:
        """The factor on a filter's prediction."""
        return 1.0


class Mean(Objective):
    def loss(self, prediction: float, y: float) -> float:
        return (y - prediction) ** 2

    def learn(self, each: Filter, m: float, v: float, y: float, weight: float, rows: int) -> Array:
        gain = weight / (1 + weight * v)
        return np.array([gain * (y - m), gain])


@dataclass
class Quantile(Objective):
    """Newton steps on the pinball loss. The memory is the loss, which sets their length."""

    level: float

    def loss(self, prediction: float, y: float) -> float:
        return max(self.level * (y - prediction), (self.level - 1) * (y - prediction))

    def learn(self, each: Filter, m: float, v: float, y: float, weight: float, rows: int) -> Array:
        gain = weight / (1 + weight * v)
        each.memory += (gain * self.loss(m, y) - each.memory) / min(rows, 100)
        length = 4 * weight * each.memory
        short_of_target = weight * (y - m) / (0.05 + weight * v)
        step = np.clip(short_of_target, -length / self.level, length / (1 - self.level))
        return np.array([step, gain])


def sigmoid(logit: float) -> float:
    return math.exp(-np.logaddexp(0, -logit))


class Logistic(Objective):
    """Moment matching, with P(y = 1) = sigmoid(m / sqrt(1 + pi v / 8)). The memory is v."""

    beliefs = (
        Belief(0.3, 0.0, 0.0),
        Belief(3.0, 0.0, 0.0),
        Belief(20.0, 0.0, 0.0),
        Belief(200.0, 1e-5, 1e-7),
        Belief(6.0, 1e-3, 1e-4),
        Belief(10.0, 0.01, 0.0015),
        Belief(1.5, 1e-3, 0.1),
        Belief(10.0, 1.0, 0.3),
    )
    intercept_prior = 10.0

    def loss(self, prediction: float, y: float) -> float:
        return float(np.logaddexp(0, (1 - 2 * y) * prediction))

    def learn(self, each: Filter, m: float, v: float, y: float, weight: float, rows: int) -> Array:
        each.memory += (v - each.memory) / min(rows, 4)
        slope = 1 / math.sqrt(1 + math.pi * v / 8)
        p = sigmoid(slope * m)
        curvature = slope**2 * p * (1 - p)
        # A heavy row meets the loss's greatest curvature, so that it cannot overshoot.
        step = weight * slope * (y - p) / (1 + max(weight - 1, 0) * v * slope**2 / 4)
        return np.array([step, weight * curvature / (1 + (weight - 1) * curvature * v)])

    def confidence(self, each: Filter) -> float:
        return 1 / math.sqrt(1 + 0.08 * each.memory)
