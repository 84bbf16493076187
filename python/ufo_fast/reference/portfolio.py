"""The portfolio learners, each as its paper writes it."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ufo_fast.domains import Simplex
from ufo_fast.reference.learner import Learner, first_action, positive
from ufo_fast.reference.projections import Array, norm, project


class Portfolio(Learner):
    """A learner on a simplex."""

    def __init__(self, domain: Simplex, *, start: ArrayLike | None = None) -> None:
        if not isinstance(domain, Simplex):
            raise ValueError(f"domain must be a Simplex, got {domain}")
        super().__init__(first_action(domain, start))
        self.domain = domain


class EG(Portfolio):
    """x is in proportion to x_1 exp(-rate S), where S sums the gradients."""

    def __init__(self, domain: Simplex, *, rate: float, start: ArrayLike | None = None) -> None:
        super().__init__(domain, start=start)
        self.rate, self.total = positive(rate, "rate"), np.zeros(self.dim)

    def step(self, g: Array) -> Array:
        total, held = self.total + g, self.start > 0
        shares = np.zeros(self.dim)
        shares[held] = self.start[held] * np.exp(-self.rate * (total - total[held].min())[held])
        self.total = total
        return shares / math.fsum(shares)


class PortfolioONS(Portfolio):
    """P_A[delta A^-1 b]. A `start` is the point that A's first term draws x toward."""

    def __init__(
        self,
        domain: Simplex,
        *,
        delta: float = 0.125,
        beta: float = 1.0,
        start: ArrayLike | None = None,
    ) -> None:
        super().__init__(domain, start=start)
        self.delta, self.beta = positive(delta, "delta"), positive(beta, "beta")
        self.A, self.b = np.eye(self.dim), (self.start - domain.center) / delta

    def step(self, g: Array) -> Array:
        if norm(g) > 1e7:
            raise OverflowError("the gradient's length must be at most 1e7")
        self.A, self.b = self.A + np.outer(g, g), self.b - (1 + 1 / self.beta) * g
        return project(self.domain, self.delta * np.linalg.solve(self.A, self.b), self.A)


class SoftBayes(Portfolio):
    """A small step toward Bayes' posterior, and a smaller one toward equal shares."""

    def step(self, g: Array) -> Array:
        x, d, t = self.action, self.dim, self.rounds + 1
        rate, kept = math.sqrt(math.log(d) / (2 * d * t)), math.sqrt(t / (t + 1))
        excess = g - g @ x  # For log wealth this is 1 + g, which is at most 1.
        posterior: Array = x * (1 - excess / max(1.0, excess.max()))
        return kept * ((1 - rate) * x + rate * posterior) + (1 - kept) / d
