"""The one conversion of what users hold into what the core reads."""

import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def convert(value: Any, name: str) -> Array:
    """A C-ordered, aligned float64 array, with NaN for each missing value."""
    try:
        array = np.ma.asarray(value) if _has_mask(value) else np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} must be rectangular: {error}") from None
    if array.dtype.kind not in "biufO":
        raise TypeError(f"{name} must hold real numbers, got dtype {array.dtype}")
    if type(array) is not np.ndarray:
        array = np.where(np.ma.getmaskarray(array), np.nan, np.ma.getdata(array))
    if array.dtype.kind == "O":
        array = _without_missing(array, name)
    floats = np.asarray(array, dtype=np.float64, order="C")
    return floats if floats.flags.aligned else floats.copy()


def _has_mask(value: Any) -> bool:
    """`np.asarray` would drop the mask of an array, or of the rows in a list."""
    kinds = set(map(type, value)) if isinstance(value, list | tuple) else {type(value)}
    return any(hasattr(kind, "harden_mask") for kind in kinds)


def _without_missing(objects: NDArray[Any], name: str) -> NDArray[Any]:
    """Check the kinds first: a bare cast would read "02134" and dates as numbers."""
    kinds = set(map(type, objects.flat))
    missing = {kind for kind in kinds if kind.__name__ in ("NoneType", "NAType", "MaskedConstant")}
    for kind in kinds - missing:
        is_real = issubclass(kind, numbers.Real | np.bool_) or kind.__name__ == "Decimal"
        if not is_real or kind is np.timedelta64:
            raise TypeError(f"{name} must hold real numbers, got {kind.__name__}")
    if not missing:
        return objects
    filled = [np.nan if type(item) in missing else item for item in objects.flat]
    return np.reshape(filled, objects.shape)
