"""The portfolio literature's learners. Each takes a `Simplex`, and is meant for `LogWealth`."""

from typing import Self

from numpy.typing import ArrayLike

from ufo_fast._arguments import Argument
from ufo_fast.domains import Simplex
from ufo_fast.learners.base import Constrained


class SoftBayes(Constrained):
    """The portfolio to hold when a price can fall to zero: it keeps some of every asset.

    Rule: `x (1 - r_t (1 + g)) k + (1 - k) / d`, with `r_t = sqrt(ln d / (2 d t))` and
    `k = r_(t+1) / r_t`.
    Assumes: log wealth, with any ratios of at least 0.
    Bound: of order `sqrt(d T ln d)`, whatever the ratios.
    Cost: O(d) a round.
    Source: Orseau, Lattimore and Legg (2017).

    >>> from ufo_fast import Simplex, losses
    >>> learner = SoftBayes(Simplex(2))
    >>> trace = learner.run(losses.LogWealth([[1, 0]] * 1000 + [[0, 1]]))
    >>> round(trace.total_loss)
    42
    """

    __slots__ = ()

    def __new__(cls, domain: Simplex, *, start: ArrayLike | None = None) -> Self:
        return super().__new__(cls, "SoftBayes", domain=domain, start=start)


class EG(Constrained):
    """Exponentiated gradient: a baseline for portfolios and for expert advice.

    Rule: multiply x by `exp(-rate g)`, and normalise. A share that starts at 0 stays there.
    Assumes: convex losses.
    Bound: `ln(d) / rate + rate sum (max g - min g)^2 / 8`, from equal shares.
    Cost: O(d) a round.
    Source: Helmbold, Schapire, Singer and Warmuth (1998).

    >>> from ufo_fast import Simplex
    >>> learner = EG(Simplex(2), rate=0.5)
    >>> learner.update([-1.2, -0.8])
    >>> learner.predict().round(2)
    array([0.55, 0.45])
    """

    __slots__ = ()
    rate = Argument[float]()

    def __new__(cls, domain: Simplex, *, rate: float, start: ArrayLike | None = None) -> Self:
        return super().__new__(cls, "EG", domain=domain, rate=rate, start=start)


class PortfolioONS(Constrained):
    """The online Newton step as portfolio papers run it. `ONS` is the form with a bound.

    Rule: `P_A[delta A^-1 b]`, with `A = I + sum g g'` and `b = -(1 + 1/beta) sum g`.
    Assumes: log wealth, with ratios well above 0. It refuses a gradient longer than 1e7.
    Bound: none at the default settings.
    Cost: O(d^2) a round, and a projection in A's norm.
    Source: Agarwal, Hazan, Kale and Schapire (2006).

    >>> from ufo_fast import Simplex
    >>> learner = PortfolioONS(Simplex(2))
    >>> learner.update([-1.2, -0.8])
    >>> learner.predict().round(2)
    array([0.36, 0.64])
    """

    __slots__ = ()
    delta = Argument[float]()
    beta = Argument[float]()

    def __new__(
        cls,
        domain: Simplex,
        *,
        delta: float = 0.125,
        beta: float = 1.0,
        start: ArrayLike | None = None,
    ) -> Self:
        return super().__new__(
            cls, "PortfolioONS", domain=domain, delta=delta, beta=beta, start=start
        )
