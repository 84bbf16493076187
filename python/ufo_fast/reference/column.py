"""What a model remembers of one column of raw data, so that its unit and offset do not matter."""

from dataclasses import dataclass

# Thresholds are a little off round numbers, on which whole-numbered data would tie.
GROWTH = 1.5001
FENCE = 8.0001
# The fence for a lone row whose error is far beyond the noise.
INNER_FENCE = 0.5001
# A narrower range has no reciprocal to speak of, and counts as none.
NARROWEST = 1e-300
AT_REST = 1.0001e-9


@dataclass
class Column:
    """Values are measured from the first one, in a unit that keeps up with their range."""

    origin: float
    low: float
    high: float
    last: float
    unit: float = 0.0  # 0 until the column varies
    fence: float = FENCE

    @classmethod
    def starting_at(cls, value: float) -> "Column":
        return cls(value, value, value, value)

    def standard(self, value: float) -> float:
        return (value - self.origin) / self.unit if self.unit else 0.0

    def moves_to(self, value: float) -> bool:
        """Whether a value differs from the last one by more than rounding."""
        return abs(value - self.last) > AT_REST * self.unit

    def clip(self, value: float, margin: float) -> float:
        reach = margin * (self.high - self.low)
        return min(max(value, self.low - reach), self.high + reach)

    def wakes_at(self, value: float) -> bool:
        """Whether this value would be the column's first change."""
        return self.unit == 0 and abs(value - self.origin) > NARROWEST

    def rejects(self, value: float, surprising: bool) -> bool:
        """Whether a value is wild. Each one moves the fence out, so a lasting change gets in."""
        fence = INNER_FENCE if surprising and self.fence == FENCE else self.fence
        wild = self.unit > 0 and self.clip(value, fence) != value
        if wild:
            self.fence *= 2
        elif self.moves_to(value) and self.low <= value <= self.high:
            self.fence = max(self.fence / 2, FENCE)
        return wild

    def explains(self, value: float) -> bool:
        """Whether it wakes with a wild target again. Its idle fence marks the first time."""
        if not self.wakes_at(value):
            return False
        again, self.fence = self.fence > FENCE, 2 * FENCE
        return again

    def take(self, value: float) -> float:
        """Take a value into the range. Returns the factor by which an existing unit grew."""
        self.low, self.high, self.last = min(self.low, value), max(self.high, value), value
        span, unit = self.high - self.low, self.unit
        if span <= max(GROWTH * unit, NARROWEST):
            return 1.0
        self.unit, self.fence = span, FENCE
        return span / unit if unit else 1.0
