"""The running bound G: a lone outlier leaves it alone, and it follows a change of units."""

import math
from dataclasses import dataclass, field

# These ratios are not round, so that they never tie with the ratio of two round lengths.
VAST = 1_000.1
OTHER_UNIT = 20_000.1
STEADY = 4.0001
LEAK = 0.75


@dataclass
class GradientScale:
    """G is the second longest length, or the third if those two are vast beside it."""

    records: list[float] = field(default_factory=list)  # The three longest, longest first.
    rounds: int = 0
    level: float = 0.0  # A leaky maximum of the lengths, held during a lull.
    lull: list[float] = field(default_factory=list)  # The lengths in a row that were far below it.
    lull_level: float = 0.0
    # G has "leapt" by a vast factor, is "on trial" if it falls back, and "proved" if that fails.
    standing: str = "settled"
    long_rounds: int = 0  # Those since a leap that were in no lull.
    trial_end: int = 0

    @property
    def bound(self) -> float:
        """G, which is 1 before the first gradient."""
        if len(self.records) == 3 and self.records[1] <= VAST * self.records[2]:
            return self.records[1]
        return self.records[-1] if self.records else 1.0

    def admit(self, length: float) -> tuple[float, float]:
        """The length, cut to the new G and as a share of it, and the factor by which G rose."""
        before = self.bound if self.records else length
        self.records = sorted([*self.records, length], reverse=True)[:3]
        length, rise = min(length, self.bound), max(1.0, self.bound / before)
        self.level = min(self.level, self.bound)
        self.rounds += 1
        if self.standing == "settled" and rise > VAST:
            self.standing, self.long_rounds = "leapt", 0
        elif self.standing == "on trial" and rise > VAST:
            self.standing, rise = "proved", math.inf  # All that was learnt since the fall is void.
        elif self.standing == "on trial" and self.rounds > self.trial_end:
            self.records, self.standing = 3 * [self.bound], "settled"
        self.follow_fall(length)
        return length / self.bound, rise

    def follow_fall(self, length: float) -> None:
        """Take a sudden, steady lull that fills half of all rounds for a change of units."""
        if (VAST if self.standing == "leapt" else OTHER_UNIT) * length >= self.level:
            self.level, self.lull, self.lull_level = max(length, LEAK * self.level), [], 0.0
            self.long_rounds += 1
            if self.standing == "leapt" and self.long_rounds**2 > self.rounds:
                self.standing = "settled"  # They are no rare events, but the new units.
            return
        self.lull.append(length)
        self.lull_level = max(length, LEAK * self.lull_level)
        patience = VAST if self.standing == "proved" else 1
        lasting = len(self.lull) >= patience * (self.rounds - len(self.lull))
        # Gradients that go on falling show a learner that converges, and it is left alone.
        if lasting and STEADY * self.lull_level > max(self.lull):
            old, fallen = self.bound, max(self.bound * (self.lull_level / self.level), *self.lull)
            if self.standing in ("leapt", "proved") and old > VAST * fallen:
                self.records, self.standing = [old, old, fallen], "on trial"
                self.trial_end = self.rounds + len(self.lull)
            else:
                self.records, self.standing = 3 * [fallen], "settled"
            self.level, self.lull, self.lull_level = self.lull_level, [], 0.0
