"""What a run returns."""

from ufo_fast._arrays import Array
from ufo_fast._blocks import Every, Rounds, block_ends


# As a dataclass, this would be a quarter of the package's import time.
class Trace:
    """The rounds of one call to `run` or `play`, in blocks of `every`. The last may be short.

    `losses` has the summed loss of each block. If they were recorded, `actions` has the action at
    the start of each block, and `weights` the total weight of each of the `families` of experts.
    """

    # How `regret` knows the losses again: by a checksum if they were all built in, and otherwise
    # by one round's row, action and loss. A trace that was built by hand has neither.
    fingerprint: str | None = None
    _sample: tuple[int, Array, float] | None = None

    def __init__(
        self,
        rounds: int,
        total_loss: float,
        losses: Array,
        every: Every = 1,
        actions: Array | None = None,
        weights: Array | None = None,
        families: tuple[str, ...] | None = None,
    ) -> None:
        self.rounds, self.total_loss, self.losses, self.every = rounds, total_loss, losses, every
        self.actions, self.weights, self.families = actions, weights, families

    @property
    def ends(self) -> Rounds:
        """Each block's last round, counted from 1."""
        return block_ends(self.every, self.rounds)

    def __repr__(self) -> str:
        return f"Trace(rounds={self.rounds}, total_loss={self.total_loss!r}, every={self.every!r})"
