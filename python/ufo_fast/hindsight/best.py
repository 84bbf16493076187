"""The best fixed action in hindsight."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ufo_fast._arrays import Array
from ufo_fast._core import Domain
from ufo_fast.hindsight import interior
from ufo_fast.hindsight.matrices import DEPENDENT, column_lengths
from ufo_fast.hindsight.regions import region_of
from ufo_fast.hindsight.shapes import Square
from ufo_fast.hindsight.total import Term, Total, chunks_in, within_float64
from ufo_fast.losses import Loss


@dataclass(frozen=True, eq=False)
class Best:
    """An action and its total loss. No action has a total below `total_loss - gap`."""

    action: Array
    total_loss: float
    gap: float


def best_in_hindsight(losses: Loss | Iterable[Loss], domain: Domain) -> Best:
    """The fixed action in `domain` with the least total loss.

    `losses` is one object from `ufo_fast.losses`, or any iterable of them, which is read once.
    `Linear`, `Quadratic` and `Squared` chunks are summarised as they pass. The others are copied.

    `Linear` and `Quadratic` have closed forms, as has `Squared` if the domain holds a least-squares
    fit; `gap` is then 0. The rest is solved by a barrier method, in about 50 steps of
    O(n d^2 + d^3), and `gap` is its duality gap. It raises `RuntimeError` rather than return an
    answer that has not converged.

    >>> import ufo_fast as uf
    >>> losses = uf.losses.Absolute([[1.0], [1.0], [1.0]], [0.1, 0.3, 5.0])
    >>> best = uf.best_in_hindsight(losses, uf.Ball(1))
    >>> best.action.round(9), round(best.total_loss, 9)
    (array([0.3]), 4.9)
    """
    total = Total(region_of(domain))
    for chunk in chunks_in(losses, domain.dim):
        total.add(chunk)
    return solve(total)


def solve(total: Total) -> Best:
    domain = total.region.domain
    with within_float64():
        action, gap = closed_form(total), 0.0
        if action is None:
            action, gap = interior.minimise(total)
        action = domain.project(action)  # Only rounding can have left it outside.
        total_loss = total.value(action)
    if total_loss == math.inf:
        raise ValueError(interior.RUIN)
    return Best(action, total_loss, gap)


def closed_form(total: Total) -> Array | None:
    domain = total.region.domain
    if domain.diameter == 0:
        return domain.center
    match total.terms():
        case []:
            return total.lowest(np.zeros(domain.dim))
        case [Term(Square(), A, b)] if not total.slope.any():
            if total.curvature:
                root = math.sqrt(total.curvature / 2)
                A, b = np.vstack([A, root * np.eye(domain.dim)]), np.append(b, root * total.center)
            # Equal columns keep a feature in small units from being taken for rounding.
            units = column_lengths(A)
            fit: Array = np.linalg.lstsq(A / units, b, rcond=DEPENDENT)[0] / units
            if np.array_equal(domain.project(fit), fit):
                return fit
    return None
