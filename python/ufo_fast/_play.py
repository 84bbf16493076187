"""`run`, for any learner."""

from collections.abc import Iterable

from ufo_fast._blocks import Every
from ufo_fast._chunks import Losses
from ufo_fast._players import Player
from ufo_fast._running import Game
from ufo_fast.trace import Trace


def play(
    learner: Player,
    losses: Losses | Iterable[Losses],
    *,
    record_actions: bool = False,
    record_weights: bool = False,
    every: Every = 1,
    delay: int = 0,
    progress: bool = False,
) -> Trace:
    """`run`, for any learner.

    A learner needs `predict()` and `update(gradient)`, and `experts()` for `record_weights`. If its
    `update` takes `strong_convexity`, it gets the losses' own, or 0. If it takes `at`, it gets the
    action at which a late gradient was taken. Losses need `len`, `value(t, x)` and
    `gradient(t, x)`. If a round fails, the exception names its row, and its `partial` is the
    `Trace` of the rounds before.

    >>> import numpy as np
    >>> import ufo_fast as uf
    >>> class FixedStep:
    ...     x = np.zeros(1)
    ...     def predict(self):
    ...         return self.x
    ...     def update(self, gradient):
    ...         self.x = self.x - 0.5 * gradient
    >>> uf.play(FixedStep(), uf.losses.Quadratic([[2.0], [2.0], [2.0]])).losses
    array([2.   , 0.5  , 0.125])
    """
    game = Game(learner, every, delay, bool(record_actions), bool(record_weights))
    return game.play(losses, progress)
