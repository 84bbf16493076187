"""The regressor and the classifier: a leading panel of filters, and sometimes an understudy.

Filters follow drift, but cannot forget an origin or a unit that a wild value has set. So a fresh
panel is tried from time to time, and takes over if it proves better.

Left out are the core's guards against rounding and underflow, which ordinary data never meets.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from ufo_fast.reference.filters import Logistic, Mean, Objective, Quantile, sigmoid
from ufo_fast.reference.learner import count, nonnegative, vector
from ufo_fast.reference.panel import Panel
from ufo_fast.reference.projections import Array

# The difference of two larger values could leave float64.
LARGEST = 1e300

# A trial starts after each of the first blocks, then now and again, and whenever the loss jumps.
FIRST_BLOCKS = 3
ROUTINE_BLOCKS = 8
ALARM = 1.5001
# A jump this large ends a trial, since the understudy too has rows from before the change.
UPHEAVAL = 3.0001
# The understudy's lead, in units of its noise: the most that one row adds, and what it needs to
# stay on and to take over.
BEST_ROW = 2.0
PROMISING = 6.0001
CONVINCING = 24.0001
# An old lead fades with each block, so that it cannot hold up the next trial for ever.
KEPT_LEAD = 0.9
# It also stays while it measures a column in a unit this many times finer than the leader's.
FINER = 30.001


class LinearModel:
    """What the regressor and the classifier share."""

    def __init__(self, n_features: int, objective: Objective) -> None:
        self.n_features = count(n_features, "n_features")
        self.objective = objective
        self.rounds = 0
        self.skipped_rows = 0
        self.leader = Panel(objective, np.zeros(n_features), 0.0)
        self.understudy: Panel | None = None
        self.on_trial = False
        self.lead = 0.0
        self.blocks = 0
        self.block_rows = 0
        self.last_block_loss = 0.0

    @property
    def coefficients(self) -> Array:
        """The change in the prediction, or in the logit, per unit of each feature."""
        leader = self.leader
        per_unit = np.array([1 / column.unit if column.unit else 0.0 for column in leader.columns])
        slopes: Array = leader.point()[1:] * per_unit
        return slopes if leader.labels else slopes * leader.target.unit

    @property
    def intercept(self) -> float:
        origin = np.array([column.origin for column in self.leader.columns])
        return self.leader.predict(origin) - float(self.coefficients @ origin)

    def add_column(self) -> None:
        """Add a last feature, which was 0 in all earlier rows."""
        self.n_features += 1
        self.leader.add_column()
        if self.understudy:
            self.understudy.add_column()

    def update(self, x: ArrayLike, y: float, *, weight: float = 1.0) -> None:
        """Learn that the row x had the target y."""
        row, y = vector(x, "x", self.n_features), float(vector(y, "y", 1)[0])
        if self.leader.labels and y not in (0, 1):
            raise ValueError(f"y must be 0 or 1, got {y}")
        if nonnegative(weight, "weight") == 0:
            return
        if max(np.abs(row).max(), abs(y)) > LARGEST:
            raise OverflowError(f"x and y must be at most {LARGEST} in size, got {row} and {y}")
        if self.rounds == 0:
            self.leader = Panel(self.objective, row, y)
        self.rounds += 1

        tame, wild = self.leader.screen(row, y)
        self.skipped_rows += wild
        if tame is None:
            return
        prediction, _ = self.leader.learn(tame, y, weight)
        if self.on_trial:
            self._try_understudy(tame, y, weight, prediction)
        self.block_rows += 1
        if self.block_rows >= 4 * (self.leader.varying() + 8):
            self._end_block()

    def _try_understudy(self, x: Array, y: float, weight: float, to_beat: float) -> None:
        panel = self.understudy = self.understudy or Panel(self.objective, x, y)
        tame, _ = panel.screen(x, y)
        if tame is None:
            return
        prediction, weight = panel.learn(tame, y, weight)
        if panel.target.unit == 0:  # A run of equal targets proves nothing.
            return
        theirs, ours = (
            self.objective.loss(np.clip(panel.in_own_units(p), -1e9, 1e9), panel.in_own_units(y))
            for p in (to_beat, prediction)
        )
        gain = np.clip(weight * (theirs - ours) / panel.loss_unit(), -BEST_ROW, BEST_ROW)
        self.lead = max(self.lead + gain, 0.0)

    def _end_block(self) -> None:
        self.blocks += 1
        rows, self.block_rows = self.block_rows, 0
        loss = self.leader.block_loss
        before, self.last_block_loss = self.last_block_loss, loss
        alarm = self.blocks > 1 and loss > ALARM * before
        self.leader.end_block(rows, alarm)
        if panel := self.understudy:
            panel.end_block(rows, alarm=False)
            pairs = zip(panel.columns, self.leader.columns, strict=True)
            finer = any(0 < FINER * ours.unit < theirs.unit for ours, theirs in pairs)
            if self.lead > CONVINCING:
                self.leader = panel
            elif loss <= UPHEAVAL * before and (self.lead > PROMISING or finer):
                self.lead *= KEPT_LEAD
                return
        self.understudy, self.lead = None, 0.0
        routine = self.blocks <= FIRST_BLOCKS or self.blocks % ROUTINE_BLOCKS == 0
        self.on_trial = routine or alarm

    def _predict(self, x: ArrayLike) -> float:
        prediction = self.leader.predict(vector(x, "x", self.n_features))
        if not math.isfinite(prediction):
            raise OverflowError("the prediction leaves float64")
        return prediction


class Regressor(LinearModel):
    """Predict a target's mean, or one of its quantiles."""

    def __init__(self, n_features: int, *, quantile: float | None = None) -> None:
        if quantile is not None and not 0 < quantile < 1:
            raise ValueError(f"quantile must lie strictly between 0 and 1, got {quantile}")
        super().__init__(n_features, Mean() if quantile is None else Quantile(quantile))
        self.quantile = quantile

    def predict(self, x: ArrayLike) -> float:
        """The prediction for one row."""
        return self._predict(x)


class Classifier(LinearModel):
    """Predict a label of 0 or 1."""

    def __init__(self, n_features: int) -> None:
        super().__init__(n_features, Logistic())

    def predict(self, x: ArrayLike) -> int:
        """The likelier label for one row."""
        return int(self.predict_proba(x) > 0.5)

    def predict_proba(self, x: ArrayLike) -> float:
        """P(y = 1) for one row. The logit is cut at 35, so that neither label is ruled out."""
        return sigmoid(min(max(self._predict(x), -35.0), 35.0))
