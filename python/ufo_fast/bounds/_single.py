"""Bounds for the learners that keep one point."""

import math

from numpy.typing import ArrayLike

from ufo_fast.bounds._checks import checked, series
from ufo_fast.bounds._terms import at_largest_q, harmonic, log_det, newton_beta


@checked()
def ogd(
    *, diameter: float, lipschitz: float, rounds: int, strong_convexity: float | None = None
) -> float:
    """1.5 GD sqrt n, or G^2 (1 + ln n)/(2 lambda) for the learner that was given lambda.

    >>> ogd(diameter=2.0, lipschitz=1.0, rounds=100)
    30.0
    """
    if strong_convexity is None:
        return 1.5 * lipschitz * diameter * math.sqrt(rounds)
    return harmonic(rounds) * lipschitz / (2 * strong_convexity) * lipschitz


@checked()
def sogd(
    *,
    diameter: float,
    gamma: float | None = None,
    delta: float = 0.0,
    lipschitz: float | None = None,
    rounds: int | None = None,
    squared_gradients: float | None = None,
    best_loss: float | None = None,
    smoothness: float | None = None,
) -> float:
    """(D^2/(2 gamma) + gamma) sqrt(delta + Q), where gamma is D/2 by default.

    >>> sogd(diameter=2.0, squared_gradients=100.0)
    30.0
    """
    D = diameter
    factor = 1.5 * D if gamma is None else D / (2 * gamma) * D + gamma

    def bound(root_q: float) -> float:
        return factor * math.hypot(math.sqrt(delta), root_q)

    return at_largest_q(bound, lipschitz, rounds, squared_gradients, best_loss, smoothness)


@checked()
def s2ogd(
    *,
    diameter: float,
    lipschitz: float,
    strong_convexity: float,
    rounds: int | None = None,
    squared_gradients: float | None = None,
    best_loss: float | None = None,
    smoothness: float | None = None,
) -> float:
    """lambda D^2 + G^2/(2 lambda) ln(1 + Q/G^2).

    >>> round(s2ogd(diameter=2.0, lipschitz=1.0, strong_convexity=0.5, rounds=10**6), 2)
    15.82
    """
    D, G = diameter, lipschitz

    def bound(root_q: float) -> float:
        return strong_convexity * D * D + log_det(root_q / G) * G / (2 * strong_convexity) * G

    return at_largest_q(bound, G, rounds, squared_gradients, best_loss, smoothness)


@checked()
def ons(
    *,
    diameter: float,
    lipschitz: float,
    exp_concavity: float,
    dim: int,
    rounds: int | None = None,
    squared_gradients: float | None = None,
    best_loss: float | None = None,
    smoothness: float | None = None,
) -> float:
    """(1 + d ln(1 + beta^2 D^2 Q/d))/(2 beta), with beta = min(1/(4GD), alpha)/2.

    >>> round(ons(diameter=2.0, lipschitz=1.0, exp_concavity=0.5, dim=5, rounds=10**6))
    330
    """
    beta = newton_beta(lipschitz, diameter, exp_concavity)

    def bound(root_q: float) -> float:
        return (1 + log_det(beta * diameter * root_q, dim)) / (2 * beta)

    return at_largest_q(bound, lipschitz, rounds, squared_gradients, best_loss, smoothness)


@checked("gradient_norms", "strong_convexity")
def aogd(
    *,
    diameter: float,
    gradient_norms: ArrayLike | None = None,
    strong_convexity: ArrayLike = 0.0,
    lipschitz: float | None = None,
    rounds: int | None = None,
) -> float:
    """3 D^2 times the curvature that AOGD adds, l_1 + ... + l_n.

    That sum follows from `gradient_norms` and `strong_convexity`, which is one modulus or one for
    each round. Given `lipschitz` and `rounds` instead, the bound is its worst case,
    min(2 GD sqrt(3n), 2 G^2 (1 + ln n)/lambda), where lambda is the least modulus.

    >>> round(aogd(diameter=2.0, gradient_norms=[1.0] * 100), 1)
    68.7
    >>> round(aogd(diameter=2.0, lipschitz=1.0, rounds=100), 1)
    69.3
    """
    D, moduli = diameter, series(strong_convexity, "strong_convexity")
    if gradient_norms is None and lipschitz is not None and rounds is not None:
        least = min(moduli, default=0.0)
        logarithmic = 2 * harmonic(rounds) * lipschitz / least * lipschitz if least else math.inf
        return min(2 * lipschitz * D * math.sqrt(3 * rounds), logarithmic)
    if gradient_norms is None or lipschitz is not None or rounds is not None:
        raise TypeError("give either gradient_norms, or both lipschitz and rounds")

    norms = series(gradient_norms, "gradient_norms")
    if len(moduli) == 1:
        moduli *= len(norms)
    if len(moduli) != len(norms):
        raise ValueError(f"strong_convexity must have 1 or {len(norms)} values, got {len(moduli)}")
    own = added = 0.0  # Both curvatures are kept times D, so that D = 0 needs no division.
    for norm, modulus in zip(norms, moduli, strict=True):
        own += modulus * D
        if root_c := math.sqrt(2 / 3) * norm:
            added += root_c * (2 * root_c / (own + added + math.hypot(own + added, 2 * root_c)))
    return 3 * D * added
