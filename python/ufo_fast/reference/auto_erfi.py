"""AutoErfi's twin. It keeps its sums in the gradients' own units, as decimals with room for any."""

import itertools
from dataclasses import dataclass, replace
from decimal import Decimal

import numpy as np
from numpy.typing import ArrayLike

from ufo_fast.reference.learner import Learner, count, positive, vector
from ufo_fast.reference.projections import Array


def integral(z: Decimal) -> Decimal:
    """The integral of exp(u^2) from 0 to z, which is the sum of z^(2k+1) / (k! (2k + 1))."""
    total = power = z
    for k in itertools.count(1):
        power *= z * z / k
        if total + power == total:
            break
        total += power / (2 * k + 1)
    return total


@dataclass(frozen=True)
class Coordinate:
    """The two longest gradients, shorter first, and the sums of the gradients as they were cut."""

    lengths: tuple[Decimal, ...] = ()
    S: Decimal = Decimal(0)
    V: Decimal = Decimal(0)

    def after(self, g: Decimal) -> "Coordinate":
        lengths = tuple(sorted([*self.lengths, abs(g)])[-2:])
        if len(self.lengths) < 2:  # The first two each count as the shorter.
            h = lengths[0]
            first = h.copy_sign(self.S) if self.lengths else 0
            return Coordinate(lengths, first - h.copy_sign(g), len(lengths) * h * h)
        cut = min(abs(g), self.lengths[0]).copy_sign(g)
        return replace(self, lengths=lengths, S=self.S - cut, V=self.V + cut * cut)

    def bet(self, scale: float | None) -> float:
        if not self.lengths:
            return 0.0
        h = self.lengths[0]
        stake = 1 / max(Decimal(2), h) if scale is None else Decimal(scale)
        z = self.S / (3 * (self.V + 2 * h * h + h * abs(self.S))).sqrt()
        return float(stake * integral(z))


class AutoErfi(Learner):
    """Each coordinate plays start + m * integral(S / sqrt(3 (V + 2h^2 + h |S|))), clipped."""

    def __init__(
        self,
        dim: int,
        *,
        lower: ArrayLike | None = None,
        upper: ArrayLike | None = None,
        start: ArrayLike | None = None,
        scale: float | None = None,
    ) -> None:
        origin = np.zeros(count(dim, "dim"))
        self.lower = origin + np.asarray(-np.inf if lower is None else lower, float)
        self.upper = origin + np.asarray(np.inf if upper is None else upper, float)
        first = origin if start is None else vector(start, "start", dim)
        super().__init__(np.clip(first, self.lower, self.upper))
        self.scale = None if scale is None else positive(scale, "scale")
        self.coordinates = [Coordinate()] * self.dim

    def predict(self, indices: ArrayLike | None = None) -> Array:
        """This round's action, or those coordinates of it."""
        return self.action.copy() if indices is None else self.action[np.asarray(indices, int)]

    def update(
        self, gradient: ArrayLike, *, indices: ArrayLike | None = None, at: ArrayLike | None = None
    ) -> None:
        """With `indices`, the gradient is 0 in all other coordinates."""
        if indices is not None:
            gradient = np.bincount(np.asarray(indices, int), np.asarray(gradient, float), self.dim)
        super().update(gradient)

    def step(self, g: Array) -> Array:
        into_wall = np.where(g > 0, self.action <= self.lower, self.action >= self.upper)
        coordinates = [
            coordinate.after(Decimal(entry)) if entry else coordinate
            for coordinate, entry in zip(self.coordinates, np.where(into_wall, 0, g), strict=True)
        ]
        bets = [coordinate.bet(self.scale) for coordinate in coordinates]
        action: Array = np.clip(self.start + bets, self.lower, self.upper)
        if not np.isfinite(action).all():
            raise OverflowError("the next action leaves float64")
        self.coordinates = coordinates
        return action
