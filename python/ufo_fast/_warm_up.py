"""The first calls, made during the import.

The binding's libraries look things up on first use, under locks that they hold while they wait for
the GIL. A child forked during another thread's first call would find such a lock held for good.
"""

from ufo_fast.domains import Ball
from ufo_fast.learners.single import SOGD
from ufo_fast.losses import Linear
from ufo_fast.models import Regressor


def warm_up() -> None:
    row = range(1)  # Neither an array nor a list, so it takes the general route.
    SOGD(Ball(1)).run(Linear([row]))
    Regressor(1).update(row, 0)
