"""AutoUFO: UFO's three families of experts, with no gradient bound, no horizon and no units.

The experts see each gradient divided by G, a running bound. Their rates are in that unit too, so
nothing depends on the gradients' own. On any domain but a ball they play in a ball around it.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ufo_fast.domains import Ball, Box
from ufo_fast.reference.ensembles import ExpertState
from ufo_fast.reference.experts import Expert, S3OGDExpert, SOGDExpert
from ufo_fast.reference.gradient_scale import GradientScale
from ufo_fast.reference.learner import Learner, diameter, first_action
from ufo_fast.reference.projections import Array, Domain, norm, project
from ufo_fast.reference.reduction import reduced_gradient, tangent_part

# The experts' ball over Jung's, which holds any set of the domain's diameter.
MARGIN = 1.06

# Rates, in units of 1/(G D). The first is irrational, so that no rate ties with a threshold.
FIRST_RATE = math.exp(3)
HIGHEST_RATE = 32.0
SAFE_RATE = 0.5
LOWEST_RATE = 0.125
RATE_RATIO = 4.0
MOST_WEIGHT = 256.0
MATRIX_RATE = 8.0


class AutoStrongExpert(S3OGDExpert):
    """It moves as S3OGD does, but its weight pays only q = (g.(y - x))^2."""

    def penalty(self, y: Array, x: Array, g: Array) -> float:
        return float(self.rate * g @ (y - x)) ** 2


class AutoConvexExpert(SOGDExpert):
    """It moves as SOGD does, and its weight pays q = (g.(y - x))^2 + |g|^2 D^2 / 32."""

    def penalty(self, y: Array, x: Array, g: Array) -> float:
        return float(self.rate * g @ (y - x)) ** 2 + super().penalty(y, x, g) / 32


class SharedMatrix:
    """A = s I + C, where C sums 2 rate^2 g g'."""

    def __init__(self, dim: int, stiffness: float, rate: float) -> None:
        self.stiffness, self.rate, self.sum = stiffness, rate, np.zeros((dim, dim))

    def solve(self, vector: Array) -> Array:
        A = self.stiffness * np.eye(len(vector)) + self.sum
        return np.asarray(np.linalg.solve(A, vector), dtype=float)

    def add(self, g: Array) -> None:
        """Note A^-1 g, the inverse's mean along g and C's trace, as they were. Then add g to C."""
        self.product, self.trace = self.solve(g), float(self.sum.trace())
        length = norm(g)
        self.mean = float(g / length @ self.product) / length if length else 1 / self.stiffness
        self.sum += 2 * np.outer(self.rate * g, self.rate * g)


@dataclass(eq=False)
class AutoNewtonExpert(Expert):
    """q = (g.(y - x))^2. It moves as MetaGrad's does, with s I + share C for its matrix.

    The share gives C the trace of the expert's own sum. That matrix's inverse is f(A^-1), for
    f(p) = p / (share + (1 - share) s p), and f is replaced with its tangent at the mean along g.
    """

    family = "newton"
    shared: SharedMatrix
    trace: float = 0.0

    def penalty(self, y: Array, x: Array, g: Array) -> float:
        return float(self.rate * g @ (y - x)) ** 2

    def move(self, x: Array, g: Array) -> None:
        shared, p = self.shared, self.shared.mean
        share = self.trace / shared.trace if shared.trace else 0.0
        divisor = share + (1 - share) * shared.stiffness * p
        slope = min(share / divisor**2, 1 / divisor)  # Any steeper tangent is negative at 0.
        step = self.rate * (p / divisor * g + slope * (shared.product - p * g))
        # Sherman and Morrison's formula adds this round's own curvature.
        step /= 1 + 2 * float(self.rate * g @ step)
        self.trace += 2 * norm(self.rate * g) ** 2
        point = self.point - (1 + 2 * float(self.rate * g @ (self.point - x))) * step
        self.point = self.bring_back(point, x)

    def bring_back(self, point: Array, action: Array) -> Array:
        """Shed the excess along the action's normal in A's metric, and then shrink."""
        center, radius = self.domain.center, diameter(self.domain) / 2
        y, x = point - center, action - center
        if norm(y) > radius and float(x @ y) > 1e-100 * radius**2:
            normal = self.shared.solve(x)
            excess = (1 - radius / norm(y)) * float(x @ y)
            point = point - norm(x) / radius * excess / float(x @ normal) * normal
        return project(self.domain, point)


class Ladder:
    """Tilted exponential weights over rates that wake as Q grows and retire as G grows.

    It plays in `ball`, with steps for a set of diameter `size`. `pool` maps each family to its
    experts, highest rate first. An expert's weight starts at 1.
    """

    def __init__(self, ball: Ball, size: float, start: Array, newton: bool) -> None:
        self.ball, self.size, self.point = ball, size, start
        # Convex experts join this iterate when they wake. Its `root` is sqrt(Q) / G.
        self.descent = SOGDExpert(ball, start, rate=0.0, prior=0.0, root=0.0, size=size)
        families = ("strong", "newton", "convex") if newton else ("strong", "convex")
        self.pool: dict[str, list[Expert]] = {family: [] for family in families}
        self.wake(root=1.0)

    def awake(self) -> list[Expert]:
        return [expert for family in self.pool.values() for expert in family]

    def rates(self) -> list[float]:
        """The awake rates, in units of 1/(G D)."""
        return [expert.rate * self.size for expert in self.pool["strong"]]

    def weights(self) -> Array:
        """The experts' untilted weights, which sum to 1."""
        logs = np.array([-expert.total_surrogate for expert in self.awake()])
        weights: Array = np.exp(logs - logs.max())
        return weights / math.fsum(weights)

    def step(self, g: Array, rise: float) -> None:
        if rise == math.inf:  # Every rate retires, and the new ones start a convex step away.
            self.point = project(self.ball, self.point - self.size / 2 * g)
        # A rise in G changes the unit, and neither eta g nor the convex step.
        self.descent.root /= rise
        for expert in self.awake():
            expert.rate *= rise
            if isinstance(expert, SOGDExpert):
                expert.root /= rise
        while self.rates() and self.rates()[0] > HIGHEST_RATE:
            self.retire_highest()
        self.wake(root=math.hypot(self.descent.root, norm(g)))
        # Only rates above the safe one can raise the total weight.
        safe_rate = SAFE_RATE * self.size / self.ball.diameter
        while (
            len(self.rates()) > 1
            and self.rates()[0] > safe_rate
            and self.total_weight() > MOST_WEIGHT
        ):
            self.retire_highest()

        self.descent.move(self.point, g)
        if "newton" in self.pool:
            self.shared.add(g)
        for expert in self.awake():
            expert.total_surrogate += expert.surrogate(expert.point, self.point, g)
            expert.move(self.point, g)
        tilted = self.weights() * [expert.rate for expert in self.awake()]
        mean = tilted / tilted.sum() @ np.array([expert.point for expert in self.awake()])
        self.point = project(self.ball, mean)  # Only rounding can put a mean outside.

    def total_weight(self) -> float:
        return math.fsum(math.exp(-expert.total_surrogate) for expert in self.awake())

    def retire_highest(self) -> None:
        for family in self.pool.values():
            del family[0]

    def wake(self, root: float) -> None:
        """Add rates down to LOWEST_RATE / root. New experts start at the mixed point."""
        domain, x, D = self.ball, self.point, self.size
        stiffness = (D / 4) ** -2
        rate = self.rates()[-1] / RATE_RATIO if self.rates() else FIRST_RATE
        root = root if self.rates() else max(root, 1.0)
        if "newton" in self.pool and not self.rates():
            self.shared = SharedMatrix(len(x), stiffness, MATRIX_RATE / D)
        while rate * root >= LOWEST_RATE:
            eta = rate / D
            self.pool["strong"].append(AutoStrongExpert(domain, x, eta, 1.0, stiffness))
            if "newton" in self.pool:
                self.pool["newton"].append(AutoNewtonExpert(domain, x, eta, 1.0, self.shared))
            self.pool["convex"].append(
                AutoConvexExpert(domain, self.descent.point, eta, 1.0, self.descent.root, D)
            )
            rate /= RATE_RATIO


class AutoUFO(Learner):
    """A `Ladder` on gradients over G. It plays a box as a cube, at `offset + unit * point`."""

    def __init__(
        self, domain: Domain, *, newton: bool | None = None, start: ArrayLike | None = None
    ) -> None:
        super().__init__(first_action(domain, start))
        self.domain = self.inner = domain
        self.offset, self.unit = np.zeros(self.dim), np.ones(self.dim)
        if isinstance(domain, Box):
            sides = domain.upper - domain.lower
            self.inner = Box(0, sides > 0)
            self.offset, self.unit = domain.lower, np.where(sides > 0, sides, 1.0)
        self.point = (self.start - self.offset) / self.unit
        self.scale = GradientScale()
        newton = self.dim <= 1024 if newton is None else newton
        self.ladder = Ladder(self.ball(), diameter(self.inner), self.point, newton)

    def ball(self) -> Ball:
        if isinstance(self.inner, Ball):
            return self.inner
        jung = diameter(self.inner) * math.sqrt(self.dim / (2 * self.dim + 2))
        return Ball(self.dim, MARGIN * max(jung, self.inner._radius), self.inner.center)

    def place(self, proposal: Array) -> Array:
        return project(self.domain, self.offset + self.unit * project(self.inner, proposal))

    def experts(self) -> list[ExpertState]:
        """Each awake expert's family, rate, weight and the action that it recommends."""
        G = self.scale.bound if self.scale.records else self.first_bound()
        return [
            ExpertState(expert.family, expert.rate / G, float(weight), self.place(expert.point))
            for expert, weight in zip(self.ladder.awake(), self.ladder.weights(), strict=True)
        ]

    def first_bound(self) -> float:
        """Rates are shown for a G of 1 until there has been a gradient."""
        return diameter(self.domain) / diameter(self.inner)

    def step(self, g: Array) -> Array:
        g = tangent_part(self.inner, g * self.unit)
        if not g.any():
            return self.action
        direction = g / np.abs(g).max()  # Keeps the digits that a subnormal length would lose.
        share, rise = self.scale.admit(norm(g))
        g = direction / norm(direction) * share
        self.ladder.step(reduced_gradient(self.inner, g, self.ladder.point, self.point), rise)
        self.point = project(self.inner, self.ladder.point)
        return self.place(self.point)
