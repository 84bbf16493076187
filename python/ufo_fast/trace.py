"""What a run returns."""

from ufo_fast._arrays import Array


# As a dataclass, this would be a quarter of the package's import time.
class Trace:
    """The rounds of one call to `run` or `play`, in blocks of `every`. The last may be short.

    `losses` has the summed loss of each block. If they were recorded, `actions` has the action at
    the start of each block, and `weights` the total weight of each of the `families` of experts.
    """

    def __init__(
        self,
        rounds: int,
        total_loss: float,
        losses: Array,
        every: int = 1,
        actions: Array | None = None,
        weights: Array | None = None,
        families: tuple[str, ...] | None = None,
    ) -> None:
        self.rounds, self.total_loss, self.losses, self.every = rounds, total_loss, losses, every
        self.actions, self.weights, self.families = actions, weights, families

    def __repr__(self) -> str:
        return f"Trace(rounds={self.rounds}, total_loss={self.total_loss!r}, every={self.every})"
