"""Learners that play anywhere in R^d (Zhang, Cutkosky and Paschalidis, 2022).

They work on g/G. S is minus the sum of earlier gradients, C is `scale`, and each action is an
offset from `start`.
"""

import decimal
import itertools
from abc import abstractmethod
from decimal import Decimal

import numpy as np
from numpy.typing import ArrayLike

from ufo_fast.reference.learner import Learner, count, positive, vector
from ufo_fast.reference.projections import Array, norm


class Unconstrained(Learner):
    """The arguments and the sum S that all three share."""

    def __init__(
        self,
        dim: int,
        *,
        lipschitz: float = 1.0,
        scale: float = 1.0,
        start: ArrayLike | None = None,
        clip: bool = False,
    ) -> None:
        origin = np.zeros(count(dim, "dim"))
        super().__init__(origin if start is None else vector(start, "start", dim), lipschitz, clip)
        self.scale = positive(scale, "scale")
        self.S = origin


class PotentialLearner(Unconstrained):
    """x_t = (V(t, |S| + 1) - V(t, |S| - 1)) / 2 in the direction of S.

    The two potentials share most of their digits, so they are computed in decimal arithmetic.
    """

    @abstractmethod
    def potential(self, t: Decimal, s: Decimal) -> Decimal:
        """V(t, s) for C = 1."""

    def step(self, g: Array) -> Array:
        S = self.S - g / self.lipschitz
        t, s = Decimal(self.rounds + 2), Decimal(norm(S))
        action = self.start
        if s > 0:
            with decimal.localcontext(decimal.Context(prec=50 + max(0, -s.adjusted()))):
                bet = (self.potential(t, s + 1) - self.potential(t, s - 1)) / 2
                length = float(Decimal(self.scale) * bet)
            if length == np.inf:
                raise OverflowError("the next action leaves float64")
            action = self.start + length * (S / norm(S))
        self.S = S
        return action


class ErfiPotential(PotentialLearner):
    """V(t, s) = C sqrt(t) (sqrt(pi) z erfi(z) - exp(z^2)), with z = s / sqrt(2t)."""

    def potential(self, t: Decimal, s: Decimal) -> Decimal:
        # The bracket's Taylor series is the sum over k >= 0 of z^2k / (k! (2k - 1)).
        z_squared = s * s / (2 * t)
        total, power = Decimal(-1), Decimal(1)
        for k in itertools.count(1):
            power *= z_squared / k
            if total + power == total:
                break
            total += power / (2 * k - 1)
        return t.sqrt() * total


class ExpPotential(PotentialLearner):
    """V(t, s) = C exp(s^2 / (2t)) / sqrt(t)."""

    def potential(self, t: Decimal, s: Decimal) -> Decimal:
        return (s * s / (2 * t)).exp() / t.sqrt()


class KT(Unconstrained):
    """The Krichevsky-Trofimov bettor: x_t = W S / t, where the wealth W is C - sum of g.x."""

    winnings = 0.0

    def step(self, g: Array) -> Array:
        g, t = g / self.lipschitz, self.rounds + 1
        offset = (self.scale + self.winnings) * (self.S / t)
        winnings, S = self.winnings - g @ offset, self.S - g
        action: Array = self.start + (self.scale + winnings) * (S / (t + 1))
        self.winnings, self.S = float(winnings), S
        return action
