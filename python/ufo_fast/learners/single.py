"""Learners that keep one point."""

from typing import TYPE_CHECKING, Self

from numpy.typing import ArrayLike

from ufo_fast._arguments import Argument
from ufo_fast.domains import Domain
from ufo_fast.learners.base import Constrained


class OGD(Constrained):
    """Online gradient descent: the simplest baseline, when G is known.

    Rule: `P[x - D g / (G sqrt t)]`, or `P[x - g / (lambda t)]` given `strong_convexity`.
    Assumes: convex, or lambda-strongly convex, losses with |g| <= G.
    Bound: `1.5 G D sqrt(T)`, or `G^2 (1 + ln T) / (2 lambda)`.
    Cost: O(d) a round.
    Source: Zinkevich (2003); Hazan, Agarwal and Kale (2007).

    >>> from ufo_fast import Box
    >>> learner = OGD(Box(0, 1, dim=1), lipschitz=4.0)
    >>> learner.update(1.0)
    >>> learner.predict()
    array([0.25])
    """

    __slots__ = ()
    lipschitz = Argument[float]()
    strong_convexity = Argument[float | None]()
    clip = Argument[bool]()

    def __new__(
        cls,
        domain: Domain,
        *,
        lipschitz: float,
        strong_convexity: float | None = None,
        start: ArrayLike | None = None,
        clip: bool = False,
    ) -> Self:
        return super().__new__(
            cls,
            "OGD",
            domain=domain,
            lipschitz=lipschitz,
            strong_convexity=strong_convexity,
            start=start,
            clip=clip,
        )


class SOGD(Constrained):
    """Self-confident gradient descent: the cheapest learner that needs no gradient bound.

    Rule: `P[x - gamma g / sqrt(delta + Q)]`, with gamma = D/2 by default. At `delta=0` the
    gradients' units do not matter.
    Assumes: convex losses.
    Bound: `(D^2 / (2 gamma) + gamma) sqrt(delta + Q)`.
    Cost: O(d) a round.
    Source: UFO's convex expert, in Wang, Lu, Hu and Zhang (AAAI 2020).

    >>> from ufo_fast import Ball
    >>> learner = SOGD(Ball(2))
    >>> learner.update([30, 40])
    >>> learner.predict()
    array([-0.6, -0.8])
    """

    __slots__ = ()
    gamma = Argument[float | None]()
    delta = Argument[float]()

    def __new__(
        cls,
        domain: Domain,
        *,
        gamma: float | None = None,
        delta: float = 0.0,
        start: ArrayLike | None = None,
    ) -> Self:
        return super().__new__(cls, "SOGD", domain=domain, gamma=gamma, delta=delta, start=start)


class S2OGD(Constrained):
    """For smooth, strongly convex losses whose modulus lambda is known.

    Rule: `P[x - (G^2 / lambda) g / (G^2 + Q)]`.
    Assumes: lambda-strongly convex losses with |g| <= G.
    Bound: `lambda D^2 + G^2 / (2 lambda) ln(1 + Q / G^2)`.
    Cost: O(d) a round.
    Source: Wang, Lu, Hu and Zhang (AAAI 2020).

    >>> from ufo_fast import Ball
    >>> learner = S2OGD(Ball(1), lipschitz=1.0, strong_convexity=1.0)
    >>> learner.update(1.0)
    >>> learner.predict()
    array([-0.5])
    """

    __slots__ = ()
    lipschitz = Argument[float]()
    strong_convexity = Argument[float]()
    clip = Argument[bool]()

    def __new__(
        cls,
        domain: Domain,
        *,
        lipschitz: float,
        strong_convexity: float,
        start: ArrayLike | None = None,
        clip: bool = False,
    ) -> Self:
        return super().__new__(
            cls,
            "S2OGD",
            domain=domain,
            lipschitz=lipschitz,
            strong_convexity=strong_convexity,
            start=start,
            clip=clip,
        )


class ONS(Constrained):
    """The online Newton step, for losses whose exp-concavity alpha is known.

    Rule: `A += g g'`, then `x - A^-1 g / beta` is projected in the norm of A. Here
    `beta = min(1 / (4 G D), alpha) / 2`, and A starts at `I / (beta D)^2`.
    Assumes: alpha-exp-concave losses with |g| <= G.
    Bound: `(1 + ln det(beta^2 D^2 A)) / (2 beta)`, which is O(d log T).
    Cost: O(d^2) a round.
    Source: Hazan, Agarwal and Kale (2007).

    >>> from ufo_fast import Simplex, losses
    >>> learner = ONS(Simplex(2), lipschitz=2.0, exp_concavity=1.0)
    >>> trace = learner.run(losses.LogWealth([[1.1, 0.9]] * 200))
    >>> learner.predict()
    array([1., 0.])
    """

    __slots__ = ()
    lipschitz = Argument[float]()
    exp_concavity = Argument[float]()
    clip = Argument[bool]()

    def __new__(
        cls,
        domain: Domain,
        *,
        lipschitz: float,
        exp_concavity: float,
        start: ArrayLike | None = None,
        clip: bool = False,
    ) -> Self:
        return super().__new__(
            cls,
            "ONS",
            domain=domain,
            lipschitz=lipschitz,
            exp_concavity=exp_concavity,
            start=start,
            clip=clip,
        )


class AOGD(Constrained):
    """Adaptive gradient descent, for losses that each come with their own strong convexity.

    Rule: with b the curvature so far, l solves `l (b + l) = 2 |g|^2 / (3 D^2)`, and the next action
    is `P[x - (g + l (x - x_1)) / (b + l)]`. `run` passes the losses' own modulus to `update`.
    Assumes: convex losses, each as strongly convex as its `update` is told.
    Bound: `3 D^2` times the sum of the l, which lies between O(log T) and O(sqrt T).
    Cost: O(d) a round.
    Source: Bartlett, Hazan and Rakhlin (2007), as UFO's paper describes it.
    Departures: the rule was not checked against print; the bound holds for it as stated.

    >>> from ufo_fast import Ball
    >>> learner = AOGD(Ball(1))
    >>> learner.update(0.5, strong_convexity=1.0)
    >>> learner.predict().round(2)
    array([-0.48])
    """

    __slots__ = ()

    def __new__(cls, domain: Domain, *, start: ArrayLike | None = None) -> Self:
        return super().__new__(cls, "AOGD", domain=domain, start=start)

    if TYPE_CHECKING:

        def update(
            self, gradient: ArrayLike, strong_convexity: float = 0.0, *, at: ArrayLike | None = None
        ) -> None: ...

    else:
        update = Constrained._update_with_modulus
