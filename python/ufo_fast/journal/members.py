"""The models in a journal. The database is the truth, and memory is a cache of it."""

import copy
import warnings
from typing import Any, NamedTuple

from ufo_fast import _core
from ufo_fast.domains import Domain
from ufo_fast.fleet import Fleet
from ufo_fast.journal.database import Database
from ufo_fast.journal.rows import dump, parse, parse_row
from ufo_fast.saving import from_bytes

# The log is at most this long, which bounds the time to open it or to recover from a failed write.
LOG_ROWS = 1000
ALONE = "null"  # The key of a model that is not in a fleet.


class Update(NamedTuple):
    """A row of the log. A learner's `row` is the action that was served, or null, and `y` its
    gradient."""

    row: str
    y: str
    weight: float
    delay: int

    def apply(self, member: Any) -> None:
        row, y = parse_row(self.row), parse(self.y)
        if isinstance(member, _core.Learner):
            member.update(y, at=row)
        else:
            member.update(row, y, weight=self.weight, delay=self.delay)


class Members:
    """A model for each key, as JSON has it."""

    def __init__(self, database: Database, model: Any, domain: Domain | None) -> None:
        self._execute, self._domain = database.execute, domain
        self._cache: dict[str, Any] = {}
        self._uncommitted: set[str] = set()
        if database.is_new:
            self._execute("BEGIN")
            database.create_tables()
            self._store(model)
            self._execute("COMMIT")
        start, self.is_fleet = self._execute("SELECT * FROM template").fetchone()
        self.template = from_bytes(start, domain=domain)
        self.get(ALONE)

    def _store(self, model: Any) -> None:
        is_fleet = isinstance(model, Fleet)
        start = (model.template if is_fleet else model).to_bytes()
        self._execute("INSERT INTO template VALUES (?, ?)", (start, is_fleet))
        for key in model if is_fleet else ():
            member = (dump(key), model._members.serving(key).to_bytes())
            self._execute("INSERT INTO members VALUES (NULL, ?, ?)", member)

    def get(self, key: str) -> Any:
        """The key's model, or else the template. It must not be changed."""
        if key not in self._cache:
            if (member := self._read(key)) is None:
                return self.template
            self._cache[key] = member
        return self._cache[key]

    def copy_all(self) -> Any:
        """The model, or the whole fleet."""
        if not self.is_fleet:
            return copy.copy(self.get(ALONE))
        fleet, cache = Fleet(self.template), self._cache
        for (key,) in self._execute("SELECT key FROM members ORDER BY number").fetchall():
            member = copy.copy(cache[key]) if key in cache else self._read(key)
            fleet._members.put([(parse(key), member)])
        return fleet

    def _read(self, key: str) -> Any:
        found = self._execute("SELECT snapshot FROM members WHERE key = ?", (key,)).fetchone()
        if found is None:
            return None
        member = from_bytes(found[0], domain=self._domain) if found[0] else copy.copy(self.template)
        log = "SELECT row, y, weight, delay FROM log WHERE key = ? ORDER BY number"
        for update in map(Update._make, self._execute(log, (key,)).fetchall()):
            try:
                update.apply(member)
            except (ValueError, OverflowError) as error:
                # Only another release can refuse what this one took. That must not lock all out.
                message = f"this release refuses a logged row, which is left out: {error}"
                warnings.warn(message, RuntimeWarning, stacklevel=2)
        return member

    def learn(self, key: str, update: Update) -> None:
        """In memory alone, until it is logged. A refusal changes nothing."""
        member = self.get(key)
        if member is self.template:
            member = copy.copy(member)
        self._uncommitted.add(key)
        update.apply(member)
        self._cache[key] = member

    def log(self, key: str, update: Update) -> None:
        self._execute("INSERT OR IGNORE INTO members (key) VALUES (?)", (key,))
        self._execute("INSERT INTO log VALUES (NULL, ?, ?, ?, ?, ?)", (key, *update))

    def snapshot_oldest(self) -> int:
        """Replace the rows of the key that has been longest in the log. Return their number."""
        (key,) = self._execute("SELECT key FROM log ORDER BY number LIMIT 1").fetchone()
        state = self.get(key).to_bytes()
        self._execute("UPDATE members SET snapshot = ? WHERE key = ?", (state, key))
        return self._execute("DELETE FROM log WHERE key = ?", (key,)).rowcount

    def committed(self) -> None:
        self._uncommitted.clear()

    def rolled_back(self) -> None:
        for key in self._uncommitted:
            self._cache.pop(key, None)
        self._uncommitted.clear()
