"""Files and pickles, which hold the bytes of `to_bytes`, and copies, which are clones."""

import copy
import os
from collections.abc import Callable
from importlib import import_module
from typing import Any, ClassVar

from ufo_fast import _core
from ufo_fast.domains import Domain, typed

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
        if domain := _custom_domain(self):
            return restore_as, (type(self), self.to_bytes(), domain), self.__getstate__()
        if Saved._classes.get(type(self).__name__) is type(self):
            return from_bytes, (self.to_bytes(),)
        return restore_as, (type(self), self.to_bytes()), self.__getstate__()

    def __copy__(self) -> Any:
        return copy.copy(_Clone(self, {}, None))

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        domain = copy.deepcopy(_custom_domain(self), memo)
        if id(self) in memo:  # The projection's owner holds this learner.
            return memo[id(self)]
        return copy.deepcopy(_Clone(self, memo, domain), memo)


def _custom_domain(saved: Saved) -> Domain | None:
    """Its domain, if that holds code, which its bytes do not."""
    if isinstance(saved, _core.Learner) and saved._domain and saved._calls_python:
        return typed(saved._domain)
    return None


class _Clone:
    """To `copy`, this is a native clone of the original, and then a subclass's own attributes."""

    def __init__(self, original: Saved, memo: dict[int, Any], domain: Domain | None) -> None:
        self.original, self.memo, self.domain = original, memo, domain

    def __reduce__(self) -> tuple[Any, ...]:
        return self.build, (), self.original.__getstate__()

    def build(self) -> Any:
        source = self.original if self.domain is None else self.original.to_bytes()
        clone = self.memo[id(self.original)] = restore_as(type(self.original), source, self.domain)
        return clone


def from_bytes(data: bytes | bytearray | memoryview, *, domain: Domain | None = None) -> Any:
    """The learner, model or fleet that `to_bytes` saved, in this release or an earlier one.

    Saved bytes hold no code, so a learner on a `CustomDomain` needs that `domain` again.
    Damaged bytes raise `ValueError`, and those of a later format `NewerFormatError`.
    """
    data = data if isinstance(data, bytes) else bytes(memoryview(data))
    kind = _core.saved_kind(data)
    if kind == "Fleet":  # Its module loads on first use.
        return restore_as(import_module("ufo_fast.fleet").Fleet, data, domain)
    if kind not in Saved._classes:
        raise _core.NewerFormatError(
            f"the saved state is whole, but this release does not know the kind {kind!r}; "
            "upgrade ufo-fast"
        )
    if domain is None:
        return restore_as(Saved._classes[kind], data)
    if not hasattr(Saved._classes[kind], "domain"):
        raise ValueError(f"{kind} takes no domain, got {domain!r}")
    learner = restore_as(Saved._classes[kind], data, domain)
    if not domain.contains(learner.predict()):
        raise ValueError("domain must be the one that was saved, got one without the saved action")
    return learner


def load(path: Path, *, domain: Domain | None = None) -> Any:
    """The learner, model or fleet that `save` wrote. Loading runs no code from the file.

    So a learner on a `CustomDomain` needs that `domain` again.
    """
    return from_bytes(_core.read_file(os.fsdecode(path)), domain=domain)


def restore_as(cls: type[Saved], data: bytes | Saved, domain: Domain | None = None) -> Any:
    """An instance of a class, or of a user's subclass, without its constructor."""
    if hasattr(cls, "_restore"):
        return cls._restore(data, domain)
    native: Any = next(base for base in cls.__mro__ if base.__module__ == _core.__name__)
    return native.__new__(cls, data) if domain is None else native.__new__(cls, data, domain=domain)
