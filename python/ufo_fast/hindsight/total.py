"""The sum of many rounds' losses, in as little memory as their kind allows."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, cast

import numpy as np

from ufo_fast import losses
from ufo_fast._arrays import Array
from ufo_fast._labels import require_order
from ufo_fast._running import chunks_of
from ufo_fast.hindsight import shapes
from ufo_fast.hindsight.matrices import triangle
from ufo_fast.hindsight.regions import Region
from ufo_fast.hindsight.shapes import Shape


@contextmanager
def within_float64() -> Iterator[None]:
    try:
        with np.errstate(all="raise", under="ignore"):
            yield
    except FloatingPointError as error:
        raise OverflowError("the total loss or its derivatives leave float64") from error


class Term(NamedTuple):
    """The sum of shape(A x - b)."""

    shape: Shape
    A: Array
    b: Array


class Total:
    """constant + slope.x + curvature/2 |x - center|^2, plus rows [a, b] under their shapes.

    Linear and quadratic losses take O(d) memory and squared ones O(d^2). Other rows are copied,
    since a generator may write its next chunk over the last.
    """

    def __init__(self, region: Region) -> None:
        self.region = region
        self.constant = self.curvature = 0.0
        self.slope, self.center = np.zeros((2, region.domain.dim))
        self._tables: dict[Shape, list[Array]] = {}

    @within_float64()
    def add(self, chunk: losses.Loss) -> None:
        known = self.region.domain._column_labels
        require_order(chunk._column_labels, known, "a loss", "the domain")
        n = len(chunk)
        self._add_bowl(n * chunk.l2, np.zeros_like(self.center))
        match chunk:
            case losses.Linear():
                self.slope += chunk.gradients.sum(axis=0)
            case losses.Quadratic():
                mean = chunk.centers[0] + (chunk.centers - chunk.centers[0]).mean(axis=0)
                self.constant += float(np.sum((chunk.centers - mean) ** 2)) / 2
                self._add_bowl(n, mean)
            case losses.Squared():
                self._add_rows(shapes.Square(), chunk.X, chunk.y)
            case losses.Absolute():
                self._add_rows(shapes.Kink(-1, 1), chunk.X, chunk.y)
            case losses.Quantile():
                self._add_rows(shapes.Kink(-chunk.quantile, 1 - chunk.quantile), chunk.X, chunk.y)
            case losses.Huber():
                self._add_rows(shapes.Huber(chunk.delta), chunk.X, chunk.y)
            case losses.Hinge():
                self._add_rows(shapes.Kink(-1, 0, unit=1), chunk.X * chunk.y[:, None], np.ones(n))
            case losses.Logistic():
                self._add_rows(shapes.Softplus(), chunk.X * -chunk.y[:, None], np.zeros(n))
            case losses.LogWealth():
                sizes = np.max(np.abs(chunk.price_ratios) * self.region.reach, axis=1)
                sizes[sizes == 0] = 1
                self.constant -= float(np.log(sizes).sum())
                rows = chunk.price_ratios / sizes[:, None]
                self._add_rows(shapes.NegativeLog(), rows, np.zeros(n))
            case _:
                raise TypeError(f"the best action is not known for {type(chunk).__name__}")

    def terms(self) -> list[Term]:
        for tables in self._tables.values():
            if len(tables) > 1:
                tables[:] = [np.vstack(tables)]
        return [Term(shape, rows[:, :-1], rows[:, -1]) for shape, [rows] in self._tables.items()]

    def value(self, x: Array) -> float:
        bowl = self.curvature / 2 * (x - self.center) @ (x - self.center)
        rows = sum(shape.values(A @ x - b).sum() for shape, A, b in self.terms())
        return float(self.constant + self.slope @ x + bowl + rows)

    def lowest(self, slope: Array) -> Array:
        """The best action if the rows are replaced by a line with this slope."""
        if self.curvature == 0:
            return self.region.lowest(self.slope + slope)
        return self.region.domain.project(self.center - (self.slope + slope) / self.curvature)

    def _add_bowl(self, curvature: float, center: Array) -> None:
        if curvature > 0:
            offset, share = center - self.center, curvature / (self.curvature + curvature)
            self.constant += float(self.curvature * share / 2 * offset @ offset)
            self.center += share * offset
            self.curvature += curvature

    def _add_rows(self, shape: Shape, A: Array, b: Array) -> None:
        tables = self._tables.setdefault(shape, [])
        tables.append(np.column_stack([A, b]))
        if shape == shapes.Square():
            tables[:] = [triangle(tables)]


def chunks_in(stream: losses.Loss | Iterable[losses.Loss], dim: int) -> Iterator[losses.Loss]:
    """The chunks that have rows, which must have this dimension."""
    for chunk in filter(len, chunks_of(stream)):
        if chunk.dim != dim:
            raise ValueError(f"losses must have the domain's dimension {dim}, got {chunk.dim}")
        yield cast(losses.Loss, chunk)
