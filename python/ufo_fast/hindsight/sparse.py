"""Totals whose rows are too wide to be made dense as they come."""

import contextlib

from ufo_fast._arrays import Array
from ufo_fast.hindsight import first_order
from ufo_fast.hindsight.total import Total

DENSE_NUMBERS = 2**26  # The most that the dense solvers are given, in rows and in a d by d matrix.


def search(total: Total) -> tuple[Array, float] | None:
    """The best action and its gap, by steps that cost only the entries. None asks for full rows."""
    dim, terms = total.region.domain.dim, total.terms()
    fits = (sum(len(b) for _, _, b in terms) + dim) * dim <= DENSE_NUMBERS
    if not all(formula.smooth for formula, _, _ in terms):
        if fits:
            return None
        raise ValueError(
            "the best action for a loss with a kink needs dense rows, so (rounds + dim) * dim "
            f"must be at most {DENSE_NUMBERS}; uf.regret takes a comparator in its place"
        )
    with contextlib.suppress(FloatingPointError) if fits else contextlib.nullcontext():
        bracket = first_order.Bracket(total)
        first_order.descend(bracket, patience=min(dim, 1000))
        if not fits or bracket.is_closed(first_order.LIMIT):
            return bracket.answer()
    return None
