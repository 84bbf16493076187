"""The best fixed action in hindsight."""

import contextlib
import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ufo_fast._arrays import Array
from ufo_fast._chunks import Losses, is_stream
from ufo_fast.domains import Domain
from ufo_fast.hindsight import first_order, interior, sparse
from ufo_fast.hindsight.formulas import Square
from ufo_fast.hindsight.matrices import DEPENDENT, column_lengths
from ufo_fast.hindsight.pieces import USED_UP, pieces_of
from ufo_fast.hindsight.regions import WalledRegion, region_of
from ufo_fast.hindsight.total import Term, Total, within_float64


@dataclass(frozen=True, eq=False)
class Best:
    """An action and its total loss. No action has a total below `total_loss - gap`."""

    action: Array
    total_loss: float
    gap: float


def best_in_hindsight(losses: Losses | Iterable[Losses], domain: Domain) -> Best:
    """The fixed action in `domain` with the least total loss.

    `losses` is one object of convex losses, or any iterable of them, which is read once.
    `Linear`, `Quadratic` and `Squared` chunks are summarised as they pass. The others are copied.

    `Linear` and `Quadratic` have closed forms, as has `Squared` if the domain holds a least-squares
    fit; `gap` is then 0. The rest is solved by iteration, until `gap` is near rounding. It raises
    `RuntimeError` rather than return an answer that has not converged.

    >>> import ufo_fast as uf
    >>> losses = uf.losses.Absolute([[1.0], [1.0], [1.0]], [0.1, 0.3, 5.0])
    >>> best = uf.best_in_hindsight(losses, uf.Ball(1))
    >>> best.action.round(9), round(best.total_loss, 9)
    (array([0.3]), 4.9)
    """
    total, empty = Total(region_of(domain)), True
    for piece in pieces_of(losses, domain):
        total.add(piece)
        empty = False
    if empty and is_stream(losses):
        raise ValueError(f"losses gave no rounds; {USED_UP}")
    return solve(total)


def solve(total: Total) -> Best:
    domain = total.region.domain
    with within_float64():
        action, gap = minimise(total)
        action = domain.project(action)  # Only rounding can have left it outside.
        total_loss = total.value(action)
    total.require_in_range(total_loss)
    if total_loss == math.inf:
        raise ValueError(interior.RUIN)
    return Best(action, total_loss, gap)


def minimise(total: Total) -> tuple[Array, float]:
    if total.is_sparse and total.region.domain.diameter > 0:
        return sparse.search(total) or minimise(total.densified())
    action = closed_form(total)
    return search(total) if action is None else (action, 0.0)


def search(total: Total) -> tuple[Array, float]:
    """Gradient steps are cheap, and are tried until they gain less than the sure method would."""
    region, dim = total.region, total.region.domain.dim
    smooth = all(formula.smooth for formula, _, _ in total.terms())
    if isinstance(region, WalledRegion) and not total.opaque:
        if smooth:
            with contextlib.suppress(FloatingPointError):  # The barrier copes with wider ranges.
                bracket = first_order.Bracket(total)
                first_order.descend(bracket, patience=10 + dim)
                if bracket.is_closed(first_order.LIMIT):
                    return bracket.action, bracket.gap
        return interior.minimise(total, region)
    bracket = first_order.Bracket(total)
    if smooth:
        first_order.descend(bracket, patience=20 + dim**2)
    if not bracket.is_closed(first_order.LIMIT):
        first_order.cut_ellipsoids(bracket)
    return bracket.answer()


def closed_form(total: Total) -> Array | None:
    domain = total.region.domain
    if domain.diameter == 0:
        return domain.center
    if total.opaque:
        return None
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
