"""A row's loss as a convex function of its residual r = a.x - b."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from ufo_fast._arrays import Array

TINY = np.finfo(float).tiny
LARGEST_MEAN = 1e100  # of a Poisson loss. Its square, and those of its gradients, stay in range.


class Formula(ABC):
    """Equal formulas hash alike, so that their rows can be stacked."""

    unit = 0.0  # A loss that is worth resolving, if the formula has a scale of its own.
    smooth = True  # Whether its slope is continuous.

    @abstractmethod
    def values(self, r: Array) -> Array:
        """Each row's loss."""

    @abstractmethod
    def derivatives(self, r: Array, blur: float) -> tuple[Array, Array]:
        """The slope and curvature of a smooth stand-in, which is off by about `blur` a row."""

    @abstractmethod
    def support(self, r: Array, slope: Array) -> tuple[Array, Array]:
        """A line under the loss, as near to `slope` as can be: its slope, and its depth at r."""

    def first_blur(self, r: Array) -> float:
        """Where a search starts, if some loss there is infinite."""
        return 1.0


@dataclass(frozen=True)
class Square(Formula):
    """r^2."""

    def values(self, r: Array) -> Array:
        return r * r

    def derivatives(self, r: Array, blur: float) -> tuple[Array, Array]:
        return 2 * r, np.full_like(r, 2.0)

    def support(self, r: Array, slope: Array) -> tuple[Array, Array]:
        return slope, (r - slope / 2) ** 2


@dataclass(frozen=True)
class Kink(Formula):
    """max(left r, right r): absolute, quantile and hinge loss."""

    left: float
    right: float
    unit: float = 0.0
    smooth = False

    def values(self, r: Array) -> Array:
        return np.maximum(self.left * r, self.right * r)

    def derivatives(self, r: Array, blur: float) -> tuple[Array, Array]:
        # The stand-in is what a logarithmic barrier makes of the row's linear programme.
        half = (self.right - self.left) / 2
        height = half * np.abs(r)
        root = np.hypot(height, blur)
        ease = half * blur / (blur + root)
        shortfall = ease * (1 + blur / (root + height))  # From the nearer slope, which may be 0.
        return np.where(r > 0, self.right - shortfall, self.left + shortfall), half * ease / root

    def support(self, r: Array, slope: Array) -> tuple[Array, Array]:
        slope = np.clip(slope, self.left, self.right)
        return slope, np.maximum((self.left - slope) * r, (self.right - slope) * r)


@dataclass(frozen=True)
class Huber(Formula):
    """r^2/2 within delta, and a line beyond."""

    delta: float

    def values(self, r: Array) -> Array:
        slope: Array = np.clip(r, -self.delta, self.delta)
        return slope * (r - slope / 2)

    def derivatives(self, r: Array, blur: float) -> tuple[Array, Array]:
        # The slope is (|r + delta| - |r - delta|)/2. Round off both corners.
        delta, width = self.delta, blur / self.delta + TINY
        above, below = np.hypot(r + delta, width), np.hypot(r - delta, width)
        flatness = r / (above + below) * ((r + delta) / above + (r - delta) / below)
        secant = 2 * delta / (above + below)
        return secant * r, secant * np.maximum(1 - flatness, 0)

    def support(self, r: Array, slope: Array) -> tuple[Array, Array]:
        slope, own = np.clip([slope, r], -self.delta, self.delta)
        return slope, (own - slope) * (r - (own + slope) / 2)


@dataclass(frozen=True)
class Softplus(Formula):
    """ln(1 + exp r): logistic loss."""

    unit = 1.0

    def values(self, r: Array) -> Array:
        return np.logaddexp(0, r)

    def derivatives(self, r: Array, blur: float) -> tuple[Array, Array]:
        width = max(1.0, blur)  # From far away the loss is a kink.
        odds = np.exp(-np.abs(r) / width)
        return np.where(r > 0, 1, odds) / (1 + odds), odds / (1 + odds) ** 2 / width

    def support(self, r: Array, slope: Array) -> tuple[Array, Array]:
        p = np.clip(slope, 0, 1)
        entropy = -p * np.log(p + TINY) - (1 - p) * np.log(1 - p + TINY)
        return p, self.values(r) - p * r - entropy


@dataclass(frozen=True)
class Exponential(Formula):
    """exp r: with a line, Poisson loss. It counts as infinite above `LARGEST_MEAN`."""

    unit = 1.0
    cap = np.log(LARGEST_MEAN)

    def values(self, r: Array) -> Array:
        return np.where(r > self.cap, np.inf, np.exp(np.minimum(r, self.cap)))

    def derivatives(self, r: Array, blur: float) -> tuple[Array, Array]:
        # Past the cap the stand-in is a parabola, so the search needs no feasible start.
        mean = np.exp(np.minimum(r, self.cap))
        return mean * (1 + np.maximum(r - self.cap, 0)), mean

    def support(self, r: Array, slope: Array) -> tuple[Array, Array]:
        slope = np.maximum(slope, 0)
        return slope, self.values(r) - slope * (r + 1 - np.log(slope + TINY))

    def first_blur(self, r: Array) -> float:
        return max(float(np.max(self.derivatives(r, 0)[0] * r)), 1.0)


@dataclass(frozen=True)
class NegativeLog(Formula):
    """-ln r, which is infinite unless r > 0. Rows are scaled so that r is at most about 1."""

    unit = 1.0

    def values(self, r: Array) -> Array:
        return np.where(r > 0, -np.log(np.maximum(r, TINY)), np.inf)

    def derivatives(self, r: Array, blur: float) -> tuple[Array, Array]:
        # The Moreau envelope is finite everywhere, so the search needs no feasible start.
        width = min(max(blur, 1e-50), 1.0)
        root = np.hypot(r, width)
        far = root + np.abs(r)
        proximal = np.where(r > 0, far, width * width / far) / 2
        return -1 / proximal, 1 / (proximal * root)

    def support(self, r: Array, slope: Array) -> tuple[Array, Array]:
        slope = np.minimum(slope, -TINY)
        return slope, self.values(-slope * r) - slope * r - 1
