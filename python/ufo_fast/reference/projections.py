"""Exact Euclidean and Mahalanobis projections. They read only a domain's description."""

import math

import numpy as np
from numpy.typing import NDArray

from ufo_fast.domains import Ball, Box, CappedSimplex, L1Ball, Polytope, Simplex
from ufo_fast.domains import Domain as Domain

Array = NDArray[np.float64]


def norm(x: Array) -> float:
    """The Euclidean length, without squaring anything out of float64's range."""
    return math.hypot(*x)


def project(domain: Domain, z: Array, metric: Array | None = None) -> Array:
    """The x in the domain with the least (x - z)' A (x - z). A is `metric`, or the identity."""
    if not isinstance(domain, Ball | Box | Simplex):
        if metric is not None:
            raise ValueError(f"metric must be None: {domain} has only a Euclidean projection")
        return _euclidean(domain, z)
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


def _euclidean(domain: Domain, z: Array) -> Array:
    match domain:
        case CappedSimplex():
            return _onto_sum(z, domain.lower, domain.upper, domain.total)
        case L1Ball():
            offset = (z - domain.center) / domain.radius
            if np.abs(offset).sum() <= 1:
                return z.copy()
            x: Array = domain.center + domain.radius * np.sign(offset) * _onto_simplex(abs(offset))
            return x
        case Polytope():
            return np.clip(_onto_half_spaces(z, *_half_spaces(domain)), domain.lower, domain.upper)
    return domain.project(z)


def _onto_sum(z: Array, lower: Array, upper: Array, total: float) -> Array:
    """clip(z + shift) is straight between the shifts at which a coordinate meets a wall."""
    shifts = np.sort(np.concatenate([lower - z, upper - z]))
    sums = np.clip(z + shifts[:, None], lower, upper).sum(axis=1)
    x: Array = np.clip(z + np.interp(total, sums, shifts), lower, upper)
    return x


def _half_spaces(domain: Polytope) -> tuple[Array, Array]:
    """Unit rows A and bounds b, such that the polytope is A x <= b."""
    pairs = [(np.eye(domain.dim), domain.upper), (-np.eye(domain.dim), -domain.lower)]
    if domain.A_ub is not None and domain.b_ub is not None:
        pairs += [(domain.A_ub, domain.b_ub)]
    if domain.A_eq is not None and domain.b_eq is not None:
        pairs += [(domain.A_eq, domain.b_eq), (-domain.A_eq, -domain.b_eq)]
    A, b = map(np.concatenate, zip(*pairs, strict=True))
    lengths = np.hypot.reduce(A, axis=1, initial=0)
    return A[lengths > 0] / lengths[lengths > 0, None], b[lengths > 0] / lengths[lengths > 0]


def _onto_half_spaces(z: Array, A: Array, b: Array) -> Array:
    """Goldfarb and Idnani's dual method: meet the most violated row, keeping the active ones."""
    x, active, multipliers = z.copy(), list[int](), np.zeros(len(b))
    rounding = 1e-14 * (norm(z) + np.abs(b).max())
    while True:
        excess = A @ x - b
        # The active rows show how much rounding has gathered in x.
        if excess.max() <= rounding + 10 * np.abs(excess[active]).max(initial=0):
            return x
        new = int(excess.argmax())
        while new not in active:
            shares = np.linalg.lstsq(A[active].T, A[new])[0]
            move = A[new] - shares @ A[active]
            needed = (A[new] @ x - b[new]) / (move @ move) if norm(move) > 1e-10 else math.inf
            limits = {
                row: multipliers[row] / share
                for row, share in zip(active, shares, strict=True)
                if share > 1e-12
            }
            length = min([needed, *limits.values()])
            if length == math.inf:  # The set is not empty, so only rounding violates this row.
                return x
            x -= length * move
            multipliers[active] -= length * shares
            multipliers[new] += length
            if length == needed:
                active.append(new)
            else:
                active.remove(min(limits, key=limits.__getitem__))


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
