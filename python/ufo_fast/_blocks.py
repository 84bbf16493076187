"""How `every` cuts rounds into blocks."""

import itertools
from collections.abc import Iterator
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ufo_fast._core import as_float_array

Every = int | Literal["log"]
Rounds = NDArray[np.int64]


def checked_every(every: object) -> Every:
    """A float such as 1e6 will do."""
    if type(every) is int and 1 <= every < 2**62:
        return every
    expected = 'every must be a whole number, at least 1, or "log"'
    if isinstance(every, str):
        if every != "log":
            raise TypeError(f"{expected}, got {every!r}")
        return "log"
    length = as_float_array(every, "every").tolist()
    if isinstance(length, list) or not (length >= 1 and length.is_integer()):
        raise ValueError(f"{expected}, got {every}")
    return min(int(length), 2**62)


def block_end(every: Every, start: int) -> int:
    """The last round of the block that opens after `start` rounds, as in the core's trace."""
    return start + (1 + start // 10 if every == "log" else every)


def _ends_without_limit(every: Every) -> Iterator[int]:
    end = 0
    while True:
        yield (end := block_end(every, end))


def block_ends(every: Every, rounds: int) -> Rounds:
    """The last round of each block, counted from 1. The last block may be short."""
    if every == "log":
        whole = np.fromiter(itertools.takewhile(rounds.__gt__, _ends_without_limit(every)), int)
    else:
        whole = np.arange(every, rounds, every)
    return np.append(whole, rounds) if rounds else whole


def first_ends(every: Every, blocks: int) -> Rounds:
    """The last rounds of this many whole blocks."""
    return np.fromiter(_ends_without_limit(every), int, blocks)
