"""Frames and their columns, read through narwhals, which is imported when the first arrives."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray


def _is_from(library: str, value: Any, *kinds: str) -> bool:
    """A value cannot come from a library that nobody has imported."""
    module = sys.modules.get(library)
    return module is not None and any(isinstance(value, getattr(module, k, ())) for k in kinds)


def _narwhals() -> Any:
    import narwhals.stable.v2

    return narwhals.stable.v2


def is_pandas(value: Any, kind: str) -> bool:
    return _is_from("pandas", value, kind)


def column_names(value: Any) -> list[Any] | None:
    """The names of a frame's columns, or None for anything else."""
    # Ask the class, because a pandas object also shows each of its labels as an attribute.
    for attribute in ("column_names", "columns"):
        if hasattr(type(value), attribute):
            if _is_from("polars", value, "LazyFrame"):
                raise TypeError("a LazyFrame holds no rows yet; call its collect()")
            return list(getattr(value, attribute))
    return None


def as_frame(value: Any) -> Any:
    """A narwhals frame, or None for anything but a frame."""
    if column_names(value) is None:
        return None
    if _is_from("pyarrow", value, "RecordBatch"):
        value = sys.modules["pyarrow"].Table.from_batches([value])
    return _narwhals().from_native(value, eager_only=True)


def as_column(value: Any) -> Any:
    """A narwhals series, or None for anything but a column."""
    if _is_from("pyarrow", value, "Array"):
        value = sys.modules["pyarrow"].chunked_array([value])
    elif _is_from("pandas", value, "Index", "Categorical"):
        value = sys.modules["pandas"].Series(value)
    return _narwhals().from_native(value, series_only=True) if _is_column(value) else None


def _is_column(value: Any) -> bool:
    return (
        is_pandas(value, "Series")
        or _is_from("polars", value, "Series")
        or _is_from("pyarrow", value, "Array", "ChunkedArray")
    )


def is_tabular(value: Any) -> bool:
    """Whether it is a frame, or a column of one."""
    return column_names(value) is not None or _is_column(value)


def has_null(value: Any) -> bool:
    """Whether it is a column, or a frame, with a null."""
    if (column := as_column(value)) is not None:
        return bool(column.null_count())
    return any(map(has_null, separate_columns(value) or ()))


def separate_columns(value: Any) -> list[Any] | None:
    """The columns of a frame that cannot be read whole: that turns nulls and dates into numbers."""
    # Dense rows go by position, so their names may repeat, which narwhals refuses.
    if is_pandas(value, "DataFrame"):
        is_plain = all(isinstance(t, np.dtype) and t.kind in "iuf" for t in set(value.dtypes))
        return None if is_plain else [column for _, column in value.items()]
    if _is_from("pyarrow", value, "Table", "RecordBatch"):
        return list(value.columns)
    frame = as_frame(value)
    return None if frame is None else [column.to_native() for column in frame.iter_columns()]


def _decoded(column: Any) -> Any:
    """pyarrow's categories as their values. Its codes differ from chunk to chunk."""
    if not column.implementation.is_pyarrow():
        return column
    pa, native = sys.modules["pyarrow"], column.to_native()
    is_coded = pa.types.is_dictionary(native.type)
    kind = native.type.value_type if is_coded else native.type
    if str(kind) == "string_view":  # Polars's text, which few of pyarrow's functions take.
        kind = pa.large_string()
    if is_coded:
        native = native.cast(pa.dictionary(native.type.index_type, kind))
    return column if native.type == kind else as_column(native.cast(kind))


def column_values(value: Any) -> NDArray[Any] | None:
    """A column's values, masked where they are null, or None for anything but a typed column."""
    if _is_from("pandas", value, "Series", "Index", "Categorical"):
        if isinstance(value.dtype, np.dtype):
            return np.asarray(value.to_numpy())
        return np.ma.array(np.asarray(value), mask=np.asarray(value.isna()))
    if (column := as_column(value)) is None:
        return None
    column = _decoded(column)
    if column.dtype.is_temporal():
        raise TypeError(f"dtype {column.dtype}")
    if column.dtype.is_integer() and column.implementation.is_polars():
        column = column.cast(_narwhals().Float64)  # NumPy has no integers of 128 bits.
    return np.asarray(column.to_numpy(), object if column.dtype == _narwhals().String else None)


def narrow_floats(value: Any) -> NDArray[Any] | None:
    """A column or an array of float32 or float16 in that dtype, which a list of it would lose."""
    if isinstance(value, np.ndarray):
        return value if value.dtype in (np.float32, np.float16) else None
    if is_pandas(value, "Series") or is_pandas(value, "Index"):
        dtype = value.dtype.subtype if is_pandas(value.dtype, "SparseDtype") else value.dtype
        if dtype.kind != "f" or dtype.itemsize > 4:
            return None
        return np.asarray(value.to_numpy(f"f{dtype.itemsize}", na_value=np.nan))
    column = as_column(value)
    if column is None or (name := str(column.dtype)) not in ("Float32", "Float16"):
        return None
    return np.array(column.cast(_narwhals().Float32).fill_null(np.nan).to_numpy(), name.lower())


def whole_column(column: Any) -> Any:
    """A narwhals series as floats, whole numbers and their gaps, codes and levels, or a list."""
    nw, native = _narwhals(), column.to_native()
    if column.implementation.is_pandas_like() and native.dtype == object:
        return _objects(native.to_numpy())  # narwhals would guess its type from the first rows.
    dtype = column.dtype
    is_levels = dtype in (nw.Categorical, nw.Enum)
    if is_levels or dtype == nw.String:
        codes, levels = _factorized(column)
        return np.asarray(codes).astype(np.uint32), levels, is_levels
    if (narrow := narrow_floats(native)) is not None:
        return narrow
    if column.implementation.is_pandas_like() and native.dtype == np.float64:
        return np.array(native.to_numpy())  # Its gaps are NaN already.
    if dtype.is_float():
        return np.array(column.cast(nw.Float64).fill_null(np.nan).to_numpy(), np.float64)
    if dtype == nw.Boolean or (
        dtype.is_integer() and dtype not in (nw.UInt64, nw.Int128, nw.UInt128)
    ):
        filled = column.fill_null(False if dtype == nw.Boolean else 0)
        return np.array(filled.to_numpy(), np.int64), np.array(column.is_null().to_numpy(), bool)
    return list(column.to_list())


def _objects(values: NDArray[Any]) -> Any:
    """Objects as codes and levels if they are text, or else as a list."""
    pd = sys.modules["pandas"]
    # Equal texts are mostly one object, and addresses hash ten times as fast as texts.
    codes, addresses = pd.factorize(np.frombuffer(values.tobytes(), np.intp), size_hint=1024)
    rows = np.empty(len(addresses), np.intp)
    rows[codes] = np.arange(len(values))
    if pd.api.types.infer_dtype(distinct := values[rows]) != "string":
        return values.tolist()
    places, levels = pd.factorize(distinct)
    return places.astype(np.uint32)[codes], levels.tolist(), False


def listed(column: Any) -> list[Any]:
    """A column's values, of which narrow floats keep their type."""
    if (narrow := narrow_floats(column)) is not None:
        return list(narrow)
    return list(column.tolist() if is_pandas(column, "Index") else as_column(column).to_list())


def _factorized(column: Any) -> tuple[Any, list[Any]]:
    """Each row's place among the column's values, or -1 for a null, and those values."""
    nw, native = _narwhals(), column.to_native()
    if column.implementation.is_pandas_like():  # narwhals has no codes, and pandas has them ready.
        if not is_pandas(native.dtype, "CategoricalDtype"):
            codes, levels = native.factorize()
            return codes, levels.tolist()
        codes, levels = native.array.codes, native.array.categories
        if len(levels) > len(codes):  # A slice keeps all the categories of the whole.
            codes, used = native.factorize()
            levels = levels[used.codes]
        return codes, listed(levels)
    column = _decoded(column) if column.implementation.is_pyarrow() else column.cast(nw.String)
    distinct = column.drop_nulls().unique()
    levels = distinct.to_list()
    if not levels:
        return np.full(len(column), -1), levels
    codes = column.replace_strict(
        levels, list(range(len(levels))), default=-1, return_dtype=nw.Int64
    )
    return codes.fill_null(-1).to_numpy(), listed(distinct.to_native())


def frame_like(like: Any, columns: dict[Any, Any], *, as_column: bool = False) -> Any:
    """A frame, or its one column, of the same library as `like`, and with its index."""
    if is_pandas(like, "DataFrame"):  # It alone has an index, and names that are not text.
        frame = type(like)(columns, index=like.index)
        return frame.iloc[:, 0].rename(None) if as_column else frame
    named = {str(name): values for name, values in columns.items()}
    if len(named) < len(columns):
        raise ValueError(f"the columns {list(columns)} must differ as text in this kind of frame")
    frame = _narwhals().from_dict(named, backend=as_frame(like).implementation)
    return (next(frame.iter_columns()) if as_column else frame).to_native()
