"""Learners for a best action that moves: Tracker, and its two baselines."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ufo_fast.domains import Box, Simplex
from ufo_fast.reference.auto import AutoUFO
from ufo_fast.reference.learner import Learner, count, diameter, first_action, positive, vector
from ufo_fast.reference.projections import Array, Domain, norm, project
from ufo_fast.reference.reduction import reduced_gradient, tangent_part

CROSSINGS = [8 * 4**i for i in range(8)]
PULL = 0.7
WINDOW, STILL_WINDOW = 256, 1024
HEAD_START, STILL_HEAD_START = -0.25, 1.0
STILL_PRIOR = 4.0
LEAST_WEIGHT = 1e-3
LEAST_SQUARE = 1e-12

MEAN_WINDOW, SHORTEST = 1024, 64
BLOCK = 16
FAR = 8.001
ROUNDING = 1e-30


class MeanSquare:
    """A fading mean, which falls with a block of rounds that is far below the typical block."""

    def __init__(self) -> None:
        self.rounds = self.mean = self.typical = 0.0
        self.block: list[float] = []

    def admit(self, squared: float, rise: float) -> float:
        """Take a square, in a unit that has just risen by `rise`. Returns the root of the mean."""
        self.mean, self.typical = self.mean / rise / rise, self.typical / rise / rise
        self.block = [old / rise / rise for old in self.block] + [max(squared, ROUNDING)]
        self.rounds = min(self.rounds + 1, MEAN_WINDOW)
        self.mean += (self.block[-1] - self.mean) / self.rounds
        if len(self.block) == BLOCK:
            block = max(math.fsum(self.block) / BLOCK, ROUNDING)
            typical = self.typical if self.typical > ROUNDING else block
            fall = block / typical if FAR * block < typical else 1.0
            self.mean *= fall
            self.rounds = max(fall * self.rounds, min(self.rounds, SHORTEST))
            share = BLOCK / self.rounds
            self.typical, self.block = (fall * typical) ** (1 - share) * block**share, []
        return math.sqrt(self.mean)


@dataclass
class Record:
    """Fading sums of an expert's gains over the action, and of their squares."""

    window: float
    head_start: float
    gains: float = 0.0
    squares: float = 0.0

    def add(self, gain: float) -> None:
        self.gains += gain - self.gains / self.window
        self.squares += gain**2 + LEAST_SQUARE - self.squares / self.window

    def weight(self) -> float:
        lead = self.gains + self.head_start * math.sqrt(self.squares)
        return max(lead, 0) / max(self.squares, LEAST_SQUARE)


@dataclass
class SteppingExpert:
    """An expert whose typical step crosses the domain in `crossing` rounds."""

    point: Array
    crossing: int
    pull: float
    record: Record


class Tracker(Learner):
    """AutoUFO's ladder and sixteen descents, all given the gradient at their weighted mean.

    They play in `arena`: a ball, a cube or a simplex, or else the ladder's ball around the domain.
    """

    def __init__(self, domain: Domain, *, start: ArrayLike | None = None) -> None:
        super().__init__(first_action(domain, start))
        self.domain, self.still = domain, AutoUFO(domain, start=start)
        inner, self.point = self.still.inner, self.still.point
        self.arena = inner if isinstance(inner, Box | Simplex) else self.still.ladder.ball
        self.mean_square, self.has_rare_events = MeanSquare(), False
        self.start_mixing()

    def start_mixing(self) -> None:
        self.record = Record(STILL_WINDOW, STILL_HEAD_START)
        self.descents = [
            SteppingExpert(self.point, m, pull, Record(WINDOW + m, HEAD_START))
            for m in CROSSINGS
            for pull in (0.0, (CROSSINGS[0] / m) ** PULL)
        ]
        self.lateness = self.latenesses = self.speeds = 0.0

    def weights(self) -> list[float]:
        still = STILL_PRIOR * self.record.weight() + LEAST_WEIGHT
        return [still, *(expert.record.weight() for expert in self.descents)]

    def update(self, gradient: ArrayLike, *, at: ArrayLike | None = None) -> None:
        """With `at`, the experts are judged as they were when that action was played."""
        self.played = self.action if at is None else vector(at, "at", self.dim)
        super().update(gradient)

    def discount_lateness(self, speeds: list[float], across: float) -> None:
        """Each expert's lateness is to the action's as its step's gain is to the action's."""
        self.latenesses += self.lateness - self.latenesses / WINDOW
        self.speeds += float(np.average(speeds, weights=self.weights())) - self.speeds / WINDOW
        steps = max(self.latenesses, 0) / (self.speeds + 1e-100)
        records = [self.record, *(expert.record for expert in self.descents)]
        for record, speed in zip(records, speeds, strict=True):
            change = self.lateness - min(steps * speed, across)
            record.gains += change
            record.squares += change**2

    def step(self, g: Array) -> Array:
        still, arena, x = self.still, self.arena, self.point
        excess = float(g @ (self.played - self.action))
        g = tangent_part(still.inner, g * still.unit)
        if arena is not still.inner:
            g = reduced_gradient(still.inner, g, x, self.action)
        if not g.any():
            return self.action
        direction = g / np.abs(g).max()
        share, rise = still.scale.admit(length := norm(g))
        g = direction / norm(direction) * share
        y = project(arena, still.ladder.point)
        still.ladder.step(reduced_gradient(arena, g, still.ladder.point, y), rise)
        if rise == math.inf:  # Events too rare for the mean square have proved real.
            self.point, self.has_rare_events = project(arena, still.ladder.point), True
            self.start_mixing()
            return still.place(self.point)

        usual = g if self.has_rare_events else g / self.mean_square.admit(share**2, rise)
        # Gains are in diameters, except that a simplex has no unit.
        unit = 1.0 if isinstance(arena, Simplex) else diameter(arena)
        moved, size = project(arena, still.ladder.point), diameter(still.inner) / unit
        if self.lateness:
            speeds = [size / expert.crossing * (usual @ usual) for expert in self.descents]
            speed = max(usual @ (y - moved) / unit, 0)
            self.discount_lateness([speed, *speeds], size * norm(usual))
        self.lateness = min(max(excess / length / unit, -2), 2) * norm(usual)
        self.record.add(usual @ (x - y) / unit)
        for expert in self.descents:
            y = expert.point
            expert.record.add(usual @ (x - y) / unit)
            step = diameter(still.inner) / expert.crossing * usual
            expert.point = project(arena, y - step + expert.pull * (x - y))
        points = [moved, *(each.point for each in self.descents)]
        self.point = np.average(points, axis=0, weights=self.weights())
        return still.place(self.point)


class Ader(Learner):
    """Exponential weights over descents whose constant steps double."""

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
        T, D, self.domain = count(horizon, "horizon"), diameter(domain), domain
        i = np.arange(1, math.ceil(math.log2(1 + 4 * T / 7) / 2) + 2)
        self.steps = 2.0 ** (i - 1) * D * math.sqrt(7 / (2 * T))
        self.rate = math.sqrt(2 / T) / D
        self.weights, self.points = 1 / (i * (i + 1)), np.tile(self.start, (len(i), 1))

    def step(self, g: Array) -> Array:
        g = g / self.lipschitz
        weights = self.weights * np.exp(-self.rate * (self.points - self.action) @ g)
        self.points = np.array(
            [project(self.domain, z) for z in self.points - np.outer(self.steps, g)]
        )
        self.weights = weights / weights.sum()
        return project(self.domain, self.weights @ self.points)


class FixedStep(Learner):
    """P[x - step g]."""

    def __init__(self, domain: Domain, *, step: float, start: ArrayLike | None = None) -> None:
        super().__init__(first_action(domain, start))
        self.domain, self.size = domain, positive(step, "step")

    def step(self, g: Array) -> Array:
        return project(self.domain, self.action - self.size * g)
