"""The regressor and the classifier: rows are standardised, filtered, mixed and turned into outputs.

Left out are the core's guards against rounding and underflow, which ordinary data never meets.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ufo_fast.reference.column import STALE, Column, Target, dwarfs
from ufo_fast.reference.diagonal import Diagonal, Term
from ufo_fast.reference.filters import OFFSET, Logistic, Output, Quantile, W, sigmoid
from ufo_fast.reference.learner import count, nonnegative, vector
from ufo_fast.reference.projections import Array
from ufo_fast.reference.records import FENCE, RowWeights

# The difference of two larger values could leave float64.
LARGEST = 1e300
UNFENCED_ROWS = 6
YOUNG_ROWS = 16
PRIOR_WORK = 2**17


class LinearModel(ABC):
    """What the regressor and the classifier share."""

    has_labels = is_band = restarted = False

    def __init__(self, n_features: int) -> None:
        self.n_features = count(n_features, "n_features")
        self.rounds = self.skipped_rows = 0
        self.columns = [Column(0.0) for _ in range(n_features)]
        self.terms: list[Term] = []  # Only rows by name have any.
        self._start_at(np.zeros(n_features), 0.0)

    @abstractmethod
    def _new_outputs(self) -> list[Output]: ...

    def _start_at(self, x: Array, y: float) -> None:
        self.columns = [column.restarted_at(x[j]) for j, column in enumerate(self.columns)]
        self.target = Target(0.0, 1.0) if self.has_labels else Target(y)
        self.outputs, self.row_weights = self._new_outputs(), RowWeights()
        self.blocks, self.starts_block, self.block_rows = 0, True, 1
        for output in self.outputs:
            output.diagonal = Diagonal(self.terms)

    def _standard(self, x: Array) -> Array:
        return np.array([1, *(column.standard(x[j]) for j, column in enumerate(self.columns))])

    def _line(self) -> tuple[Any, Any]:
        points = np.array([o.serve(o.line[W:]) @ o.mixer.weights for o in self.outputs])
        offsets = np.array([o.line[OFFSET] @ o.mixer.weights for o in self.outputs])
        per_unit = [1 / column.unit if column.unit else 0.0 for column in self.columns]
        slopes = points[:, 1:] * per_unit * self.target.unit
        at_zero = points @ self._standard(np.zeros(self.n_features)) + offsets
        intercepts = self.target.origin + self.target.unit * at_zero
        return (slopes, intercepts) if self.is_band else (slopes[0], float(intercepts[0]))

    @property
    def coefficients(self) -> Any:
        """The change in the prediction, or in the logit, per unit of each feature."""
        return self._line()[0]

    @property
    def intercept(self) -> Any:
        return self._line()[1]

    def add_column(self, start: float = 0.0) -> None:
        """Add a last feature, which was `start` in all earlier rows."""
        self.n_features += 1
        self.columns.append(Column(start))
        self.columns[-1].block *= self.block_rows
        for output in self.outputs:
            output.add_column()

    def update(self, x: ArrayLike, y: float, *, weight: float = 1.0, delay: int = 0) -> None:
        """Learn that the row x, which was predicted `delay` rows ago, had the target y."""
        row, y = vector(x, "x", self.n_features), float(vector(y, "y", 1)[0])
        if self.has_labels and y not in (0, 1):
            raise ValueError(f"y must be 0 or 1, got {y}")
        if nonnegative(weight, "weight") == 0:
            return
        if max(np.abs(row).max(), abs(y)) > LARGEST:
            raise OverflowError(f"x and y must be at most {LARGEST} in size, got {row} and {y}")
        if self.rounds == 0:
            self._start_at(row, y)
        self.rounds += 1
        self.skipped_rows += self._learn(row, y, weight, delay)

    def _learn(self, x: Array, y: float, weight: float, delay: int) -> bool:
        """Returns whether the row held a wild value."""
        fenced, tame, leapt = self.row_weights.rows >= UNFENCED_ROWS, x, False
        if fenced:
            tame = np.array([column.tamed(x[j]) for j, column in enumerate(self.columns)])
        wild = bool((tame != x).any())
        if not self.has_labels:
            error = abs(y - self._predict(x)[len(self.outputs) // 2])
            if wild or (fenced and self._sets_aside(x, error)):
                return True
            leapt = self.row_weights.rows >= YOUNG_ROWS and error > self.target.record
            factor = self.target.take(y, error, self.row_weights.rows + 1, self.starts_block)
            for output in self.outputs:
                output.rescale_target(factor)

        outcome = self.target.standard(y), self.row_weights.relative(weight), self.row_weights.rows
        for output in self.outputs:
            output.judge(self._standard(tame), *outcome, delay)
        shares = self._take(tame, leapt)
        for output in self.outputs:
            output.learn(self._standard(tame), shares, *outcome)

        ends_block = self.row_weights.ends_block()
        if self._is_spoilt(ends_block):
            self.restarted = True
            self._start_at(x, y)
            self._learn(x, y, weight, delay)
            return True
        if ends_block:
            self.blocks += 1
            self._end_block()
        self.starts_block = ends_block or self.row_weights.rows == UNFENCED_ROWS
        return wild

    def _is_spoilt(self, ends_block: bool) -> bool:
        """Whether a regressor's first rows dwarf the next: those before the fences, or a block."""
        spans: list[Target | Column] = [self.target, *self.columns]
        is_young = self.row_weights.rows == YOUNG_ROWS and not (self.restarted or self.has_labels)
        if is_young and any(dwarfs(each.unit, each.block, FENCE) for each in spans):
            return True
        return (
            ends_block and self.blocks == 1 and dwarfs(self.target.unit, self.target.block, STALE)
        )

    def _sets_aside(self, x: Array, error: float) -> bool:
        if error <= self.target.limit():
            return False
        if sum(column.explains(x[j]) for j, column in enumerate(self.columns)):
            return False
        self.target.record = self.target.limit() or error
        return True

    def _take(self, x: Array, leapt: bool) -> Array:
        """Take a row into the columns. Returns each one's share of the drift."""
        self.block_rows = 1 if self.starts_block else self.block_rows + 1
        moved = [column.take(x[j], self.starts_block) for j, column in enumerate(self.columns)]
        for j, column in enumerate(self.columns, 1):
            if not column.outgrew_its_unit():
                continue
            if column.unit:
                growth = column.grow()
                for output in self.outputs:
                    output.rescale_column(j, growth)
            else:
                column.wake()
                for output in self.outputs:
                    output.admit(j, leapt)
        outgrown = [j for j, column in enumerate(self.columns, 1) if column.outgrew_its_prior()]
        for j in outgrown[: max(PRIOR_WORK // (len(x) + 1) ** 2, 2)]:
            priors = self.columns[j - 1].extend_prior()
            for output in self.outputs:
                output.tighten(j, priors)
        varies = np.array([column.unit > 0 for column in self.columns])
        return np.asarray(np.logical_and(varies, moved) / max(varies.sum(), 1))

    def _end_block(self) -> None:
        ends = [column.end_block(self.blocks == 1) for column in self.columns]
        shifts, factors = np.reshape(ends, (-1, 2)).T
        for output in self.outputs:
            output.end_block(shifts)
            for j in np.flatnonzero(factors < 1):
                output.rescale_column(int(j) + 1, factors[j])

    def _predict(self, x: ArrayLike) -> Array:
        z = self._standard(vector(x, "x", self.n_features))
        return np.array([self.target.in_user_units(output.predict(z)) for output in self.outputs])


class Regressor(LinearModel):
    """Predict a target's mean, one of its quantiles, or a band of them."""

    def __init__(self, n_features: int, *, quantile: ArrayLike | None = None) -> None:
        self.levels = np.array([] if quantile is None else quantile, float, ndmin=1)
        if not (np.diff([0, *self.levels, 1]) > 0).all():
            raise ValueError(f"quantile must increase, strictly between 0 and 1, got {self.levels}")
        self.quantile, self.is_band = quantile, quantile is not None and np.ndim(quantile) == 1
        super().__init__(n_features)

    def _new_outputs(self) -> list[Output]:
        return [Quantile(self.n_features, level) for level in self.levels] or [
            Output(self.n_features)
        ]

    def predict(self, x: ArrayLike) -> Any:
        """The prediction for one row."""
        predictions = np.sort(self._predict(x))
        return predictions if self.is_band else float(predictions[0])


class Classifier(LinearModel):
    """Predict a label of 0 or 1."""

    has_labels = True

    def _new_outputs(self) -> list[Output]:
        return [Logistic(self.n_features)]

    def predict(self, x: ArrayLike) -> int:
        """The likelier label for one row."""
        return int(self.predict_proba(x) > 0.5)

    def predict_proba(self, x: ArrayLike) -> float:
        """P(y = 1) for one row. The logit is cut at 35, so that neither label is ruled out."""
        return float(sigmoid(self._predict(x).clip(-35, 35))[0])
