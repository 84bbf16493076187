"""The experts that ensembles mix.

An expert with rate eta learns the surrogate loss s(y) = eta g.(y - x) + eta^2 q(y), where x is the
ensemble's action and g the gradient there. The families differ in q and in how they move. Products
are grouped as eta g and eta G, which are free of the gradients' units and so cannot overflow.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from ufo_fast.reference.learner import diameter
from ufo_fast.reference.projections import Array, Domain, norm, project


@dataclass(eq=False)
class Expert(ABC):
    """One learning rate, and the point that it recommends."""

    family: ClassVar[str]
    domain: Domain
    point: Array
    rate: float
    prior: float
    total_surrogate: float = field(default=0.0, init=False)  # Summed by the ensemble.

    def surrogate(self, y: Array, x: Array, g: Array) -> float:
        """s(y), in a round whose action was x and whose gradient was g."""
        return float(self.rate * g @ (y - x)) + self.penalty(y, x, g)

    @abstractmethod
    def penalty(self, y: Array, x: Array, g: Array) -> float:
        """eta^2 q(y)."""

    @abstractmethod
    def move(self, x: Array, g: Array) -> None:
        """Take one step on this round's surrogate, whose gradient at `point` is called v."""


@dataclass(eq=False)
class S3OGDExpert(Expert):
    """q = |g|^2 |y - x|^2. It steps by v over the surrogates' summed curvature."""

    family = "strong"
    curvature: float  # 2 eta^2 (G^2 + Q) in PASS and UFO

    def penalty(self, y: Array, x: Array, g: Array) -> float:
        return (norm(self.rate * g) * norm(y - x)) ** 2

    def move(self, x: Array, g: Array) -> None:
        curvature = 2 * norm(self.rate * g) ** 2
        v = self.rate * g + curvature * (self.point - x)
        self.curvature += curvature
        self.point = project(self.domain, self.point - v / self.curvature)


@dataclass(eq=False)
class MalerStrongExpert(Expert):
    """q = G^2 |y - x|^2. It moves to P[y - v / (2 eta^2 G^2 t)]."""

    family = "strong"
    lipschitz: float
    rounds: int = field(default=0, init=False)

    def penalty(self, y: Array, x: Array, g: Array) -> float:
        return (self.rate * self.lipschitz * norm(y - x)) ** 2

    def move(self, x: Array, g: Array) -> None:
        curvature = 2 * (self.rate * self.lipschitz) ** 2
        v = self.rate * g + curvature * (self.point - x)
        self.rounds += 1
        self.point = project(self.domain, self.point - v / (curvature * self.rounds))


@dataclass(eq=False)
class NewtonExpert(Expert):
    """q = (g.(y - x))^2, learnt with a matrix A."""

    family = "newton"
    matrix: Array

    def penalty(self, y: Array, x: Array, g: Array) -> float:
        return float(self.rate * g @ (y - x)) ** 2

    def surrogate_gradient(self, x: Array, g: Array) -> Array:
        """v."""
        return (1 + 2 * float(self.rate * g @ (self.point - x))) * self.rate * g


class ONSExpert(NewtonExpert):
    """The online Newton step on the surrogate: A += v v', then P_A[y - A^-1 v / beta]."""

    beta: ClassVar[float] = 25 / 56

    def move(self, x: Array, g: Array) -> None:
        v = self.surrogate_gradient(x, g)
        self.matrix = A = self.matrix + np.outer(v, v)
        self.point = project(self.domain, self.point - np.linalg.solve(A, v) / self.beta, A)


class MetaGradExpert(NewtonExpert):
    """A step with the surrogates' own curvature: A += 2 eta^2 g g', then P_A[y - A^-1 v]."""

    def move(self, x: Array, g: Array) -> None:
        v = self.surrogate_gradient(x, g)
        self.matrix = A = self.matrix + 2 * np.outer(self.rate * g, self.rate * g)
        self.point = project(self.domain, self.point - np.linalg.solve(A, v), A)


@dataclass(eq=False)
class SOGDExpert(Expert):
    """q = |g|^2 D^2. It moves to P[y - (D/2) g / sqrt(delta + Q_t)], whatever its rate."""

    family = "convex"
    root: float  # sqrt(delta + Q), with delta = 1 in UFO
    size: float | None = None  # D, if it is not the domain's diameter

    def penalty(self, y: Array, x: Array, g: Array) -> float:
        return (norm(self.rate * g) * (self.size or diameter(self.domain))) ** 2

    def move(self, x: Array, g: Array) -> None:
        self.root = math.hypot(self.root, norm(g))
        if self.root > 0:
            step = (self.size or diameter(self.domain)) / 2 * (g / self.root)
            self.point = project(self.domain, self.point - step)


@dataclass(eq=False)
class MalerConvexExpert(Expert):
    """q = G^2 D^2. It moves to P[y - D g / (G sqrt t)]."""

    family = "convex"
    lipschitz: float
    rounds: int = field(default=0, init=False)

    def penalty(self, y: Array, x: Array, g: Array) -> float:
        return (self.rate * self.lipschitz * diameter(self.domain)) ** 2

    def move(self, x: Array, g: Array) -> None:
        self.rounds += 1
        step = g / self.lipschitz * diameter(self.domain) / math.sqrt(self.rounds)
        self.point = project(self.domain, self.point - step)
