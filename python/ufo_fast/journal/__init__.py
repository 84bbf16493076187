"""A model, a learner or a fleet that loses nothing, and that joins feedback to predictions."""

import contextlib
import errno
import hashlib
import os
import pathlib
import reprlib
import weakref
from collections.abc import Iterator
from typing import Any, Self

from ufo_fast import _core
from ufo_fast._copies import custom_domain, library_class
from ufo_fast._core import checked_key
from ufo_fast._labels import labels, require_order
from ufo_fast.fleet import Fleet
from ufo_fast.fleet.data import Key
from ufo_fast.journal import rows
from ufo_fast.journal.claims import Claims
from ufo_fast.journal.database import Database, translated
from ufo_fast.journal.members import ALONE, LOG_ROWS, Members, Update
from ufo_fast.journal.transactions import Transactions
from ufo_fast.saving import Path


class Journal:
    """Keeps `model` in the SQLite database at `path`. What a call has returned from survives
    SIGKILL and a power cut, and a call that is refused has changed nothing.

    `model` is used only if the database is new, and is itself never changed, but one on a
    `CustomDomain` gives a later opening its projection. Past `max_pending`
    rows that wait for feedback, the oldest expire. Threads may share a journal; processes may not.

    >>> import tempfile, ufo_fast as uf
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     with uf.Journal(f"{folder}/live.db", uf.Regressor(1)) as journal:
    ...         journal.predict([3.0], id="order 17")
    ...     with uf.Journal(f"{folder}/live.db") as journal:
    ...         journal.label("order 17", 42.0), journal.label("order 17", 42.0)
    0.0
    (True, False)
    """

    def __init__(self, path: Path, model: Any = None, *, max_pending: int = 1_000_000) -> None:
        if isinstance(max_pending, bool) or not (max_pending >= 1 and max_pending % 1 == 0):
            raise ValueError(f"max_pending must be a whole number, at least 1, got {max_pending!r}")
        self._max_pending, self.path = int(min(max_pending, 2**62)), _resolved(path)
        if model is not None:
            library_class(model, "a journal")
        template = model.template if isinstance(model, Fleet) else model
        missing = FileNotFoundError(errno.ENOENT, "a new journal needs a model", str(self.path))
        if model is None and not self.path.exists():
            raise missing
        with translated(self.path):
            self._database = database = Database(self.path)
            self._close_database = weakref.finalize(self, database.close)
            self._close_database.atexit = False  # A daemon thread may still be in a call.
            try:
                if database.is_new and model is None:
                    raise missing
                self._members = Members(database, model, custom_domain(template))
            except BaseException:
                self._close_database()
                raise
        self._execute, self._transactions = database.execute, Transactions(database, self._members)
        self._claims = Claims(database)
        self._is_learner = isinstance(self._members.template, _core.Learner)
        domain = getattr(self._members.template, "domain", None)
        self._coordinates = getattr(domain, "_column_labels", None)

    def predict(self, row: Any = None, *, id: Key | None = None, key: Key | None = None) -> Any:
        """A model's prediction for `row`, or a learner's action. A fleet needs the `key`.

        With an `id`, the row or the action is kept until `label` brings its feedback. The same id,
        key and row again give the same answer, and any others are a `ValueError`.
        """
        return self._serve("predict", row, id, key)

    def predict_proba(self, row: Any, *, id: Key | None = None, key: Key | None = None) -> Any:
        """As `predict`, but a classifier's probabilities. One id may be asked for both."""
        if not hasattr(self._members.template, "predict_proba"):
            raise TypeError(f"only a classifier has probabilities, not {self._members.template!r}")
        return self._serve("predict_proba", row, id, key)

    def _serve(self, method: str, row: Any, id: Key | None, key: Key | None) -> Any:
        name, template = self._name(key), self._members.template
        self._check_row_is_given(row)
        with self._transactions.call():
            member = self._members.get(name)
            if id is None:
                return member.predict() if self._is_learner else getattr(member, method)(row)
            id_text = rows.dump(checked_key(id, "id"))
            text = "" if self._is_learner else rows.dump_row(row, member)
            digest = hashlib.blake2b(f"{name}\n{text}".encode(), digest_size=16).digest()
            find = "SELECT digest, answers FROM predictions WHERE id = ?"
            if found := self._execute(find, (id_text,)).fetchone():
                if found[0] != digest:
                    raise ValueError(f"id {reprlib.repr(id)} was used for another row or key")
                return rows.parse_answer(found[1], method)
            given = () if self._is_learner else (rows.parse_row(text),)
            methods = [each for each in ("predict", "predict_proba") if hasattr(template, each)]
            answers = {each: getattr(member, each)(*given) for each in methods}
            if given:
                rows.require_learnable(*given, member)
                self._claims.require_agreement(name, text, member)
            kept = (id_text, name, text, digest, rows.dump(answers), member.rounds)
            self._transactions.begin_changes()
            self._execute("INSERT INTO predictions VALUES (NULL, ?, ?, ?, ?, ?, ?, NULL)", kept)
            self._claims.add(name, text)
            self._transactions.counts.pending += 1
            self._expire()
            return answers[method]

    def _expire(self) -> None:
        counts = self._transactions.counts
        if (excess := counts.pending - self._max_pending) > 0:
            oldest = "FROM predictions WHERE learnt IS NULL ORDER BY number LIMIT ?"
            for name, text in self._execute(f"SELECT key, row {oldest}", (excess,)):
                self._claims.drop(name, text)
            expire = f"DELETE FROM predictions WHERE number IN (SELECT number {oldest})"
            self._execute(expire, (excess,))
            counts.pending -= excess
            counts.expired += excess

    def label(self, id: Key, y: Any, *, weight: float = 1.0) -> bool:
        """Learn the row of this id with its true delay. A learner's `y` is the gradient at the
        action that it served.

        A repeat returns False, and learns nothing. An unknown or expired id is a `KeyError`.
        """
        id_text, feedback = rows.dump(checked_key(id, "id")), self._feedback(y, weight)
        with self._transactions.call():
            find = "SELECT number, key, row, answers, rounds, learnt FROM predictions WHERE id = ?"
            if not (found := self._execute(find, (id_text,)).fetchone()):
                raise KeyError(f"id {reprlib.repr(id)} is unknown, or has expired")
            number, name, row, answers, rounds, learnt = found
            if learnt is not None:
                return False
            if self._is_learner:
                row = rows.dump(rows.parse(answers)["predict"])
            delay = max(self._members.get(name).rounds - rounds, 0)
            self._learn(name, Update(row, *feedback, delay))
            self._claims.drop(name, row)
            counts = self._transactions.counts
            counts.pending -= 1
            counts.learnt += 1
            done = "UPDATE predictions SET row = NULL, learnt = ? WHERE number = ?"
            self._execute(done, (counts.learnt, number))
            forget = "DELETE FROM predictions WHERE learnt <= ?"
            self._execute(forget, (counts.learnt - self._max_pending,))
            return True

    def update(
        self, row: Any, y: Any = None, *, key: Key | None = None, weight: float = 1.0
    ) -> None:
        """Learn at once, with no id: `update(row, y)`, or for a learner `update(gradient)`.

        Unlike `label`, it cannot tell a retry from a new row.
        """
        name = self._name(key)
        if self._is_learner and y is not None:
            raise TypeError("a learner's update takes only the gradient")
        feedback = self._feedback(row if self._is_learner else y, weight)
        with self._transactions.call():
            member = self._members.get(name)
            text = "null" if self._is_learner else rows.dump_row(row, member)
            self._claims.require_agreement(name, text, member)
            self._learn(name, Update(text, *feedback, 0))

    def _learn(self, name: str, update: Update) -> None:
        self._members.learn(name, update)
        self._transactions.begin_changes()
        self._members.log(name, update)
        self._transactions.counts.logged += 1
        self._shorten_log(LOG_ROWS)

    def _shorten_log(self, length: int) -> None:
        counts = self._transactions.counts
        while counts.logged > length:
            counts.logged -= self._members.snapshot_oldest()

    def _name(self, key: Key | None) -> str:
        if self._members.is_fleet:
            return rows.dump(checked_key(key, "key"))
        if key is not None:
            raise ValueError(f"only a fleet takes a key, got {reprlib.repr(key)}")
        return ALONE

    def _check_row_is_given(self, row: Any) -> None:
        if self._is_learner and row is not None:
            raise ValueError("a learner takes no row")
        if not self._is_learner and row is None:
            raise ValueError("a model needs a row")

    def _feedback(self, y: Any, weight: Any) -> tuple[str, float]:
        weight = _core.as_float_array(weight, "weight").item()
        if self._is_learner:
            if weight != 1:
                raise ValueError(f"a learner takes no weight, got {weight}; scale the gradient")
            require_order(labels(y), self._coordinates, "gradient", "the domain")
        return rows.dump_target(y, self._members.template), weight

    def batch(self) -> contextlib.AbstractContextManager[None]:
        """A block whose calls share one commit, and so are durable only once it has ended.

        Other threads wait. An exception that leaves the block undoes all of its calls.
        """
        return self._transactions.transaction(is_batch=True)

    @contextlib.contextmanager
    def _viewing(self, key: Key | None) -> Iterator[Any]:
        """A key's live model, to be read without a copy."""
        name = self._name(key)
        with self._transactions.call():
            yield self._members.get(name)

    @property
    def model(self) -> Any:
        """A copy of the current model, learner or fleet."""
        with self._transactions.call():
            return self._members.copy_all()

    @property
    def max_pending(self) -> int:
        """The most rows that wait for feedback, and the number of learnt ids that it remembers."""
        return self._max_pending

    @property
    def pending(self) -> int:
        """The number of rows that wait for feedback."""
        with self._transactions.call():
            return self._transactions.counts.pending

    @property
    def expired(self) -> int:
        """The number of rows that ever had to make room before their feedback came."""
        with self._transactions.call():
            return self._transactions.counts.expired

    @property
    def learnt(self) -> int:
        """The number of labels that it has ever learnt."""
        with self._transactions.call():
            return self._transactions.counts.learnt

    def backup(self, path: Path) -> None:
        """Write a whole journal to `path`, with every call that has returned. Others may go on."""
        self._database.ownership.require_ours()
        if self._transactions.is_closed:
            raise ValueError("the journal is closed")
        with translated(target := _resolved(path)):
            self._database.copy_to(target)

    def close(self) -> None:
        """Let another process open it. In a forked child, and the second time, it does nothing."""
        if self._database.ownership.is_inherited:
            return
        with self._transactions.turn():
            if self._transactions.is_closed:
                return
            if self._transactions.is_open:
                raise RuntimeError("a journal cannot be closed inside a batch")
            try:
                # With no log left, a later release starts from this very state. Without room for
                # the snapshots, the log still holds everything.
                with contextlib.suppress(OSError), self._transactions.call():
                    self._shorten_log(0)
            finally:
                self._transactions.is_closed = True
                self._close_database()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Journal({str(self.path)!r}, max_pending={self._max_pending})"

    def __reduce__(self) -> Any:
        raise TypeError("a journal belongs to one process; pickle its model, or call backup")


def _resolved(path: Path) -> pathlib.Path:
    return pathlib.Path(os.fsdecode(path)).resolve()
