"""A real stream as a problem on a ball, with the least total loss that a fixed action reaches."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit


def _logistic_fit(X: np.ndarray, y: np.ndarray, penalty: float) -> np.ndarray:
    def objective(w: np.ndarray) -> float:
        return np.logaddexp(0, (1 - 2 * y) * (X @ w)).sum() + penalty / 2 * w @ w

    w = np.zeros(X.shape[1])
    for _ in range(200):
        p = expit(X @ w)
        gradient = X.T @ (p - y) + penalty * w
        step = np.linalg.solve((X.T * (p * (1 - p))) @ X + penalty * np.eye(len(w)), gradient)
        if step @ gradient < 1e-9:
            return w - step
        while objective(w - step) > objective(w):
            step /= 2
        w -= step
    raise RuntimeError("Newton's method did not converge")


def problem(
    X: np.ndarray, y: np.ndarray, binary: bool
) -> tuple[np.ndarray, np.ndarray, float, float]:
    """Rows, targets, the ball's radius, and the best total squared or logistic loss in it."""
    X, y = X[:5000], y[:5000]
    X = X[:, np.ptp(X, axis=0) > 0]
    X = np.column_stack([2 * (X - X.min(0)) / np.ptp(X, axis=0) - 1, np.ones(len(X))])
    if not binary:
        y = (y - y.mean()) / y.std()
        best = np.linalg.lstsq(X, y)[0]
        return X, y, 2 * np.linalg.norm(best), ((X @ best - y) ** 2).sum()

    # Separable data has no best fit, so the radius comes from a penalised one.
    radius = 2 * np.linalg.norm(_logistic_fit(X, y, 1.0))

    def overshoot(penalty: float) -> float:
        return np.linalg.norm(_logistic_fit(X, y, penalty)) - radius

    best = _logistic_fit(X, y, brentq(overshoot, 1e-6, 1.0) if overshoot(1e-6) > 0 else 1e-6)
    return X, y, radius, np.logaddexp(0, (1 - 2 * y) * (X @ best)).sum()
