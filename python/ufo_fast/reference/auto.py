"""AutoUFO: UFO's three families of experts, with no gradient bound, no horizon and no units.

The experts see each gradient divided by G, a running bound that the `Gauge` keeps. Their rates are
in that unit too, so nothing depends on the gradients' own.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ufo_fast._core import Box, Simplex
from ufo_fast.reference.ensembles import ExpertState
from ufo_fast.reference.experts import Expert, MetaGradExpert, S3OGDExpert, SOGDExpert
from ufo_fast.reference.learner import Learner, diameter, first_action
from ufo_fast.reference.projections import Array, Domain, norm, project

# The gauge's ratios are not round, so that they never tie with the ratio of two round lengths.
FENCE = 2.0001
FAINT = 50.0001
STEADY = 4.0001
LEAK = 0.75
LASTING_RISE = 4
LASTING_FALL = 8

# Rates, in units of 1/(G D). The first is irrational, so that no rate ties with a threshold.
FIRST_RATE = math.exp(3)
HIGHEST_RATE = 32.0
SAFE_RATE = 0.5
LOWEST_RATE = 0.125
RATE_RATIO = 4.0
MOST_WEIGHT = 256.0


@dataclass
class Gauge:
    """The bound G. It follows a lasting rise or fall in the gradients' length, but no outlier."""

    bound: float = 0.0
    rounds: int = 0
    breaches: int = 0  # Lengths in a row that passed the fence.
    level: float = 0.0  # A leaky maximum of the lengths, held during a lull.
    lull: int = 0  # Lengths in a row that were faint beside `level`.
    lull_level: float = 0.0
    lull_longest: float = 0.0

    def admit(self, length: float) -> tuple[float, float]:
        """The length as a share of the new G, and the factor by which it raised G."""
        self.bound = self.bound or length
        self.rounds += 1
        length = self.fenced(length)
        self.follow_fall(length)
        rise = max(1.0, length / self.bound)
        self.bound = max(self.bound, length)
        return length / self.bound, rise

    def fenced(self, length: float) -> float:
        """A run of breaches raises G by FENCE only, until it has lasted."""
        if length <= FENCE * self.bound or self.breaches + 1 == LASTING_RISE:
            self.breaches = 0
            return length
        self.breaches += 1
        return FENCE * self.bound if self.breaches == 1 else self.bound

    def follow_fall(self, length: float) -> None:
        """Take a sudden, steady lull that fills half of all rounds for a change of units."""
        if FAINT * length >= self.level:
            self.level = max(length, LEAK * self.level)
            self.lull, self.lull_level, self.lull_longest = 0, 0.0, 0.0
            return
        self.lull += 1
        self.lull_level = max(length, LEAK * self.lull_level)
        self.lull_longest = max(length, self.lull_longest)
        lasting = self.lull >= max(LASTING_FALL, self.rounds - self.lull)
        # Gradients that go on falling show a learner that converges, and it is left alone.
        if lasting and STEADY * self.lull_level > self.lull_longest:
            self.bound = max(self.bound * (self.lull_level / self.level), self.lull_longest)
            self.level = self.lull_level
            self.lull, self.lull_level, self.lull_longest = 0, 0.0, 0.0


class AutoStrongExpert(S3OGDExpert):
    """It moves as S3OGD does, but its weight pays only q = (g.(y - x))^2."""

    def penalty(self, y: Array, x: Array, g: Array) -> float:
        return float(self.rate * g @ (y - x)) ** 2


class AutoConvexExpert(SOGDExpert):
    """It moves as SOGD does, and its weight pays q = (g.(y - x))^2 + |g|^2 D^2 / 32."""

    def penalty(self, y: Array, x: Array, g: Array) -> float:
        return float(self.rate * g @ (y - x)) ** 2 + super().penalty(y, x, g) / 32


def felt_part(domain: Domain, g: Array) -> Array:
    """g without the part that is the same for every action."""
    if domain.diameter == 0:
        return np.zeros_like(g)
    if isinstance(domain, Box):
        return np.where(domain.lower < domain.upper, g, 0.0)
    if isinstance(domain, Simplex):
        gaps: Array = g / 2 - g[0] / 2  # Exactly zero for a constant g, and too small to overflow.
        return 2 * (gaps - math.fsum(gaps / len(g)))
    return g


class AutoUFO(Learner):
    """Tilted exponential weights over rates that wake as Q grows and retire as G grows.

    `pool` maps each family to its experts, highest rate first. An expert's weight starts at 1.
    """

    def __init__(
        self, domain: Domain, *, newton: bool | None = None, start: ArrayLike | None = None
    ) -> None:
        super().__init__(first_action(domain, start))
        self.domain = domain
        self.newton = self.dim <= 256 if newton is None else newton
        self.gauge = Gauge()
        # Convex experts join this iterate when they wake. Its `root` is sqrt(Q) / G.
        self.descent = SOGDExpert(domain, self.start, rate=0.0, prior=0.0, root=0.0)
        families = ("strong", "newton", "convex") if self.newton else ("strong", "convex")
        self.pool: dict[str, list[Expert]] = {family: [] for family in families}
        self.wake(root=1.0)

    def awake(self) -> list[Expert]:
        return [expert for family in self.pool.values() for expert in family]

    def rates(self) -> list[float]:
        """The awake rates, in units of 1/(G D)."""
        return [expert.rate * diameter(self.domain) for expert in self.pool["strong"]]

    def weights(self) -> Array:
        """The experts' untilted weights, which sum to 1."""
        logs = np.array([-expert.total_surrogate for expert in self.awake()])
        weights: Array = np.exp(logs - logs.max())
        return weights / math.fsum(weights)

    def experts(self) -> list[ExpertState]:
        """Each awake expert's family, rate, weight and point. G is 1 before the first gradient."""
        G = self.gauge.bound or 1.0
        return [
            ExpertState(expert.family, expert.rate / G, float(weight), expert.point.copy())
            for expert, weight in zip(self.awake(), self.weights(), strict=True)
        ]

    def step(self, g: Array) -> Array:
        g = felt_part(self.domain, g)
        if not g.any():
            return self.action
        direction = g / np.abs(g).max()  # Keeps the digits that a subnormal length would lose.
        share, rise = self.gauge.admit(norm(g))
        g = direction / norm(direction) * share

        # A rise in G changes the unit, and neither eta g nor the convex step.
        self.descent.root /= rise
        for expert in self.awake():
            expert.rate *= rise
            if isinstance(expert, SOGDExpert):
                expert.root /= rise
        while self.rates() and self.rates()[0] > HIGHEST_RATE:
            self.retire_highest()
        self.wake(root=math.hypot(self.descent.root, share))
        # Only rates above SAFE_RATE can raise the total weight. The lowest is never one of them.
        while self.rates()[0] > SAFE_RATE and self.total_weight() > MOST_WEIGHT:
            self.retire_highest()

        self.descent.move(self.action, g)
        for expert in self.awake():
            expert.total_surrogate += expert.surrogate(expert.point, self.action, g)
            expert.move(self.action, g)
        tilted = self.weights() * [expert.rate for expert in self.awake()]
        mean = tilted / tilted.sum() @ np.array([expert.point for expert in self.awake()])
        return project(self.domain, mean)  # Only rounding can put a mean outside.

    def total_weight(self) -> float:
        return math.fsum(math.exp(-expert.total_surrogate) for expert in self.awake())

    def retire_highest(self) -> None:
        for family in self.pool.values():
            del family[0]

    def wake(self, root: float) -> None:
        """Add rates down to LOWEST_RATE / root. New experts start at the action."""
        domain, x, D = self.domain, self.action, diameter(self.domain)
        stiffness = (D / 4) ** -2
        rate = self.rates()[-1] / RATE_RATIO if self.rates() else FIRST_RATE
        while rate * root >= LOWEST_RATE:
            eta = rate / D
            self.pool["strong"].append(AutoStrongExpert(domain, x, eta, 1.0, stiffness))
            if self.newton:
                A = stiffness * np.eye(self.dim)
                self.pool["newton"].append(MetaGradExpert(domain, x, eta, 1.0, A))
            self.pool["convex"].append(
                AutoConvexExpert(domain, self.descent.point, eta, 1.0, self.descent.root)
            )
            rate /= RATE_RATIO
