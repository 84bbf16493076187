"""Learners that keep one point.

P[.] projects, D is the diameter, G is `lipschitz`, and Q_t sums |g|^2 up to and including round t.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from ufo_fast.reference.learner import Learner, diameter, first_action, nonnegative, positive
from ufo_fast.reference.projections import Array, Domain, norm, project
from ufo_fast.reference.reduction import Reduced


class OGD(Learner):
    """Online gradient descent: P[x - D g / (G sqrt t)], or P[x - g / (lambda t)] given lambda."""

    def __init__(
        self,
        domain: Domain,
        *,
        lipschitz: float,
        strong_convexity: float | None = None,
        start: ArrayLike | None = None,
        clip: bool = False,
    ) -> None:
        super().__init__(first_action(domain, start), lipschitz, clip)
        self.domain = domain
        self.strong_convexity = (
            None if strong_convexity is None else positive(strong_convexity, "strong_convexity")
        )

    def step(self, g: Array) -> Array:
        t = self.rounds + 1
        if self.strong_convexity is None:
            move = g / self.lipschitz * diameter(self.domain) / math.sqrt(t)
        else:
            move = g / (self.strong_convexity * t)
        return project(self.domain, self.action - move)


class SOGD(Learner):
    """Self-confident gradient descent: P[x - gamma g / sqrt(delta + Q_t)]."""

    def __init__(
        self,
        domain: Domain,
        *,
        gamma: float | None = None,
        delta: float = 0.0,
        start: ArrayLike | None = None,
    ) -> None:
        super().__init__(first_action(domain, start))
        self.domain = domain
        self.gamma = diameter(domain) / 2 if gamma is None else positive(gamma, "gamma")
        self.root = math.sqrt(nonnegative(delta, "delta"))  # sqrt(delta + Q)

    def step(self, g: Array) -> Array:
        root = math.hypot(self.root, norm(g))
        if root == 0:
            return self.action
        action = project(self.domain, self.action - self.gamma * (g / root))
        self.root = root
        return action


class S2OGD(Learner):
    """Smooth and strongly convex gradient descent: P[x - g / (lambda (1 + Q_t / G^2))]."""

    def __init__(
        self,
        domain: Domain,
        *,
        lipschitz: float,
        strong_convexity: float,
        start: ArrayLike | None = None,
        clip: bool = False,
    ) -> None:
        super().__init__(first_action(domain, start), lipschitz, clip)
        self.domain = domain
        self.strong_convexity = positive(strong_convexity, "strong_convexity")
        self.squares = 0.0  # Q / G^2

    def step(self, g: Array) -> Array:
        squares = self.squares + (norm(g) / self.lipschitz) ** 2
        action = project(self.domain, self.action - g / (self.strong_convexity * (1 + squares)))
        self.squares = squares
        return action


class ONS(Reduced):
    """Online Newton step: A += g g', then P_A[x - A^-1 g / beta].

    beta = min(1 / (4 G D), alpha) / 2, and A starts at I / (beta D)^2.
    """

    def __init__(
        self,
        domain: Domain,
        *,
        lipschitz: float,
        exp_concavity: float,
        start: ArrayLike | None = None,
        clip: bool = False,
    ) -> None:
        super().__init__(first_action(domain, start), lipschitz, clip)
        self.domain = domain
        alpha, D = positive(exp_concavity, "exp_concavity"), diameter(self.inner)
        self.beta = min(1 / (4 * self.lipschitz * D), alpha) / 2
        self.matrix = np.eye(self.dim) * (self.beta * D) ** -2

    def step(self, g: Array) -> Array:
        return self.reduction.step(g, self.action, self.newton_step)

    def newton_step(self, x: Array, g: Array) -> Array:
        A = self.matrix + np.outer(g, g)
        x = project(self.inner, x - np.linalg.solve(A, g) / self.beta, A)
        self.matrix = A
        return x


class AOGD(Learner):
    """Adaptive gradient descent: it adds l_t/2 |x - x_1|^2 to a loss that has too little curvature.

    With b the curvature so far, l_t solves l (b + l) = c for c = 2 |g|^2 / (3 D^2). The next
    action is P[x - (g + l_t (x - x_1)) / (b + l_t)].
    """

    def __init__(self, domain: Domain, *, start: ArrayLike | None = None) -> None:
        super().__init__(first_action(domain, start))
        self.domain = domain
        self.own_curvature = 0.0  # H_1 + ... + H_t
        self.added_curvature = 0.0  # l_1 + ... + l_t
        self._modulus = 0.0  # H_t, on its way from `update` to `step`

    def update(
        self, gradient: ArrayLike, strong_convexity: float = 0.0, *, at: ArrayLike | None = None
    ) -> None:
        """Learn from the gradient of a loss that is `strong_convexity`-strongly convex."""
        self._modulus = nonnegative(strong_convexity, "strong_convexity")
        super().update(gradient, at=at)

    def step(self, g: Array) -> Array:
        b = self.own_curvature + self._modulus + self.added_curvature
        root_c = math.sqrt(2 / 3) * norm(g) / diameter(self.domain)
        if b == root_c == 0:
            return self.action
        added = root_c * (2 * root_c / (b + math.hypot(b, 2 * root_c)))
        if not math.isfinite(b + added):
            raise OverflowError("the summed curvature leaves float64")
        x = self.action
        action = project(self.domain, x - (g + added * (x - self.start)) / (b + added))
        self.own_curvature += self._modulus
        self.added_curvature += added
        return action
