"""The arguments of `Fleet.run`, read and checked once. Each kind can make a job, and be cut up."""

import contextlib
import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from ufo_fast import _core, _tables
from ufo_fast._arrays import Array, require_finite
from ufo_fast._chunks import checked_loss, is_built_in, name_row, require_methods
from ufo_fast._copies import column_labels
from ufo_fast._frames import as_frame, column_names, has_null, separate_columns
from ufo_fast._labels import require_order, require_row_order
from ufo_fast.losses import Loss

Key = str | int
Rows = NDArray[np.intp]


class Job(Protocol):
    """A batch that is played on copies."""

    def work(self) -> None: ...
    def stop(self) -> None: ...
    def commit(self, members: _core.Members) -> Array: ...


class Data:
    """Unless it `calls_python`, any number of threads may work on its job."""

    calls_python = False
    can_travel = True

    def job(self, members: _core.Members, batch: _core.Batch) -> Job:
        raise NotImplementedError

    def take(self, rows: Rows) -> Self:
        """Some of its rows, to be pickled."""
        raise NotImplementedError

    def shaped(self, outputs: Array) -> Array:
        """A matrix of outputs in the shape that a lone member gives."""
        return outputs.ravel()

    @contextlib.contextmanager
    def explaining(self) -> Iterator[None]:
        yield


@dataclass
class ModelRows(Data):
    """`X` is a matrix, or rows by name. `y` is a vector, or an array of classes' labels."""

    X: Any
    y: NDArray[Any]
    weights: Array | None
    delay: int
    columns: list[str] | None
    template: Any = None
    given: Any = None

    @classmethod
    def read(cls, template: Any, given: Any, y: Any, weights: Any, delay: int) -> Self:
        if dim := template._dim:
            X, columns = _core.as_float_array(given, "X"), column_labels(given, template)
            if X.shape != (0,) and X.shape[1:] != (dim,):
                raise ValueError(f"X must have shape (n, {dim}), got {X.shape}")
        else:
            X, columns = _sliceable(given), None
        rows = X.shape[0] if hasattr(X, "shape") else len(X)
        if getattr(template, "classes", None) is None:
            y = _column(y, "y", rows)
        elif len(y := np.fromiter(_tables.label_list(y), object)) != rows:
            raise ValueError(f"y must have {rows} labels, got {len(y)}")
        weights = None if weights is None else _column(weights, "weights", rows)
        return cls(X, y, weights, delay, columns, template, given)

    def job(self, members: _core.Members, batch: _core.Batch) -> Job:
        is_dense = members.template._dim and self.y.dtype != object
        start = _core.Job.on_dense_rows if is_dense else _core.Job.on_table
        return start(members, batch, self.X, self.y, self.weights, self.columns, self.delay)

    def take(self, rows: Rows) -> Self:
        if (frame := as_frame(self.X)) is not None:
            X = frame[rows].to_native()
        else:
            X = [self.X[t] for t in rows.tolist()] if isinstance(self.X, list) else self.X[rows]
        weights = None if self.weights is None else self.weights[rows]
        return type(self)(X, self.y[rows], weights, self.delay, self.columns)

    def shaped(self, outputs: Array) -> Array:
        classes, levels = (getattr(self.template, name, None) for name in ("classes", "quantile"))
        if classes is None and not isinstance(levels, tuple):
            return outputs.ravel()
        return outputs if len(outputs) else np.empty((0, len(levels or classes or ())))

    @contextlib.contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except ValueError:
            if self.template._dim:
                require_finite(self.given, "X", allow_missing=hasattr(self.template, "n_experts"))
            raise


def _sliceable(rows: Any) -> Any:
    """Rows by name as a frame, a CSR matrix, an array or a list of dicts."""
    if column_names(rows) is not None:
        return rows
    if hasattr(rows, "tocsr") and rows.ndim == 2:
        return rows.tocsr()
    form, content = _tables.read(rows)
    if form == "rows":
        return list(content)
    if form != "columns":
        raise ValueError("X must hold many rows, got one; pass it to update")
    return np.asanyarray(rows, None if hasattr(rows, "dtype") else object)


@dataclass
class BuiltInLosses(Data):
    losses: Loss
    delay: int
    calls_python: bool

    def job(self, members: _core.Members, batch: _core.Batch) -> Job:
        return _core.Job.on_losses(members, batch, self.losses, self.delay)

    def take(self, rows: Rows) -> Self:
        some = self.losses._on(*(array[rows] for array in self.losses._arrays()), copy=False)
        return replace(self, losses=some)


@dataclass
class OwnLosses(Data):
    """Any object with `len`, `value` and `gradient`. It may have a memory, so it gets its rows in
    order, in this thread."""

    losses: Any
    calls_python = True
    can_travel = False

    def job(self, members: _core.Members, batch: _core.Batch) -> Job:
        return OwnLossesJob(self.losses, members, batch)


class OwnLossesJob:
    def __init__(self, losses: Any, members: _core.Members, batch: _core.Batch) -> None:
        self.losses, self.batch, self.outputs = losses, batch, np.empty((len(batch), 1))
        self.copies = [(key, copy.copy(members.serving(key))) for key in batch.keys]

    def work(self) -> None:
        modulus = getattr(self.losses, "strong_convexity", 0.0)
        for t, place in enumerate(self.batch.places().tolist()):
            learner = self.copies[place][1]
            try:
                self.outputs[t] = checked_loss(self.losses.value(t, learner.predict()))
                learner._update_with_modulus(self.losses.gradient(t, learner.predict()), modulus)
            except Exception as error:
                name_row(error, t)
                raise

    def stop(self) -> None:
        """Only the thread that would stop it works on it."""

    def commit(self, members: _core.Members) -> Array:
        members.put(self.copies)
        return self.outputs


def read_batch(
    template: Any, keys: Any, X: Any, y: Any, weights: Any, delay: int
) -> tuple[_core.Batch, Data]:
    if names := [it for it in (y, weights) if isinstance(it, str)]:
        X, found = _tables._without(X, names)
        y, weights = (found.pop(0) if isinstance(it, str) else it for it in (y, weights))
    require_row_order(X=X, keys=keys, y=y, weights=weights)
    batch = _core.Batch(_key_column(keys))
    data: Data
    if isinstance(template, _core.Learner):
        if y is not None or weights is not None:
            raise TypeError("a fleet of learners takes run(keys, losses), with no y or weights")
        data, rows = _read_losses(template, X, delay), len(X)
    elif X is None or y is None:
        raise TypeError("a fleet of models takes run(keys, X, y)")
    else:
        data = ModelRows.read(template, X, y, weights, delay)
        rows = len(data.y)
    if len(batch) != rows:
        raise ValueError(f"keys must have one for each of the {rows} rows, got {len(batch)}")
    return batch, data


def _read_losses(template: Any, losses: Any, delay: int) -> Data:
    require_methods(losses, "losses", "__len__", "value", "gradient")
    coordinates = getattr(template._domain, "_column_labels", None)
    require_order(getattr(losses, "_column_labels", None), coordinates, "a loss", "the domain")
    if is_built_in(losses):
        return BuiltInLosses(losses, delay, losses._calls_python or template._calls_python)
    if delay:
        raise ValueError("a fleet delays only ufo_fast's losses; put yours in losses.Custom")
    return OwnLosses(losses)


def _key_column(keys: Any) -> NDArray[np.int64] | tuple[Any, ...]:
    """As `_core.Batch` takes them. NumPy would make text of a 7 that came beside "a"."""
    if (names := column_names(keys)) is not None:
        if len(names) != 1:
            raise ValueError(f"keys must be one column, got the columns {names}")
        keys = (separate_columns(keys) or [keys[names[0]]])[0]
    if isinstance(keys, str | bytes | set | dict) or not hasattr(keys, "__iter__"):
        raise TypeError(f"keys must be a sequence with one key for each row, got {type(keys)}")
    if hasattr(keys, "__array__"):
        if has_null(keys) or np.ma.is_masked(keys):
            row = np.argmax(_nulls(keys))
            raise TypeError(f"row {row}: the key must be text or a whole number, got a null")
        array = np.asarray(keys)
        if array.ndim != 1 or array.dtype.kind not in "iufUTO" or array.dtype.char in "ef":
            found = f"shape {array.shape} and dtype {array.dtype}"
            raise TypeError(f"keys must be a vector of text or whole numbers, got {found}")
        if np.can_cast(array.dtype, np.int64):
            return np.require(array, np.int64, ["C", "A"])
        keys = array.tolist()
    return tuple(keys)


def _nulls(keys: Any) -> Any:
    if isinstance(keys, np.ndarray):
        return np.ma.getmaskarray(keys)
    return np.asarray(keys.isna() if hasattr(keys, "isna") else keys.is_null())


def _column(values: Any, name: str, rows: int) -> Array:
    floats = _core.as_float_array(values, name)
    if floats.shape != (rows,) and (floats.shape != (rows, 1) or column_names(values) is None):
        raise ValueError(f"{name} must have shape ({rows},), got {floats.shape}")
    return floats.ravel()
