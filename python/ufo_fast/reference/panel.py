"""A panel: eight filters on standardised rows, mixed by exponential weights."""

import math
from dataclasses import replace

import numpy as np

from ufo_fast.reference.column import Column
from ufo_fast.reference.filters import Filter, Logistic, Objective, Quantile, sigmoid
from ufo_fast.reference.projections import Array

# The fence needs this many rows to know the ranges.
UNFENCED_ROWS = 16
# An error this many times the usual one casts doubt on a feature, and on the target. A target
# needs more, since skipping a heavy tail would bias the mean.
FEATURE_SURPRISE = 12.001
TARGET_SURPRISE = 100.01
# The target leaps if its unit grows this many times at once.
LEAP = 4.0001
# A classifier follows a feature this many ranges beyond those seen.
MARGIN = 0.5
# Early ranges may be narrow by chance. So at first a regressor's margin grows with the rows.
CAUTIOUS_ROWS = 64
# Rows in the running means of the row weights and of the loss.
WEIGHT_ROWS = 1024
NOISE_ROWS = 64
# A smaller loss, in the target's unit, is rounding.
LEAST_NOISE = 1e-14
# The running loss is cut to this many times a block's mean loss.
QUIETER = 4.0

# Losses are compared in units of the noise. One row puts a filter at most WORST_ROW behind.
WORST_ROW = 8.0
TRUST_RATE = 0.6
# On row t, SHARE / t of the trust is spread evenly.
SHARE = 0.1
# A filter that a later one beats by this much over a block becomes its copy.
BEATEN = 6.0001
# When a classifier's loss jumps, one beaten by this much starts again, with REOPENED times its
# prior. A copy would be timid, since it has measured its curvature at small logits.
ROUTED = 9.0001
REOPENED = 10.0
# Filters this close are level, so that rounding never chooses between them.
LEVEL = 0.01


class Echo:
    """How much of a filter's last residual comes back in its next, by a scalar Kalman filter."""

    def __init__(self, labels: bool) -> None:
        self.labels = labels
        self.residual = 0.0
        self.strength = 0.0
        self.prior = self.variance = 0.2 if labels else 0.01

    def value(self) -> float:
        return self.strength * self.residual

    def learn(self, own: float, y: float, weight: float, noise: float) -> None:
        served = own + self.value()
        if self.labels:
            p = sigmoid(served)
            pull, curvature, residual = y - p, p * (1 - p), y - sigmoid(own)
        else:
            curvature = 1 / max(noise, weight * (y - served) ** 2 / 9)
            pull = curvature * (y - served)
            limit = 3 * math.sqrt(noise)
            residual = min(max(y - own, -limit), limit)
        variance = min(self.variance + 1e-4 * self.prior, self.prior)
        self.variance = variance / (1 + variance * weight * curvature * self.residual**2)
        self.strength += self.variance * weight * pull * self.residual
        self.residual = residual * min(weight, 1.0)


class Panel:
    """It predicts sum(trust * each filter's prediction) + offset, in the target's unit."""

    def __init__(self, objective: Objective, x: Array, y: float) -> None:
        self.objective = objective
        self.labels = isinstance(objective, Logistic)
        self.columns = [Column.starting_at(value) for value in x.tolist()]
        self.target = Column.starting_at(y)
        self.filters = [
            Filter(belief, np.zeros(len(x) + 1), self._prior(belief.prior))
            for belief in objective.beliefs
        ]
        self.trust = np.full(len(self.filters), 1 / len(self.filters))
        self.behind = np.zeros(len(self.filters))
        # Those that started again with this block. They neither copy nor are copied at its end.
        self.fresh: set[int] = set()
        self.rows = 0
        self.mean_weight = 0.0
        self.noise = 0.0
        self.block_loss = 0.0
        self.echoes = [Echo(self.labels) for _ in self.filters]
        # The mixture of the echoes. For a quantile, it keeps the coverage instead.
        self.offset = 0.0

    def _prior(self, variance: float) -> Array:
        return np.diag([self.objective.intercept_prior] + [variance] * len(self.columns))

    def add_column(self) -> None:
        self.columns.append(Column.starting_at(0.0))
        for each in self.filters:
            each.add_column()

    def varying(self) -> int:
        return sum(column.unit > 0 for column in self.columns)

    def point(self) -> Array:
        """The mixture's intercept and coefficients, on standardised rows."""
        points = [self.objective.confidence(each) * each.point for each in self.filters]
        return np.asarray(self.trust @ points)

    def standard(self, x: Array) -> Array:
        return np.array([1.0, *map(Column.standard, self.columns, x.tolist())])

    def in_user_units(self, prediction: float) -> float:
        return prediction if self.labels else self.target.origin + self.target.unit * prediction

    def in_own_units(self, prediction: float) -> float:
        return prediction if self.labels else self.target.standard(prediction)

    def predict(self, x: Array) -> float:
        """The target, or the logit."""
        if self.labels or self.rows < CAUTIOUS_ROWS:
            margin = MARGIN if self.labels else self.rows / 8
            x = np.array([c.clip(value, margin) for c, value in zip(self.columns, x, strict=True)])
        return self.in_user_units(float(self.point() @ self.standard(x)) + self.offset)

    def screen(self, x: Array, y: float) -> tuple[Array | None, bool]:
        """The row to learn, if any, and whether it held a wild value.

        A label is bounded, and a rare class may be wild by nature. So a classifier learns the row
        with its wild values at the edges of their ranges.
        """
        if self.rows < UNFENCED_ROWS:
            return x, False
        surprise, pairs = self._surprise(x, y), list(zip(self.columns, x.tolist(), strict=True))
        wild_target = self.target.rejects(y, surprise > TARGET_SURPRISE)
        if wild_target and sum(column.explains(value) for column, value in pairs):
            wild_target = False
        wild = [column.rejects(value, surprise > FEATURE_SURPRISE) for column, value in pairs]
        if not wild_target and not any(wild):
            return x, False
        edges = [column.clip(value, 0.0) for column, value in pairs]
        return (np.where(wild, edges, x) if self.labels else None), True

    def _surprise(self, x: Array, y: float) -> float:
        """A regressor's error over its usual one, or 0 if a waking column could be the cause."""
        if self.labels or not self.target.unit or any(map(Column.wakes_at, self.columns, x)):
            return 0.0
        usual = math.sqrt(self.noise)
        if isinstance(self.objective, Quantile):
            usual = self.noise / (self.objective.level * (1 - self.objective.level))
        return abs(y - self.predict(x)) / self.target.unit / usual

    def learn(self, x: Array, y: float, weight: float) -> tuple[float, float]:
        """Learn a row. Returns the prediction for it, and its weight over the mean weight."""
        self.rows += 1
        self.mean_weight += (weight - self.mean_weight) / min(self.rows, WEIGHT_ROWS)
        weight /= self.mean_weight
        moved = np.array(list(map(Column.moves_to, self.columns, x.tolist())))
        self._widen(x, y)

        z, y = self.standard(x), self.in_own_units(y)
        predictions = [self.objective.confidence(each) * each.point @ z for each in self.filters]
        served = float(self.trust @ predictions) + self.offset
        self._judge(np.add(predictions, [echo.value() for echo in self.echoes]), y, weight)
        if isinstance(self.objective, Quantile):
            self._calibrate(y - served, self.objective.level, weight)
        else:
            for echo, own in zip(self.echoes, predictions, strict=True):
                echo.learn(float(own), y, weight, self.noise)
            self.offset = float(self.trust @ [echo.value() for echo in self.echoes])

        for each in self.filters:
            q = each.covariance @ z
            mean, variance = float(each.point @ z), float(z @ q)
            each.move(q, *self.objective.learn(each, mean, variance, y, weight, self.rows))
            # A column at rest gains no variance, which would grow without limit.
            drift = each.belief.drift * moved / max(self.varying(), 1)
            each.covariance = each.covariance + np.diag([each.belief.level, *drift])
        return self.in_user_units(served), weight

    def _widen(self, x: Array, y: float) -> None:
        target_growth = self.target.take(y)
        # A column that wakes with a leap in the target takes the blame, and spares the others.
        leap = target_growth if target_growth > LEAP and self.rows > UNFENCED_ROWS else 1.0
        for j, (column, value) in enumerate(zip(self.columns, x.tolist(), strict=True), start=1):
            was_constant, growth = column.unit == 0, column.take(value)
            for each in self.filters:
                if growth > 1:
                    each.widen(j, growth)
                elif was_constant and column.unit:
                    each.admit(j, leap)
        shrink = 1 / target_growth
        for each in self.filters:
            each.point = each.point * shrink
            each.memory *= shrink
        self.offset *= shrink
        for echo in self.echoes:
            echo.residual *= shrink
        self.noise *= shrink if isinstance(self.objective, Quantile) else shrink**2

    def loss_unit(self) -> float:
        return 1.0 if self.labels else self.noise

    def _judge(self, predictions: Array, y: float, weight: float) -> None:
        """Move the trust towards the filters that predicted this row best."""
        losses = weight * np.array([self.objective.loss(each, y) for each in predictions])
        loss = float(self.trust @ losses) + LEAST_NOISE
        self.noise += (loss - self.noise) / min(self.rows, NOISE_ROWS)
        self.block_loss += loss
        behind = np.minimum((losses - losses.min()) / self.loss_unit(), WORST_ROW)
        self.behind += behind
        trust = self.trust * np.exp(-TRUST_RATE * behind)
        share = SHARE / self.rows
        self.trust = (1 - share) * trust / trust.sum() + share / len(trust)

    def _calibrate(self, error: float, level: float, weight: float) -> None:
        """Step the offset so that a share `level` of the targets fall below the prediction."""
        if abs(error) > 1e-12:
            spread = min(self.noise / (level * (1 - level)), 1.0)
            step = 0.25 * spread * (level - (error < 0)) / math.sqrt(min(self.rows, 256))
            # A far quantile comes back slowly from one side, so it is not let far out.
            limit = 0.2 * spread + 2 * self.noise
            self.offset = min(max(self.offset + weight * step, -limit), limit)

    def end_block(self, rows: int, alarm: bool) -> None:
        """Let each beaten filter copy a later, nimbler one."""
        # Long after a burst of errors, a running mean would still hide which filter is best.
        self.noise = min(self.noise, QUIETER * self.block_loss / rows)
        best = len(self.filters) - 1
        for k in reversed(range(best)):
            if k in self.fresh:
                self.fresh.remove(k)
                continue
            gap = self.behind[k] - self.behind[best]
            if gap > ROUTED and alarm and self.labels:
                each = self.filters[k]
                each.point = np.zeros_like(each.point)
                each.covariance = self._prior(REOPENED * each.belief.prior)
                self.fresh.add(k)
            elif gap > BEATEN:
                self.filters[k] = replace(self.filters[best], belief=self.filters[k].belief)
            elif gap < LEVEL:
                best = k
        self.block_loss = 0.0
        self.behind = np.zeros(len(self.filters))
