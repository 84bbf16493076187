"""A checksum of losses, by which those that were played are known again."""

import zlib
from typing import NamedTuple

from ufo_fast._core import crc32
from ufo_fast.losses import Loss, _Labelled


class Fingerprint(NamedTuple):
    """It covers each row's numbers and formula, and does not depend on where chunks are cut."""

    rounds: int = 0
    rows: int = 0
    targets: int = 0
    formulas: int = 0
    last_formula: object = None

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
        return Fingerprint(rounds, crc32(rows[first:stop], self.rows), targets, formulas, formula)

    def digest(self) -> str:
        return f"{self.rows:08x}{self.targets:08x}{self.formulas:08x}"
