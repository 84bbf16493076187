"""What the solvers need to know of a domain."""

import math
from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from ufo_fast._arrays import Array
from ufo_fast.domains import Ball, Box, CappedSimplex, Domain, L1Ball, Polytope, Simplex
from ufo_fast.hindsight.matrices import length


class Region:
    """Any domain, known by its projection. `reach` bounds each coordinate's magnitude."""

    def __init__(self, domain: Domain, reach: Array | None = None) -> None:
        self.domain = domain
        self.reach = np.abs(domain.center) + domain.diameter if reach is None else reach

    def lowest(self, slope: Array) -> Array | None:
        """A point with the least slope.x, if there is a formula for it."""
        return None

    def greatest_fall(self, x: Array, slope: Array) -> float:
        """An upper bound on slope.(x - u) over the domain, which is 0 if x is a lowest point."""
        if not slope.any():
            return 0.0
        if (lowest := self.lowest(slope)) is not None:
            return float(slope @ (x - lowest))
        # The domain lies behind the plane through p that faces the point which was projected.
        p = self.domain.project(x - self.domain.diameter * (slope / length(slope)))
        return float(slope @ (x - p)) + length(slope) * length(x - p)


class WalledRegion(Region, ABC):
    """A domain with a logarithmic barrier, which is finite at its `interior` point."""

    @property
    def interior(self) -> Array:
        return self.domain.center

    @abstractmethod
    def lowest(self, slope: Array) -> Array:
        """A point with the least slope.x."""

    def near(self, x: Array, distance: float) -> "WalledRegion":
        """A part of the domain, about this far around its point x."""
        return self

    def spanned_by(self, directions: Array) -> "WalledRegion":
        """A part of fewer dimensions with the same best action, if the losses vary only so."""
        return self

    @abstractmethod
    def slacks(self, x: Array) -> Array:
        """Numbers that are all positive only inside. The barrier is the walls' mean -ln."""

    @abstractmethod
    def barrier_slope(self, x: Array) -> Array:
        """The barrier's gradient."""

    @abstractmethod
    def barrier_root(self, x: Array, moves: Array) -> Array:
        """A matrix R such that R'R is the barrier's Hessian along these moves."""

    @abstractmethod
    def moves(self, x: Array) -> Array:
        """Columns that span the directions in which x can move."""


class NormRegion(WalledRegion, ABC):
    """A ball in some norm."""

    def __init__(self, ball: Ball | L1Ball) -> None:
        self.center, self.radius = ball.center, ball.radius
        self.make_ball = Ball if isinstance(ball, Ball) else L1Ball
        super().__init__(ball, np.abs(self.center) + self.radius)

    def near(self, x: Array, distance: float) -> WalledRegion:
        if distance >= self.radius:
            return self
        centers = self.make_ball(len(x), self.radius - distance, self.center)
        return type(self)(self.make_ball(len(x), distance, centers.project(x)))


class BallRegion(NormRegion):
    def __init__(self, ball: Ball, basis: Array | None = None) -> None:
        super().__init__(ball)
        self.basis = basis

    def lowest(self, slope: Array) -> Array:
        return self.center - self.radius * (slope / length(slope)) if slope.any() else self.center

    def spanned_by(self, directions: Array) -> WalledRegion:
        dim = len(self.center)
        return BallRegion(Ball(dim, self.radius, self.center), np.linalg.qr(directions.T)[0])

    def slacks(self, x: Array) -> Array:
        offset = (x - self.center) / self.radius
        return np.array([1 - offset @ offset])

    def barrier_slope(self, x: Array) -> Array:
        return (x - self.center) / self.radius * (2 / self.radius / self.slacks(x))

    def barrier_root(self, x: Array, moves: Array) -> Array:
        stiffness = np.sqrt(2 / self.slacks(x)) / self.radius
        return np.vstack([self.barrier_slope(x) @ moves, stiffness * np.eye(moves.shape[1])])

    def moves(self, x: Array) -> Array:
        return np.eye(len(x)) if self.basis is None else self.basis


class BoxRegion(WalledRegion):
    def __init__(self, box: Box) -> None:
        self.lower, self.upper = box.lower, box.upper
        super().__init__(box, np.maximum(-self.lower, self.upper))
        self.free = (self.lower < box.center) & (box.center < self.upper)

    def lowest(self, slope: Array) -> Array:
        return np.select([slope > 0, slope < 0], [self.lower, self.upper], self.domain.center)

    def near(self, x: Array, distance: float) -> WalledRegion:
        return BoxRegion(Box(*np.clip([x - distance, x + distance], self.lower, self.upper)))

    def slacks(self, x: Array) -> Array:
        return np.array([x - self.lower, self.upper - x])[:, self.free]

    def barrier_slope(self, x: Array) -> Array:
        pushes, slope = 1 / self.slacks(x), np.zeros_like(x)
        slope[self.free] = (pushes[1] - pushes[0]) / pushes.size
        return slope

    def barrier_root(self, x: Array, moves: Array) -> Array:
        pushes = 1 / self.slacks(x)
        return np.diag(np.hypot(*pushes) / np.sqrt(pushes.size))

    def moves(self, x: Array) -> Array:
        return np.eye(len(x))[:, self.free]


class SimplexRegion(WalledRegion):
    def __init__(self, simplex: Simplex) -> None:
        super().__init__(simplex, np.ones(simplex.dim))

    def lowest(self, slope: Array) -> Array:
        vertex = np.zeros_like(slope)
        vertex[slope.argmin()] = 1
        return vertex

    def slacks(self, x: Array) -> Array:
        return x

    def barrier_slope(self, x: Array) -> Array:
        return -1 / (x * len(x))

    def barrier_root(self, x: Array, moves: Array) -> Array:
        root: Array = moves / (x * np.sqrt(len(x)))[:, None]
        return root

    def moves(self, x: Array) -> Array:
        # The largest weight takes up the change, as it is the farthest from its wall.
        moves = np.eye(len(x))
        moves[x.argmax()] = -1
        return np.delete(moves, x.argmax(), axis=1)


class L1Region(NormRegion):
    """Its walls are -t < u < t and sum(t) < 1, where u is x in the unit ball, at the best t."""

    def lowest(self, slope: Array) -> Array:
        vertex, steepest = self.center.copy(), np.abs(slope).argmax()
        vertex[steepest] -= self.radius * np.sign(slope[steepest])
        return vertex

    def slacks(self, x: Array) -> Array:
        return np.array([1 - np.abs((x - self.center) / self.radius).sum()])

    def lifted(self, x: Array) -> tuple[Array, float, Array]:
        """u, s = 1 - sum(t), and h = hypot(s, u). The best t is s + h."""
        u, [slack] = (x - self.center) / self.radius, self.slacks(x)
        s = slack / (len(x) + 1)
        for _ in range(7):  # Newton's method, from above and within a factor of 2.
            h = np.hypot(s, u)
            excess = s * (len(x) + 1 + np.sum(s / (h + np.abs(u)))) - slack
            s -= excess / (len(x) + 1 + np.sum(s / h))
        return u, s, np.hypot(s, u)

    def barrier_slope(self, x: Array) -> Array:
        u, s, h = self.lifted(x)
        return u / (s * (s + h)) / (2 * len(x) + 1) / self.radius

    def barrier_root(self, x: Array, moves: Array) -> Array:
        u, s, h = self.lifted(x)
        outwards = u / h / (s * np.sqrt(len(x) + 1 + np.sum(s / h)))
        root = np.vstack([outwards, np.diag(1 / np.sqrt(h * (s + h)))])
        return root / math.sqrt(2 * len(x) + 1) / self.radius

    def moves(self, x: Array) -> Array:
        return np.eye(len(x))


class PolytopeRegion(WalledRegion):
    """A box under linear constraints. An inequality that no point is off counts as an equality."""

    def __init__(self, domain: CappedSimplex | Polytope) -> None:
        self.polytope = domain
        in_box = np.maximum(-domain.lower, domain.upper)
        super().__init__(domain, np.minimum(in_box, np.abs(domain.center) + domain.diameter))

    def lowest(self, slope: Array) -> Array:
        """Ever longer projected steps reach a lowest point, and stay there."""
        x, size = self.domain.center, self.domain.diameter
        direction = slope / (np.abs(slope).max() or 1.0)
        for step in size * 1e3 ** np.arange(1, 5):
            x, before = self.domain.project(x - step * direction), x
            if np.abs(x - before).max() <= 1e-15 * step:
                break
        return x

    @cached_property
    def constraints(self) -> tuple[Array, Array, Array, Array]:
        """The walls A x <= b, the equalities' rows, and a point that is off every wall."""
        domain, x = self.polytope, self.domain.center
        rows = [np.eye(len(x)), -np.eye(len(x))]
        bounds, equal = [domain.upper, -domain.lower], np.zeros((0, len(x)))
        if isinstance(domain, CappedSimplex):
            equal = np.ones((1, len(x)))
        else:
            equal = equal if domain.A_eq is None else domain.A_eq
            if domain.A_ub is not None and domain.b_ub is not None:
                rows, bounds = [*rows, domain.A_ub], [*bounds, domain.b_ub]
        A, b = np.vstack(rows), np.concatenate(bounds)
        sizes = np.abs(A).max(axis=1)
        A, b = A[sizes > 0] / sizes[sizes > 0, None], b[sizes > 0] / sizes[sizes > 0]
        rounding, points = 1e-13 * np.abs(A) @ self.reach, [x]
        touched = b - A @ x <= rounding
        while touched.any():
            points.append(self.lowest(A[touched].sum(axis=0)))
            if not (left := touched & (b - A @ points[-1] > rounding)).any():
                break
            touched &= ~left
        return A[~touched], b[~touched], np.vstack([equal, A[touched]]), np.mean(points, axis=0)

    @property
    def interior(self) -> Array:
        return self.constraints[3]

    def slacks(self, x: Array) -> Array:
        A, b, _, _ = self.constraints
        return b - A @ x

    def barrier_slope(self, x: Array) -> Array:
        pushes = 1 / self.slacks(x)
        return pushes @ self.constraints[0] / len(pushes)

    def barrier_root(self, x: Array, moves: Array) -> Array:
        slacks = self.slacks(x)
        root: Array = self.constraints[0] @ moves / (slacks * np.sqrt(len(slacks)))[:, None]
        return root

    def moves(self, x: Array) -> Array:
        """Each leaves one of the nearest walls, and stays as near the rest. So the barrier's
        stiffness is in a few columns, and swamps no other."""
        A, _, equal, _ = self.constraints
        moves, unused = np.eye(len(x)), np.full(len(x), True)
        for index, row in enumerate([*equal, *A[np.argsort(self.slacks(x))]]):
            changes = row @ moves
            pivot = np.abs(changes * unused).argmax()
            if unused[pivot] and abs(changes[pivot]) > 1e-9 * np.abs(row).max():
                move = moves[:, pivot] / changes[pivot]
                moves -= np.outer(move, changes)
                moves[:, pivot], unused[pivot] = move if index >= len(equal) else 0.0, False
        return moves[:, moves.any(axis=0)]


def region_of(domain: Domain) -> Region:
    match domain:
        case Ball():
            return BallRegion(domain)
        case Box():
            return BoxRegion(domain)
        case Simplex():
            return SimplexRegion(domain)
        case L1Ball():
            return L1Region(domain)
        case CappedSimplex() | Polytope():
            return PolytopeRegion(domain)
    if not all(hasattr(domain, member) for member in ("dim", "center", "diameter", "project")):
        raise TypeError(f"domain must be a Domain, such as a Ball, got {type(domain).__name__}")
    return Region(domain)
