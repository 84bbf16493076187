"""Rows by name, in any form, turned into the few forms that the binding reads."""

import math
import numbers
import re
import reprlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Set
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ufo_fast._arrays import is_real
from ufo_fast._frames import (
    as_column,
    as_frame,
    column_names,
    is_pandas,
    is_tabular,
    listed,
    narrow_floats,
    whole_column,
)
from ufo_fast._progress import progress_bar

Plain = None | bool | int | float | str

_GAPS = ("NoneType", "NAType", "NaTType", "MaskedConstant")
_STORED_INDEX = re.compile(r"__index_level_\d+__")  # pandas's index, in Arrow and Parquet.


def _at(row: int | None) -> str:
    return "" if row is None else f"row {row}: "


def _shown(value: object) -> str:
    return f"{type(value).__name__} {reprlib.repr(value)}"


class Rounded(float):
    """A float32 or a float16 too large to tell neighbouring whole numbers apart, and so no id."""


def _exact_bits(kind: Any) -> int:
    """Below 2 to this power, floats of this type hold every whole number."""
    return min(int(np.finfo(kind).nmant) + 1, 53)


def _require_unrounded(level: Any, subject: str) -> None:
    if isinstance(level, float | np.floating) and abs(level) >= 2 ** (
        bits := _exact_bits(type(level))
    ):
        raise ValueError(
            f"{subject} must not be a {type(level).__name__} of 2**{bits} or more, which may have "
            f"merged two ids, got {float(level)!r}; read it as whole numbers or text"
        )


def plain_value(value: Any, column: str, row: int | None = None) -> Plain:
    """One cell as None, a boolean, a number or text."""
    if type(value).__name__ in _GAPS:
        return None
    if isinstance(value, str):
        return str.encode(value).decode()  # A subclass, such as an enum, may print otherwise.
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if not is_real(type(value)):
        raise TypeError(
            f"{_at(row)}column {column!r} must hold a number, text or a gap, got {_shown(value)}; "
            "turn it into numbers or categories, or leave it out"
        )
    try:
        number = float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf  # The model refuses it, and names its column.
    if isinstance(value, np.float32 | np.float16) and abs(number) >= 2 ** _exact_bits(type(value)):
        return Rounded(number)
    is_exact = isinstance(value, numbers.Integral | Decimal) and abs(number) < 2**127
    return int(value) if is_exact and int(value) == value else number


def plain_label(value: Any, row: int | None) -> bool | int | str:
    """One target as text, a whole number or a boolean."""
    if row is None and is_tabular(value) and len(value) == 1:
        value = label_list(value)[0]
    is_scalar = isinstance(value, str) or is_real(type(value))
    label = plain_value(value, "y") if is_scalar else None
    if isinstance(label, float) and label.is_integer():
        _require_unrounded(value if type(label) is Rounded else label, f"{_at(row)}a label")
        label = int(label)
    if (isinstance(label, str) and label.strip()) or (
        isinstance(label, int) and abs(label) < 2**63
    ):
        return label
    raise ValueError(
        f"{_at(row)}a label must be text, a whole number or a boolean, and not missing, "
        f"got {_shown(value)}"
    )


def label_list(y: Any) -> list[Any]:
    """The values of a column, of a frame of one column, or of any sequence."""
    if (frame := as_frame(y)) is not None:
        if len(frame.columns) != 1:
            raise ValueError(f"y must be one column, got {frame.columns}")
        return listed(frame.get_column(frame.columns[0]).to_native())
    if as_column(y) is not None or narrow_floats(y) is not None:
        return listed(y)
    if isinstance(y, Mapping | Set):
        raise TypeError(f"y must be a sequence with one label for each row, got {_shown(y)}")
    return list(y.tolist() if isinstance(y, np.ndarray) and y.dtype.kind not in "mM" else y)


def labels_at(classes: list[Any], places: NDArray[Any]) -> NDArray[Any]:
    """The class at each place. NumPy would make text of all the labels if one were."""
    is_uniform = len(set(map(type, classes))) == 1
    return np.asarray(np.array(classes or [None], None if is_uniform else object)[places])


def _is_row(x: Any) -> bool:
    return isinstance(x, Mapping) or hasattr(type(x), "_fields") or is_pandas(x, "Series")


def _mapping(row: Any) -> dict[Any, Any]:
    if isinstance(row, Mapping):
        return row if type(row) is dict else dict(row)
    if is_pandas(row, "Series"):
        _require_distinct(row.index)
        narrow = narrow_floats(row)
        return dict(row.items() if narrow is None else zip(row.index, narrow, strict=True))
    if not hasattr(row, "_fields"):
        raise TypeError(f"each row must be a mapping, a named tuple or a Series, got {_shown(row)}")
    items = dict(zip(row._fields, row, strict=True))
    if type(row).__name__ == "Pandas" and row._fields[:1] == ("Index",):
        del items["Index"]  # `itertuples` adds it, and a frame's index is no column.
    if lost := [name for name in items if name.startswith("_")]:
        raise ValueError(
            f"the fields {lost} have lost their columns' names, as in itertuples; "
            'pass the frame itself, or frame.to_dict("records")'
        )
    return items


def _require_distinct(names: Iterable[Any]) -> None:
    for name, count in Counter(map(str, names)).items():
        if count > 1:
            raise ValueError(f"the column {name!r} must not come twice")


def plain_row(row: Any) -> dict[str, Plain]:
    """One row as a dict that JSON can hold, and that a model reads in the same way."""
    form, content = read(row)
    if form != "row":
        raise TypeError(f"a row must be a mapping, a named tuple or a Series, got {_shown(row)}")
    _require_distinct(content[0])
    plain = {str(name): plain_value(value, str(name)) for name, value in content[0].items()}
    return {name: value if value == value else None for name, value in plain.items()}


def _array_column(values: NDArray[Any]) -> Any:
    if values.ndim == 1 and not np.ma.is_masked(values):
        if values.dtype == np.float16 and (abs(values) >= 2**11).any():
            return list(values)
        if values.dtype == np.float32:
            return np.array(values)
        if values.dtype.kind in "bf":
            return np.array(values, np.float64)
        if np.can_cast(values.dtype, np.int64):
            return np.array(values, np.int64), np.zeros(len(values), bool)
    return list(values)


def _frame_column(frame: Any, name: Any) -> Any:
    column = whole_column(frame.get_column(name))
    match column:
        case np.ndarray() if column.dtype != np.float64:
            return _array_column(column)
        case tuple([codes, levels, True]) if {float, np.float32, np.float16} & {*map(type, levels)}:
            for level in levels:
                _require_unrounded(level, f"a category in column {str(name)!r}")
            return codes, [it.item() if isinstance(it, np.generic) else it for it in levels], True
    return column


def read(x: Any) -> tuple[str, Any]:
    """The form of these rows, and their content in that form."""
    if _is_row(x):
        return "row", [_mapping(x)]
    if (names := column_names(x)) is not None:
        _require_distinct(names)
    if (frame := as_frame(x)) is not None:
        kept = [name for name in frame.columns if not _STORED_INDEX.fullmatch(str(name))]
        columns = [(str(name), _frame_column(frame, name)) for name in kept]
        return "columns", (len(frame), columns)
    if hasattr(x, "tocsr"):
        return "sparse", _sparse_rows(x)
    if isinstance(x, list | tuple) and (not x or _is_row(x[0])):
        return "rows", map(_mapping, x)
    array = (
        x
        if isinstance(x, np.ma.MaskedArray)
        else np.asarray(x, None if hasattr(x, "dtype") else object)
    )
    if array.dtype.names and array.ndim < 2:
        records = np.atleast_1d(array)
        if array.ndim == 0:
            return "row", [{name: records[name][0] for name in array.dtype.names}]
        return "columns", (
            len(array),
            [(name, _array_column(array[name])) for name in array.dtype.names],
        )
    if array.ndim == 1:
        return (
            ("rows", map(_mapping, array))
            if len(array) and _is_row(array[0])
            else ("row", [dict(enumerate(array))])
        )
    if array.ndim != 2:
        raise TypeError(
            "x must be a mapping, a named tuple, a Series, a list of those, a frame or a matrix, "
            f"got {_shown(x)}"
        )
    return "columns", (
        len(array),
        [(str(j), _array_column(column)) for j, column in enumerate(array.T)],
    )


def _sparse_rows(matrix: Any) -> tuple[NDArray[Any], ...]:
    if not is_real(matrix.dtype.type):
        raise TypeError(f"x must hold real numbers, got dtype {matrix.dtype}")
    rows = (matrix.reshape(1, -1) if matrix.ndim == 1 else matrix).tocsr(copy=True)
    rows.sum_duplicates()
    values = rows.data.astype(np.float32 if rows.dtype == np.float32 else float)
    return rows.indptr.astype(np.uintp), rows.indices.astype(np.uintp), values


def _without(rows: Any, names: list[str]) -> tuple[Any, list[Any]]:
    """A frame or a list of rows without these columns, and then each of them."""
    if (frame := as_frame(rows)) is None:
        if not isinstance(rows, list | tuple):
            raise TypeError(f"with a target's name, X must be frames, got {_shown(rows)}")
        rest = [dict(_mapping(row)) for row in rows]
        return rest, [[row.pop(name, None) for row in rest] for name in names]
    if absent := [name for name in names if name not in frame.columns]:
        raise ValueError(f"X must have the column {absent[0]!r}, got {reprlib.repr(frame.columns)}")
    return frame.drop(names).to_native(), [frame.get_column(name).to_native() for name in names]


def run(model: Any, X: Any, y: Any, weights: Any, delay: int, progress: bool) -> Any:
    """`run` for rows by name, for classes, for a target's name, and with a bar."""
    is_whole = column_names(X) is not None or (
        isinstance(X, list | tuple) and len(X) > 0 and _is_row(X[0])
    )
    is_whole |= not isinstance(y, str)
    if not is_whole and not (weights is None or isinstance(weights, str)):
        raise TypeError("with many frames, weights must be the name of a column")
    number = None

    def chunks() -> Iterator[tuple[Any, Any, Any]]:
        nonlocal number
        for place, rows in enumerate([X] if is_whole else X):
            number = None if is_whole else place
            names = [name for name in (y, weights) if isinstance(name, str)]
            rest, columns = _without(rows, names) if names else (rows, [])
            given = (columns.pop(0) if isinstance(it, str) else it for it in (y, weights))
            yield rest, next(given), next(given)
            number = None

    total = (X.shape[0] if hasattr(X, "shape") else len(X)) if is_whole and progress else None
    with progress_bar(progress, total, "row") as advance:
        try:
            return model._run_chunks(chunks(), delay, advance)
        except (TypeError, ValueError) as error:
            if number is not None:
                error.add_note(f"This is frame {number}, counted from 0. Earlier ones are kept.")
            raise
