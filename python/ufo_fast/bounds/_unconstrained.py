"""Bounds for the learners that have no domain.

Each wins at least some F(s) when its gradients, in units of G, sum to length s. Its regret is then
at most the maximum of radius s - F(s).
"""

import math
from collections.abc import Callable

import numpy as np

from ufo_fast.bounds._checks import checked


@checked("sharp")
def erfi_potential(
    *, radius: float, rounds: int, lipschitz: float = 1.0, scale: float = 1.0, sharp: bool = True
) -> float:
    """G C sqrt(n) exp(z^2), where C is `scale` and sqrt(pi/2) C erfi(z) = `radius`.

    With `sharp=False` it is the larger, explicit bound that the authors state:
    G (C sqrt n + radius sqrt(2n) (sqrt(ln(1 + radius/(sqrt(2) C))) + 2)).

    >>> round(erfi_potential(radius=10.0, rounds=500))
    430
    >>> round(erfi_potential(radius=10.0, rounds=500, sharp=False))
    1112
    """
    G, C, n = lipschitz, scale, rounds
    if radius == 0 or n == 0:
        return G * C * math.sqrt(n)
    log_ratio = math.log(radius) - math.log(C) - math.log(2) / 2
    width = math.sqrt(np.logaddexp(0, log_ratio)) + 2
    if not sharp:
        return G * (C * math.sqrt(n) + radius * math.sqrt(2 * n) * width)

    return G * math.sqrt(n) * math.exp(math.log(C) + _inverse_erfi(log_ratio) ** 2)


@checked()
def auto_erfi(
    *,
    radius: float,
    reach: float,
    lipschitz: float,
    rounds: int | None = None,
    squared_gradients: float | None = None,
    dim: int = 1,
    scale: float | None = None,
) -> float:
    """For one coordinate, C sqrt(3Q)/2 + radius (z sqrt(3Q + 6G^2) + 3 z^2 G + 2G) + 2 G reach.

    The integral of exp(t^2) from 0 to z is `radius` / m. Both C and m are `scale`, or without one
    C = 1/2 and m = min(C, 1/G). `lipschitz` need bound only each entry of a gradient. `reach` is
    the farthest from its start that a coordinate was when it got one of its two longest gradients
    so far.

    With `dim`, it bounds the sum over the coordinates. Summing their own bounds is sharper.

    >>> round(auto_erfi(radius=10.0, reach=0.3, lipschitz=1.0, rounds=500))
    956
    """
    G, root_dim = lipschitz, math.sqrt(dim)
    if squared_gradients is not None:
        root_Q = math.sqrt(squared_gradients)
    elif rounds is not None:
        root_Q = G * root_dim * math.sqrt(rounds)
    else:
        raise TypeError("auto_erfi needs rounds or squared_gradients")
    C, m = (0.5, 1 / max(2.0, G)) if scale is None else (scale, scale)
    z = _inverse_erfi(math.log(radius) - math.log(m)) if radius else 0.0
    spread = math.sqrt(3) * math.hypot(root_Q, math.sqrt(2 * dim) * G)
    per_distance = z * spread + (3 * z * z + 2) * root_dim * G
    return C * math.sqrt(0.75 * dim) * root_Q + radius * per_distance + 2 * G * dim * reach


@checked()
def exp_potential(
    *, radius: float, rounds: int, lipschitz: float = 1.0, scale: float = 1.0
) -> float:
    """G times the most that radius s + C sqrt(e) - C exp(s^2/(2n))/sqrt(n) reaches for s in [0, n].

    >>> round(exp_potential(radius=10.0, rounds=500))
    790
    """
    C, n = scale, rounds

    def log_wealth(s: float) -> float:
        return math.log(C) + s * s / (2 * n) - math.log(n) / 2

    return lipschitz * (_conjugate(log_wealth, radius, n) + C * math.sqrt(math.e)) if n else 0.0


@checked()
def kt(*, radius: float, rounds: int, lipschitz: float = 1.0, scale: float = 1.0) -> float:
    """G times the most that radius s + C - W(s) reaches for s in [0, n].

    W(s) = C 2^n Gamma((n + 1 + s)/2) Gamma((n + 1 - s)/2) / (pi n!) is the least wealth that the
    bettor can have when the gradients sum to length s.

    >>> round(kt(radius=10.0, rounds=500))
    801
    """
    C, n, m = scale, rounds, rounds + 1

    def log_wealth(s: float) -> float:
        # Stirling's leading terms are cancelled by hand: they would swamp the rest at large n.
        leading = (n + s) / 2 * math.log1p(s / m) + (n - s) / 2 * math.log1p(-s / m)
        rest = _stirling_error((m + s) / 2) + _stirling_error((m - s) / 2) - _stirling_error(m)
        return math.log(C) + leading + rest - math.log(math.pi * m / 2) / 2

    return lipschitz * (_conjugate(log_wealth, radius, n) + C) if n else 0.0


def _inverse_erfi(log_value: float) -> float:
    """The z at which the integral of exp(t^2) from 0 has this logarithm, rounded up."""
    low, high = 0.0, math.sqrt(np.logaddexp(0, log_value)) + 2
    # Bisect on the integral's series, which is summed in logarithms.
    k = np.arange(50 + int(3 * high**2))
    log_divisors = np.array([math.lgamma(i + 1) + math.log(2 * i + 1) for i in k])
    for _ in range(64):
        z = (low + high) / 2
        too_far = np.logaddexp.reduce((2 * k + 1) * math.log(z) - log_divisors) > log_value
        low, high = (low, z) if too_far else (z, high)
    return high


def _conjugate(log_wealth: Callable[[float], float], radius: float, n: int) -> float:
    """The maximum of the concave radius s - wealth(s) over 0 <= s <= n, by ternary search."""

    def gain(s: float) -> float:
        exponent = log_wealth(s)
        return radius * s - math.exp(exponent) if exponent < 709 else -math.inf

    low, high = 0.0, float(n)
    for _ in range(200):
        left, right = low + (high - low) / 3, high - (high - low) / 3
        low, high = (left, high) if gain(left) < gain(right) else (low, right)
    return gain(low)


def _stirling_error(x: float) -> float:
    """ln Gamma(x) less Stirling's approximation to it."""
    if x > 100:
        return 1 / (12 * x) - 1 / (360 * x**3) + 1 / (1260 * x**5)
    return math.lgamma(x) - (x - 0.5) * math.log(x) + x - math.log(2 * math.pi) / 2
