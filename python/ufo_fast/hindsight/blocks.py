"""The best action's loss in each block, from losses that pass by once."""

import copy
import pickle
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile
from typing import IO

import numpy as np

from ufo_fast._arrays import Array
from ufo_fast._blocks import Every, Rounds, block_end, block_ends
from ufo_fast._chunks import is_built_in
from ufo_fast.hindsight.best import solve
from ufo_fast.hindsight.pieces import Piece
from ufo_fast.hindsight.regions import Region
from ufo_fast.hindsight.total import SUMMARISED, Total

LONG_BLOCK = 1000  # From this many rounds on, summarising a block costs less than keeping it.
SPOOL_BYTES = 2**18  # Rows that are needed again go to a temporary file beyond this.


class BestLosses(ABC):
    """Add the pieces in order, and then finish."""

    def __init__(self, region: Region, every: Every) -> None:
        self.total, self.every, self.rounds = Total(region), every, 0
        self.block_start, self.block_end = 0, block_end(every, 0)

    @abstractmethod
    def add(self, piece: Piece) -> None: ...

    @abstractmethod
    def finish(self) -> Array:
        """What to take from each block's loss, for the sums to be the regret."""

    def move_to(self, row: int) -> None:
        """Make the current block that of this row."""
        if self.every != "log":
            self.block_end = row - row % self.every
        while self.block_end <= row:
            self.block_start = self.block_end
            self.block_end = block_end(self.every, self.block_start)

    def cut(self, piece: Piece) -> Iterator[tuple[Piece, bool]]:
        """The piece, cut where blocks end, and whether each part ends one."""
        row = piece.row
        while row < piece.end:
            self.move_to(row)
            end = min(piece.end, self.block_end)
            yield piece.between(row, end), end == self.block_end
            row = end


class RunningBest(BestLosses):
    """Each block has the best action for the rounds up to its end."""

    def __init__(self, region: Region, every: Every) -> None:
        super().__init__(region, every)
        self.least = [0.0]

    def add(self, piece: Piece) -> None:
        for part, ends_block in self.cut(piece):
            self.total.add(part)
            if ends_block:
                self.least.append(solve(self.total).total_loss)
        self.rounds = piece.end

    def finish(self) -> Array:
        if 0 < self.rounds < self.block_end:
            self.least.append(solve(self.total).total_loss)
        return np.diff(self.least)


class FinalBest(BestLosses):
    """All blocks have one action, known only at the end. Until then their losses must be kept."""

    def __init__(self, region: Region, every: Every, spool: IO[bytes] | None) -> None:
        """Without a `spool`, the chunks are at hand and do not change."""
        super().__init__(region, every)
        self.spool, self.spooled = spool, 0
        self.kept: list[Piece] = []
        self.summaries: dict[int, Total] = {}  # by the first row of their block

    def add(self, piece: Piece) -> None:
        self.total.add(piece)
        self.rounds = piece.end
        self.move_to(piece.row)
        if self.spool is None or not is_built_in(piece.chunk):
            self.kept.append(piece)
        elif type(piece.chunk) not in SUMMARISED:
            self.kept.append(copy.deepcopy(piece))  # A generator may reuse its arrays.
        elif self.block_end - self.block_start < LONG_BLOCK:
            pickle.dump(piece, self.spool, pickle.HIGHEST_PROTOCOL)
            self.spooled += 1
        else:
            for part, ends_block in self.cut(piece):
                summary = self.summaries.setdefault(self.block_start, Total(self.total.region))
                summary.add(part)
                if ends_block:
                    summary.terms()  # Rows that wait to be summarised are let go.

    def finish(self) -> Array:
        action, ends = solve(self.total).action, block_ends(self.every, self.rounds)
        sums = np.zeros(len(ends))
        for piece in self.pieces_again():
            add_to_blocks(sums, ends, piece.row, piece.values(action))
        for row, summary in self.summaries.items():
            sums[np.searchsorted(ends, row, "right")] += summary.value(action)
        return sums

    def pieces_again(self) -> Iterator[Piece]:
        yield from self.kept
        if self.spool is not None:
            self.spool.seek(0)
            yield from (pickle.load(self.spool) for _ in range(self.spooled))


@contextmanager
def best_losses(region: Region, every: Every, running: bool, stream: bool) -> Iterator[BestLosses]:
    with SpooledTemporaryFile(SPOOL_BYTES) as spool:
        if running:
            yield RunningBest(region, every)
        else:
            yield FinalBest(region, every, spool if stream else None)


def add_to_blocks(sums: Array, ends: Rounds, row: int, values: Array) -> None:
    """Add the values of the rounds from `row` on to the sums of their blocks."""
    first, last = np.searchsorted(ends, [row, row + len(values) - 1], "right")
    sums[first : last + 1] += np.add.reduceat(values, np.append(0, ends[first:last] - row))
