"""Tilted exponential weights over a pool of experts, and the four published pools."""

import math
from abc import abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ufo_fast.reference.experts import (
    Expert,
    MalerConvexExpert,
    MalerStrongExpert,
    MetaGradExpert,
    ONSExpert,
    S3OGDExpert,
    SOGDExpert,
)
from ufo_fast.reference.learner import count, diameter, first_action
from ufo_fast.reference.projections import Array, Domain, project
from ufo_fast.reference.reduction import Reduced


class ExpertState(NamedTuple):
    """One row of `experts()`."""

    family: str
    rate: float
    weight: float
    point: Array


class Ensemble(Reduced):
    """Play sum(w eta y) / sum(w eta), where an expert's w is prior * exp(-its summed surrogate).

    `pool` holds the experts themselves, in the order of `experts()`.
    """

    def __init__(
        self,
        domain: Domain,
        *,
        lipschitz: float,
        horizon: int,
        start: ArrayLike | None = None,
        clip: bool = False,
    ) -> None:
        super().__init__(first_action(domain, start), lipschitz, clip)
        self.domain = domain
        self.horizon = count(horizon, "horizon")
        # eta_i = 2^-i / (5 G D), down to the first i with 4^i >= horizon.
        self.rates = [1 / (5 * self.lipschitz * diameter(self.inner))]
        while 4 ** (len(self.rates) - 1) < self.horizon:
            self.rates.append(self.rates[-1] / 2)
        self.pool = self.recruit(self.lipschitz, diameter(self.inner))

    @abstractmethod
    def recruit(self, G: float, D: float) -> list[Expert]:
        """The experts before the first round."""

    def weights(self) -> Array:
        """The experts' untilted weights, which sum to 1."""
        logs = np.array([math.log(e.prior) - e.total_surrogate for e in self.pool])
        weights: Array = np.exp(logs - logs.max())
        return weights / math.fsum(weights)

    def experts(self) -> list[ExpertState]:
        """Each expert's family, rate, weight and point."""
        return [
            ExpertState(e.family, e.rate, float(weight), self.reduction.action_for(e.point))
            for e, weight in zip(self.pool, self.weights(), strict=True)
        ]

    def step(self, g: Array) -> Array:
        return self.reduction.step(g, self.action, self.mix)

    def mix(self, x: Array, g: Array) -> Array:
        for expert in self.pool:
            expert.total_surrogate += expert.surrogate(expert.point, x, g)
            expert.move(x, g)
        tilted = self.weights() * [expert.rate for expert in self.pool]
        mean = tilted / tilted.sum() @ np.array([expert.point for expert in self.pool])
        return project(self.inner, mean)  # Only rounding can put a mean outside.

    def falling_priors(self) -> list[tuple[float, float]]:
        """Each rate eta_i with p_i = (1 + 1/N) / ((i + 1)(i + 2)). The p_i sum to 1."""
        N = len(self.rates)
        return [(eta, (1 + 1 / N) / ((i + 1) * (i + 2))) for i, eta in enumerate(self.rates)]


class PASS(Ensemble):
    """An S3OGD expert at each rate, with equal priors (Wang, Lu, Hu and Zhang, 2020)."""

    def recruit(self, G: float, D: float) -> list[Expert]:
        domain, x, prior = self.inner, self.start, 1 / len(self.rates)
        return [S3OGDExpert(domain, x, eta, prior, 2 * (eta * G) ** 2) for eta in self.rates]


class UFO(Ensemble):
    """S3OGD, ONS and SOGD experts at each rate, with equal priors (the same paper, Algorithm 4)."""

    def recruit(self, G: float, D: float) -> list[Expert]:
        domain, x, prior = self.inner, self.start, 1 / (3 * len(self.rates))
        A = np.eye(self.dim) * (ONSExpert.beta * D) ** -2
        return [
            *(S3OGDExpert(domain, x, eta, prior, 2 * (eta * G) ** 2) for eta in self.rates),
            *(ONSExpert(domain, x, eta, prior, A) for eta in self.rates),
            *(SOGDExpert(domain, x, eta, prior, root=1.0) for eta in self.rates),
        ]


class Maler(Ensemble):
    """A strongly convex and an ONS expert at each rate, and one convex expert."""

    def recruit(self, G: float, D: float) -> list[Expert]:
        domain, x = self.inner, self.start
        A = np.eye(self.dim) * (ONSExpert.beta * D) ** -2
        return [
            *(MalerStrongExpert(domain, x, eta, p / 3, G) for eta, p in self.falling_priors()),
            *(ONSExpert(domain, x, eta, p / 3, A) for eta, p in self.falling_priors()),
            MalerConvexExpert(domain, x, 1 / (2 * G * D * math.sqrt(self.horizon)), 1 / 3, G),
        ]


class MetaGrad(Ensemble):
    """One second-order expert at each rate."""

    def recruit(self, G: float, D: float) -> list[Expert]:
        A = np.eye(self.dim) * D**-2
        return [
            MetaGradExpert(self.inner, self.start, eta, p, A) for eta, p in self.falling_priors()
        ]
