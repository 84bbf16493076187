"""Learners that play anywhere in R^d.

They work on g/G. S is minus the sum of earlier gradients, C is `scale`, and each action is an
offset from `start`. An update whose next action would leave float64 raises `OverflowError`.
"""

from typing import ClassVar, Self

from numpy.typing import ArrayLike

from ufo_fast._arguments import Argument
from ufo_fast.learners.base import Learner


class _Unconstrained(Learner):
    __slots__ = ()
    _kind: ClassVar[str]
    lipschitz = Argument[float]()
    scale = Argument[float]()
    clip = Argument[bool]()

    def __new__(
        cls,
        dim: int,
        *,
        lipschitz: float = 1.0,
        scale: float = 1.0,
        start: ArrayLike | None = None,
        clip: bool = False,
    ) -> Self:
        return super().__new__(
            cls, cls._kind, dim=dim, lipschitz=lipschitz, scale=scale, start=start, clip=clip
        )


class ErfiPotential(_Unconstrained):
    """For when no bound on the best action u is known.

    Rule: play `(V(t, |S| + 1) - V(t, |S| - 1)) / 2` along S, where
    `V(t, s) = C sqrt(t) (sqrt(pi) z erfi(z) - exp(z^2))` and `z = s / sqrt(2t)`.
    Assumes: convex losses with |g| <= G.
    Bound: G times `C sqrt(T) + |u| sqrt(2T) (sqrt(ln(1 + |u| / (sqrt(2) C))) + 2)`.
    Cost: O(d) a round.
    Source: Zhang, Cutkosky and Paschalidis, "PDE-Based Optimal Strategy for Unconstrained Online
    Learning" (ICML 2022).
    Departures: it bets along S, in place of the authors' separate learner of the direction.

    >>> from ufo_fast import losses
    >>> trace = ErfiPotential(1).run(losses.Absolute([[1]] * 500, [100] * 500))
    >>> round(trace.total_loss, 4)
    6513.9659
    """

    __slots__ = ()
    _kind = "ErfiPotential"


class ExpPotential(_Unconstrained):
    """A baseline for `ErfiPotential`, and better when the best action u is very near the start.

    Rule: as `ErfiPotential`, with `V(t, s) = C exp(s^2 / (2t)) / sqrt(t)`.
    Assumes: convex losses with |g| <= G.
    Bound: `G C sqrt(e)` against the start, and O(|u| sqrt(T log(|u| T))) against u.
    Cost: O(d) a round.
    Source: Zhang, Cutkosky and Paschalidis (ICML 2022).
    Departures: it bets along S.

    >>> from ufo_fast import losses
    >>> trace = ExpPotential(1).run(losses.Absolute([[1]] * 500, [100] * 500))
    >>> round(trace.total_loss, 4)
    8861.2789
    """

    __slots__ = ()
    _kind = "ExpPotential"


class KT(_Unconstrained):
    """The Krichevsky-Trofimov bettor, the classic baseline without a domain.

    Rule: play `W S / t`, and then `W -= g.x`. The wealth W starts at C.
    Assumes: convex losses with |g| <= G.
    Bound: `G C` against the start, and O(|u| sqrt(T log(|u| T))) against u.
    Cost: O(d) a round.
    Source: Orabona and Pal (2016), as the potentials' paper uses it.

    >>> learner = KT(1)
    >>> learner.update(-1.0)
    >>> learner.predict()
    array([0.5])
    """

    __slots__ = ()
    _kind = "KT"
