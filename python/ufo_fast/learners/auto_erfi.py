"""The learner for no domain, no gradient bound, and sparse gradients."""

from itertools import combinations
from typing import TYPE_CHECKING, Self

from numpy.typing import ArrayLike

from ufo_fast._arguments import Argument
from ufo_fast._arrays import Array
from ufo_fast._labels import labels, require_order
from ufo_fast.learners.base import Learner


class AutoErfi(Learner):
    """For when there is no natural domain, or the gradients are sparse. It has nothing to set.

    `lower` and `upper` are numbers or one for each coordinate, and may be infinite. It starts at
    `start`, or else as near to 0 as they allow. `scale` is the size of the first bets.

    Rule: each coordinate cuts g to h, its second longest gradient so far, and keeps S = -sum g and
    V = sum g^2. It plays `start` plus m times the integral of exp(u^2) from 0 to
    `S / sqrt(3 (V + 2h^2 + h |S|))`, within its bounds. m is `scale`, or else min(1/2, 1/h).
    Assumes: convex losses.
    Bound: O(|u| sqrt(Q log |u|)) in each coordinate, and a term for the gradients that were cut.
    Cost: O(d) a round, or O(k log k) for k `indices`.
    Source: the potential of Zhang, Cutkosky and Paschalidis (ICML 2022). docs/auto-erfi.md proves
    the bound.

    >>> learner = AutoErfi(1_000_000)
    >>> learner.update([-2.0, 0.5], indices=[7, 123_456])
    >>> learner.predict([7, 8, 123_456]).round(2)
    array([ 0.15,  0.  , -0.15])
    """

    __slots__ = ()
    lower = Argument[float | Array | None]()
    upper = Argument[float | Array | None]()
    scale = Argument[float | None]()

    def __new__(
        cls,
        dim: int,
        *,
        lower: ArrayLike | None = None,
        upper: ArrayLike | None = None,
        start: ArrayLike | None = None,
        scale: float | None = None,
    ) -> Self:
        given = {"lower": labels(lower), "upper": labels(upper), "start": labels(start)}
        for (source, known), (name, found) in combinations(given.items(), 2):
            require_order(found, known, name, source)
        learner = super().__new__(
            cls, "AutoErfi", dim=dim, lower=lower, upper=upper, start=start, scale=scale
        )
        for found in filter(None, given.values()):  # Its bounds stand for a domain.
            learner._labels_or(found)
        return learner

    if TYPE_CHECKING:

        def predict(self, indices: ArrayLike | None = None) -> Array: ...

        def update(
            self,
            gradient: ArrayLike,
            *,
            indices: ArrayLike | None = None,
            at: ArrayLike | None = None,
        ) -> None: ...

    else:
        predict = Learner._predict_entries
        update = Learner._update_entries
