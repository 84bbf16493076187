"""Bounds for the four pools of experts.

If a family's experts have ln(1/prior) + their own regret <= A, the linearised regret is at most
A/eta + eta V at every rate, and so at most max(3 sqrt(AV/2), 7.5 GDA) at the grid's best one. A
loss's curvature pays for V, which leaves a multiple of A.
"""

import math

from ufo_fast.bounds._checks import checked
from ufo_fast.bounds._terms import at_largest_q, harmonic, log_det, newton_beta


@checked()
def ufo(
    *,
    diameter: float,
    lipschitz: float,
    horizon: int,
    rounds: int | None = None,
    strong_convexity: float | None = None,
    exp_concavity: float | None = None,
    dim: int | None = None,
    squared_gradients: float | None = None,
    best_loss: float | None = None,
    smoothness: float | None = None,
) -> float:
    """UFO's bound for the class of losses that is named, or the lesser if both are.

    With N learning rates, K = ln 3N and beta = min(1/(4GD), alpha)/2::

        convex           max(3D sqrt(KQ/2), 7.5 GDK) + 1.5 D sqrt(1 + Q)
        exp-concave      max(9/(4 beta), 7.5 GD) (K + 1.12 (1 + d ln(1 + Q/(64 d G^2))))
        strongly convex  max(9G^2/(4 lambda), 7.5 GD) (K + 0.04 + 0.49 ln(1 + Q/G^2))

    The convex bound holds for the other two classes as well, and is the lower one at first.

    >>> setting = dict(diameter=2.0, lipschitz=1.0, horizon=10**6)
    >>> round(ufo(**setting))
    10933
    >>> round(ufo(**setting, exp_concavity=0.5, dim=5))
    1789
    >>> round(ufo(**setting, strong_convexity=1.0))
    155
    >>> round(ufo(**setting, best_loss=100.0, smoothness=0.5))
    315
    """
    D, G, (N, n) = diameter, lipschitz, _rates_and_rounds(horizon, rounds)
    K = math.log(3 * N)

    def bound(root_q: float) -> float:
        known = []
        if strong_convexity is not None:
            known.append(_strongly_convex(G, D, strong_convexity) * (K + _s3ogd(root_q / G)))
        if exp_concavity is not None:
            known.append(_exp_concave(G, D, exp_concavity) * (K + _ons(root_q / G, dim)))
        return min(known, default=_convex(G, D, K, root_q) + 1.5 * D * math.hypot(1, root_q))

    return at_largest_q(bound, G, n, squared_gradients, best_loss, smoothness)


@checked()
def pass_(
    *,
    diameter: float,
    lipschitz: float,
    horizon: int,
    rounds: int | None = None,
    strong_convexity: float | None = None,
    squared_gradients: float | None = None,
    best_loss: float | None = None,
    smoothness: float | None = None,
) -> float:
    """PASS's bound. Python reserves `pass`, so write `bounds.pass_` or `bounds.PASS`.

    With N learning rates and A = ln N + 0.04 + 0.49 ln(1 + Q/G^2)::

        convex           max(3D sqrt(AQ/2), 7.5 GDA)
        strongly convex  max(9G^2/(4 lambda), 7.5 GD) A

    >>> round(pass_(diameter=2.0, lipschitz=1.0, horizon=10**6, strong_convexity=1.0))
    138
    """
    D, G, (N, n) = diameter, lipschitz, _rates_and_rounds(horizon, rounds)

    def bound(root_q: float) -> float:
        A = math.log(N) + _s3ogd(root_q / G)
        if strong_convexity is None:
            return _convex(G, D, A, root_q)
        return _strongly_convex(G, D, strong_convexity) * A

    return at_largest_q(bound, G, n, squared_gradients, best_loss, smoothness)


@checked()
def maler(
    *,
    diameter: float,
    lipschitz: float,
    horizon: int,
    rounds: int | None = None,
    strong_convexity: float | None = None,
    exp_concavity: float | None = None,
    dim: int | None = None,
    squared_gradients: float | None = None,
    best_loss: float | None = None,
    smoothness: float | None = None,
) -> float:
    """Maler's bound for the class of losses that is named, or the lesser if both are.

    With horizon T, N learning rates, K = ln 3N^2 and beta = min(1/(4GD), alpha)/2::

        convex           GD (2 ln 3 sqrt T + 1.5 sqrt n + n/(2 sqrt T))
        exp-concave      max(9/(4 beta), 7.5 GD) (K + 1.12 (1 + d ln(1 + Q/(64 d G^2))))
        strongly convex  max(9G^2/(4 lambda), 7.5 GD) (K + 0.49 (1 + ln n))

    Only the exp-concave bound gains from a small Q or L*.

    >>> round(maler(diameter=2.0, lipschitz=1.0, horizon=10**6))
    8394
    """
    D, G, (N, n) = diameter, lipschitz, _rates_and_rounds(horizon, rounds)
    K, root_t = math.log(3 * N**2), math.sqrt(horizon)
    convex = G * D * (2 * math.log(3) * root_t + 1.5 * math.sqrt(n) + n / (2 * root_t))

    def bound(root_q: float) -> float:
        known = []
        if strong_convexity is not None:
            known.append(_strongly_convex(G, D, strong_convexity) * (K + 0.49 * harmonic(n)))
        if exp_concavity is not None:
            known.append(_exp_concave(G, D, exp_concavity) * (K + _ons(root_q / G, dim)))
        return min(known, default=convex)

    return at_largest_q(bound, G, n, squared_gradients, best_loss, smoothness)


@checked()
def metagrad(
    *,
    diameter: float,
    lipschitz: float,
    horizon: int,
    dim: int,
    rounds: int | None = None,
    strong_convexity: float | None = None,
    exp_concavity: float | None = None,
    squared_gradients: float | None = None,
    best_loss: float | None = None,
    smoothness: float | None = None,
) -> float:
    """MetaGrad's bound for the class of losses that is named, or the lesser if both are.

    With N learning rates, A = ln N^2 + 0.5 + 0.5 d ln(1 + 2Q/(25 d G^2)) and
    beta = min(1/(4GD), alpha)/2::

        convex           max(3D sqrt(AQ/2), 7.5 GDA)
        exp-concave      max(9/(4 beta), 7.5 GD) A
        strongly convex  max(9G^2/(4 lambda), 7.5 GD) A

    >>> round(metagrad(diameter=2.0, lipschitz=1.0, horizon=10**6, dim=5, exp_concavity=0.5))
    1062
    """
    D, G, (N, n) = diameter, lipschitz, _rates_and_rounds(horizon, rounds)

    def bound(root_q: float) -> float:
        A = math.log(N**2) + 0.5 + 0.5 * log_det(math.sqrt(2) / 5 * root_q / G, dim)
        known = []
        if strong_convexity is not None:
            known.append(_strongly_convex(G, D, strong_convexity) * A)
        if exp_concavity is not None:
            known.append(_exp_concave(G, D, exp_concavity) * A)
        return min(known, default=_convex(G, D, A, root_q))

    return at_largest_q(bound, G, n, squared_gradients, best_loss, smoothness)


def _rates_and_rounds(horizon: int, rounds: int | None) -> tuple[int, int]:
    """N, which is 1 + the least k with 4^k >= horizon, and n."""
    if rounds is not None and rounds > horizon:
        raise ValueError(
            f"rounds must be at most horizon = {horizon}, got {rounds}; "
            "the learner's regret_bound() holds past the horizon"
        )
    return 1 + ((horizon - 1).bit_length() + 1) // 2, horizon if rounds is None else rounds


def _convex(G: float, D: float, A: float, root_q: float) -> float:
    return D * max(3 * math.sqrt(A / 2) * root_q, 7.5 * G * A)


def _strongly_convex(G: float, D: float, modulus: float) -> float:
    return G * max(9 * G / (4 * modulus), 7.5 * D)


def _exp_concave(G: float, D: float, modulus: float) -> float:
    return max(9 / (4 * newton_beta(G, D, modulus)), 7.5 * G * D)


def _s3ogd(root_q_over_g: float) -> float:
    """An S3OGD expert's own regret."""
    return 0.04 + 0.49 * log_det(root_q_over_g)


def _ons(root_q_over_g: float, dim: int | None) -> float:
    """An ONS expert's own regret."""
    if dim is None:
        raise TypeError("the bound for exp_concavity needs dim")
    return 1.12 * (1 + log_det(root_q_over_g / 8, dim))
