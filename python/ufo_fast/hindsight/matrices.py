"""Factorisations of tall matrices."""

import numpy as np

from ufo_fast._arrays import Array

# A larger piece wakes OpenBLAS's threads, which then spin on the cores that a sweep needs.
PIECE_NUMBERS = 8000
WIDE_PIECE_ROWS = 4096  # For tables too wide to keep under that.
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
        roots = np.linalg.qr(whole.reshape(len(whole) // rows, rows, width), mode="r")
        stacked = np.vstack([*roots, rest])
    return np.asarray(np.linalg.qr(stacked, mode="r"))


def column_lengths(A: Array) -> Array:
    """Each column's length, or 1 for a column of zeros."""
    return np.where(A.any(axis=0), np.hypot.reduce(A, axis=0, initial=0.0), 1.0)
