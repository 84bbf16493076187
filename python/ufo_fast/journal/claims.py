"""What the waiting rows have settled, though their model has not yet learnt it.

A model's first row with a column settles that column's kind, and a dense model's first labelled row
settles its columns. Labels come in any order, so no two rows that wait may disagree on either.
"""

from typing import Any

from ufo_fast import _core
from ufo_fast.journal.database import Database
from ufo_fast.journal.rows import any_target, dump, parse

ALL_COLUMNS = "null"  # A dense row's one claim has this name, and its columns for a kind.
KINDS: dict[type, str] = {str: "text", list: "categories"}
EXAMPLES = {"numbers": 0, "text": "a", "categories": _core.Level("a")}
ONE_CLAIM = "key = ? AND name = ? AND kind = ?"


def claims_of(key: str, text: str) -> list[tuple[str, str, str]]:
    """The key, name and kind of each claim of a row, as `dump_row` wrote it."""
    if not text.startswith("{"):
        return []
    row = parse(text)
    if "columns" in row:
        return [(key, ALL_COLUMNS, dump(row["columns"]))]
    known = ((name, cell) for name, cell in row["named"].items() if cell is not None)
    return [(key, dump(name), KINDS.get(type(cell), "numbers")) for name, cell in known]


class Claims:
    """For each key, column and kind, the number of rows that wait with it."""

    def __init__(self, database: Database) -> None:
        self._execute, self._execute_many = database.execute, database.connection.executemany

    def require_agreement(self, key: str, text: str, model: Any) -> None:
        """Refuse a row that `model` could not learn both before and after those that wait."""
        others = "SELECT kind FROM claims WHERE key = ? AND name = ? AND kind != ?"
        for _, name, kind in claims_of(key, text):
            for (other,) in self._execute(others, (key, name, kind)).fetchall():
                if name == ALL_COLUMNS:
                    raise ValueError(
                        f"the columns must be {parse(other)}, in that order, as in a row that "
                        f"waits for its label, got {parse(kind)}"
                    )
                if not _takes_both(model, parse(name), kind, other):
                    raise ValueError(
                        f"column {name} must hold {other}, as in a row that waits for its label, "
                        f"got {kind}; if it holds categories, pass categorical=[{name}]"
                    )

    def add(self, key: str, text: str) -> None:
        self._execute_many(
            "INSERT INTO claims VALUES (?, ?, ?, 1)"
            " ON CONFLICT (key, name, kind) DO UPDATE SET waiting = waiting + 1",
            claims_of(key, text),
        )

    def drop(self, key: str, text: str) -> None:
        if claims := claims_of(key, text):
            self._execute_many(f"DELETE FROM claims WHERE {ONE_CLAIM} AND waiting = 1", claims)
            self._execute_many(f"UPDATE claims SET waiting = waiting - 1 WHERE {ONE_CLAIM}", claims)


def _takes_both(model: Any, name: str, *kinds: str) -> bool:
    """With no weights, `run` only checks."""
    pair = [{name: EXAMPLES[kind]} for kind in kinds]
    try:
        for rows in pair, pair[::-1]:
            model.run(rows, [any_target(model)] * 2, weights=[0, 0])
    except ValueError:
        return False
    return True
