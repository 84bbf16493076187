"""What all the twins share: checking input, clipping, and counting rounds."""

import math
from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from ufo_fast._core import as_float_array
from ufo_fast.reference.projections import Array, Domain, norm

# A gradient may pass `lipschitz` by this fraction and be used as it is.
ROUNDING = 1e-9


def precision(g: Array) -> float:
    """How far off a length may be: by float16's rounding if g has its 11 bits, or by float32's."""
    return 1e-5 if np.modf(np.frexp(g)[0] * 2**11)[0].any() else 2e-3


def positive(value: float, name: str) -> float:
    if not 0 < value < math.inf:
        raise ValueError(f"{name} must be positive and finite, got {value}")
    return float(value)


def nonnegative(value: float, name: str) -> float:
    if not 0 <= value < math.inf:
        raise ValueError(f"{name} must be finite and at least 0, got {value}")
    return float(value)


def count(value: int, name: str) -> int:
    if not (value >= 1 and float(value).is_integer()):
        raise ValueError(f"{name} must be a whole number, at least 1, got {value}")
    return int(value)


def vector(value: ArrayLike, name: str, dim: int) -> Array:
    """A finite copy of shape (dim,). At dimension 1 a scalar will do."""
    array = np.array(as_float_array(value, name), ndmin=1)
    if array.shape != (dim,):
        raise ValueError(f"{name} must have shape ({dim},), got {np.shape(value)}")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, got {array}")
    return array


def first_action(domain: Domain, start: ArrayLike | None) -> Array:
    """x_1: `start`, or else the domain's centre."""
    point = vector(domain.center if start is None else start, "start", domain.dim)
    if not domain.contains(point):
        raise ValueError(f"start must lie in {domain}, got {point}")
    return point


def diameter(domain: Domain) -> float:
    """D. The rules divide by it, and any D is true of a single point, so that gets 1."""
    return domain.diameter or 1.0


class Learner(ABC):
    """A learner plays `action`, and its `step` turns a gradient into the next action."""

    def __init__(self, start: Array, lipschitz: float | None = None, clip: bool = False) -> None:
        self.lipschitz = math.inf if lipschitz is None else positive(lipschitz, "lipschitz")
        self.clip = clip
        self.start = start
        self.action = start
        self.dim = len(start)
        self.rounds = 0
        self.clipped_rounds = 0

    def predict(self) -> Array:
        """This round's action, as a new array."""
        return self.action.copy()

    def update(self, gradient: ArrayLike, *, at: ArrayLike | None = None) -> None:
        """Learn from a gradient. A twin keeps no certificate, and most rules ignore `at`."""
        g = vector(gradient, "gradient", self.dim)
        length = norm(g)
        if length == math.inf:
            raise OverflowError("the gradient's length leaves float64")
        too_long = length > self.lipschitz * (1 + ROUNDING)
        clipped = length > self.lipschitz * (1 + precision(g))
        if clipped and not self.clip:
            raise ValueError(
                f"gradient has length {length}, but lipschitz is {self.lipschitz}; "
                "pass clip=True to scale it down, or use AutoUFO, which needs no bound"
            )
        try:
            with np.errstate(all="raise", under="ignore"):
                self.action = self.step(g / length * self.lipschitz if too_long else g)
        except FloatingPointError as error:
            raise OverflowError("the next action leaves float64") from error
        self.rounds += 1
        self.clipped_rounds += clipped

    @abstractmethod
    def step(self, g: Array) -> Array:
        """The action that follows round t = `rounds + 1`. Store nothing until it is known."""
