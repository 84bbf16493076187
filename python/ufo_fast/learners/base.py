"""What all learners have."""

from collections.abc import Iterable
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from ufo_fast import _core, _running
from ufo_fast._arrays import Array
from ufo_fast.saving import Saved
from ufo_fast.trace import Trace

T = TypeVar("T")


class Argument(Generic[T]):
    """A constructor's argument, as a read-only attribute."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, learner: _core.Learner | None, owner: type | None = None) -> T:
        value: T = self if learner is None else learner._arguments()[self.name]  # type: ignore[assignment]
        return value


class Learner(_core.Learner, Saved):
    """Call `predict` for the action, then `update` with the loss's gradient there.

    A learner starts at `start`, or else at the domain's centre. One that takes `lipschitz` refuses
    a longer gradient, unless `clip=True` has it scaled down. Threads may share a learner.

    A subclass passes its settings on in `__new__`, as a tuple's does. `run` stays inside Rust, so
    only `ufo_fast.play` calls a subclass's own `predict` and `update`.
    """

    __slots__ = ()
    start = Argument[Array | None]()

    def run(
        self,
        losses: _core.Loss | Iterable[_core.Loss],
        *,
        record_actions: bool = False,
        record_weights: bool = False,
        every: int = 1,
        progress: bool = False,
    ) -> Trace:
        """Play every row of `losses`, or of each chunk in turn, inside Rust and without the GIL.

        It gives the same bits as the `update` loop. If it is stopped, the earlier rounds are kept,
        and the exception's `partial` is their trace.
        """
        return _running.run(self, losses, record_actions, record_weights, every, progress)

    def __repr__(self) -> str:
        first, *rest = self._arguments().items()
        given = [(name, value) for name, value in rest if value is not None]
        shown = [
            f"{name}={_show(value)}" for name, value in given if (name, value) != ("clip", False)
        ]
        return f"{type(self).__name__}({', '.join([repr(first[1]), *shown])})"


def _show(value: object) -> str:
    if not isinstance(value, np.ndarray):
        return repr(value)
    return repr(value.tolist()) if len(value) <= 100 else f"[{value[0]}, ..., {value[-1]}]"


class Expert(NamedTuple):
    """One expert of an ensemble."""

    family: str
    rate: float
    weight: float
    point: Array


class Ensemble(Learner):
    """A learner that mixes experts, each with its own learning rate."""

    __slots__ = ()
    domain = Argument[_core.Domain]()

    def experts(self) -> list[Expert]:
        """Every expert, family by family from the highest rate down. The weights sum to 1."""
        return [Expert(*fields) for fields in self._experts()]

    @property
    def families(self) -> tuple[str, ...]:
        """Those of "strong", "newton" and "convex" that it has."""
        return tuple(self._families())
