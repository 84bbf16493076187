"""Models that learn from raw rows and need no settings."""

from typing import TYPE_CHECKING, Any, Self

from numpy.typing import ArrayLike

from ufo_fast import _core
from ufo_fast._arrays import Array
from ufo_fast.saving import Saved


class Model(_core.Model, Saved):
    """Call `predict` for a row, and `update` once its target is known, or `run` for many rows.

    If targets come late, pass `delay`. A model follows drift, and sets wild rows aside. Threads
    may share it. The papers' regret bounds do not cover it. `run` stays inside Rust, so it refuses
    a subclass that overrides `predict`, `predict_proba` or `update`.
    """

    __slots__ = ()

    def __repr__(self) -> str:
        quantile = "" if self._quantile is None else f", quantile={self._quantile!r}"
        return f"{type(self).__name__}({self._dim}{quantile})"


class LinearModel(Model):
    """A model of dense features in any units. With d of them, a row takes O(d^2) time."""

    __slots__ = ()

    @property
    def n_features(self) -> int:
        """The length of a row."""
        return self._dim

    @property
    def coefficients(self) -> Array:
        """The change in the prediction, or in a classifier's logit, per unit of each feature.

        A band has a row for each level.
        """
        coefficients, intercepts = self._coefficients()
        return coefficients.reshape(len(intercepts), -1) if self._is_band else coefficients

    @property
    def intercept(self) -> Any:
        """The prediction, or a classifier's logit, where every feature is 0."""
        intercepts = self._coefficients()[1]
        return intercepts if self._is_band else float(intercepts[0])

    @property
    def _is_band(self) -> bool:
        return isinstance(self._quantile, tuple)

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

    def __new__(cls, n_features: int, *, quantile: ArrayLike | None = None) -> Self:
        return super().__new__(cls, "Regressor", n_features, quantile)

    @property
    def quantile(self) -> float | tuple[float, ...] | None:
        """The quantile that it predicts, a band's levels, or None for the mean."""
        levels: float | tuple[float, ...] | None = self._quantile
        return levels


class Classifier(LinearModel):
    """Logistic regression of labels that are 0 and 1, or booleans.

    It needs no scaler and no learning rate. `predict` gives 0 or 1; `predict_proba` and `run` give
    P(y = 1).

    >>> model = Classifier(1)
    >>> for hour in range(200):
    ...     model.update([hour % 24], hour % 24 >= 12)
    >>> model.predict([[3], [20]])
    array([0, 1])
    >>> model.predict_proba([20]) > 0.9
    True
    """

    __slots__ = ()

    def __new__(cls, n_features: int) -> Self:
        return super().__new__(cls, "Classifier", n_features)

    if TYPE_CHECKING:

        def predict_proba(self, x: ArrayLike) -> Any: ...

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
