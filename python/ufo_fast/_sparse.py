"""Sparse input: the coordinates that a round names, and SciPy's matrices."""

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
