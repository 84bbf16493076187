"""A journal's SQLite file: its schema, and opening, copying and closing it."""

import contextlib
import errno
import os
import shutil
import sqlite3
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ufo_fast._core import NewerFormatError
from ufo_fast.journal.ownership import Ownership

APPLICATION = int.from_bytes(b"UFOJ")
# A released version never changes. A later one comes with a migration from each before it.
VERSION = 1
# Ids, keys, rows, answers and targets are JSON, so 7 and "7" differ and floats keep their bits.
SCHEMA = [
    "CREATE TABLE template (state BLOB NOT NULL, is_fleet INTEGER NOT NULL)",
    "CREATE TABLE counts (pending INTEGER, learnt INTEGER, expired INTEGER, logged INTEGER)",
    "INSERT INTO counts VALUES (0, 0, 0, 0)",
    # A member is its snapshot, or else the template, after its rows in the log.
    "CREATE TABLE members (number INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, snapshot BLOB)",
    """CREATE TABLE log (
        number INTEGER PRIMARY KEY, key TEXT NOT NULL,
        row TEXT NOT NULL, y TEXT NOT NULL, weight REAL NOT NULL, delay INTEGER NOT NULL)""",
    "CREATE INDEX log_by_key ON log (key)",
    # Once a prediction's label is learnt, `learnt` is its place among those, and `row` is dropped.
    """CREATE TABLE predictions (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, key TEXT NOT NULL, row TEXT,
        digest BLOB NOT NULL, answers TEXT NOT NULL, rounds INTEGER NOT NULL, learnt INTEGER)""",
    "CREATE INDEX predictions_by_learnt ON predictions (learnt)",
    """CREATE TABLE claims (
        key TEXT NOT NULL, name TEXT NOT NULL, kind TEXT NOT NULL, waiting INTEGER NOT NULL,
        PRIMARY KEY (key, name, kind)) WITHOUT ROWID""",
    f"PRAGMA application_id = {APPLICATION}",
    f"PRAGMA user_version = {VERSION}",
]
# A copy of the database would be spoilt by another's files of these names.
SIDE_FILES = ("-wal", "-shm", "-journal")


@contextlib.contextmanager
def translated(path: Path) -> Iterator[None]:
    """SQLite's errors as those that `save` and `load` raise."""
    try:
        yield
    except sqlite3.OperationalError as error:
        code = errno.ENOSPC if error.sqlite_errorcode == sqlite3.SQLITE_FULL else errno.EIO
        reason = f"the journal's storage failed, and nothing changed: {error}"
        raise OSError(code, reason, str(path)) from error
    except sqlite3.DataError as error:
        raise ValueError(f"a journal holds at most 1 GB for a model or a row: {error}") from error
    except sqlite3.DatabaseError as error:
        raise ValueError(f"{path} is damaged, or is not a journal: {error}") from error


class Database:
    """The one connection that writes. Its user takes turns, and begins each transaction."""

    def __init__(self, path: Path) -> None:
        self.path, self.ownership = path, Ownership(path)
        try:
            self.connection = self._connect("rwc")
            self.execute = self.connection.execute
            self.is_new = self._check_version()
            self.execute("PRAGMA journal_mode = WAL")
            self.execute("PRAGMA synchronous = FULL")
            self.execute("PRAGMA fullfsync = ON")  # On macOS, fsync stops short of the disk.
            self.execute(f"PRAGMA journal_size_limit = {2**23}")
            self.execute("PRAGMA user_version")  # A read makes the log's files.
            self.ownership.keep_log()
        except BaseException:
            self.close()
            raise

    def _connect(self, mode: str) -> sqlite3.Connection:
        address = f"{self.path.as_uri()}?mode={mode}"
        connection = sqlite3.connect(
            address, uri=True, isolation_level=None, check_same_thread=False
        )
        self.ownership.connections.add(connection)
        return connection

    def _check_version(self) -> bool:
        """Return whether it is empty. Any database but ours is left as it is."""
        application, version, tables = self.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if application == version == tables == 0:
            return True
        if application != APPLICATION:
            raise ValueError(f"{self.path} is an SQLite database, but not a journal")
        if version != VERSION:
            raise NewerFormatError(
                f"this release does not know version {version} of the journal; upgrade ufo-fast"
            )
        return False

    def create_tables(self) -> None:
        for statement in SCHEMA:
            self.execute(statement)

    def copy_to(self, target: Path) -> None:
        """Replace `target` with all that is committed. A reader does not hold the writer up."""
        own = [Path(f"{self.path}{suffix}") for suffix in ("", "-lock", *SIDE_FILES)]
        if target in own or any(Path(f"{target}{suffix}").exists() for suffix in SIDE_FILES):
            reason = "a backup cannot replace a database that is open, or was not closed"
            raise FileExistsError(errno.EEXIST, reason, str(target))
        with tempfile.TemporaryDirectory(prefix=".ufo-", dir=target.parent) as folder:
            draft, reader = Path(folder, "draft"), self._connect("ro")
            try:
                reader.execute("VACUUM INTO ?", (str(draft),))
            finally:
                reader.close()
                self.ownership.connections.discard(reader)
            _flush(draft, os.O_RDWR)
            shutil.copymode(target if target.exists() else self.path, draft)
            os.replace(draft, target)
        if sys.platform != "win32":
            _flush(target.parent, os.O_RDONLY)

    def close(self) -> None:
        if not self.ownership.is_inherited:
            self.ownership.let_log_go()
            if hasattr(self, "connection"):
                self.connection.close()
            self.ownership.release()


def _flush(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
