"""The terms that several bounds share. They take sqrt Q, since Q itself can leave float64."""

import math
from collections.abc import Callable


def log_det(root_trace: float, dim: int = 1) -> float:
    """The largest ln det(I + M) over positive semidefinite M with trace root_trace^2."""
    return dim * math.log1p(root_trace * root_trace / dim)


def harmonic(n: int) -> float:
    """1 + ln n, which bounds 1 + 1/2 + ... + 1/n."""
    return 1 + math.log(n) if n else 0.0


def newton_beta(G: float, D: float, exp_concavity: float) -> float:
    """min(1/(4GD), alpha)/2."""
    return 0.5 / max(4 * G * D, 1 / exp_concavity)


def at_largest_q(
    bound: Callable[[float], float],
    lipschitz: float | None,
    rounds: int | None,
    squared_gradients: float | None,
    best_loss: float | None,
    smoothness: float | None,
) -> float:
    """`bound`, a rising function of sqrt Q, at the largest Q that the arguments allow."""
    root_q = math.inf if lipschitz is None or rounds is None else lipschitz * math.sqrt(rounds)
    if squared_gradients is not None:
        if math.sqrt(squared_gradients) > root_q * (1 + 1e-6):
            raise ValueError(
                f"squared_gradients must be at most lipschitz^2 rounds = {root_q**2}, "
                f"got {squared_gradients}"
            )
        root_q = math.sqrt(squared_gradients)
    if best_loss is None and smoothness is None:
        if root_q == math.inf:
            raise TypeError(
                "give squared_gradients, or lipschitz and rounds, or best_loss and smoothness"
            )
        return bound(root_q)
    if best_loss is None or smoothness is None:
        raise TypeError("best_loss and smoothness must be given together")

    def allowed(root_q: float) -> float:
        return 2 * math.sqrt(smoothness) * math.sqrt(best_loss + bound(root_q))

    if root_q == math.inf:
        # The bound is concave in Q, so a Q that is too large rules out every larger one.
        root_q = 1.0
        while allowed(root_q) > root_q:
            root_q *= 2
    while (smaller := allowed(root_q)) < root_q:
        root_q = smaller
    return bound(root_q)
