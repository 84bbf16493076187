"""The models as scikit-learn estimators. `fit` takes a table, and `partial_fit` a stream."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ufo_fast._arrays import read_only, require_finite
from ufo_fast._core import as_float_array
from ufo_fast._frames import has_null, is_tabular
from ufo_fast.models import Classifier, LinearModel, Regressor

try:
    from scipy import sparse
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils import check_random_state
    from sklearn.utils.multiclass import check_classification_targets, unique_labels
    from sklearn.utils.validation import check_is_fitted, validate_data
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "ufo_fast.sklearn needs scikit-learn: pip install 'ufo-fast[sklearn]'", name=error.name
    ) from error

__all__ = ["OnlineClassifier", "OnlineRegressor"]

Array = NDArray[np.float64]

WIDEST_DENSE = 128
"""A sparse matrix with more columns is learnt as rows by name."""


def _width(rows: Any) -> int | None:
    """`n_features` for the model of these rows."""
    return None if sparse.issparse(rows) and rows.shape[1] > WIDEST_DENSE else int(rows.shape[1])


def _suited(rows: Any, model: LinearModel) -> Any:
    """The rows as this model takes them, so that their format does not matter."""
    if model.n_features is None:
        return sparse.csr_array(rows)
    return rows.toarray() if sparse.issparse(rows) else rows


def _coefficients(model: LinearModel, width: int) -> Array:
    if model.n_features:
        return model.coefficients
    coefficients = np.zeros(width)
    for feature in model.summary():
        if feature["level"] is None:
            coefficients[int(feature["column"])] = feature["coefficient"]
    return read_only(coefficients)


class _OnePass(BaseEstimator):  # type: ignore[misc]
    """What both estimators do with their rows."""

    random_state: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @contextmanager
    def _afresh(self) -> Iterator[None]:
        """Forget what was fitted, and bring it back if the new fit is refused."""
        before = vars(self).copy()
        for name in before:
            if name.endswith("_") and not name.startswith("_"):
                delattr(self, name)
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _validated(self, X: ArrayLike, *y: ArrayLike, **options: bool) -> Any:
        """scikit-learn's own checks would take some frames' nulls and dates for numbers."""
        if is_tabular(X):
            try:
                require_finite(X, "X")
            except ValueError:
                if not options.get("reset", True):  # Wrong names come first: they can cause gaps.
                    validate_data(self, X, reset=False, skip_check_array=True)
                raise
        if any(map(has_null, y)):
            raise ValueError("y must have no missing value, got NaN or a null")
        return validate_data(self, X, *y, accept_sparse="csr", **options)

    def _fit_order(self, weights: Array, shuffle: object) -> NDArray[np.intp] | slice:
        if not isinstance(shuffle, bool | np.bool_):
            raise ValueError(f"shuffle must be True or False, got {shuffle!r}")
        if not weights.any():
            raise ValueError("sample_weight must not be zero in every row")
        if shuffle:
            return np.asarray(check_random_state(self.random_state).permutation(len(weights)))
        return slice(None)

    def _rows_to_predict(self, X: ArrayLike) -> Any:
        check_is_fitted(self)
        return self._validated(X, reset=False)


def _weights(sample_weight: ArrayLike | None, n_rows: int) -> Array:
    weights = as_float_array(1.0 if sample_weight is None else sample_weight, "sample_weight")
    if weights.shape not in ((), (n_rows,)):
        raise ValueError(f"sample_weight must have shape ({n_rows},), got {weights.shape}")
    return np.broadcast_to(weights, n_rows)


class OnlineRegressor(RegressorMixin, _OnePass):  # type: ignore[misc]
    """`ufo_fast.Regressor` for scikit-learn. It needs no scaler and no learning rate.

    Parameters
    ----------
    quantile : float, default=None
        The quantile to predict, strictly between 0 and 1. By default, the mean.
    shuffle : bool, default=True
        Whether `fit` shuffles the rows, so that their order does not matter. If not, it takes that
        order for time, and follows drift as `partial_fit` does.
    random_state : int, RandomState or None, default=0
        Decides the shuffle.

    Attributes
    ----------
    model_ : ufo_fast.Regressor
    coef_ : ndarray of shape (n_features,)
    intercept_ : float

    Examples
    --------
    >>> hours = np.arange(200).reshape(-1, 1) % 24
    >>> model = OnlineRegressor().fit(hours, 1000 + 5 * hours[:, 0])
    >>> model.predict([[10]]).round()
    array([1050.])
    """

    def __init__(
        self, *, quantile: float | None = None, shuffle: bool = True, random_state: Any = 0
    ) -> None:
        self.quantile = quantile
        self.shuffle = shuffle
        self.random_state = random_state

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Start afresh, and learn each row once."""
        with self._afresh():
            rows, targets = self._validated(X, y, y_numeric=True)
            weights = _weights(sample_weight, rows.shape[0])
            order = self._fit_order(weights, self.shuffle)
            return self._learn(rows[order], targets[order], weights[order])

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn more rows, in order."""
        first = not self.__sklearn_is_fitted__()
        rows, targets = self._validated(X, y, y_numeric=True, reset=first)
        return self._learn(rows, targets, _weights(sample_weight, rows.shape[0]))

    def _learn(self, rows: Array, targets: Array, weights: Array) -> Self:
        if np.asarray(self.quantile).ndim:
            raise ValueError(f"quantile must be one level, got {self.quantile}")
        model = getattr(self, "model_", None) or Regressor(_width(rows), quantile=self.quantile)
        if model.quantile != self.quantile:
            raise ValueError(
                f"quantile must stay {model.quantile} until the next fit, got {self.quantile}"
            )
        model.run(_suited(rows, model), targets, weights=weights)
        self.model_: Regressor = model
        return self

    def predict(self, X: ArrayLike) -> Array:
        """The prediction for each row."""
        rows = self._rows_to_predict(X)
        return np.asarray(self.model_.predict(_suited(rows, self.model_)))

    @property
    def coef_(self) -> Array:
        return _coefficients(self.model_, self.n_features_in_)

    @property
    def intercept_(self) -> float:
        return float(self.model_.intercept)


class OnlineClassifier(ClassifierMixin, _OnePass):  # type: ignore[misc]
    """`ufo_fast.Classifier` for scikit-learn. It needs no scaler and no learning rate.

    Labels may be of any type. With more than two classes, each is learnt against the rest.

    Parameters
    ----------
    shuffle : bool or "auto", default="auto"
        Whether `fit` shuffles the rows, so that their order does not matter; "auto" does. If not,
        it takes that order for time, and follows drift as `partial_fit` does.
    random_state : int, RandomState or None, default=0
        Decides the shuffle.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    models_ : list of ufo_fast.Classifier
        One for each class. Two classes need only the second's.
    coef_ : ndarray of shape (len(models_), n_features)
    intercept_ : ndarray of shape (len(models_),)

    Examples
    --------
    >>> hours = np.arange(200).reshape(-1, 1) % 24
    >>> model = OnlineClassifier().fit(hours, np.where(hours[:, 0] < 12, "am", "pm"))
    >>> model.predict([[3], [20]]).tolist()
    ['am', 'pm']
    """

    def __init__(self, *, shuffle: bool | Literal["auto"] = "auto", random_state: Any = 0) -> None:
        self.shuffle = shuffle
        self.random_state = random_state

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "models_")

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Start afresh, and learn each row once."""
        with self._afresh():
            rows, labels = self._validated(X, y)
            check_classification_targets(labels)
            weights = _weights(sample_weight, rows.shape[0])
            classes = unique_labels(labels)
            order = self._fit_order(weights, self.shuffle == "auto" or self.shuffle)
            return self._learn(rows[order], labels[order], weights[order], classes)

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn more rows, in order. The first call must list every label in `classes`."""
        first = not self.__sklearn_is_fitted__()
        if first and classes is None:
            raise ValueError("classes must be passed on the first call to partial_fit")
        known = self.classes_ if classes is None else unique_labels(classes)
        if not first and not np.array_equal(known, self.classes_):
            raise ValueError(f"classes must be {self.classes_} as before, got {known}")
        rows, labels = self._validated(X, y, reset=first)
        check_classification_targets(labels)
        if not (listed := np.isin(labels, known)).all():
            raise ValueError(f"y must hold only the classes {known}, got {labels[~listed][0]!r}")
        return self._learn(rows, labels, _weights(sample_weight, rows.shape[0]), known)

    def _learn(
        self, rows: Array, labels: NDArray[Any], weights: Array, classes: NDArray[Any]
    ) -> Self:
        if len(classes) < 2:
            raise ValueError(f"a classifier needs at least 2 classes, got 1 class: {classes}")
        positives = classes[1:] if len(classes) == 2 else classes
        # Copies learn, so that an interrupted call leaves every class as it was.
        models = [copy.copy(model) for model in getattr(self, "models_", [])]
        models = models or [Classifier(_width(rows)) for _ in positives]
        for model, positive in zip(models, positives, strict=True):
            model.run(_suited(rows, model), labels == positive, weights=weights)
        self.classes_: NDArray[Any] = classes
        self.models_: list[Classifier] = models
        return self

    def predict_proba(self, X: ArrayLike) -> Array:
        """Each class's probability for each row, in the order of `classes_`."""
        rows = self._rows_to_predict(X)
        p = np.column_stack([model.predict_proba(_suited(rows, model)) for model in self.models_])
        if len(self.models_) == 1:
            return np.hstack([1 - p, p])
        p = np.maximum(p, np.finfo(float).tiny)  # Every class may have ruled a far row out.
        return np.asarray(p / p.sum(axis=1, keepdims=True))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The likeliest class for each row."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    @property
    def coef_(self) -> Array:
        return read_only(
            np.array([_coefficients(model, self.n_features_in_) for model in self.models_])
        )

    @property
    def intercept_(self) -> Array:
        return read_only(np.array([model.intercept for model in self.models_]))
