"""A native object's arguments, as attributes and as text."""

from typing import Any, Generic, Protocol, Self, TypeVar, overload

import numpy as np

T = TypeVar("T")


class HasArguments(Protocol):
    def _arguments(self) -> dict[str, Any]: ...


class Argument(Generic[T]):
    """A constructor's argument, as a read-only attribute."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> Self: ...
    @overload
    def __get__(self, instance: HasArguments, owner: type | None = None) -> T: ...
    def __get__(self, instance: HasArguments | None, owner: type | None = None) -> Any:
        return self if instance is None else instance._arguments()[self.name]


def show(value: object) -> str:
    if not isinstance(value, np.ndarray):
        return repr(value)
    if value.size <= 100:
        return repr(value.tolist())
    return f"[{value[0]}, ..., {value[-1]}]" if value.ndim == 1 else f"<shape {value.shape}>"


def call(name: str, first: list[object], keywords: dict[str, Any]) -> str:
    """The text of a constructor's call, without the keywords that are None."""
    given = [f"{key}={show(value)}" for key, value in keywords.items() if value is not None]
    return f"{name}({', '.join([*map(show, first), *given])})"
