"""Frames and columns of pandas, Polars and pyarrow, read without importing any of them."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray


def _is_from(library: str, value: Any, *kinds: str) -> bool:
    """A value cannot come from a library that nobody has imported."""
    module = sys.modules.get(library)
    return module is not None and any(isinstance(value, getattr(module, k, ())) for k in kinds)


def is_pandas(value: Any, kind: str) -> bool:
    return _is_from("pandas", value, kind)


def column_names(value: Any) -> list[Any] | None:
    """The names of a frame's columns, or None for anything else."""
    # Ask the class, because a pandas object also shows each of its labels as an attribute.
    for attribute in ("column_names", "columns"):
        if hasattr(type(value), attribute):
            return list(getattr(value, attribute))
    return None


def is_tabular(value: Any) -> bool:
    """Whether it is a frame, or a column of one."""
    return (
        column_names(value) is not None
        or is_pandas(value, "Series")
        or _is_from("polars", value, "Series")
        or _is_from("pyarrow", value, "Array", "ChunkedArray")
    )


def has_null(value: Any) -> bool:
    """Whether it is a column, or a frame, with a null."""
    if _is_from("pandas", value, "Series", "Index", "Categorical"):
        return bool(value.isna().any())
    if _is_from("pyarrow", value, "Array", "ChunkedArray"):
        return bool(value.null_count)
    if _is_from("polars", value, "Series"):
        return bool(value.null_count())
    return any(map(has_null, separate_columns(value) or ()))


def separate_columns(value: Any) -> list[Any] | None:
    """The columns of a frame that cannot be read whole: that turns nulls and dates into numbers."""
    if is_pandas(value, "DataFrame"):
        is_plain = all(isinstance(t, np.dtype) and t.kind in "iuf" for t in set(value.dtypes))
        return None if is_plain else [column for _, column in value.items()]
    if _is_from("polars", value, "DataFrame"):
        return list(value.get_columns())
    if _is_from("pyarrow", value, "Table", "RecordBatch"):
        return list(value.columns)
    return None


def column_values(value: Any) -> NDArray[Any] | None:
    """A column's values, masked where they are null, or None for anything but a typed column."""
    if _is_from("pyarrow", value, "Array", "ChunkedArray"):
        types = sys.modules["pyarrow"].types
        if types.is_dictionary(value.type):
            value = value.cast(value.type.value_type)
        if types.is_temporal(value.type):
            raise TypeError(f"dtype {value.type}")
        return np.asarray(value)
    if _is_from("polars", value, "Series"):
        if value.dtype.is_temporal():
            raise TypeError(f"dtype {value.dtype}")
        if value.dtype.is_integer():  # NumPy has no integers of 128 bits.
            value = value.cast(float)
        return np.asarray(value.to_numpy())
    if _is_from("pandas", value, "Series", "Index", "Categorical"):
        if isinstance(value.dtype, np.dtype):
            return np.asarray(value.to_numpy())
        return np.ma.array(np.asarray(value), mask=np.asarray(value.isna()))
    return None
