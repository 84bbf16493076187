"""Regret after each block of a run."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from ufo_fast._arrays import Array
from ufo_fast._chunks import Losses, checked_loss, is_built_in, is_stream
from ufo_fast._core import as_float_array
from ufo_fast._fingerprint import Fingerprint
from ufo_fast._labels import labels, require_order
from ufo_fast.curve import Curve
from ufo_fast.domains import Domain
from ufo_fast.hindsight.blocks import add_to_blocks, best_losses
from ufo_fast.hindsight.pieces import USED_UP, Piece, pieces_of
from ufo_fast.hindsight.regions import region_of
from ufo_fast.trace import Trace

OTHER_LOSSES = (
    "losses must be those that the trace played, and these differ; "
    "a stream that is made again needs the same random numbers, and sparse rows must stay sparse"
)


def regret(
    trace: Trace,
    losses: Losses | Iterable[Losses],
    domain: Domain,
    *,
    running: bool = False,
    comparator: ArrayLike | None = None,
) -> Curve:
    """Regret after each block of `trace`, against the whole run's best action in `domain`.

    `losses` must be those that the run played, or it is a `ValueError`. A generator of `Linear`,
    `Quadratic` or `Squared` chunks need not fit in memory.

    With `running=True`, each value is against the best action for the rounds so far. That takes one
    `best_in_hindsight` for each block, so leave a few hundred, as `every="log"` does.
    A `comparator` takes the best action's place: an action of the domain for each round, or one.

    >>> import ufo_fast as uf
    >>> domain, losses = uf.Box(-1, 1, dim=1), uf.losses.Linear([[1.0], [-1.0], [-1.0]])
    >>> trace = uf.OGD(domain, lipschitz=1.0).run(losses)
    >>> uf.regret(trace, losses, domain).round(2)
    array([-1.  ,  1.  ,  1.59])
    >>> uf.regret(trace, losses, domain, running=True).round(2)
    array([1.  , 1.  , 1.59])
    >>> uf.regret(trace, losses, domain, comparator=[[-1.0], [1.0], [1.0]]).round(2)
    array([1.  , 3.  , 3.59])
    """
    if not isinstance(trace, Trace):
        raise TypeError(f"trace must be the Trace of a run, got {type(trace).__name__}")
    region = region_of(domain)
    pieces = as_played(trace, pieces_of(losses, domain))
    ends = trace.ends
    if comparator is None:
        with best_losses(region, trace.every, running, is_stream(losses)) as best:
            for piece in pieces:
                best.add(piece)
            compared = best.finish()
    elif running:
        raise ValueError("running=True compares with the best actions, so it takes no comparator")
    else:
        path, compared = checked_path(comparator, trace.rounds, domain), np.zeros(len(ends))
        for piece in pieces:
            values = piece.values(path) if path.ndim == 1 else values_along(path, piece)
            add_to_blocks(compared, ends, piece.row, values)
    return Curve.of(np.cumsum(trace.losses - compared), ends, trace.every)


def checked_path(comparator: ArrayLike, rounds: int, domain: Domain) -> Array:
    known = getattr(domain, "_column_labels", None)
    require_order(labels(comparator), known, "comparator", "the domain")
    path, dim = as_float_array(comparator, "comparator"), domain.dim
    if dim == 1 and path.shape in ((rounds,), ()):
        path = path[..., None]
    if path.shape not in ((rounds, dim), (dim,)):
        raise ValueError(
            f"comparator must have shape {(rounds, dim)} or {(dim,)}, got {path.shape}"
        )
    for row, action in enumerate(np.atleast_2d(path)):
        if not (np.isfinite(action).all() and is_within(domain, action)):
            raise ValueError(f"row {row}: comparator must be in the domain, got {action}")
    return path


def is_within(domain: Domain, action: Array) -> bool:
    """To the precision of float32, which is about that of a projection by a solver too."""
    if domain.contains(action):
        return True
    size = domain.diameter + np.linalg.norm(action)
    return bool(np.linalg.norm(action - domain.project(action)) <= 1e-6 * size)


def values_along(path: Array, piece: Piece) -> Array:
    return piece.each(lambda t: checked_loss(piece.chunk.value(t, path[piece.row + t].copy())))


def as_played(trace: Trace, pieces: Iterable[Piece]) -> Iterator[Piece]:
    """The pieces, which must be the trace's in number and, as far as it knows them, in kind."""
    seen, fingerprint = 0, Fingerprint()
    for piece in pieces:
        if (seen := piece.end) > trace.rounds:
            expected = f"losses must have the trace's {trace.rounds} rounds"
            raise ValueError(f"{expected}, got at least {seen}")
        if is_built_in(piece.chunk):
            fingerprint = fingerprint.plus(piece.chunk, piece.first, piece.stop)
        if (sample := trace._sample) and piece.row <= sample[0] < piece.end:
            row, action, loss = sample
            if not math.isclose(
                piece.between(row, row + 1).values(action)[0], loss, abs_tol=1e-12, rel_tol=1e-5
            ):
                raise ValueError(OTHER_LOSSES)
        yield piece
    if seen < trace.rounds:
        hint = "" if seen else f"; {USED_UP}"
        raise ValueError(f"losses must have the trace's {trace.rounds} rounds, got {seen}{hint}")
    if trace.fingerprint not in (None, fingerprint.digest()):
        raise ValueError(OTHER_LOSSES)
