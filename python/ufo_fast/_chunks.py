"""Losses as they are given: one object or an iterable of chunks, ours or a user's own."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, Protocol, TypeGuard

import numpy as np

from ufo_fast import _core
from ufo_fast._arrays import Array
from ufo_fast._labels import in_one_order
from ufo_fast.losses import Loss


class Losses(Protocol):
    """All that is asked of losses."""

    def __len__(self) -> int: ...
    def value(self, t: int, x: Any, /) -> float: ...
    def gradient(self, t: int, x: Any, /) -> Any: ...


def chunks_of(losses: Any) -> Iterator[Losses]:
    """One object with the methods of losses, or each of an iterable of them."""
    alone = hasattr(losses, "gradient") or not isinstance(losses, Iterable)
    for chunk in in_one_order([losses] if alone else losses):
        if not isinstance(chunk, Loss):
            require_methods(chunk, "losses", "__len__", "value", "gradient")
        yield chunk


def is_stream(losses: Any) -> bool:
    """Whether the chunks may be gone, or different, once they have been read."""
    return not (hasattr(losses, "gradient") or isinstance(losses, list | tuple))


def known_rounds(losses: Any) -> int | None:
    """None for a stream, whose length only reading it would tell."""
    return None if is_stream(losses) else sum(map(len, chunks_of(losses)))


def is_built_in(chunk: object) -> TypeGuard[Loss]:
    """One of `ufo_fast.losses`, or a subclass that keeps its formula."""
    kind: Any = type(chunk)
    return (
        isinstance(chunk, Loss)
        and kind.value is _core.Loss.value
        and kind.gradient is _core.Loss.gradient
    )


def require_methods(value: object, name: str, *methods: str) -> None:
    if isinstance(value, type):
        raise TypeError(f"{name} must be an instance, got the class {value.__name__}")
    if not all(callable(getattr(value, method, None)) for method in methods):
        raise TypeError(f"{name} must have {', '.join(methods)}; got {type(value).__name__}")


def checked_loss(loss: Any) -> float:
    """What a user's `value` returned, as a finite number."""
    if not isinstance(loss, float):
        array = _core.as_float_array(loss, "the loss")
        if array.size != 1:
            raise ValueError(f"the loss must be one number, got shape {array.shape}")
        loss = array.item()
    if not math.isfinite(loss):
        raise ValueError(f"the loss must be finite, got {loss}")
    return float(loss)


def checked_vector(vector: Any, name: str, shape: tuple[int, ...] | None = None) -> Array:
    """What a user's `predict` or `gradient` returned, as finite numbers of this shape."""
    array = _core.as_float_array(vector, name)
    if shape is not None and array.shape != shape and not array.size == math.prod(shape) == 1:
        raise ValueError(f"{name} must have shape {shape}, got {array.shape}")
    if np.count_nonzero(np.isfinite(array)) < array.size:
        index = int(np.argmin(np.isfinite(array)))
        raise ValueError(f"{name} must be finite, got {array.flat[index]} at index {index}")
    return array


def name_row(error: BaseException, row: int) -> None:
    """Make an exception say in which row it came, if it does not yet."""
    notes = getattr(error, "__notes__", ())
    named = getattr(error, "row", None) is not None and str(error).startswith("row ")
    if not (named or any(note.startswith("in row ") for note in notes)):
        error.add_note(f"in row {row}")


def prefix_row(error: BaseException, row: int) -> None:
    """As the core words its refusals. Other kinds of exception may read their own `args`."""
    if type(error) in (ValueError, OverflowError):
        error.args = (f"row {row}: {error}",)
        vars(error)["row"] = row
