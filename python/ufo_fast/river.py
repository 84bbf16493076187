"""The models as river estimators, which take dicts whose keys may come and go."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping
from operator import itemgetter
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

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

Model = TypeVar("Model", Regressor, Classifier)


class _Keys:
    """The key of each column. A key that a row lacks counts as 0. A model has at least one column."""

    def __init__(self, keys: Iterable[Hashable] = ()) -> None:
        self.zeros = dict.fromkeys(keys, 0.0)
        # The quickest way to read a dict that has every key. It gives a tuple only of two or more.
        self.pick = itemgetter(*self.zeros) if len(self.zeros) > 1 else None

    def row(self, x: Mapping[Any, Any]) -> Any:
        if self.pick and type(x) is dict and len(x) >= len(self.zeros):
            try:
                return self.pick(x)
            except KeyError:
                pass
        return [x.get(key, 0.0) for key in self.zeros] or [0.0]

    def rows(self, X: "pd.DataFrame") -> NDArray[Any]:
        if not self.zeros:
            return np.zeros((len(X), 1))
        return np.asarray(X.reindex(columns=list(self.zeros), fill_value=0.0))

    def explain(self, error: Exception, x: Mapping[Any, Any]) -> None:
        """The model knows only positions, so say which key is where."""
        error.add_note(f"x is read as {dict(zip(self.zeros, self.row(x), strict=False))}")


class _Keyed(ABC, Generic[Model]):
    """Gives each key a column of a model."""

    def __init__(self) -> None:
        self._keys = _Keys()
        self._model: Model = self._new_model(1)

    @abstractmethod
    def _new_model(self, n_features: int) -> Model: ...

    @property
    def weights(self) -> dict[Hashable, float]:
        """Each feature's coefficient, in its own units."""
        return dict(zip(self._keys.zeros, self._model.coefficients.tolist(), strict=False))

    @property
    def intercept(self) -> float:
        return self._model.intercept

    @property
    def skipped_rows(self) -> int:
        """How many rows were set aside as wild."""
        return self._model.skipped_rows

    def learn_one(self, x: Mapping[Any, Any], y: Any, w: float = 1.0) -> None:
        """Learn one row with weight w, and take in its new keys."""
        keys, model = self._keys, self._model
        if keys.pick and type(x) is dict and len(x) == len(keys.zeros):
            try:
                return model.update(keys.pick(x), y, weight=w)
            except (KeyError, TypeError, ValueError):
                pass  # Nothing has changed, and the general route handles or explains it.
        if not x.keys() <= keys.zeros.keys():
            keys, model = self._widened(x)
        try:
            model.update(keys.row(x), y, weight=w)
        except (TypeError, ValueError) as error:
            keys.explain(error, x)
            raise
        if w != 0:
            self._keys, self._model = keys, model

    def learn_many(self, X: "pd.DataFrame", y: "pd.Series", w: Any = 1.0) -> None:
        """Learn the rows in order, as `learn_one` would. w is one weight, or one for each row."""
        keys, model = self._widened(X.columns)
        weights = np.full(len(X), w) if np.ndim(w) == 0 else w
        model.run(keys.rows(X), y, weights=weights)
        if np.any(weights):
            self._keys, self._model = keys, model

    def _widened(self, seen: Iterable[Hashable]) -> tuple[_Keys, Model]:
        """Copies with room for these keys, so that a refused row registers nothing."""
        # Sorted, so that the order of a dict cannot even change the rounding.
        new = sorted((key for key in seen if key not in self._keys.zeros), key=repr)
        keys = _Keys([*self._keys.zeros, *new])
        if not self._model.rounds:
            return keys, self._new_model(max(len(keys.zeros), 1))
        model = copy.copy(self._model)
        for _ in range(len(keys.zeros) - model.n_features):
            model.add_column()
        return keys, model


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
        return Regressor(n_features, quantile=self.quantile)

    def predict_one(self, x: Mapping[Any, Any]) -> float:
        """The prediction for one row. Keys that were never learnt are ignored."""
        try:
            prediction: float = self._model.predict(self._keys.row(x))
        except (TypeError, ValueError) as error:
            self._keys.explain(error, x)
            raise
        return prediction

    def predict_many(self, X: "pd.DataFrame") -> "pd.Series":
        """The prediction for each row."""
        import pandas as pd

        return pd.Series(self._model.predict(self._keys.rows(X)), index=X.index)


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
        try:
            p = self._model.predict_proba(self._keys.row(x))
        except (TypeError, ValueError) as error:
            self._keys.explain(error, x)
            raise
        return {False: 1 - p, True: p}

    def predict_one(self, x: Mapping[Any, Any], **kwargs: Any) -> bool:
        """The likelier label."""
        return self.predict_proba_one(x)[True] > 0.5

    def predict_proba_many(self, X: "pd.DataFrame") -> "pd.DataFrame":
        """The probabilities of False and True for each row."""
        import pandas as pd

        p = self._model.predict_proba(self._keys.rows(X))
        return pd.DataFrame({False: 1 - p, True: p}, index=X.index)
