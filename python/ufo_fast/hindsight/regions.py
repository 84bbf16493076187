"""What the solver needs to know of a domain."""

from abc import ABC, abstractmethod

import numpy as np

from ufo_fast._arrays import Array
from ufo_fast._core import Ball, Box, Domain, Simplex


class Region(ABC):
    """A domain with a logarithmic barrier. `reach` bounds each coordinate's magnitude."""

    def __init__(self, domain: Domain, reach: Array) -> None:
        self.domain, self.reach = domain, reach

    @abstractmethod
    def lowest(self, slope: Array) -> Array:
        """A point with the least slope.x."""

    @abstractmethod
    def slacks(self, x: Array) -> Array:
        """One number for each wall, all positive inside. The barrier is their mean -ln."""

    @abstractmethod
    def barrier_slope(self, x: Array) -> Array:
        """The barrier's gradient."""

    @abstractmethod
    def barrier_root(self, x: Array) -> Array:
        """A matrix R such that R'R is the barrier's Hessian."""

    @abstractmethod
    def moves(self, x: Array) -> Array:
        """Columns that span the directions in which x can move."""


class BallRegion(Region):
    def __init__(self, ball: Ball) -> None:
        self.center, self.radius = ball.center, ball.radius
        super().__init__(ball, np.abs(self.center) + self.radius)

    def lowest(self, slope: Array) -> Array:
        length = float(np.hypot.reduce(slope, initial=0.0))
        return self.center - self.radius * (slope / length) if length else self.center

    def slacks(self, x: Array) -> Array:
        offset = (x - self.center) / self.radius
        return np.array([1 - offset @ offset])

    def barrier_slope(self, x: Array) -> Array:
        return (x - self.center) / self.radius * (2 / self.radius / self.slacks(x))

    def barrier_root(self, x: Array) -> Array:
        stiffness = np.sqrt(2 / self.slacks(x)) / self.radius
        return np.vstack([self.barrier_slope(x), stiffness * np.eye(len(x))])

    def moves(self, x: Array) -> Array:
        return np.eye(len(x))


class BoxRegion(Region):
    def __init__(self, box: Box) -> None:
        self.lower, self.upper = box.lower, box.upper
        super().__init__(box, np.maximum(-self.lower, self.upper))
        self.free = (self.lower < box.center) & (box.center < self.upper)

    def lowest(self, slope: Array) -> Array:
        return np.select([slope > 0, slope < 0], [self.lower, self.upper], self.domain.center)

    def slacks(self, x: Array) -> Array:
        return np.array([x - self.lower, self.upper - x])[:, self.free]

    def barrier_slope(self, x: Array) -> Array:
        pushes, slope = 1 / self.slacks(x), np.zeros_like(x)
        slope[self.free] = (pushes[1] - pushes[0]) / pushes.size
        return slope

    def barrier_root(self, x: Array) -> Array:
        pushes = 1 / self.slacks(x)
        root: Array = (self.moves(x) * np.hypot(*pushes)).T / np.sqrt(pushes.size)
        return root

    def moves(self, x: Array) -> Array:
        return np.eye(len(x))[:, self.free]


class SimplexRegion(Region):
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

    def barrier_root(self, x: Array) -> Array:
        return np.diag(1 / (x * np.sqrt(len(x))))

    def moves(self, x: Array) -> Array:
        # The largest weight takes up the change, as it is the farthest from its wall.
        moves = np.eye(len(x))
        moves[x.argmax()] = -1
        return np.delete(moves, x.argmax(), axis=1)


def region_of(domain: Domain) -> Region:
    match domain:
        case Ball():
            return BallRegion(domain)
        case Box():
            return BoxRegion(domain)
        case Simplex():
            return SimplexRegion(domain)
    raise TypeError(f"domain must be a Ball, Box or Simplex, got {type(domain).__name__}")
