"""Factorisations of tall matrices."""

import numpy as np

from ufo_fast._arrays import Array
from ufo_fast._stopping import check_stop

# A piece of this size stays in cache, and does not wake OpenBLAS's threads.
PIECE_NUMBERS = 8000
WIDE_PIECE_ROWS = 4096  # For tables too wide to keep under that.
BATCH_NUMBERS = 2**20  # A sweep can be called off after each batch of pieces.
DEPENDENT = 1e-14  # A column this near to the others' span, for its length, lies in it.


def triangle(tables: list[Array]) -> Array:
    """An R with R'R = M'M, for M the tables stacked. Unlike M'M it keeps small singular values."""
    stacked = np.vstack(tables)
    width = stacked.shape[1]
    rows = PIECE_NUMBERS // max(width, 1)
    if rows < 4 * width:
        rows = max(WIDE_PIECE_ROWS, 4 * width)
    while len(stacked) > rows:
        whole, rest = np.split(stacked, [len(stacked) // rows * rows])
        pieces = whole.reshape(len(whole) // rows, rows, width)
        roots: list[Array] = []
        for batch in np.array_split(pieces, min(len(pieces), 1 + whole.size // BATCH_NUMBERS)):
            check_stop()
            roots.extend(np.linalg.qr(batch, mode="r"))
        stacked = np.vstack([*roots, rest])
    check_stop()
    return np.asarray(np.linalg.qr(stacked, mode="r"))


def length(vector: Array) -> float:
    """The Euclidean norm, with no overflow or underflow of its squares."""
    return float(np.hypot.reduce(vector, initial=0.0))


def column_lengths(A: Array) -> Array:
    """Each column's length, or 1 for a column of zeros."""
    return np.where(A.any(axis=0), np.hypot.reduce(A, axis=0, initial=0.0), 1.0)
