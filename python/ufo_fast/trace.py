"""What a run returns."""

from dataclasses import dataclass

from ufo_fast._arrays import Array


@dataclass(frozen=True, eq=False)
class Trace:
    """The rounds of one call to `run` or `play`, in blocks of `every`. The last may be short."""

    rounds: int
    total_loss: float
    losses: Array
    """The summed loss of each block."""
    every: int = 1
    actions: Array | None = None
    """The action at the start of each block, if recorded."""
    weights: Array | None = None
    """Each family of experts' total weight at the start of each block, if recorded."""
    families: tuple[str, ...] | None = None
    """The names of the columns of `weights`."""

    def __repr__(self) -> str:
        return f"Trace(rounds={self.rounds}, total_loss={self.total_loss!r}, every={self.every})"
