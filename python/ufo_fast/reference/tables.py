"""The regressor and the classifier of rows by name, for dicts of numbers, text and None.

Left out are the checks of input, sparse matrices, and making room past `max_features`.
"""

import copy
import math
from collections import Counter
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ufo_fast.reference import linear
from ufo_fast.reference.diagonal import Diagonal, Term
from ufo_fast.reference.filters import Logistic, Output, W, sigmoid
from ufo_fast.reference.projections import Array
from ufo_fast.reference.records import FENCE

MOST_REGULAR = 128
REVIEW_ROWS = 64
MISSED_ROWS = 16
MOMENT_ROWS = 4096
FARTHEST = 8.0
TRIAL_ROWS = 3

Row = Mapping[str, Any]


@dataclass
class Source:
    """One named column."""

    is_numeric: bool
    first: int
    mean: float
    spread: float = 0.0
    rows: int = 0

    def standard(self, value: float) -> float:
        deviation = (value - self.mean) / self.spread if self.spread else 0.0
        return min(max(deviation, -FARTHEST), FARTHEST) / 2

    def take(self, value: float) -> None:
        limit, share = FARTHEST * self.spread or math.inf, max(4 / (self.rows + 3), 1 / MOMENT_ROWS)
        deviation = min(max(value - self.mean, -limit), limit)
        self.mean += deviation * share
        if abs(deviation) * 1e3 > self.spread:
            self.spread += (abs(deviation) - self.spread) * (share if self.spread else 1)

    def is_usual(self, value: Any, now: int) -> bool:
        chances = now - self.first + min(self.first, MISSED_ROWS)
        varies = not self.is_numeric or self.spread > 0 or value != self.mean
        return varies and self.rows > chances * 3 // 4


@dataclass
class Leap:
    """A term's offset, the error that would change it, and its rows when that last happened."""

    offset: float = 0.0
    surprise: float = 0.0
    since: int = 0


class TableModel:
    """Turns each row into a dense part and terms, for a dense twin whose outputs have diagonals."""

    def __init__(
        self, engine: linear.LinearModel, categorical: Collection[str], by: str | None
    ) -> None:
        self.engine, self.categorical, self.by = engine, {*categorical, by}, by
        self.sources: dict[str, Source] = {}
        self.regular: list[str] = []
        self.leaps: dict[Hashable, Leap] = {}
        self.level_rows: Counter[Hashable] = Counter()
        self.rounds = 0
        self._keep_columns([])

    def _dense(self) -> list[str]:
        return [name for name in self.regular if self.sources[name].is_numeric]

    def _encode(self, row: Row) -> Array:
        """Hand the engine the row's terms, and return its dense part."""
        known = {k: value for k, value in row.items() if value is not None and k in self.sources}
        terms: list[Term] = [(name, "gaps", 1) for name in self.regular if name not in known]
        for name, value in known.items():
            source, is_regular = self.sources[name], name in self.regular
            group = ("own", name) if is_regular else "levels"
            if not source.is_numeric:
                terms.append(((name, value), group, 1))
            elif is_regular and self.by in known:
                terms.append(((name, known[self.by]), group, source.standard(value)))
            elif not is_regular and source.spread:
                terms.append(((name,), "slopes", source.standard(value)))
            if not is_regular and source.rows < self.rounds:
                terms.append((name, "presences", 1))
        self.engine.terms[:] = terms
        columns = self.engine.columns
        typical = [it.filler if self.engine.blocks else np.mean(it.block) for it in columns]
        return np.array(
            [known.get(name, typical[j]) for j, name in enumerate(self._dense())], float
        )

    def _keep_columns(self, kept: list[int]) -> None:
        engine, entries = self.engine, [0, *(j + 1 for j in kept)]
        engine.n_features, engine.columns = len(kept), [engine.columns[j] for j in kept]
        cells = [*range(W), *(W + j for j in entries)]
        for output in engine.outputs:
            output.line = output.line[cells]
            output.history.snapshots = [(t, line[cells]) for t, line in output.history.snapshots]
            output.covariances = output.covariances[np.ix_(entries, entries)]

    def _review(self, promoted: list[str]) -> None:
        """Make these columns regular, and no longer those that have become rare."""
        ages = {name: self.rounds - self.sources[name].first for name in self.regular}
        rare = [name for name, age in ages.items() if self.sources[name].rows < age // 4]
        self._keep_columns([j for j, name in enumerate(self._dense()) if name not in rare])
        for name in promoted:
            if self.sources[name].is_numeric:
                self.engine.add_column(self.sources[name].mean)
        for name in rare + promoted:
            self.leaps.pop(name, None)
            for output in self.engine.outputs:
                output.diagonal.weights.pop(name, None)
                output.diagonal.weights.pop((name,), None)
                output.diagonal.groups.pop(("own", name), None)
        self.regular = [name for name in self.regular if name not in rare] + promoted

    def update(self, row: Row, y: Any, *, weight: float = 1.0, delay: int = 0) -> None:
        """Learn that this row, which was predicted `delay` rows ago, had the target y."""
        if weight == 0:
            return
        y, self.rounds = self._target(y), self.rounds + 1
        known = {name: row[name] for name in sorted(row) if row[name] is not None}
        promoted: list[str] = []
        for name, value in known.items():
            is_numeric = not isinstance(value, str) and name not in self.categorical
            new = Source(is_numeric, self.rounds - 1, value if is_numeric else 0.0)
            source = self.sources.setdefault(name, new)
            source.rows += 1
            peers = sum(self.sources[it].is_numeric == is_numeric for it in self.regular + promoted)
            if (
                name not in self.regular
                and peers < MOST_REGULAR
                and source.is_usual(value, self.rounds)
            ):
                promoted.append(name)
        if promoted or self.rounds % REVIEW_ROWS == 0:
            self._review(promoted)
        x = self._encode(known)
        for name, value in known.items():
            if self.sources[name].is_numeric:
                self.sources[name].take(value)
        if self.rounds == 1:
            self.engine._start_at(x, y)
        if not self.engine.has_labels:
            self._try_terms(x, y)
        self.engine._learn(x, y - self._offset(), weight, delay)

    def _offset(self) -> float:
        return sum(self.leaps.get(feature, Leap()).offset for feature, _, _ in self.engine.terms)

    def _rows(self, feature: Any, group: Hashable) -> int | None:
        """Count this row, and return all that have had the term. A slope has no count."""
        if isinstance(feature, str):
            source = self.sources[feature]
            return self.rounds - source.first - source.rows if group == "gaps" else source.rows
        if self.sources[feature[0]].is_numeric:
            return None
        self.level_rows[feature] += 1
        return self.level_rows[feature]

    def _try_terms(self, x: Array, y: float) -> None:
        """The rarest term on trial that has met this surprise before takes it as an offset."""
        engine, middle = self.engine, len(self.engine.outputs) // 2
        own = engine.target.in_user_units(engine.outputs[middle].predict(engine._standard(x)))
        error = y - self._offset() - own
        usual = math.sqrt(engine.outputs[middle].noise) * engine.target.unit
        is_surprise = engine.row_weights.rows >= linear.YOUNG_ROWS and abs(error) > FENCE * usual
        foreseen = {}
        for feature, group, _ in engine.terms:
            rows, leap = self._rows(feature, group), self.leaps.setdefault(feature, Leap())
            if rows is None or rows - leap.since > TRIAL_ROWS:
                continue
            if leap.surprise and 0.5001 <= error / leap.surprise < 2.0001:
                foreseen[feature], leap.surprise = rows, 0.0
            elif is_surprise:
                leap.surprise = error
        if foreseen:
            rarest = min(foreseen, key=lambda it: (foreseen[it], isinstance(it, str), it))
            self.leaps[rarest] = Leap(self.leaps[rarest].offset + error, -error, foreseen[rarest])

    def _target(self, y: Any) -> float:
        return float(y)

    def _scores(self, row: Row) -> Array:
        return self.engine._predict(self._encode(row)) + self._offset()


class Regressor(TableModel):
    """Predict a target's mean, one of its quantiles, or a band of them."""

    def __init__(
        self,
        *,
        quantile: ArrayLike | None = None,
        categorical: Collection[str] = (),
        by: str | None = None,
    ) -> None:
        super().__init__(linear.Regressor(1, quantile=quantile), categorical, by)

    def predict(self, row: Row) -> Any:
        predictions = np.sort(self._scores(row))
        return predictions if self.engine.is_band else float(predictions[0])


class _OneClass(Logistic):
    """Learns the class in one place against the rest."""

    place = 0

    def judge(self, z: Array, y: float, weight: float, rows: int, delay: int) -> None:
        super().judge(z, y == self.place, weight, rows, delay)

    def learn(self, z: Array, shares: Array, y: float, weight: float, rows: int) -> None:
        super().learn(z, shares, y == self.place, weight, rows)


class _Classes(linear.Classifier):
    def _new_outputs(self) -> list[Output]:
        return [_OneClass(self.n_features)]


class Classifier(TableModel):
    """Predict a class, among those that have appeared."""

    def __init__(self, *, categorical: Collection[str] = (), by: str | None = None) -> None:
        super().__init__(_Classes(1), categorical, by)
        self.classes: list[Any] = []

    def _target(self, y: Any) -> float:
        if y not in self.classes:
            self.classes.append(y)
            outputs, terms = self.engine.outputs, self.engine.terms
            if len(self.classes) == 3:  # So far, the second has mirrored the first.
                outputs.append(mirror := copy.deepcopy(outputs[0], {id(terms): terms}))
                for each in *mirror.lines(), mirror.mean_residual:
                    each *= -1
                mirror.diagonal.rescale(-1)
            if len(self.classes) >= 3:
                outputs.append(_OneClass(self.engine.n_features))
                outputs[-1].diagonal = Diagonal(terms)
            for place, output in enumerate(outputs):
                vars(output)["place"] = place
        return self.classes.index(y)

    def predict_proba(self, row: Row) -> Array:
        scores = self._scores(row).clip(-35, 35)
        p = sigmoid(np.append(scores, -scores))[: len(self.classes)]
        return np.asarray(p / p.sum())
