"""Sparse input: the coordinates that a round names, and SciPy's matrices."""

import sys
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def as_indices(value: ArrayLike, dim: int) -> NDArray[np.int64]:
    """Any integers as a clean vector. A mask or a fraction is refused, as it may mean otherwise."""
    array = np.atleast_1d(np.asarray(value))
    if array.size and (array.dtype.kind not in "iu" or np.ma.is_masked(value)):
        hint = "; np.flatnonzero gives those of a mask" if array.dtype == bool else ""
        raise TypeError(f"indices must be integers with no missing value, got {array.dtype}{hint}")
    if array.ndim != 1:
        raise ValueError(f"indices must have shape (k,), got {array.shape}")
    if array.size and array.max() >= dim:  # Before the cast, which could wrap it round.
        raise ValueError(f"indices must be from 0 to {dim - 1}, got {array.max()}")
    return np.array(array, np.int64)


def is_sparse(value: object) -> bool:
    """Whoever made a sparse matrix has imported SciPy, so this never does."""
    module = sys.modules.get("scipy.sparse")
    return module is not None and bool(module.issparse(value))


def canonical(rows: Any, name: str) -> Any:
    """A read-only float64 `csr_array` with sorted columns and no repeat or 0. None if dense."""
    if not is_sparse(rows):
        return None
    if rows.ndim != 2:
        raise ValueError(f"{name} must have shape (rounds, dim), got {rows.shape}")
    if rows.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, got {rows.dtype}")
    matrix = sys.modules["scipy.sparse"].csr_array(rows, copy=True)
    matrix.check_format()
    matrix.sum_duplicates()  # In its own dtype, as `toarray` does.
    matrix.data = matrix.data.astype(np.float64, copy=False)
    matrix.eliminate_zeros()
    for array in matrix.data, matrix.indices, matrix.indptr:
        array.setflags(write=False)
    return matrix


def dense(rows: Any) -> NDArray[np.float64]:
    return np.asarray(rows.toarray() if is_sparse(rows) else rows)


def stacked(matrices: list[Any]) -> Any:
    return sys.modules["scipy.sparse"].vstack(matrices, format="csr")
