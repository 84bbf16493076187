"""The forecast combiner: Kalman filters on the simplex, each for its own speed of drift.

Left out are the core's guards against rounding and overflow, which ordinary data never meets.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from ufo_fast.reference.learner import count, nonnegative, vector
from ufo_fast.reference.mixing import History, Mixer
from ufo_fast.reference.projections import Array
from ufo_fast.reference.records import BLOCK_ROWS, ERROR_ROWS, FENCE, STEADY_ROWS, RowWeights, faded

PRIOR = 4.0
DRIFTS = np.array([1e-9, 1e-5, 3e-3, 0.3])
MOST_DRIFT = 100.0
PROJECTION_STEPS = 16
NEGLIGIBLE = 1e-12
LEAST_SHARE = 0.2
REACH = 5.0001
FINEST = 1e-4
PROBATION = 3


def project(point: Array, covariance: Array) -> Array:
    """Near the closest point with no negative entry, in the norm of the covariance's inverse."""
    pushes, change, last_slope = np.zeros(len(point)), np.zeros(len(point)), math.inf
    for _ in range(PROJECTION_STEPS):
        steepest = np.maximum(-point / np.diag(covariance), -pushes)
        if np.abs(steepest * np.diag(covariance)).max() <= NEGLIGIBLE:
            break
        slope = float(-steepest @ point)
        change, last_slope = np.maximum(steepest + slope / last_slope * change, -pushes), slope
        move = covariance @ change
        room = np.min(pushes[change < 0] / -change[change < 0], initial=math.inf)
        length = min(max(-float(change @ point), 0) / max(float(change @ move), 1e-300), room)
        point, pushes = point + length * move, np.maximum(pushes + length * change, 0)
    return np.where(point > NEGLIGIBLE, point, 0)


class ForecastCombiner:
    """A weighted mean of forecasts. A NaN forecast means that its expert is asleep."""

    def __init__(self, n_experts: int, *, quantile: float | None = None) -> None:
        if quantile is not None and not 0 < quantile < 1:
            raise ValueError(f"quantile must lie strictly between 0 and 1, got {quantile}")
        self.n_experts = count(n_experts, "n_experts")
        self.quantile = quantile
        self.rounds = self.skipped_rows = 0
        self._start()

    def _start(self) -> None:
        n, filters = self.n_experts, len(DRIFTS)
        self.plane = (np.eye(n) - 1 / n) / n
        self.points: Array = np.full((filters, n), 1 / n)
        self.covariances = np.array([PRIOR * self.plane] * filters)
        self.drifted = np.zeros(filters)
        self.mixer, self.history, self.row_weights = Mixer(filters), History(), RowWeights()
        self.records, self.errors = np.zeros(n), np.zeros(n)
        self.common = self.last_target = self.noise = 0.0
        self.uncovered = 0

    @property
    def weights(self) -> Array:
        """Each expert's weight when all are awake."""
        return self.mixer.weights @ self.points

    def _least_error(self, rows: int) -> float:
        return max(self.noise, FENCE * self.common / rows)

    def _strays(self, x: Array, near: float, least: float) -> tuple[Array, float]:
        """Each forecast's distance from the centre, or 0 if within reach; and that centre.

        It is the most exact forecast near the median. Of two medians, that closer to `near` counts.
        """
        ordered = np.sort(x[~np.isnan(x)])
        medians = ordered[(len(ordered) - 1) // 2], ordered[len(ordered) // 2]
        middle = min(np.flatnonzero(np.isin(x, medians)), key=lambda i: abs(x[i] - near))
        reaches = REACH * np.maximum(np.where(self.errors, self.errors, FENCE * self.common), least)
        agreeing = np.flatnonzero(np.abs(x - x[middle]) <= 2 * reaches)
        centre = min(middle, *agreeing, key=lambda i: reaches[i])
        distances = np.abs(x - x[centre])
        return np.where(distances > reaches + reaches[centre], distances, 0), float(x[centre])

    def _topped_up(self, x: Array, weights: Array) -> Array:
        """Awake experts with little weight between them gain more, by their precisions."""
        known = ~np.isnan(x) & (self.errors > 0)
        gains = np.zeros(len(x))
        if known.any():
            precisions = (self.errors[known].min() / self.errors[known]) ** 2
            shortfall = max(LEAST_SHARE - weights[~np.isnan(x)].sum(), 0)
            gains[known] = shortfall * precisions / precisions.sum()
        return weights + gains

    def _combine(self, x: Array, weights: Array) -> float:
        awake = ~np.isnan(x)
        weights = self._topped_up(x, weights)[awake]
        return float(np.average(x[awake], weights=weights if weights.any() else None))

    def _row(self, x: ArrayLike) -> Array:
        row = np.array(x, dtype=float)
        if row.shape != (self.n_experts,) or np.isinf(row).any() or np.isnan(row).all():
            raise ValueError(f"x must hold {self.n_experts} forecasts, not all asleep, got {x!r}")
        return row

    def predict(self, x: ArrayLike) -> float:
        """The combined forecast for one row."""
        row = self._row(x)
        if self.common > 0:
            strays, _ = self._strays(
                row, self.last_target, self._least_error(self.row_weights.rows)
            )
            row[strays > FENCE * self.records] = np.nan
        return self._combine(row, self.weights)

    def update(self, x: ArrayLike, y: float, *, weight: float = 1.0, delay: int = 0) -> None:
        """Learn that the forecasts x, combined `delay` rows ago, were for the target y."""
        row, y = self._row(x), float(vector(y, "y", 1)[0])
        if nonnegative(weight, "weight") == 0:
            return
        self.rounds += 1
        if np.nanmin(row) == np.nanmax(row):
            return
        width = np.nanmax([*row, y]) - np.nanmin([*row, y])
        on_probation = self.row_weights.rows <= PROBATION
        fence = FENCE**2 if on_probation else FENCE
        if on_probation and self.common > fence * width:
            self.skipped_rows += self.row_weights.rows
            self._start()
        misses = np.abs(row - y)
        median = float(np.nanquantile(misses, 0.5, method="lower"))
        typical = median or float(np.nanmax(misses))
        if self.row_weights.rows > 0 and np.nanmin(misses) > fence * self.common:
            self.common *= FENCE
            self.skipped_rows += 1
            return
        rows = self.row_weights.rows + 1
        self.common = max(faded(self.common, rows), min(typical, FENCE * self.common or math.inf))
        least = self._least_error(rows)
        strays, centre = self._strays(row, y, least)
        right = misses < abs(centre - y)
        wild = ~right & (strays > np.maximum(FENCE * self.records, 2 * median))
        records = np.where(right, np.maximum(self.records, strays), self.records / FENCE)
        self.records = np.where(strays, records, self.records)
        self.skipped_rows += bool(wild.any())
        row[wild] = np.nan
        awake = ~np.isnan(row)
        weight = self.row_weights.relative(weight)
        self._learn(row, y, weight, delay)
        share = np.where(self.errors, min(weight / min(rows, STEADY_ROWS), 1), 1)
        most = np.where(self.errors, 2 * np.maximum(self.errors, least), FENCE * self.common)
        misses = np.minimum(misses, most)
        self.errors[awake] = np.maximum(self.errors + share * (misses - self.errors), 1e-300)[awake]
        self.last_target = y

    def _learn(self, x: Array, y: float, weight: float, delay: int) -> None:
        awake, rows = ~np.isnan(x), self.row_weights.rows
        prediction, share = self._combine(x, self.weights), self.weights[awake].sum()
        error, width = y - prediction, np.nanmax([*x, y]) - np.nanmin([*x, y])
        rate = min(weight / min(rows, ERROR_ROWS * (1 + self.history.horizon)), 1)
        size = min(abs(error), FENCE * self.noise) if rows > 1 else abs(error)
        noise = max(math.sqrt((1 - rate) * self.noise**2 + rate * size**2), FINEST * width, 1e-300)
        self.mixer.rescale((self.noise / noise) ** (1 if self.quantile else 2))
        self.noise = noise

        served = self.history.advance(self.points, delay)
        if served is not None:
            misses = np.array([y - self._combine(x, point) for point in served]) / noise
            errors, level = np.append(misses, self.mixer.weights @ misses), self.quantile
            losses = np.maximum(level * errors, (level - 1) * errors) if level else errors**2
            self.mixer.learn(losses[:-1], losses[-1], weight, self.history.horizon)

        self.uncovered = self.uncovered + 1 if share < LEAST_SHARE else 0
        if self.uncovered > BLOCK_ROWS:
            points = np.array([self._topped_up(x, point) for point in self.points])
            self.points = points / points.sum(axis=1, keepdims=True)

        unit = max(noise, abs(error) / FENCE)
        precision = min(weight, (unit / width / FINEST) ** 2) if width else weight
        slopes = np.where(awake, x - prediction, 0) / unit / max(share, LEAST_SHARE)
        target, slopes = error / unit - slopes.mean(), slopes - slopes.mean()
        for k, drift in enumerate(DRIFTS * weight / (1 + self.history.horizon) ** 2):
            self.drifted[k] += drift
            self.covariances[k] += drift * self.plane
            if self.drifted[k] > MOST_DRIFT:
                self.covariances[k], self.drifted[k] = PRIOR * self.plane, 0
            moved = self._step(k, slopes, target, precision)[awake]
            if moved.any():
                self.points[k, awake] = moved / moved.sum() * self.points[k, awake].sum()

        if self.row_weights.ends_block():
            sources = self.mixer.end_block(self.history.horizon)
            snapshots = [snapshot for _, snapshot in self.history.snapshots]
            for each in self.points, self.covariances, self.drifted, *snapshots:
                each[:] = each[sources]

    def _step(self, k: int, slopes: Array, target: float, precision: float) -> Array:
        q = self.covariances[k] @ slopes
        variance, error = slopes @ q, target - slopes @ self.points[k]
        gain = precision / (1 + precision * variance)
        step = gain * error
        if level := self.quantile:
            step = gain * (level - (error < 0)) / math.sqrt(level * (1 - level))
            if abs(step) * variance > abs(error):
                step = error / variance
        self.covariances[k] -= gain * np.outer(q, q)
        return project(self.points[k] + step * q, self.covariances[k])
