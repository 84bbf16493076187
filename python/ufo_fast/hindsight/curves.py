"""Regret after each block of a run."""

import copy
from collections.abc import Iterable, Iterator

import numpy as np

from ufo_fast._arrays import Array
from ufo_fast._core import Domain
from ufo_fast.hindsight.best import solve
from ufo_fast.hindsight.regions import Region, region_of
from ufo_fast.hindsight.total import Total, chunks_in
from ufo_fast.losses import Loss
from ufo_fast.trace import Trace

LONG_BLOCK = 1000  # From this many rounds on, summarising a block costs less than keeping it.


def regret(
    trace: Trace, losses: Loss | Iterable[Loss], domain: Domain, *, running: bool = False
) -> Array:
    """Regret after each block of `trace`, against the whole run's best action in `domain`.

    `losses` are those that the run played, and are read once. If `every` was 1,000 or more, a
    generator of `Linear`, `Quadratic` or `Squared` chunks need not fit in memory.

    With `running=True`, each value is against the best action for the rounds so far. That takes one
    `best_in_hindsight` for each block, so choose `every` to leave a few hundred.

    >>> import ufo_fast as uf
    >>> domain, losses = uf.Box(-1, 1, dim=1), uf.losses.Linear([[1.0], [-1.0], [-1.0]])
    >>> trace = uf.OGD(domain, lipschitz=1.0).run(losses)
    >>> uf.regret(trace, losses, domain).round(2)
    array([-1.  ,  1.  ,  1.59])
    >>> uf.regret(trace, losses, domain, running=True).round(2)
    array([1.  , 1.  , 1.59])
    """
    if not isinstance(trace, Trace):
        raise TypeError(f"trace must be the Trace of a run, got {type(trace).__name__}")
    region = region_of(domain)
    chunks = exactly(trace.rounds, chunks_in(losses, domain.dim))
    if running:
        regrets: Array = np.cumsum(trace.losses) - running_best(chunks, region, trace)
        return regrets
    if isinstance(losses, Loss):
        return np.cumsum(trace.losses - best_by_rows(list(chunks), region, trace))
    if trace.every < LONG_BLOCK:
        kept = [copy.deepcopy(chunk) for chunk in chunks]  # A generator may reuse its arrays.
        return np.cumsum(trace.losses - best_by_rows(kept, region, trace))
    return np.cumsum(trace.losses - best_by_blocks(chunks, region, trace))


def running_best(chunks: Iterable[Loss], region: Region, trace: Trace) -> Array:
    """The least total loss up to the end of each block."""
    total, least = Total(region), []
    for piece, ends_block in pieces(chunks, trace):
        total.add(piece)
        if ends_block:
            least.append(solve(total).total_loss)
    return np.array(least)


def best_by_rows(chunks: list[Loss], region: Region, trace: Trace) -> Array:
    """The best action's loss in each block, from a second pass over the rows."""
    total = Total(region)
    for chunk in chunks:
        total.add(chunk)
    action = solve(total).action
    values = np.concatenate([np.empty(0), *(chunk.values(action) for chunk in chunks)])
    return np.add.reduceat(values, np.arange(0, trace.rounds, trace.every))


def best_by_blocks(chunks: Iterable[Loss], region: Region, trace: Trace) -> Array:
    """The best action's loss in each block, from a summary of each."""
    total, blocks = Total(region), [Total(region)]
    for piece, ends_block in pieces(chunks, trace):
        total.add(piece)
        blocks[-1].add(piece)
        if ends_block:
            blocks.append(Total(region))
    action = solve(total).action
    return np.array([block.value(action) for block in blocks[:-1]])


def pieces(chunks: Iterable[Loss], trace: Trace) -> Iterator[tuple[Loss, bool]]:
    """The chunks, cut where blocks end, and whether each piece ends one."""
    played = 0
    for chunk in chunks:
        start = 0
        while start < len(chunk):
            piece = chunk[start : start + trace.every - played % trace.every]
            start, played = start + len(piece), played + len(piece)
            yield piece, played % trace.every == 0 or played == trace.rounds


def exactly(rounds: int, chunks: Iterable[Loss]) -> Iterator[Loss]:
    """The chunks, which must have this many rows in all."""
    seen = 0
    for chunk in chunks:
        seen += len(chunk)
        if seen > rounds:
            raise ValueError(f"losses must have the trace's {rounds} rounds, got at least {seen}")
        yield chunk
    if seen < rounds:
        hint = "" if seen else "; a generator that the run used up must be made again"
        raise ValueError(f"losses must have the trace's {rounds} rounds, got {seen}{hint}")
