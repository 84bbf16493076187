"""Learners that mix experts under tilted exponential weights.

An expert with rate eta and point y pays the surrogate loss `eta g.(y - x) + eta^2 q(y)`, and the
action is `x = sum(w eta y) / sum(w eta)`. The published four have N = 1 + ceil(log4(horizon))
rates, `2^-i / (5 G D)`.
"""

from typing import ClassVar, Self

from numpy.typing import ArrayLike

from ufo_fast._arguments import Argument
from ufo_fast.domains import Domain
from ufo_fast.learners.base import Ensemble


class AutoUFO(Ensemble):
    """The learner to try first: it needs no gradient bound, no horizon and no units.

    Rule: UFO's three families of experts see gradients over a running bound, which follows a
    lasting change. An outlier only doubles it. Rates wake as Q grows and retire as the bound grows.
    Assumes: convex losses.
    Bound: see docs/auto-ufo.md; `regret_bound` certifies any one run.
    Cost: O(d^2 + d log T) a round with Newton experts, which it has up to 1,024 dimensions
    unless `newton` says otherwise; O(d log T) without.
    Source: our own variant of UFO. Its results may improve between releases.

    >>> from ufo_fast import Ball
    >>> learner = AutoUFO(Ball(2))
    >>> for _ in range(200):
    ...     learner.update(1e6 * (learner.predict() - [0.3, -0.4]))
    >>> learner.predict().round(2)
    array([ 0.3, -0.4])
    """

    __slots__ = ()
    newton = Argument[bool | None]()

    def __new__(
        cls, domain: Domain, *, newton: bool | None = None, start: ArrayLike | None = None
    ) -> Self:
        return super().__new__(cls, "AutoUFO", domain=domain, newton=newton, start=start)


class _Published(Ensemble):
    __slots__ = ()
    _kind: ClassVar[str]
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
            cls,
            cls._kind,
            domain=domain,
            lipschitz=lipschitz,
            horizon=horizon,
            start=start,
            clip=clip,
        )


class UFO(_Published):
    """For a proven bound when G and the horizon are known, but the class of loss is not.

    Rule: an S3OGD, an ONS and an SOGD expert at each rate, with equal priors.
    Assumes: convex losses with |g| <= G. Playing past `horizon` is allowed.
    Bound: O(sqrt Q) for convex losses, O(d log Q) for exp-concave and O(log Q) for strongly convex
    ones, up to a term in log N. For smooth losses, Q is of the order of the best total loss.
    Cost: O(d^2 N) a round.
    Source: Wang, Lu, Hu and Zhang, "Adapting to Smoothness" (AAAI 2020), Algorithm 4.
    Departures: it starts anywhere in the domain; docs/algorithms.md lists the errata.

    >>> from ufo_fast import Ball, losses
    >>> learner = UFO(Ball(2), lipschitz=2.0, horizon=1000)
    >>> trace = learner.run(losses.Quadratic([[0.3, -0.4]] * 1000))
    >>> learner.predict().round(1), len(learner.experts())
    (array([ 0.3, -0.4]), 18)
    """

    __slots__ = ()
    _kind = "UFO"


class PASS(_Published):
    """For strongly convex losses whose modulus is unknown, in O(d) memory per rate.

    Rule: an S3OGD expert at each rate, with equal priors.
    Assumes: strongly convex losses with |g| <= G.
    Bound: O(log Q), up to a term in log N.
    Cost: O(d N) a round.
    Source: Wang, Lu, Hu and Zhang (AAAI 2020).
    Departures: S3OGD's step is taken to be one over the surrogates' summed curvature.

    >>> from ufo_fast import Ball
    >>> PASS(Ball(2), lipschitz=1.0, horizon=100).families
    ('strong',)
    """

    __slots__ = ()
    _kind = "PASS"


class Maler(_Published):
    """UFO's predecessor, as a baseline: it adapts to the class of loss, but not to smoothness.

    Rule: a strongly convex and an ONS expert at each rate, and one convex expert.
    Assumes: convex losses with |g| <= G.
    Bound: O(sqrt T) for convex losses, O(d log T) for exp-concave and O(log T) for strongly convex.
    Cost: O(d^2 N) a round.
    Source: Wang, Lu and Zhang (2019), as UFO's paper describes it.
    Departures: the priors were not checked against print; the bound holds for those used here.

    >>> from ufo_fast import Ball
    >>> len(Maler(Ball(2), lipschitz=1.0, horizon=100).experts())
    11
    """

    __slots__ = ()
    _kind = "Maler"


class MetaGrad(_Published):
    """For convex and exp-concave losses, with one family of second-order experts.

    Rule: at each rate, `A += 2 eta^2 g g'`, then a Newton step projected in the norm of A.
    Assumes: convex losses with |g| <= G.
    Bound: O(sqrt(d T log T)) for convex losses, and O(d log T) for exp-concave ones.
    Cost: O(d^2 N) a round.
    Source: van Erven and Koolen (2016), as UFO's paper describes it.
    Departures: the priors were not checked against print; the bound holds for those used here.

    >>> from ufo_fast import Simplex
    >>> MetaGrad(Simplex(3), lipschitz=1.0, horizon=100).families
    ('newton',)
    """

    __slots__ = ()
    _kind = "MetaGrad"
