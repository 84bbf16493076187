"""Learners for a best action that moves. L is the length of its path."""

from typing import Self

from numpy.typing import ArrayLike

from ufo_fast._arguments import Argument
from ufo_fast.domains import Domain
from ufo_fast.learners.base import Constrained


class Tracker(Constrained):
    """The learner for a moving target: it needs no step, no gradient bound and no horizon.

    Rule: it mixes AutoUFO with gradient steps of eight sizes, by how well each has done lately.
    Assumes: convex losses.
    Bound: `dynamic_regret_bound` certifies any one run; see docs/tracker.md.
    Cost: AutoUFO's, and O(d) more.
    Source: our own. Its results may improve between releases.

    >>> from ufo_fast import Ball, losses
    >>> learner = Tracker(Ball(2))
    >>> trace = learner.run(losses.Quadratic([[0.3, -0.4]] * 5000 + [[-0.5, 0.1]] * 100))
    >>> learner.predict().round(2)
    array([-0.5,  0.1])
    """

    __slots__ = ()

    def __new__(cls, domain: Domain, *, start: ArrayLike | None = None) -> Self:
        return super().__new__(cls, "Tracker", domain=domain, start=start)

    def dynamic_regret_bound(self, path_length: float) -> float:
        """A bound on the regret so far, against every path in the domain that is at most this long.

        A path has one point for each update, and its length sums their Euclidean distances.
        """
        return self._dynamic_regret_bound(path_length)


class Ader(Constrained):
    """The published baseline for a moving target, when G and T are known.

    Rule: exponential weights, at the rate `sqrt(2/T) / (G D)`, over gradient descents with the
    steps `2^i (D/G) sqrt(3.5/T)`. All use the one gradient at the action.
    Assumes: convex losses with |g| <= G.
    Bound: of order `G sqrt(T D (D + L))`.
    Cost: O(d log T) a round, with a projection for each step.
    Source: Zhang, Lu and Zhou (2018).

    >>> from ufo_fast import Box
    >>> learner = Ader(Box(0, 1, dim=1), lipschitz=1.0, horizon=1400)
    >>> learner.update(1.0)
    >>> learner.predict().round(2)
    array([0.38])
    """

    __slots__ = ()
    lipschitz = Argument[float]()
    horizon = Argument[int]()
    clip = Argument[bool]()

    def __new__(
        cls,
        domain: Domain,
        *,
        lipschitz: float,
        horizon: int,
        start: ArrayLike | None = None,
        clip: bool = False,
    ) -> Self:
        return super().__new__(
            cls, "Ader", domain=domain, lipschitz=lipschitz, horizon=horizon, start=start, clip=clip
        )


class FixedStep(Constrained):
    """Gradient descent with a constant step: the simplest baseline for a moving target.

    Rule: `P[x - step g]`.
    Assumes: convex losses.
    Bound: `(D^2 + 2 D L) / (2 step) + step Q / 2`.
    Cost: O(d) a round.
    Source: Zinkevich (2003).

    >>> from ufo_fast import Box
    >>> learner = FixedStep(Box(0, 1, dim=1), step=0.25)
    >>> learner.update(1.0)
    >>> learner.predict()
    array([0.25])
    """

    __slots__ = ()
    step = Argument[float]()

    def __new__(cls, domain: Domain, *, step: float, start: ArrayLike | None = None) -> Self:
        return super().__new__(cls, "FixedStep", domain=domain, step=step, start=start)
