"""Calling off work in another thread, which Ctrl-C does not reach."""

from contextvars import ContextVar
from typing import Any


class Stop:
    """Once it is set, `check_stop` raises wherever it is the `current_stop`."""

    _is_set = False

    def set(self) -> None:
        self._is_set = True

    def is_set(self) -> bool:
        return self._is_set

    def __reduce__(self) -> tuple[Any, ...]:
        return Stop, ()  # Another process cannot see this one.


current_stop: ContextVar[Stop | None] = ContextVar("current_stop", default=None)


def check_stop() -> None:
    """Long loops call this between their steps."""
    stop = current_stop.get()
    if stop is not None and stop.is_set():
        from concurrent.futures import CancelledError  # It would double the time of our import.

        raise CancelledError
