"""The models as river estimators, which take dicts whose keys may come and go."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from ufo_fast._arrays import convert, require_finite
from ufo_fast._labels import require_row_order
from ufo_fast.models import Classifier, Regressor

try:
    from river import base
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "ufo_fast.river needs river: pip install 'ufo-fast[river]'", name=error.name
    ) from error

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["OnlineClassifier", "OnlineRegressor"]

Keys = tuple[Hashable, ...]
Model = TypeVar("Model", Regressor, Classifier)


class _Keyed(ABC, Generic[Model]):
    """Gives each key a column of a model. A key that a row lacks counts as 0."""

    def __init__(self) -> None:
        self._keys: Keys = ()
        self._model: Model = self._new_model(1)  # A model has at least one column.

    @abstractmethod
    def _new_model(self, n_features: int) -> Model: ...

    @property
    def weights(self) -> dict[Hashable, float]:
        """Each feature's coefficient, in its own units."""
        return dict(zip(self._keys, self._model.coefficients.tolist(), strict=False))

    @property
    def intercept(self) -> float:
        return float(self._model.intercept)

    @property
    def skipped_rows(self) -> int:
        """How many rows were set aside as wild."""
        return self._model.skipped_rows

    def learn_one(self, x: Mapping[Any, Any], y: Any, w: float = 1.0) -> None:
        """Learn one row with weight w, and take in its new keys."""
        if self._model._update_keyed(x, self._keys, y, w):
            return
        keys, model = self._widened(x.keys())
        with _explained(keys, x) as row:
            model.update(row, y, weight=w)
        if w != 0:
            self._keys, self._model = keys, model

    def learn_many(self, X: "pd.DataFrame", y: "pd.Series", w: Any = 1.0) -> None:
        """Learn the rows in order, as `learn_one` would. w is one weight, or one for each row."""
        require_row_order(X=X, y=y, w=w)
        keys, model = self._widened(X.columns)
        weights = np.full(len(X), w) if np.ndim(w) == 0 else w
        model.run(_rows(keys, X), y, weights=weights)
        if np.any(weights):
            self._keys, self._model = keys, model

    def _widened(self, seen: Iterable[Hashable]) -> tuple[Keys, Model]:
        """The keys and a model with room for more: a copy, so that a refused row adds none."""
        # Sorted, so that the order of a dict cannot even change the rounding.
        keys = (*self._keys, *sorted(set(seen).difference(self._keys), key=repr))
        if len(keys) == len(self._keys):
            return keys, self._model
        if not self._model.rounds:
            return keys, self._new_model(len(keys))
        model = copy.copy(self._model)
        for _ in range(len(keys) - model.n_features):
            model.add_column()
        return keys, model


@contextmanager
def _explained(keys: Keys, x: Mapping[Any, Any]) -> Iterator[list[Any]]:
    """The row of x. A model knows only positions, so a refusal is told which key is where."""
    row = {key: x.get(key, 0.0) for key in keys}
    try:
        yield list(row.values()) or [0.0]
    except (TypeError, ValueError) as error:
        error.add_note(f"x is read as {row}")
        raise


def _rows(keys: Keys, X: "pd.DataFrame") -> NDArray[Any]:
    if not keys:
        return np.zeros((len(X), 1))
    frame = X.reindex(columns=list(keys), fill_value=0.0)
    rows = convert(frame, "X")
    if not np.isfinite(rows).all():
        require_finite(frame, "X")
    return rows


class OnlineRegressor(_Keyed[Regressor], base.MiniBatchRegressor):
    """`ufo_fast.Regressor` for river. It needs no scaler and no learning rate.

    Parameters
    ----------
    quantile
        The quantile to predict, strictly between 0 and 1. By default, the mean.

    Examples
    --------
    >>> model = OnlineRegressor()
    >>> for hour in range(200):
    ...     model.learn_one({"hour": hour % 24}, 1000 + 5 * (hour % 24))
    >>> round(model.predict_one({"hour": 10}))
    1050
    """

    def __init__(self, quantile: float | None = None) -> None:
        self.quantile = quantile
        super().__init__()

    def _new_model(self, n_features: int) -> Regressor:
        if np.asarray(self.quantile).ndim:
            raise ValueError(f"quantile must be one level, got {self.quantile}")
        return Regressor(n_features, quantile=self.quantile)

    def predict_one(self, x: Mapping[Any, Any]) -> float:
        """The prediction for one row. Keys that were never learnt are ignored."""
        prediction = self._model._predict_keyed(x, self._keys)
        if prediction is None:
            with _explained(self._keys, x) as row:
                return float(self._model.predict(row))
        return prediction

    def predict_many(self, X: "pd.DataFrame") -> "pd.Series":
        """The prediction for each row."""
        import pandas as pd

        return pd.Series(self._model.predict(_rows(self._keys, X)), index=X.index)


class OnlineClassifier(_Keyed[Classifier], base.MiniBatchClassifier):
    """`ufo_fast.Classifier` for river. It needs no scaler and no learning rate.

    Labels are booleans, or 0 and 1. For more classes, use `river.multiclass.OneVsRestClassifier`.

    Examples
    --------
    >>> model = OnlineClassifier()
    >>> for hour in range(200):
    ...     model.learn_one({"hour": hour % 24}, hour % 24 >= 12)
    >>> model.predict_one({"hour": 20})
    True
    """

    def _new_model(self, n_features: int) -> Classifier:
        return Classifier(n_features)

    def predict_proba_one(self, x: Mapping[Any, Any], **kwargs: Any) -> dict[Any, float]:
        """The probabilities of False and True. Keys that were never learnt are ignored."""
        p = self._model._predict_keyed(x, self._keys)
        if p is None:
            with _explained(self._keys, x) as row:
                p = float(self._model.predict_proba(row))
        return {False: 1 - p, True: p}

    def predict_one(self, x: Mapping[Any, Any], **kwargs: Any) -> bool:
        """The likelier label."""
        return self.predict_proba_one(x)[True] > 0.5

    def predict_proba_many(self, X: "pd.DataFrame") -> "pd.DataFrame":
        """The probabilities of False and True for each row."""
        import pandas as pd

        p = self._model.predict_proba(_rows(self._keys, X))
        return pd.DataFrame({False: 1 - p, True: p}, index=X.index)
