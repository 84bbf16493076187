"""Calls take turns, and each is committed whole or not at all."""

import contextlib
import errno
import threading
from collections.abc import Iterator
from dataclasses import dataclass

from ufo_fast.journal.database import Database, translated
from ufo_fast.journal.members import Members

REFUSALS = (ValueError, TypeError, KeyError, OverflowError)


@dataclass
class Counts:
    pending: int
    learnt: int
    expired: int
    logged: int


class Transactions:
    """A model learns before its row is written, since only it knows what it refuses. So when a
    write fails, the models that it touched are dropped, and are read again when next needed."""

    def __init__(self, database: Database, members: Members) -> None:
        self._database, self._members = database, members
        self._lock = threading.RLock()
        self.is_closed = self.is_open = self._in_call = False
        self._is_torn = False  # A call has changed something, and has not finished.
        self.counts = Counts(0, 0, 0, 0)

    @contextlib.contextmanager
    def turn(self) -> Iterator[None]:
        self._database.ownership.require_ours()  # In a child, the lock may be held for good.
        with self._lock:
            if self._in_call:
                raise RuntimeError("a signal handler cannot use the journal while a call is in it")
            yield

    @contextlib.contextmanager
    def transaction(self, is_batch: bool) -> Iterator[None]:
        """Begin one, or join the one that this thread has begun."""
        with self.turn(), translated(self._database.path):
            if self.is_closed:
                raise ValueError("the journal is closed")
            if self.is_open:
                self._require_whole()
                yield
                return
            execute = self._database.execute
            try:
                self._in_call = self.is_open = True
                execute("BEGIN")
                before = execute("SELECT * FROM counts").fetchone()
                self.counts, self._is_torn = Counts(*before), False
                self._in_call = not is_batch
                yield
                self._in_call = True
                self._require_whole()
                if (after := tuple(vars(self.counts).values())) != before:
                    execute(
                        "UPDATE counts SET (pending, learnt, expired, logged) = (?,?,?,?)", after
                    )
                execute("COMMIT")
                self._members.committed()
            except BaseException:
                self._members.rolled_back()
                self._database.connection.rollback()
                raise
            finally:
                self._in_call = self.is_open = False

    @contextlib.contextmanager
    def call(self) -> Iterator[None]:
        """It may be refused until it calls `begin_changes`. After that, an error spoils a batch."""
        with self.transaction(is_batch=False):
            joined = not self._in_call
            try:
                self._in_call = True
                yield
                self._is_torn = False
            except BaseException as error:
                # Ctrl-C may come just after a model has learnt.
                self._is_torn |= not isinstance(error, REFUSALS)
                raise
            finally:
                self._in_call = not joined

    def begin_changes(self) -> None:
        self._is_torn = True

    def _require_whole(self) -> None:
        if self._is_torn:
            reason = "a call in this batch failed half way, so nothing in the batch is kept"
            raise OSError(errno.EIO, reason, str(self._database.path))
