"""What all learners have."""

from collections.abc import Iterable
from typing import NamedTuple

from ufo_fast import _core, _running
from ufo_fast._arguments import Argument, call
from ufo_fast._arrays import Array
from ufo_fast._blocks import Every
from ufo_fast._chunks import Losses
from ufo_fast.domains import Domain, typed
from ufo_fast.saving import Saved
from ufo_fast.trace import Trace


class Learner(_core.Learner, Saved):
    """Call `predict` for the action, then `update` with the loss's gradient there.

    A learner starts at `start`, or else at the domain's centre. One that takes `lipschitz` refuses
    a longer gradient, unless `clip=True` has it scaled down. Threads may share a learner.

    A subclass passes its settings on in `__new__`, as a tuple's does.
    """

    __slots__ = ()
    start = Argument[Array | None]()

    def run(
        self,
        losses: Losses | Iterable[Losses],
        *,
        record_actions: bool = False,
        record_weights: bool = False,
        every: Every = 1,
        delay: int = 0,
        progress: bool = False,
    ) -> Trace:
        """Play every row of `losses`, or of each chunk in turn, with gradients `delay` rounds late.

        It gives the same bits as the `update` loop. It stays inside Rust, without the GIL, unless
        the losses are your own or a subclass overrides `predict` or `update`. If it is stopped, the
        earlier rounds are kept, and the exception's `partial` is their trace.
        """
        game = _running.Game(self, every, delay, bool(record_actions), bool(record_weights))
        return game.play(losses, progress)

    def __repr__(self) -> str:
        arguments = self._arguments()
        first = self.dim if self._domain is None else typed(self._domain)
        return call(
            type(self).__name__, [first], arguments | {"clip": arguments.get("clip") or None}
        )


class Constrained(Learner):
    """A learner whose actions stay in a domain."""

    __slots__ = ()

    @property
    def domain(self) -> Domain:
        """The set that its actions stay in."""
        assert self._domain is not None
        return typed(self._domain)


class Expert(NamedTuple):
    """One expert of an ensemble."""

    family: str
    rate: float
    weight: float
    point: Array


class Ensemble(Constrained):
    """A learner that mixes experts, each with its own learning rate."""

    __slots__ = ()

    def experts(self) -> list[Expert]:
        """Every expert, family by family from the highest rate down. The weights sum to 1."""
        return [Expert(*fields) for fields in self._experts()]

    @property
    def families(self) -> tuple[str, ...]:
        """Those of "strong", "newton" and "convex" that it has."""
        return tuple(self._families())
