"""A checksum of losses, by which those that were played are known again."""

import zlib
from typing import Any, NamedTuple

from ufo_fast._core import crc32
from ufo_fast._sparse import is_sparse
from ufo_fast.losses import Loss, _Labelled


class Fingerprint(NamedTuple):
    """It covers each row's numbers and formula, and does not depend on where chunks are cut."""

    rounds: int = 0
    rows: int = 0
    targets: int = 0
    formulas: int = 0
    last_formula: object = None
    columns: int = 0  # These two are of sparse rows.
    lengths: int = 0

    def plus(self, chunk: Loss, first: int, stop: int) -> "Fingerprint":
        """With these rows of the chunk after its own."""
        if first == stop:
            return self
        formula, formulas = chunk._formula(), self.formulas
        if formula != self.last_formula:
            formulas = zlib.crc32(repr((self.rounds, formula)).encode(), formulas)
        rows, *others = chunk._arrays()
        targets = self.targets
        for y in others:  # A label of 0 is the same as one of -1.
            y = y[first:stop]
            targets = crc32(y > 0 if isinstance(chunk, _Labelled) else y, targets)
        rounds = self.rounds + stop - first
        numbers, columns, lengths = self._with_rows(rows, first, stop)
        return Fingerprint(rounds, numbers, targets, formulas, formula, columns, lengths)

    def _with_rows(self, rows: Any, first: int, stop: int) -> tuple[int, int, int]:
        if not is_sparse(rows):
            return crc32(rows[first:stop], self.rows), self.columns, self.lengths
        starts = rows.indptr[first : stop + 1]
        entries = slice(starts[0], starts[-1])
        return (
            crc32(rows.data[entries], self.rows),
            crc32(rows.indices[entries], self.columns),
            crc32(starts[1:] - starts[:-1], self.lengths),
        )

    def digest(self) -> str:
        rows = self.rows ^ self.columns ^ self.lengths
        return f"{rows:08x}{self.targets:08x}{self.formulas:08x}"
