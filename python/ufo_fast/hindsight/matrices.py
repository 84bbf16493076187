"""Factorisations of tall matrices."""

import numpy as np

from ufo_fast._arrays import Array

CACHED_ROWS = 4096
DEPENDENT = 1e-14  # A column this near to the others' span, for its length, lies in it.


def triangle(tables: list[Array]) -> Array:
    """An R with R'R = M'M, for M the tables stacked. Unlike M'M it keeps small singular values."""
    stacked = np.vstack(tables)
    while len(stacked) > (step := max(CACHED_ROWS, 4 * stacked.shape[1])):
        pieces = np.split(stacked, range(step, len(stacked), step))
        stacked = np.vstack([np.linalg.qr(piece, mode="r") for piece in pieces])
    return np.asarray(np.linalg.qr(stacked, mode="r"))


def column_lengths(A: Array) -> Array:
    """Each column's length, or 1 for a column of zeros."""
    return np.where(A.any(axis=0), np.hypot.reduce(A, axis=0, initial=0.0), 1.0)
