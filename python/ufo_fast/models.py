"""Models that learn from raw rows and need no settings."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from ufo_fast import _core
from ufo_fast._arrays import Array
from ufo_fast.saving import Saved

MAX_FEATURES = 2**20


class Model(_core.Model, Saved):
    """Call `predict` for a row, and `update` once its target is known, or `run` for many rows.

    If targets come late, pass `delay`. A model follows drift, and sets wild rows aside. Threads
    may share it. The papers' regret bounds do not cover it. `run` stays inside Rust, so it refuses
    a subclass that overrides `predict`, `predict_proba` or `update`.
    """

    __slots__ = ()

    def __repr__(self) -> str:
        settings = {"quantile": self._quantile, "classes": self._labels}
        if self._reading:
            categorical, by, most = self._reading
            most_if_set = None if most == MAX_FEATURES else most
            settings |= {"categorical": categorical or None, "by": by, "max_features": most_if_set}
        shown = [f"{name}={value!r}" for name, value in settings.items() if value is not None]
        size = [] if self._reading else [str(self._dim)]
        return f"{type(self).__name__}({', '.join(size + shown)})"


def _reading(
    n_features: int | None, categorical: Iterable[str | int], by: str | int | None, most: int
) -> tuple[list[str], str | None, int] | None:
    """The settings for rows by name, or None for dense rows."""
    names = [categorical] if isinstance(categorical, str) else list(map(str, categorical))
    if not (by is None or np.isscalar(by)):
        raise TypeError(f"by must be the name of one column, got {by!r}")
    if n_features is None:
        return names, None if by is None else str(by), most
    if names or by is not None or most != MAX_FEATURES:
        raise ValueError("categorical, by and max_features are for rows by name: omit n_features")
    return None


class LinearModel(Model):
    """A model of features in any units.

    With `n_features`, rows are that many numbers, and take O(d^2) time. Without it they go by name,
    as dicts, frames or sparse matrices, and may hold text and gaps. `categorical` then names the
    columns whose numbers are categories, `by` one whose every value has its own intercept and
    slopes, and past `max_features` the least useful features make room.
    """

    __slots__ = ()

    @property
    def n_features(self) -> int | None:
        """The length of a dense row, or None for rows by name."""
        return self._dim or None

    @property
    def categorical(self) -> tuple[str, ...]:
        """The columns that it was told are categories."""
        return tuple(self._reading[0]) if self._reading else ()

    @property
    def by(self) -> str | None:
        """The column whose every value has its own intercept and slopes, if any."""
        return self._reading[1] if self._reading else None

    @property
    def max_features(self) -> int | None:
        """The most features that it keeps, or None for dense rows."""
        return self._reading[2] if self._reading else None

    @property
    def mean_loss(self) -> float:
        """The weighted mean loss of each row's prediction before it was learnt, or NaN at first.

        It is squared error, pinball loss or log loss. A band's is the mean of its levels'.
        """
        return self._mean_loss()

    def explain(self, row: Any) -> dict[Any, Any]:
        """Each column's part of the prediction for one row, and under None the rest.

        A number's part is measured from a typical value. A classifier's parts sum to the logit of
        the predicted class, and a band's have one number for each level.
        """
        levels = [
            {**{self._key(name): part for name, part in parts.items()}, None: rest}
            for parts, rest in self._explain(row)
        ]
        if not isinstance(self._quantile, tuple):
            return levels[0]
        return {name: np.array([level[name] for level in levels]) for name in levels[0]}

    def summary(self) -> list[dict[str, Any]]:
        """Each feature's `column`, `level`, `coefficient`, `standard_error` and `rows`.

        With a band or classes, the coefficient and its error are lists, with one number for each.
        """
        has_many, key = self._has_many_outputs, self._key if self._dim else str
        return [
            {
                "column": key(column),
                "level": level,
                "coefficient": [each[0] for each in estimates] if has_many else estimates[0][0],
                "standard_error": [each[1] for each in estimates] if has_many else estimates[0][1],
                "rows": rows,
            }
            for column, level, estimates, rows in self._summary()
        ]

    def _key(self, name: str) -> str | int:
        """A dense column that has no name goes by its position."""
        return int(name) if self._dim and self.columns is None else name

    @property
    def coefficients(self) -> Array:
        """The change in the prediction, or in a classifier's logit, per unit of each feature.

        A band has a row for each level, and classes one each. Rows by name have `summary` instead.
        """
        if not self._dim:
            raise AttributeError("rows by name have no array of coefficients; call summary()")
        coefficients, intercepts = self._coefficients()
        shape = len(intercepts), self._dim
        return coefficients.reshape(shape) if self._has_many_outputs else coefficients

    @property
    def intercept(self) -> Any:
        """The prediction, or a classifier's logit, where every number is 0 and no level counts."""
        intercepts = self._coefficients()[1]
        return intercepts if self._has_many_outputs else float(intercepts[0])

    @property
    def _has_many_outputs(self) -> bool:
        return isinstance(self._quantile, tuple) or self._labels is not None

    def add_column(self, name: str | None = None) -> None:
        """Add a last feature, which was 0 in all earlier rows, and keep what has been learnt.

        It needs a new name if, and only if, the model has `columns`.
        """
        self._add_column(name)


class Regressor(LinearModel):
    """Linear regression of a target's mean, or of a `quantile` strictly between 0 and 1.

    Increasing levels, such as `quantile=[0.1, 0.5, 0.9]`, give a band: a prediction has one number
    for each, and they never cross. It needs no scaler and no learning rate. Untrained, it gives 0.

    >>> model = Regressor(1)
    >>> for hour in range(200):
    ...     model.update([hour % 24], 1000 + 5 * (hour % 24))
    >>> round(model.predict([10]))
    1050
    >>> model.coefficients.round(1), round(model.intercept)
    (array([5.]), 1000)
    """

    __slots__ = ()

    def __new__(
        cls,
        n_features: int | None = None,
        *,
        quantile: ArrayLike | None = None,
        categorical: Iterable[str | int] = (),
        by: str | int | None = None,
        max_features: int = MAX_FEATURES,
    ) -> Self:
        reading = _reading(n_features, categorical, by, max_features)
        return super().__new__(cls, "Regressor", n_features, quantile, reading)

    @property
    def quantile(self) -> float | tuple[float, ...] | None:
        """The quantile that it predicts, a band's levels, or None for the mean."""
        levels: float | tuple[float, ...] | None = self._quantile
        return levels


class Classifier(LinearModel):
    """Logistic regression of labels that are 0 and 1 or booleans, or of many `classes`.

    It needs no scaler and no learning rate. `predict` gives 0 or 1; `predict_proba` and `run` give
    P(y = 1). `classes` is a list of labels, or "auto"; others join as they appear. `predict` then
    gives a label, and `predict_proba` and `run` a probability for each class.

    >>> model = Classifier(1)
    >>> for hour in range(200):
    ...     model.update([hour % 24], hour % 24 >= 12)
    >>> model.predict([[3], [20]])
    array([0, 1])
    >>> model.predict_proba([20]) > 0.9
    True
    """

    __slots__ = ()

    def __new__(
        cls,
        n_features: int | None = None,
        *,
        classes: Iterable[Any] | Literal["auto"] | None = None,
        categorical: Iterable[str | int] = (),
        by: str | int | None = None,
        max_features: int = MAX_FEATURES,
    ) -> Self:
        if isinstance(classes, str | set | frozenset) and classes != "auto":
            raise ValueError(f'classes must be a list of labels or "auto", got {classes!r}')
        labels = None if classes is None else [] if isinstance(classes, str) else list(classes)
        reading = _reading(n_features, categorical, by, max_features)
        return super().__new__(cls, "Classifier", n_features, None, reading, labels)

    @property
    def classes(self) -> list[Any] | None:
        """The labels that it was given and then those that it met, or None if it is binary."""
        return self._labels

    if TYPE_CHECKING:

        def predict_proba(self, x: Any) -> Any: ...

    else:
        predict_proba = _core.Model._predict_proba


class ForecastCombiner(Model):
    """A weighted mean of experts' forecasts, with weights that follow whoever is best now.

    It minimises squared error, or the pinball loss of a `quantile`. A missing forecast means that
    its expert is asleep: the others share its weight for that row.

    >>> combiner = ForecastCombiner(2)
    >>> combiner.run([[950, 1060]] * 100, [1000] * 100)[[0, -1]].round(2)
    array([1005., 1000.])
    >>> combiner.weights.round(3)
    array([0.545, 0.455])
    >>> combiner.predict([950, None])
    950.0
    """

    __slots__ = ()

    def __new__(cls, n_experts: int, *, quantile: float | None = None) -> Self:
        return super().__new__(cls, "ForecastCombiner", n_experts, quantile)

    @property
    def n_experts(self) -> int:
        """The length of a row."""
        return self._dim

    @property
    def quantile(self) -> float | None:
        """The quantile that it predicts, or None for the mean."""
        level: float | None = self._quantile
        return level

    @property
    def weights(self) -> Array:
        """Each expert's weight when all are awake. They are at least 0, and sum to 1."""
        return self._coefficients()[0]
