"""Runs of consecutive rounds, of our losses or of a user's own."""

import copy
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ufo_fast._arrays import Array
from ufo_fast._chunks import (
    checked_loss,
    checked_vector,
    chunks_of,
    is_built_in,
    is_stream,
    name_row,
    prefix_row,
)
from ufo_fast._labels import require_order
from ufo_fast._stopping import check_stop
from ufo_fast.domains import Domain
from ufo_fast.losses import Loss

USED_UP = "a generator that a run used up must be made again"


class Piece(NamedTuple):
    """A chunk's rows from `first` to before `stop`. The first is `row` of all the losses."""

    chunk: Any
    first: int
    stop: int
    row: int

    @property
    def end(self) -> int:
        """The rounds up to its last."""
        return self.row + self.stop - self.first

    def between(self, row: int, end: int) -> "Piece":
        shift = self.first - self.row
        return Piece(self.chunk, row + shift, end + shift, row)

    def sliced(self) -> Loss:
        """The rows of a built-in chunk."""
        whole = self.stop - self.first == len(self.chunk)
        rows: Loss = self.chunk if whole else self.chunk[self.first : self.stop]
        return rows

    def values(self, x: Array) -> Array:
        if is_built_in(self.chunk):
            check_stop()
            with suppress(Exception):  # Row by row, a failure gets its number among all the rounds.
                return self.sliced().values(x)
        return self.each(lambda t: checked_loss(self.chunk.value(t, x.copy())))

    def tangents(self, x: Array) -> tuple[Array, Array]:
        """Each row's loss and gradient."""
        if is_built_in(self.chunk):
            check_stop()
            with suppress(Exception):
                return self.sliced()._tangents(x)

        def gradient(t: int) -> Array:
            found = checked_vector(self.chunk.gradient(t, x.copy()), "the gradient", x.shape)
            return found.flatten()

        return self.values(x), self.each(gradient)

    def each(self, of_round: Callable[[int], Any]) -> Array:
        """An array of what a function gives for each row. A failure names its row."""
        found: list[Any] = []
        try:
            for t in range(self.first, self.stop):
                check_stop()
                found.append(of_round(t))
        except Exception as error:
            prefix_row(error, self.row + len(found))
            name_row(error, self.row + len(found))
            raise
        return np.array(found)


def pieces_of(losses: Any, domain: Domain) -> Iterator[Piece]:
    """Each chunk that has rows, whole."""
    row = 0
    for chunk in filter(len, chunks_of(losses)):
        if is_stream(losses) and not is_built_in(chunk):
            chunk = copy.deepcopy(chunk)  # A generator may write its next chunk over this one.
        yield (piece := whole_piece(chunk, row, domain))
        row = piece.end


def whole_piece(chunk: Any, row: int, domain: Domain) -> Piece:
    if isinstance(chunk, Loss):
        if chunk.dim != (dim := domain.dim):
            raise ValueError(f"losses must have the domain's dimension {dim}, got {chunk.dim}")
        known = getattr(domain, "_column_labels", None)
        require_order(chunk._column_labels, known, "a loss", "the domain")
    return Piece(chunk, 0, len(chunk), row)
