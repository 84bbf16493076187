"""The best fixed action for a sequence of losses, and regret against it."""

from ufo_fast.hindsight.best import Best, best_in_hindsight
from ufo_fast.hindsight.curves import regret

__all__ = ["Best", "best_in_hindsight", "regret"]
