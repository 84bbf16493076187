"""One rule for wild values: a lone one is set aside, and one that keeps coming is data."""

from dataclasses import dataclass

# A little off a round number, on which whole-numbered data would tie.
FENCE = 8.0001
MEMORY_ROWS = 2**16
STEADY_ROWS = 1024
ERROR_ROWS = 32
BLOCK_ROWS = 63.999


def faded(record: float, rows: int) -> float:
    """A record after one more row. It fades with the square of the model's age."""
    return record * max(1 - 2 / min(rows, 2 * MEMORY_ROWS), 0)


@dataclass
class RowWeights:
    """Turns each row's weight into a multiple of the usual one, and counts blocks in those."""

    rows: int = 0
    mean: float = 0.0
    heaviest: float = 0.0
    in_block: float = 0.0

    def relative(self, weight: float) -> float:
        if self.rows == 0:
            self.mean = self.heaviest = weight
        share = 1 / min(max(self.rows, 1), STEADY_ROWS)
        self.rows += 1
        weight = min(weight, FENCE * self.heaviest)
        relative = min(weight / self.mean, self.rows, MEMORY_ROWS)
        self.mean = (1 - share) * self.mean + share * min(weight, self.heaviest)
        self.heaviest = max(faded(self.heaviest, max(self.rows, STEADY_ROWS)), weight)
        self.in_block += relative
        return relative

    def ends_block(self) -> bool:
        ended = self.in_block >= BLOCK_ROWS
        if ended:
            self.in_block = 0.0
        return ended
