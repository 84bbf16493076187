"""The sum of many rounds' losses, in as little memory as their kind allows."""

import copy
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from ufo_fast import losses
from ufo_fast._arrays import Array
from ufo_fast._chunks import is_built_in
from ufo_fast._sparse import dense, is_sparse, stacked
from ufo_fast.hindsight import formulas
from ufo_fast.hindsight.formulas import TINY, Formula
from ufo_fast.hindsight.matrices import triangle
from ufo_fast.hindsight.pieces import Piece
from ufo_fast.hindsight.regions import Region

EPSILON = float(np.finfo(float).eps)
NARROW = 256  # Sparse rows of up to this many columns are made dense.
SUMMARISED = (losses.Linear, losses.Quadratic, losses.Squared)


@contextmanager
def within_float64() -> Iterator[None]:
    try:
        with np.errstate(all="raise", under="ignore"):
            yield
    except FloatingPointError as error:
        raise OverflowError("the total loss or its derivatives leave float64") from error


class Term(NamedTuple):
    """The sum of formula(A x - b)."""

    formula: Formula
    A: Array
    b: Array


class Total:
    """constant + slope.x + curvature/2 |x - center|^2, plus rows [a, b] under their formulas.

    Linear and quadratic losses take O(d) memory and squared ones O(d^2). Other rows are copied,
    since a generator may write its next chunk over the last. Losses with no formula are kept as
    `opaque` pieces, of which only values and gradients are asked.
    """

    def __init__(self, region: Region) -> None:
        self.region = region
        self.constant = self.curvature = 0.0
        self.slope, self.center = np.zeros((2, region.domain.dim))
        self._tables: dict[Formula, list[Array]] = {}
        self._unreduced_squares = 0
        self._sparse: dict[Formula, list[tuple[Any, Array]]] = {}
        self.opaque: list[Piece] = []

    def add(self, piece: Piece) -> None:
        if not is_built_in(piece.chunk):
            self.opaque.append(piece)
        elif not self._add_formula(chunk := piece.sliced()):
            self.opaque.append(Piece(copy.deepcopy(chunk), 0, len(chunk), piece.row))

    @within_float64()
    def _add_formula(self, chunk: losses.Loss) -> bool:
        """Whether the chunk's formula is one that is known here."""
        n = len(chunk)
        match chunk:
            case losses.Linear():
                self.slope += chunk.gradients.sum(axis=0)
            case losses.Quadratic():
                mean = chunk.centers[0] + (chunk.centers - chunk.centers[0]).mean(axis=0)
                self.constant += float(np.sum((chunk.centers - mean) ** 2)) / 2
                self._add_bowl(n, mean)
            case losses.Squared():
                self._add_rows(formulas.Square(), chunk.X, chunk.y)
            case losses.Absolute():
                self._add_rows(formulas.Kink(-1, 1), chunk.X, chunk.y)
            case losses.Quantile():
                self._add_rows(formulas.Kink(-chunk.quantile, 1 - chunk.quantile), chunk.X, chunk.y)
            case losses.Huber():
                self._add_rows(formulas.Huber(chunk.delta), chunk.X, chunk.y)
            case losses.Hinge():
                self._add_rows(formulas.Kink(-1, 0, unit=1), chunk.X * chunk.y[:, None], np.ones(n))
            case losses.Logistic():
                self._add_rows(formulas.Softplus(), chunk.X * -chunk.y[:, None], np.zeros(n))
            case losses.Poisson():
                self.slope -= chunk.y @ chunk.X
                self._add_rows(formulas.Exponential(), chunk.X, np.zeros(n))
            case losses.LogWealth():
                ratios = dense(chunk.price_ratios)
                sizes = np.max(np.abs(ratios) * self.region.reach, axis=1)
                sizes[sizes == 0] = 1
                self.constant -= float(np.log(sizes).sum())
                rows = ratios / sizes[:, None]
                self._add_rows(formulas.NegativeLog(), rows, np.zeros(n))
            case _:
                return False
        self._add_bowl(n * chunk.l2, np.zeros_like(self.center))
        return True

    def within(self, region: Region) -> "Total":
        """The same losses, on a part of the domain."""
        part = copy.copy(self)
        part.region = region
        return part

    def terms(self) -> list[Term]:
        self._reduce_squares()
        for tables in self._tables.values():
            if len(tables) > 1:
                tables[:] = [np.vstack(tables)]
        for parts in self._sparse.values():
            if len(parts) > 1:
                parts[:] = [(stacked([A for A, _ in parts]), np.concatenate([b for _, b in parts]))]
        terms = [
            Term(formula, rows[:, :-1], rows[:, -1]) for formula, [rows] in self._tables.items()
        ]
        return terms + [Term(formula, *part) for formula, [part] in self._sparse.items()]

    @property
    def is_sparse(self) -> bool:
        """Whether some term's A is a SciPy matrix, which can only be multiplied."""
        return bool(self._sparse)

    def densified(self) -> "Total":
        """The same losses, with every row in full."""
        full = copy.copy(self)
        full._tables, full._sparse = {formula: list(t) for formula, t in self._tables.items()}, {}
        for formula, parts in self._sparse.items():
            for A, b in parts:
                full._add_rows(formula, A.toarray(), b)
        return full

    def value(self, x: Array) -> float:
        bowl = self.curvature / 2 * (x - self.center) @ (x - self.center)
        rows = sum(formula.values(A @ x - b).sum() for formula, A, b in self.terms())
        rows += sum(piece.values(x).sum() for piece in self.opaque)
        return float(self.constant + self.slope @ x + bowl + rows)

    def tangent(self, x: Array) -> tuple[float, Array]:
        """The value and a gradient. If the value is infinite, every finite one lies downhill."""
        offset = x - self.center
        value = self.constant + self.slope @ x + self.curvature / 2 * offset @ offset
        gradient = self.slope + self.curvature * offset
        for formula, A, b in self.terms():
            values = formula.values(r := A @ x - b)
            slopes = formula.derivatives(r, 2 * TINY)[0]
            if (beyond := values == math.inf).any():
                return math.inf, np.sign(slopes[beyond]) @ A[beyond]
            value, gradient = value + values.sum(), gradient + slopes @ A
        for piece in self.opaque:
            values, gradients = piece.tangents(x)
            value, gradient = value + values.sum(), gradient + gradients.sum(0)
        return float(value), gradient

    def rounding(self, x: Array, size: Array) -> float:
        """How far rounding can move the total at x, if coordinates have this size."""
        offset = np.abs(x - self.center)
        steepness = np.abs(self.slope) + self.curvature * (offset + EPSILON * size)
        error = EPSILON * (steepness @ size + self.curvature * offset @ offset)
        for formula, A, b in self.terms():
            r, shift = A @ x - b, EPSILON * (abs(A) @ size + np.abs(b))
            values = formula.values(r)
            if values.max() == math.inf:
                return 0.0
            changes = np.abs(
                [formula.values(r - shift) - values, formula.values(r + shift) - values]
            )
            error += changes.max(axis=0, where=changes < math.inf, initial=0).sum()
            error += EPSILON * (np.abs(values).sum() + formula.unit)
        for piece in self.opaque:
            values, gradients = piece.tangents(x)
            error += EPSILON * np.sum(np.abs(values) + np.abs(gradients) @ size)
        return float(error)

    def require_in_range(self, least: float) -> None:
        """Means past a cap count as infinite, which is sound only if the best total is below it."""
        known = {*self._tables, *self._sparse}
        capped = formulas.Exponential() in known and formulas.NegativeLog() not in known
        if capped and least > formulas.LARGEST_MEAN:
            raise OverflowError(f"the total loss is above {formulas.LARGEST_MEAN} at every action")

    def lowest(self, slope: Array) -> Array | None:
        """The best action if the rows are replaced by a line with this slope, if known."""
        if self.curvature == 0:
            return self.region.lowest(self.slope + slope)
        return self.region.domain.project(self.center - (self.slope + slope) / self.curvature)

    def _add_bowl(self, curvature: float, center: Array) -> None:
        if curvature > 0:
            offset, share = center - self.center, curvature / (self.curvature + curvature)
            self.constant += float(self.curvature * share / 2 * offset @ offset)
            self.center += share * offset
            self.curvature += curvature

    def _add_rows(self, formula: Formula, A: Any, b: Array) -> None:
        if is_sparse(A) and A.shape[1] > NARROW:
            self._sparse.setdefault(formula, []).append((A.tocsr(), b.copy()))
            return
        A = dense(A)
        tables = self._tables.setdefault(formula, [])
        tables.append(np.column_stack([A, b]))
        if formula == formulas.Square():
            # A factorisation costs as much as d rows do, so short chunks wait for others.
            self._unreduced_squares += len(b)
            if self._unreduced_squares > max(4 * A.shape[1], 256):
                self._reduce_squares()

    def _reduce_squares(self) -> None:
        if self._unreduced_squares:
            tables = self._tables[formulas.Square()]
            tables[:], self._unreduced_squares = [triangle(tables)], 0
