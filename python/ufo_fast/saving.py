"""Files and pickles, which hold the bytes of `to_bytes`, and copies, which are clones."""

import copy
import os
from collections.abc import Callable
from typing import Any, ClassVar

from ufo_fast import _core

Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]


class Saved:
    """What learners and models share. The native base writes the bytes, and is built from them."""

    __slots__ = ()
    _classes: ClassVar[dict[str, type["Saved"]]] = {}
    to_bytes: Callable[[], bytes]
    _save: Callable[[str], None]

    def __init_subclass__(cls) -> None:
        if cls.__module__.startswith("ufo_fast."):
            Saved._classes[cls.__name__] = cls

    def save(self, path: Path) -> None:
        """Write the whole state to a file. A crash leaves the old file or the new one.

        Any thread or signal handler may call it. An `OSError` means that nothing changed.
        """
        self._save(os.fsdecode(path))

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickles name these two functions, so both stay in this module for good.
        if Saved._classes.get(type(self).__name__) is type(self):
            return from_bytes, (self.to_bytes(),)
        return restore_as, (type(self), self.to_bytes()), self.__getstate__()

    def __copy__(self) -> Any:
        return copy.copy(_Clone(self, {}))

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return copy.deepcopy(_Clone(self, memo), memo)


class _Clone:
    """To `copy`, this is a native clone of the original, and then a subclass's own attributes."""

    def __init__(self, original: Saved, memo: dict[int, Any]) -> None:
        self.original, self.memo = original, memo

    def __reduce__(self) -> tuple[Any, ...]:
        return self.build, (), self.original.__getstate__()

    def build(self) -> Any:
        clone = self.memo[id(self.original)] = restore_as(type(self.original), self.original)
        return clone


def from_bytes(data: bytes | bytearray | memoryview) -> Any:
    """The learner or model that `to_bytes` saved, in this release or an earlier one.

    Damaged bytes raise `ValueError`, and those of a later format `NewerFormatError`.
    """
    data = data if isinstance(data, bytes) else bytes(memoryview(data))
    kind = _core.saved_kind(data)
    if kind not in Saved._classes:
        raise _core.NewerFormatError(
            f"the saved state is whole, but this release does not know the kind {kind!r}; "
            "upgrade ufo-fast"
        )
    return restore_as(Saved._classes[kind], data)


def load(path: Path) -> Any:
    """The learner or model that `save` wrote. Loading runs no code from the file."""
    return from_bytes(_core.read_file(os.fsdecode(path)))


def restore_as(cls: type[Saved], data: bytes | Saved) -> Any:
    """An instance of a class, or of a user's subclass, without its constructor."""
    native: Any = next(base for base in cls.__mro__ if base.__module__ == _core.__name__)
    return native.__new__(cls, data)
