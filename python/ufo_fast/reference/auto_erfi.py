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

    def stake(self, scale: float | None) -> Decimal:
        return 1 / max(Decimal(2), self.lengths[0]) if scale is None else Decimal(scale)

    def spread(self) -> Decimal:
        h = self.lengths[0]
        return (3 * (self.V + 2 * h * h + h * abs(self.S))).sqrt()

    def bet(self, scale: float | None) -> float:
        return float(self.stake(scale) * integral(self.S / self.spread())) if self.lengths else 0.0

    def late(self, g: Decimal, then: Decimal, now: Decimal, scale: float | None) -> "Coordinate":
        """V gains g times the sum of the gradients that moved the bet since, if they agree."""
        if len(self.lengths) < 2:
            return self
        z = self.S / self.spread()
        slope = self.stake(scale) + max(abs(then), abs(now)) * max(2 * abs(z), Decimal(1))
        since = (then - now) / slope * self.spread()
        cut = min(abs(g), self.lengths[0]).copy_sign(g)
        return replace(self, V=self.V + max(cut * since, Decimal(0)))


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
        self.played = self.predict()
        if at is not None:
            self.played[slice(None) if indices is None else np.asarray(indices, int)] = at
        super().update(gradient)

    def step(self, g: Array) -> Array:
        into_wall = np.where(g > 0, self.action <= self.lower, self.action >= self.upper)
        coordinates = list(self.coordinates)
        for i in np.flatnonzero(np.where(into_wall, 0, g)):
            entry, start = Decimal(g[i]), self.start[i]
            then, now = Decimal(self.played[i] - start), Decimal(self.action[i] - start)
            coordinates[i] = coordinates[i].late(entry, then, now, self.scale).after(entry)
        bets = [coordinate.bet(self.scale) for coordinate in coordinates]
        action: Array = np.clip(self.start + bets, self.lower, self.upper)
        if not np.isfinite(action).all():
            raise OverflowError("the next action leaves float64")
        self.coordinates = coordinates
        return action
