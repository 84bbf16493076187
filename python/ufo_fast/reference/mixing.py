"""The delay-aware mixer, and the history that tells it what each expert served."""

import math

import numpy as np

from ufo_fast.reference.projections import Array

RATE = 0.6
RECENT_ROWS = 64
QUIETER = 4.0
LONGEST_ODDS = 7
LUCK = 3.0
BEATEN = 6.0
CALM = 16.0
PATIENCE = 8.0
LEAST_NOISE = 1e-28

SNAPSHOTS = 64
HORIZON_ROWS = 1024
HORIZON_GROWTH = 8.0


def slowness(horizon: float) -> float:
    """The debt, over the noise, that is worth a nat."""
    return (1 + horizon / 2) / RATE


class Mixer:
    """Exponential weights on each expert's debt: how far its losses have put it behind."""

    def __init__(self, experts: int) -> None:
        self.weights: Array = np.full(experts, 1 / experts)
        self.debts: Array = np.zeros(experts)
        self.clock = self.recent = self.lasting = self.block_noise = self.block_weight = 0.0
        self.calm = self.longest_calm = 0.0

    def learn(self, losses: Array, noise: float, weight: float, horizon: float) -> None:
        """Take one row's losses. The mean of `noise` is the scale on which they are evidence."""
        self.clock += weight
        if self.lasting > 0:
            nat = self.lasting_noise() * slowness(horizon)
            excess = weight * (losses - self.weights @ losses)
            debts = self.debts + np.maximum(excess, -LUCK * nat)
            doublings = LONGEST_ODDS + math.floor(math.log2(self.clock + 1.0001))
            self.debts = np.minimum(debts - debts.min(), doublings * math.log(2) * nat)
            odds = np.exp(np.maximum(-self.debts / self.recent_noise() / slowness(horizon), -300))
            self.weights = odds / odds.sum()
        noise = weight * noise + LEAST_NOISE
        self.recent += (noise - self.recent) * min(weight / min(self.clock, RECENT_ROWS), 1)
        self.lasting += (noise - self.lasting) * min(3 * weight / (self.clock + 2), 1)
        self.block_noise += weight * noise
        self.block_weight += weight

    def recent_noise(self) -> float:
        return max(min(self.recent, self.lasting), LEAST_NOISE)

    def lasting_noise(self) -> float:
        """Rare losses count until the calm between them has lasted far longer than ever before."""
        if self.calm > PATIENCE * self.longest_calm:
            return self.recent_noise()
        return max(self.lasting, LEAST_NOISE)

    def end_block(self, horizon: float) -> list[int]:
        """For each expert, the one that it should become: itself, or a later one that beat it."""
        was_calm = self.calm > 0
        if self.block_weight > 0:
            block = self.block_noise / self.block_weight
            self.recent = min(self.recent, QUIETER * block)
            if CALM * block < self.lasting:
                self.calm += self.block_weight
            else:
                self.calm, self.longest_calm = 0.0, max(self.calm, self.longest_calm)
        self.block_noise = self.block_weight = 0.0
        sources, nat = list(range(len(self.debts))), self.recent_noise() * slowness(horizon)
        best = sources[-1]
        for k in reversed(sources[:-1]):
            noise = self.recent_noise() if best > len(sources) // 2 else self.lasting_noise()
            gap = (self.debts[k] - self.debts[best]) / noise / slowness(horizon)
            if gap > BEATEN:
                sources[k], self.debts[k] = best, self.debts[best] + BEATEN / 2 * nat
            elif gap < 1e-6:
                best = k
        if sources[0] >= len(sources) // 2 and not (was_calm and self.calm == 0):
            self.longest_calm = 0.0
        return sources

    def rescale(self, factor: float) -> None:
        """Move to a new unit of loss."""
        self.debts = self.debts * factor
        self.recent *= factor
        self.lasting *= factor
        self.block_noise *= factor


class History:
    """Old copies of what the experts serve, far enough back to cover the delay."""

    def __init__(self) -> None:
        self.rows = 0
        self.horizon = 0.0
        self.snapshots: list[tuple[int, Array]] = []

    def advance(self, current: Array, delay: int) -> Array | None:
        """Count a row. Returns what was served `delay` rows ago, if that is known."""
        grown = min(delay, HORIZON_GROWTH * (self.horizon + 1))
        self.horizon = max(grown, self.horizon * (1 - 1 / HORIZON_ROWS))
        now, self.rows = self.rows, self.rows + 1
        if self.horizon < 0.5:
            self.horizon, self.snapshots = 0.0, []
            return current.copy()
        stride = self.horizon / (SNAPSHOTS - 1)
        if not self.snapshots or now - self.snapshots[-1][0] >= stride:
            while len(self.snapshots) >= SNAPSHOTS or (
                len(self.snapshots) > 1 and now - self.snapshots[1][0] >= self.horizon
            ):
                del self.snapshots[0]
            self.snapshots.append((now, current.copy()))
        if delay == 0:
            return current.copy()
        old_enough = [each for each in self.snapshots if now - each[0] >= delay]
        taken, served = old_enough[-1] if old_enough else self.snapshots[0]
        return served if 2 * (now - taken) >= delay else None
