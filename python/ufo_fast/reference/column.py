"""What a model remembers of raw columns and of its target, so that their units do not matter."""

from ufo_fast.reference.records import BLOCK_ROWS, FENCE, MEMORY_ROWS, faded

# Thresholds are a little off round numbers, on which whole-numbered data would tie.
REACH = 1.5001
STALE = 50.001
TAME = 0.5001
ROUNDING = 1e-13


def width(values: list[float]) -> float:
    """Their range, unless it is only rounding."""
    low, high = min(values), max(values)
    return high - low if high - low > ROUNDING * abs(high) else 0.0


def dwarfs(unit: float, block: list[float], times: float) -> bool:
    return 0 < times * width(block) < unit


class Column:
    """Values are measured from their recent mean, in a unit that follows their recent range."""

    def __init__(self, value: float, fence: float = FENCE) -> None:
        self.origin = self.last = self.filler = value
        self.unit = self.prior_range = 0.0  # 0 until the column varies
        self.seen, self.block = [value, value], [value]
        self.fence = fence

    def restarted_at(self, value: float) -> "Column":
        """A fresh column, which remembers if one now at rest has been seen to move."""
        marked = not width(self.block) and (self.unit > 0 or self.fence > FENCE)
        return Column(value, FENCE**2 if marked else FENCE)

    def standard(self, value: float) -> float:
        return (value - self.origin) / self.unit if self.unit else 0.0

    def tamed(self, value: float) -> float:
        """A wild value goes to the edge of those seen, and moves the fence out."""
        low, high = self.seen
        margin = self.fence * (high - low)
        if not self.unit or low - margin <= value <= high + margin:
            return value
        self.fence *= FENCE
        return min(max(value, low), high)

    def explains(self, value: float) -> bool:
        """Whether it first varies with a wild target again. Its idle fence marks the first time."""
        if self.unit or not width([*self.seen, value]):
            return False
        again, self.fence = self.fence > FENCE, FENCE**2
        return again

    def take(self, value: float, starts_block: bool) -> bool:
        """Take in a value. Returns whether it differs from the last."""
        self.block = [value] if starts_block else [*self.block, value]
        self.seen = [min(self.seen[0], value), max(self.seen[1], value)]
        moved, self.last = abs(value - self.last) > 1e-9 * self.unit, value
        return moved

    def outgrew_its_prior(self) -> bool:
        return width(self.seen) > REACH * self.prior_range

    def outgrew_its_unit(self) -> bool:
        return abs(self.standard(self.last)) > REACH or self.outgrew_its_prior()

    def wake(self) -> None:
        self.unit = self.prior_range = width(self.seen)
        self.fence = FENCE

    def grow(self) -> float:
        """Fit the unit to the last value, and return how many times it grew."""
        old, self.unit = self.unit, max(self.unit, abs(self.last - self.origin), width(self.block))
        return self.unit / old

    def extend_prior(self) -> float:
        """State the prior for the whole range. Returns the precision that this adds, in priors."""
        old, self.prior_range, self.fence = self.prior_range, width(self.seen), FENCE
        return min((self.prior_range / self.unit) ** 2 - (old / self.unit) ** 2, 1 / ROUNDING)

    def end_block(self, is_first: bool) -> tuple[float, float]:
        """Follow the block. Returns the new origin and the new unit, both as they were measured."""
        if not self.unit:
            return 0.0, 1.0
        self.fence = max(self.fence * (1 - BLOCK_ROWS / MEMORY_ROWS), FENCE)
        mean, unit = sum(self.block) / len(self.block), self.unit
        shift, self.origin = self.standard(mean), mean
        slack = 0.0 if is_first else width(self.block) / BLOCK_ROWS**0.5
        self.filler = min(max(self.filler, mean - slack), mean + slack)
        if dwarfs(unit, self.block, STALE):
            self.unit = width(self.block)
        return shift, self.unit / unit


class Target:
    """Values are measured from the first one. An error far beyond the record is wild."""

    def __init__(self, origin: float, unit: float = 0.0) -> None:
        self.origin, self.unit, self.record, self.block = origin, unit, 0.0, [origin]

    def standard(self, y: float) -> float:
        return (y - self.origin) / self.unit if self.unit else 0.0

    def in_user_units(self, prediction: float) -> float:
        return self.origin + self.unit * prediction

    def limit(self) -> float:
        return max(FENCE * self.record, TAME * self.unit)

    def take(self, y: float, error: float, rows: int, starts_block: bool) -> float:
        """Take in a value and its error. Returns the old unit over the new one."""
        self.block = [y] if starts_block else [*self.block, y]
        self.record = max(faded(self.record, rows), error)
        distance, unit = abs(y - self.origin), self.unit
        if distance <= REACH * unit:
            return 1.0
        self.unit, self.record = distance, self.record if unit else error
        return unit / distance
