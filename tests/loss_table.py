"""One table of all the built-in losses, each with its formula in NumPy."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pytest
from scipy.special import expit

import ufo_fast as uf


def regression(X, y):
    return [X, y]


def rows_alone(X, y):
    return [X]


def price_ratios(X, y):
    return [np.exp(np.clip(X, -3, 3))]


def labels(X, y):
    return [X, np.where(y > 0, 1.0, -1.0)]


def counts(X, y):
    return [X, np.round(np.exp(np.clip(y, -3, 3)))]


@dataclass(frozen=True)
class LossKind:
    """`arrays` turns any rows and targets into ones that the class takes.

    `value` and `slope` are of the prediction p = a.x and y, and None for a loss that makes none.
    """

    name: str
    arrays: Callable
    value: Callable | None
    slope: Callable | None
    settings: dict = field(default_factory=dict)

    def build(self, *arrays, **options):
        return getattr(uf.losses, self.name)(*arrays, **self.settings | options)

    def on(self, X, y, **options):
        return self.build(*self.arrays(X, y), **options)

    def by_formula(self, arrays, l2, x):
        """Every round's loss and gradient."""
        X, y = arrays[0], arrays[-1]
        if self.name == "Quadratic":
            values, gradients = ((x - X) ** 2).sum(1) / 2, x - X
        else:
            values, gradients = self.value(X @ x, y), self.slope(X @ x, y)[:, None] * X
        return values + l2 / 2 * x @ x, gradients + l2 * x


LOSSES = [
    LossKind("Linear", rows_alone, lambda p, y: p, lambda p, y: np.ones_like(p)),
    LossKind("Quadratic", rows_alone, None, None),
    LossKind("Squared", regression, lambda p, y: (p - y) ** 2, lambda p, y: 2 * (p - y)),
    LossKind("Absolute", regression, lambda p, y: abs(p - y), lambda p, y: np.sign(p - y)),
    LossKind(
        "Huber",
        regression,
        lambda p, y: np.where(abs(p - y) <= 0.2, (p - y) ** 2 / 2, 0.2 * (abs(p - y) - 0.1)),
        lambda p, y: np.clip(p - y, -0.2, 0.2),
        {"delta": 0.2},
    ),
    LossKind(
        "Quantile",
        regression,
        lambda p, y: np.maximum(-0.8 * (p - y), 0.2 * (p - y)),
        lambda p, y: (p > y) - 0.8,
        {"quantile": 0.8},
    ),
    LossKind(
        "Logistic", labels, lambda p, y: np.logaddexp(0, -y * p), lambda p, y: -y * expit(-y * p)
    ),
    LossKind("Hinge", labels, lambda p, y: np.maximum(0, 1 - y * p), lambda p, y: -y * (y * p < 1)),
    LossKind("LogWealth", price_ratios, lambda p, y: -np.log(p), lambda p, y: -1 / p),
    LossKind("Poisson", counts, lambda p, y: np.exp(p) - y * p, lambda p, y: np.exp(p) - y),
]
LOSS_KINDS = {kind.name: kind for kind in LOSSES}


def each_loss(where=lambda kind: True):
    """Run a test once for the `name` of each loss whose kind passes `where`."""
    return pytest.mark.parametrize("name", [kind.name for kind in LOSSES if where(kind)])
