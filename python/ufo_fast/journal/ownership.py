"""One process owns a journal. SQLite's own locks do not see to that."""

import contextlib
import ctypes
import errno
import os
import struct
import sys
from pathlib import Path

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl

# The bytes that SQLite locks to say that a database, and the index of its log, are in use.
_IN_USE = {"": (0x40000002, 510), "-shm": (128, 1)}

_held: set["Ownership"] = set()
_inherited: set[Path] = set()


class Ownership:
    """A lock on a file beside the database. The system drops it when the process dies."""

    def __init__(self, path: Path) -> None:
        self.path, self.is_inherited = path, False
        self.connections: set[object] = set()
        self.require_ours()
        self._descriptors = [os.open(f"{path}-lock", os.O_RDWR | os.O_CREAT, 0o666)]
        _held.add(self)
        try:
            if sys.platform == "win32":
                msvcrt.locking(self._descriptors[0], msvcrt.LK_NBLCK, 1)
            else:
                fcntl.flock(self._descriptors[0], fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            self.release()
            reason = "the journal is already open, in this process or another"
            raise BlockingIOError(errno.EAGAIN, reason, str(path)) from None

    def require_ours(self) -> None:
        if _inherited and self.path in _inherited:
            raise RuntimeError(
                f"the journal {self.path} was open when this process was forked, so only its "
                "parent may use it; send it the calls, or open the journal after the fork"
            )

    def keep_log(self) -> None:
        """Repeat SQLite's locks in a form that closing another descriptor does not drop.

        A file copy in this process drops SQLite's. Any program that then read the database would
        take itself for the last user, and delete the log.
        """
        if sys.platform == "linux":
            for suffix, (start, length) in _IN_USE.items():
                self._descriptors.append(os.open(f"{self.path}{suffix}", os.O_RDONLY))
                lock = struct.pack("hhqqi4x", fcntl.F_RDLCK, os.SEEK_SET, start, length, 0)
                fcntl.fcntl(self._descriptors[-1], fcntl.F_OFD_SETLKW, lock)

    def let_log_go(self) -> None:
        while len(self._descriptors) > 1:
            os.close(self._descriptors.pop())

    def release(self) -> None:
        _held.discard(self)
        while self._descriptors:
            os.close(self._descriptors.pop())


def _disown() -> None:
    """A child must not keep the lock alive, nor close a connection, which may delete the log."""
    for ownership in list(_held):
        ownership.is_inherited = True
        _inherited.add(ownership.path)
        for connection in ownership.connections:  # Not even the interpreter's exit frees it now.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(connection))
        with contextlib.suppress(OSError):
            ownership.release()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_disown)
