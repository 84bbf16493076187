"""Requests that arrive together share one commit."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from ufo_fast.journal import Journal

T = TypeVar("T")
Waiting = list[tuple[Callable[[], Any], "asyncio.Future[Any]"]]


class GroupCommit:
    """It works on the event loop: on a thread, each SQL statement would wait for the GIL. Requests
    that come during one commit make up the next."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._waiting: dict[asyncio.AbstractEventLoop, Waiting] = {}

    def __call__(self, work: Callable[[], T]) -> "asyncio.Future[T]":
        """What `work` returns or raises, once all that it did or saw is on the disk."""
        loop = asyncio.get_running_loop()
        if loop not in self._waiting:
            self._waiting[loop] = []
            loop.call_soon(self._commit, loop)
        self._waiting[loop].append((work, future := loop.create_future()))
        return future

    def _commit(self, loop: asyncio.AbstractEventLoop) -> None:
        waiting = self._waiting.pop(loop)
        try:
            with self._journal.batch():
                outcomes = [_attempt(work) for work, _ in waiting]
        except Exception as error:
            outcomes = [error] * len(waiting)
        for (_, future), outcome in zip(waiting, outcomes, strict=True):
            if not future.cancelled():
                settle = (
                    future.set_exception if isinstance(outcome, Exception) else future.set_result
                )
                settle(outcome)


def _attempt(work: Callable[[], Any]) -> Any:
    try:
        return work()
    except OSError:
        raise  # The whole batch is lost, and this is why.
    except Exception as error:
        return error
