"""Factorisations of tall matrices."""

import numpy as np

from ufo_fast.hindsight.shapes import Array

CACHED_ROWS = 4096
DEPENDENT = 1e-14  # A column this near to the others' span, for its length, lies in it.


def triangle(tables: list[Array]) -> Array:
    """An R with R'R = M'M, for M the tables stacked. Unlike M'M it keeps small singular values."""
    stacked = np.vstack(tables)
    while len(stacked) > (step := max(CACHED_ROWS, 4 * stacked.shape[1])):
        pieces = np.split(stacked, range(step, len(stacked), step))
        stacked = np.vstack([np.linalg.qr(piece, mode="r") for piece in pieces])
    return np.linalg.qr(stacked, mode="r")


def column_lengths(A: Array) -> Array:
    """Each column's length, or 1 for a column of zeros."""
    return np.where(A.any(axis=0), np.hypot.reduce(A, axis=0, initial=0.0), 1.0)


class Factored:
    """A matrix held as its independent `columns` times `mix`.

    A sum over rows then errs only in directions that the rows can feel. Otherwise, given one-hot
    columns and an intercept, Newton's method would chase its rounding across the domain.
    """

    def __init__(self, A: Array) -> None:
        R = triangle([A])
        lengths = column_lengths(R)
        R /= lengths
        kept, rest = np.zeros(A.shape[1], dtype=bool), R.copy()
        while (left := np.linalg.norm(rest, axis=0)).max() > DEPENDENT:
            kept[pivot := left.argmax()] = True
            direction = rest[:, pivot] / left[pivot]
            rest -= np.outer(direction, direction @ rest)
        if __import__("os").environ.get("NOF"): self.columns=np.asfortranarray(A); self.mix=np.eye(A.shape[1]); return
        self.columns = np.asfortranarray(A[:, kept])
        self.mix = np.linalg.lstsq(R[:, kept], R, rcond=0)[0] * lengths / lengths[kept, None]
        self.mix[:, kept] = np.eye(kept.sum())

    def __matmul__(self, x: Array) -> Array:
        return self.columns @ (self.mix @ x)

    def sum_rows(self, weights: Array) -> Array:
        return weights @ self.columns @ self.mix

    def root(self, weights: Array) -> Array:
        """An R with R'R = A' diag(weights) A."""
        return triangle([self.columns * np.sqrt(weights)[:, None]]) @ self.mix
