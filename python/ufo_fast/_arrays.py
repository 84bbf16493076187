"""The one conversion of what users hold into what the core reads."""

import numbers
import reprlib
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ufo_fast._frames import column_names, column_values, separate_columns
from ufo_fast._labels import labels

Array = NDArray[np.float64]

_MISSING = ("NoneType", "NAType", "MaskedConstant")
_SCALARS = frozenset([float, int, bool, np.float64, np.float32])


class _NotReal(TypeError):
    """What came in place of a real number, and where in its array."""

    def __init__(self, found: str, position: tuple[int, ...] = ()) -> None:
        self.found, self.position = found, position


def convert(value: Any, name: str, copy: bool = False) -> Array:
    """A C-ordered, aligned float64 array, with NaN for each missing value."""
    try:
        array = _reals(value)
    except _NotReal as error:
        place = _place(value, error.position)
        raise TypeError(f"{name} must hold real numbers, got {error.found}{place}") from None
    except ValueError as error:
        raise ValueError(f"{name} must be rectangular: {error}") from None
    floats = np.asarray(array, dtype=np.float64, order="C", copy=copy or None)
    return floats if floats.flags.aligned else floats.copy()


def require_finite(value: Any, name: str, allow_missing: bool = False) -> None:
    """Refuse labelled data's first bad cell by its column's name, which the core cannot know."""
    if labels(value) is None:
        return
    floats = convert(value, name)
    bad = np.isinf(floats) if allow_missing else ~np.isfinite(floats)
    if bad.any():
        position = np.unravel_index(bad.argmax(), bad.shape)
        found = "NaN" if np.isnan(floats[position]) else floats[position]
        expected = "or missing" if allow_missing else "with no missing value"
        raise ValueError(f"{name} must be finite {expected}, got {found}{_place(value, position)}")


def epsilon(value: Any) -> float:
    """The relative spacing of the floats that `value` came in, or 0 if float64's is no finer."""
    columns = separate_columns(value) or [value]
    dtypes = [_reals(column).dtype for column in columns]
    narrow = [dtype for dtype in dtypes if dtype.kind == "f" and dtype.itemsize < 8]
    return max((float(np.finfo(dtype).eps) for dtype in narrow), default=0.0)


def read_only(array: Array) -> Array:
    """For an attribute that is a copy, where a write would silently do nothing."""
    array.setflags(write=False)
    return array


def _reals(value: Any) -> NDArray[Any]:
    array: NDArray[Any] | None
    if isinstance(value, np.ndarray):
        array = value if hasattr(value, "harden_mask") else np.asarray(value)
    elif isinstance(value, list | tuple):
        array = _from_items(value)
    elif columns := separate_columns(value):
        return _stacked(columns, axis=1).T
    else:
        try:
            array = column_values(value)
        except TypeError as error:
            raise _NotReal(str(error)) from None
        if array is None:
            array = np.asarray(value)
    if array.dtype.kind not in "biufO":
        raise _NotReal(f"dtype {array.dtype}")
    if type(array) is not np.ndarray:
        array = np.where(np.ma.getmaskarray(array), np.nan, np.ma.getdata(array))
    return _from_objects(array) if array.dtype.kind == "O" else array


def _from_items(items: list[Any] | tuple[Any, ...]) -> NDArray[Any]:
    kinds = set(map(type, items))
    if not kinds <= _SCALARS and any(map(_hides_nulls, kinds)):
        return _stacked(items, axis=0)
    array = np.asarray(items)
    # One text item makes text of them all, and hides which it was.
    return np.array(items, dtype=object) if array.dtype.kind in "SU" else array


def _hides_nulls(kind: type) -> bool:
    """Whether `np.asarray` would drop the mask of a row of this kind."""
    return any(hasattr(kind, method) for method in ("harden_mask", "is_null", "isna"))


def _stacked(parts: list[Any] | tuple[Any, ...], axis: int) -> NDArray[Any]:
    """Each part as a row. `axis` says whether the user knows them as rows or as columns."""
    arrays = []
    for index, part in enumerate(parts):
        try:
            arrays.append(_reals(part))
            if axis and arrays[-1].ndim != 1:
                raise _NotReal("nested values")
        except _NotReal as error:
            within = error.position[:1] or (0,)
            raise _NotReal(error.found, (*within, index) if axis else (index, *within)) from None
    return np.array(arrays)


def _from_objects(objects: NDArray[Any]) -> NDArray[Any]:
    """Check the kinds first: a bare cast would read "02134" and dates as numbers."""
    kinds = set(map(type, objects.flat))
    missing = {kind for kind in kinds if kind.__name__ in _MISSING}
    if strays := {kind for kind in kinds - missing if not is_real(kind)}:
        cells = ((at, item) for at, item in np.ndenumerate(objects) if type(item) in strays)
        first = next(cells)
        # One dirty cell in a file turns its whole column into text, so look for that one.
        position, item = next((c for c in chain([first], cells) if not _is_numeral(c[1])), first)
        raise _NotReal(f"{type(item).__name__} {reprlib.repr(item)}", position)
    if not missing:
        return objects
    filled = [np.nan if type(item) in missing else item for item in objects.flat]
    return np.reshape(filled, objects.shape)


def is_real(kind: type) -> bool:
    is_number = issubclass(kind, numbers.Real | np.bool_) or kind.__name__ == "Decimal"
    return is_number and kind is not np.timedelta64


def _is_numeral(item: object) -> bool:
    try:
        return isinstance(item, str) and float(item) is not None
    except ValueError:
        return False


def _place(value: Any, position: tuple[Any, ...]) -> str:
    names = column_names(value) or labels(value)
    match position:
        case (row, column):
            return f" in row {row}, column {repr(names[column]) if names else column}"
        case (index,):
            return f" at index {index}" + (f", labelled {names[index]!r}" if names else "")
    return ""
