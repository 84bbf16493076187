"""The forecast combiner: Kalman filters on the simplex, each for its own speed of drift."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ufo_fast._core import as_float_array
from ufo_fast.domains import Simplex
from ufo_fast.reference.learner import count, nonnegative
from ufo_fast.reference.projections import Array, project

# Variances of a weight, times the number of experts: at first, and added by each row.
PRIOR = 4.0
DRIFTS = (1e-9, 1e-5, 3e-3, 0.3)
# Drift piles up along directions that no row measures. At this much, a covariance starts afresh.
MOST_DRIFT = 100.0

# The filters' first trusts. They differ so that rounding never picks the leader.
TRUSTS = (1.0, 0.8, 0.6, 0.4)
TRUST_RATE = 0.5
# A filter this far behind the leader becomes its copy, with REVIVED times its first trust.
BEATEN = 1e-3
REVIVED = 5e-3

# Rows in the running mean of the row weights.
WEIGHT_ROWS = 1024
# The noise is the root mean square of about this many errors, each cut at OUTLIER times the noise.
NOISE_ROWS = 32
OUTLIER = 4.0
# No row is taken to be more exact than this part of its width, which bounds the conditioning.
FINEST = 1e-4

# A row this many times wider than the widest of late is wild. Round numbers would tie.
FENCE = 16.001
FENCE_GROWTH = 4.0
FENCE_DECAY = 0.999
# Up to this many rows may themselves turn out to have been wild.
PROBATION = 3

# A smaller weight is rounding, and is dropped so that it cannot carry a wild forecast.
NEGLIGIBLE = 1e-12
# Awake experts keep at least this much between them, so that their ranking is remembered.
LEAST_AWAKE = 1e-6
# The forecast's slope in the weights is 1 / (the awake weight), up to this.
STEEPEST = 5.0


def spread(n: int, variance: float) -> Array:
    """The covariance of n weights that vary alike, given that they sum to 1."""
    return (np.eye(n) - 1 / n) * variance / n


@dataclass
class Filter:
    """A belief about the best weights."""

    point: Array
    covariance: Array
    drifted: float

    def drift(self, variance: float) -> None:
        n = len(self.point)
        self.drifted += variance
        if self.drifted > MOST_DRIFT:
            self.covariance, self.drifted = spread(n, PRIOR), 0.0
        self.covariance = self.covariance + spread(n, variance)

    def learn(
        self, z: Array, target: float, h: float, quantile: float | None, awake: NDArray[np.bool]
    ) -> float:
        """Take in that z.point should be `target`, with precision h. Returns the loss before."""
        error = target - float(z @ self.point)
        q = self.covariance @ z
        v = float(z @ q)
        if quantile is None:
            loss = h * error**2 / 2
            step = h * error / (1 + h * v)
        else:
            pull = (quantile - (error < 0)) / math.sqrt(quantile * (1 - quantile))
            loss = h * pull * error
            step = h * pull / (1 + h * v)
            if abs(step) * v >= abs(error):  # Stop at the target.
                step = error / v if error else 0.0
        self.covariance = self.covariance - np.outer(q, q) * h / (1 + h * v)
        # Variance across the simplex makes this invertible, and changes no distance within it.
        metric = np.linalg.inv(self.covariance + np.trace(self.covariance) / len(z) ** 2)
        best = project(Simplex(len(z)), self.point + step * q, metric)

        # Weight moves only among the awake.
        best = np.where(awake & (best > NEGLIGIBLE), best, 0.0)
        if best.any():
            share = max(self.point[awake].sum(), LEAST_AWAKE)
            point = np.where(awake, best / best.sum() * share, self.point)
            self.point = point / point.sum()
        return float(loss)


class ForecastCombiner:
    """Predict the weighted mean of the forecasts that are not NaN."""

    def __init__(self, n_experts: int, *, quantile: float | None = None) -> None:
        if quantile is not None and not 0 < quantile < 1:
            raise ValueError(f"quantile must lie strictly between 0 and 1, got {quantile}")
        self.n_experts = count(n_experts, "n_experts")
        self.quantile = quantile
        self.rounds = 0
        self.skipped_rows = 0
        self._start()

    def _start(self) -> None:
        n = self.n_experts
        self.filters = [Filter(np.full(n, 1 / n), spread(n, PRIOR), 0.0) for _ in DRIFTS]
        self.trust = np.array(TRUSTS)
        self.learnt = 0
        self.mean_weight = 0.0
        self.noise = 0.0
        self.widest = 0.0

    @property
    def weights(self) -> Array:
        """Each expert's weight when all are awake."""
        return np.asarray(self.trust @ [each.point for each in self.filters] / self.trust.sum())

    def predict(self, x: ArrayLike) -> float:
        """The combination of one row of forecasts."""
        forecasts = self._forecasts(x)
        awake = ~np.isnan(forecasts)
        weights = self.weights[awake]
        return float(np.average(forecasts[awake], weights=weights if weights.any() else None))

    def update(self, x: ArrayLike, y: float, *, weight: float = 1.0) -> None:
        """Learn that the forecasts x were of the value y."""
        forecasts = self._forecasts(x)
        if not math.isfinite(y):
            raise ValueError(f"y must be finite, got {y}")
        if nonnegative(weight, "weight") == 0:
            return
        self.rounds += 1
        low, high = float(np.nanmin(forecasts)), float(np.nanmax(forecasts))
        width = max(high, float(y)) - min(low, float(y))
        # Forecasts that agree say nothing about the weights.
        if low < high and self._admits(width):
            self._learn(forecasts, y, weight, width)

    def _forecasts(self, x: ArrayLike) -> Array:
        forecasts = np.array(as_float_array(x, "x"), ndmin=1)
        if forecasts.shape != (self.n_experts,):
            raise ValueError(f"x must have shape ({self.n_experts},), got {np.shape(x)}")
        if np.isinf(forecasts).any() or np.isnan(forecasts).all():
            raise ValueError(f"x must hold a forecast, and no infinity, got {forecasts}")
        return forecasts

    def _admits(self, width: float) -> bool:
        """Whether to learn a row. Each refusal moves the fence out, so a lasting change gets in."""
        if width == math.inf or (self.learnt and width > FENCE * self.widest):
            self.widest *= FENCE_GROWTH
            self.skipped_rows += 1
            return False
        if self.learnt <= PROBATION and self.widest > FENCE * width:
            self.skipped_rows += self.learnt
            self._start()
        self.widest = max(width, self.widest * FENCE_DECAY)
        return True

    def _learn(self, forecasts: Array, y: float, weight: float, width: float) -> None:
        awake = ~np.isnan(forecasts)
        prediction = self.predict(forecasts)
        error = y - prediction
        self.learnt += 1
        self.mean_weight += (weight - self.mean_weight) / min(self.learnt, WEIGHT_ROWS)
        importance = weight / self.mean_weight

        rate = min(importance / min(self.learnt, NOISE_ROWS), 1.0)
        size = min(abs(error), OUTLIER * self.noise) if self.learnt > 1 else abs(error)
        self.noise = math.hypot(math.sqrt(1 - rate) * self.noise, math.sqrt(rate) * size)
        self.noise = max(self.noise, FINEST * width)

        # In units of the noise and about the prediction, where a sleeper's forecast is put.
        unit = max(self.noise, abs(error) / OUTLIER)
        slope = 1 / max(self.weights[awake].sum(), 1 / STEEPEST)
        z = np.where(awake, (forecasts - prediction) / unit * slope, 0.0)
        h = min(importance, (unit / width / FINEST) ** 2)
        losses = np.zeros(len(DRIFTS))
        for k, each in enumerate(self.filters):
            each.drift(DRIFTS[k])
            losses[k] = each.learn(z, error / unit, h, self.quantile, awake)

        self.trust *= np.exp(-TRUST_RATE * (losses - losses.min()))
        self.trust /= self.trust.max()
        leader = self.filters[self.trust.argmax()]
        for k in np.flatnonzero(self.trust < BEATEN).tolist():
            self.filters[k] = Filter(leader.point, leader.covariance, leader.drifted)
            self.trust[k] = REVIVED * TRUSTS[k]
