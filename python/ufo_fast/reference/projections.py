"""Exact Euclidean and Mahalanobis projections. They read only a domain's description."""

import math

import numpy as np
from numpy.typing import NDArray

from ufo_fast.domains import Ball, Box, Simplex

Array = NDArray[np.float64]
Domain = Ball | Box | Simplex


def norm(x: Array) -> float:
    """The Euclidean length, without squaring anything out of float64's range."""
    return math.hypot(*x)


def project(domain: Domain, z: Array, metric: Array | None = None) -> Array:
    """The x in the domain with the least (x - z)' A (x - z). A is `metric`, or the identity."""
    if isinstance(domain, Ball):
        if norm(z - domain.center) <= domain.radius:
            return z.copy()
        return domain.center + _onto_sphere(z - domain.center, domain.radius, metric)
    if isinstance(domain, Box):
        lower, upper = domain.lower, domain.upper
        nearest = np.clip(z, lower, upper)
    else:
        lower, upper = np.zeros(domain.dim), np.full(domain.dim, np.inf)
        nearest = _onto_simplex(z)
    if metric is None:
        return nearest
    return _active_set(z, metric, nearest, lower, upper, keep_sum=isinstance(domain, Simplex))


def _onto_sphere(z: Array, radius: float, metric: Array | None) -> Array:
    """Solve A (x - z) + mu x = 0 with |x| = radius, for a z outside the sphere."""
    if metric is not None and radius > 0:
        eigenvalues, basis = np.linalg.eigh(metric / metric.max())
        pull = eigenvalues * (basis.T @ z)
        # 1/|x(mu)| is concave and rising, so Newton's steps climb to the root and never pass it.
        mu = 0.0
        while True:
            x = pull / (eigenvalues + mu)
            length = norm(x)
            step = (length / radius - 1) / np.sum((x / length) ** 2 / (eigenvalues + mu))
            if not mu + step > mu:
                break
            mu += step
        z = basis @ x
    return z / norm(z) * radius


def _onto_simplex(z: Array) -> Array:
    """Lower every coordinate by the one threshold that leaves the positive ones summing to 1."""
    z = np.maximum(z - z.max(), -1.0)  # Changes no answer, and keeps the sums below exact enough.
    thresholds = (np.cumsum(np.sort(z)[::-1]) - 1) / np.arange(1, len(z) + 1)
    x: Array = np.maximum(z - thresholds.max(), 0.0)
    return x


def _active_set(
    z: Array, metric: Array, x: Array, lower: Array, upper: Array, *, keep_sum: bool
) -> Array:
    """The primal active-set method (Nocedal and Wright, Algorithm 16.3), from a feasible x."""
    metric = metric / metric.max()
    free = (lower < x) & (x < upper)
    solved_faces = set()
    while True:
        step = _step_within_face(metric, metric @ (x - z), free, keep_sum)
        wall = np.where(step > 0, upper, lower)
        room = np.full(len(x), np.inf)
        np.divide(wall - x, step, out=room, where=np.abs(step) > np.abs(wall - x))
        blocked = room.argmin()
        x = np.clip(x + min(room[blocked], 1.0) * step, lower, upper)
        if room[blocked] <= 1:
            x[blocked], free[blocked] = wall[blocked], False
            continue

        # x is the best point of its face. Let go of the wall that holds it back the most.
        slope = metric @ (x - z)
        if keep_sum:
            x /= x.sum()
            slope -= slope[free].mean()
        gain = np.where(free | (lower == upper), 0.0, np.where(x == lower, -slope, slope))
        face = (free.tobytes(), x[~free].tobytes())
        # The distance falls from face to face, so only rounding can bring one back.
        if gain.max() <= 0 or face in solved_faces:
            return x
        solved_faces.add(face)
        free[gain.argmax()] = True


def _step_within_face(metric: Array, slope: Array, free: NDArray[np.bool], keep_sum: bool) -> Array:
    """Newton's step, among the moves that change only free coordinates (and keep their sum)."""
    moves = np.eye(len(slope))[:, free]
    if keep_sum:
        moves = moves[:, 1:] - moves[:, :1]
    return -moves @ np.linalg.solve(moves.T @ metric @ moves, moves.T @ slope)
