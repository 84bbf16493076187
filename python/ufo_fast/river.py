"""The models as river estimators, which take dicts and frames as they are."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ufo_fast._frames import frame_like
from ufo_fast.models import Classifier, LinearModel, Regressor
from ufo_fast.saving import from_bytes

try:
    from river import base
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "ufo_fast.river needs river: pip install 'ufo-fast[river]'", name=error.name
    ) from error

__all__ = ["OnlineClassifier", "OnlineRegressor"]


class _Adapter:
    """river's names for a model of rows by name."""

    _model: LinearModel

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"categorical": None, "by": None} | state)
        if (keys := vars(self).pop("_keys", None)) is not None:  # Format 1 held a dense model.
            self._model = from_bytes(self._model._bytes_by_name([str(key) for key in keys]))

    @property
    def skipped_rows(self) -> int:
        """How many rows were set aside as wild."""
        return self._model.skipped_rows

    @property
    def weights(self) -> dict[Any, Any]:
        """Each number's coefficient, in its own units, and each level's under (column, level)."""
        return {
            row["column"] if row["level"] is None else (row["column"], row["level"]): self._own(
                row["coefficient"]
            )
            for row in self._model.summary()
        }

    @property
    def intercept(self) -> Any:
        """The prediction, or the logit, where every number is 0 and no level counts."""
        return self._own(np.asarray(self._model.intercept).tolist())

    def _own(self, coefficient: Any) -> Any:
        return coefficient

    def learn_one(self, x: Mapping[Any, Any], y: Any, w: float = 1.0) -> None:
        """Learn one row with weight w."""
        self._model.update(x, y, weight=w)

    def learn_many(self, X: Any, y: Any, w: Any = 1.0) -> None:
        """Learn the rows in order, as `learn_one` would. w is one weight, or one for each row."""
        self._model.run(X, y, weights=np.full(len(X), w) if np.isscalar(w) else w)


class OnlineRegressor(_Adapter, base.MiniBatchRegressor):
    """`ufo_fast.Regressor` for river. It needs no encoder, no scaler and no learning rate.

    Parameters
    ----------
    quantile
        The quantile to predict, strictly between 0 and 1. By default, the mean.
    categorical
        The keys whose numbers are categories.
    by
        A key whose every value has its own intercept and slopes.

    Examples
    --------
    >>> model = OnlineRegressor()
    >>> for hour in range(200):
    ...     model.learn_one({"hour": hour % 24}, 1000 + 5 * (hour % 24))
    >>> round(model.predict_one({"hour": 10}))
    1050
    """

    def __init__(
        self,
        quantile: float | None = None,
        categorical: list[str] | None = None,
        by: str | None = None,
    ) -> None:
        if np.asarray(quantile).ndim:
            raise ValueError(f"quantile must be one level, got {quantile}")
        self.quantile, self.categorical, self.by = quantile, categorical, by
        self._model = Regressor(quantile=quantile, categorical=categorical or (), by=by)

    def predict_one(self, x: Mapping[Any, Any]) -> float:
        """The prediction for one row. Keys that were never learnt are ignored."""
        return float(self._model.predict(x))

    def predict_many(self, X: Any) -> Any:
        """The prediction for each row, as a column of the same library as X."""
        return frame_like(X, {"": self._model.predict(X)}, as_column=True)


class OnlineClassifier(_Adapter, base.MiniBatchClassifier):
    """`ufo_fast.Classifier` for river. It needs no encoder, no scaler and no learning rate.

    Labels are text, whole numbers or booleans, and may first appear at any row.

    Parameters
    ----------
    categorical
        The keys whose numbers are categories.
    by
        A key whose every value has its own intercept and slopes.

    Examples
    --------
    >>> model = OnlineClassifier()
    >>> for hour in range(200):
    ...     model.learn_one({"hour": hour % 24}, hour % 24 >= 12)
    >>> model.predict_one({"hour": 20})
    True
    """

    _model: Classifier

    def __init__(self, categorical: list[str] | None = None, by: str | None = None) -> None:
        self.categorical, self.by = categorical, by
        self._model = Classifier(classes="auto", categorical=categorical or (), by=by)

    @property
    def _multiclass(self) -> bool:
        return True

    def _own(self, coefficient: Any) -> Any:
        """That of True for labels of 0 and 1, and otherwise a dict with each class's."""
        each = dict(zip(self._model.classes or (), coefficient, strict=False))
        if each.keys() <= {False, True}:
            return each.get(True, -each.get(False, -0.0))
        return each

    def _by_label(self, probabilities: Any) -> dict[Any, Any]:
        """Each class's probability. Until another label comes, the classes are False and True."""
        classes = (self._model._labels or [])[: len(probabilities)]
        if classes == [False, True]:
            return {False: probabilities[0], True: probabilities[1]}
        if classes == [True, False]:
            return {False: probabilities[1], True: probabilities[0]}
        if classes not in ([], [False], [True]):
            return dict(zip(classes, probabilities, strict=True))
        unseen = 1 / (self._model.rounds + 2)  # Laplace's rule of succession.
        return {label: 1 - unseen if label in classes else unseen for label in (False, True)}

    def predict_one(self, x: Mapping[Any, Any], **kwargs: Any) -> Any:
        """The likeliest class. Until a label other than 0 or 1 comes, it is False or True."""
        label = self._model.predict(x)
        if type(label) is int and {False, True}.issuperset(self._model._labels or ()):
            return bool(label)
        return False if label is None else label

    def predict_proba_one(self, x: Mapping[Any, Any], **kwargs: Any) -> dict[Any, float]:
        """Each class's probability. Keys that were never learnt are ignored."""
        return self._by_label(self._model.predict_proba(x).tolist())

    def predict_proba_many(self, X: Any) -> Any:
        """Each class's probability for each row, as a frame of the same library as X."""
        each = self._by_label(self._model.predict_proba(X).T)
        return frame_like(X, {label: np.full(len(X), p) for label, p in each.items()})

    def predict_many(self, X: Any) -> Any:
        """The likeliest class for each row, as a column of the same library as X."""
        labels = self._model.predict(X) if self._model.rounds else np.zeros(len(X), bool)
        return frame_like(X, {"": labels}, as_column=True)
