"""A keyword means the same in every bound, so each is checked here, by its name."""

import functools
import math
import numbers
from collections.abc import Callable
from typing import Any, ParamSpec

import numpy as np

from ufo_fast._core import as_float_array

Keywords = ParamSpec("Keywords")

COUNTS = {"dim", "horizon", "rounds"}
MAY_BE_ZERO = {"best_loss", "delta", "diameter", "radius", "reach", "rounds", "squared_gradients"}


def checked(*unchecked: str) -> Callable[[Callable[Keywords, float]], Callable[Keywords, float]]:
    """Decorate a bound so that its keywords, apart from those named, arrive as valid numbers."""

    def decorate(bound: Callable[Keywords, float]) -> Callable[Keywords, float]:
        defaults = bound.__kwdefaults__ or {}
        optional = {name for name, default in defaults.items() if default is None}

        @functools.wraps(bound)
        def call(*args: Any, **keywords: Any) -> float:
            for name, value in keywords.items():
                if name not in unchecked and not (value is None and name in optional):
                    keywords[name] = number(value, name)
            try:
                return bound(*args, **keywords)
            except ZeroDivisionError:  # Divisors are positive, unless they have underflowed.
                raise OverflowError("the bound leaves the range of float64") from None

        return call

    return decorate


def number(value: object, name: str) -> float:
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a real number, got {type(value).__name__}")
    real = float(value)
    if not (0 < real < math.inf or (real == 0 and name in MAY_BE_ZERO)):
        sign = "at least 0" if name in MAY_BE_ZERO else "positive"
        raise ValueError(f"{name} must be finite and {sign}, got {value}")
    if name in COUNTS and not real.is_integer():
        raise ValueError(f"{name} must be a whole number, got {value}")
    return int(real) if name in COUNTS else real


def series(values: object, name: str) -> list[float]:
    """One nonnegative number, or a sequence of them."""
    array = np.atleast_1d(as_float_array(values, name))
    if array.ndim > 1 or not np.all((array >= 0) & (array < np.inf)):
        raise ValueError(f"{name} must be a sequence of finite numbers, at least 0, got {array}")
    return [float(value) for value in array]
