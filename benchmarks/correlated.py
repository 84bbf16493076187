"""Least squares on many correlated columns, where Newton experts earn their cost."""

import numpy as np

from synthetic import Problem


def correlated(rounds: int, seed: int, dim: int = 64) -> Problem:
    rng = np.random.default_rng(seed)
    rotation = np.linalg.qr(rng.normal(size=(dim, dim)))[0]
    X = rng.normal(size=(rounds, dim)) * np.geomspace(1, 0.01, dim) @ rotation
    y = 0.5 * dim**-0.5 * X.sum(1) + 0.02 * rng.normal(size=rounds)
    residuals = X @ np.linalg.lstsq(X, y)[0] - y
    lengths = np.linalg.norm(X, axis=1)
    return Problem(
        "Squared", (X, y), float((2 * lengths * (lengths + abs(y))).max()), residuals @ residuals
    )
