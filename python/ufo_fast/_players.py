"""How a round reaches a learner: inside the core, or through the learner's own methods."""

import contextlib
import copy
import inspect
from collections import deque
from typing import Any, NamedTuple, Protocol

import numpy as np

from ufo_fast import _core
from ufo_fast._arrays import Array
from ufo_fast._chunks import checked_vector, name_row, prefix_row, require_methods


class Player(Protocol):
    """All that is asked of a learner."""

    def predict(self) -> Any: ...
    def update(self, gradient: Any, /) -> object: ...


def seat(
    learner: Any,
    recorder: _core.Recorder,
    actions: bool,
    weights: bool,
    certificate: dict[str, float] | None,
) -> "CoreSeat | PythonSeat":
    # The core plays under the learner's lock, where a projection in Python must not run.
    if (
        isinstance(learner, _core.Learner)
        and not learner._calls_python
        and not any(is_overridden(learner, method) for method in ("predict", "update"))
    ):
        return CoreSeat(learner, recorder, actions, weights)
    return PythonSeat(learner, recorder, actions, weights, certificate)


def is_overridden(learner: _core.Learner, method: str) -> bool:
    """Our own methods are all compiled."""
    found = getattr(learner, method)
    return not (inspect.isbuiltin(found) and found.__self__ is learner)


def no_experts(learner: object) -> ValueError:
    return ValueError(f"record_weights needs experts, and {type(learner).__name__} has none")


class CoreSeat:
    """One of our learners, whose updates, records and late gradients all stay in Rust."""

    in_core = True

    def __init__(
        self, learner: _core.Learner, recorder: _core.Recorder, actions: bool, weights: bool
    ) -> None:
        self.learner, self.recorder, self.predict = learner, recorder, learner.predict
        self.dim = learner.dim if actions else None
        self.families = tuple(learner._families()) if weights else None
        if self.families == ():
            raise no_experts(learner)

    def as_point(self, action: Array) -> Array:
        return action.copy()

    def learn(self, action: Any, loss: float, gradient: Any, modulus: float, point: Any) -> None:
        self.recorder.learn(self.learner, loss, gradient, modulus)

    def deliver_due(self) -> None:
        """`learn` has done so."""

    def deliver_all(self) -> None:
        self.recorder.deliver(self.learner)

    def settle(self) -> None:
        """Ctrl-C cannot come between an update and its record."""


class LateGradient(NamedTuple):
    row: int
    gradient: Any
    action: Any
    modulus: float


class PythonSeat:
    """Any other learner."""

    in_core = False

    def __init__(
        self,
        learner: Any,
        recorder: _core.Recorder,
        actions: bool,
        weights: bool,
        certificate: dict[str, float] | None,
    ) -> None:
        require_methods(learner, "learner", "predict", "update")
        if weights and not hasattr(learner, "experts"):
            raise no_experts(learner)
        self.learner, self.recorder, self.predict = learner, recorder, learner.predict
        self.dim = int(np.size(learner.predict())) if actions else None
        self.families = tuple(family_weights(learner)) if weights else None
        self.certificate, self.delay = certificate, recorder.delay
        self.keywords = keywords_of(learner.update)
        if self.delay and isinstance(learner, _core.Learner) and "at" not in self.keywords:
            raise TypeError(
                f"with a delay, {type(learner).__name__}.update must take at= and pass it on, "
                "or regret_bound would be false"
            )
        self.late: deque[LateGradient] = deque()
        self.earlier_rounds = getattr(learner, "rounds", None)
        # The last late gradient to be handed over, and the learner's `rounds` before it.
        self.arriving: tuple[LateGradient | None, object] = None, None

    def as_point(self, action: Any) -> Array | None:
        """None for an action of some other type, which only the user's own losses can read."""
        try:
            return checked_vector(action, "the action").copy()
        except TypeError:
            return None

    def learn(
        self, action: Any, loss: float, gradient: Any, modulus: float, point: Array | None
    ) -> None:
        """A `point` comes with a gradient of the user's own, which should have its shape."""
        if point is not None:
            with contextlib.suppress(TypeError):  # Such as a sparse one, which the learner judges.
                checked_vector(gradient, "the gradient", point.shape)
        self.recorder.stage(loss, *self.block_start(action))
        if self.delay:
            row = self.recorder.rounds
            self.late.append(LateGradient(row, copy.copy(gradient), copy.copy(action), modulus))
        elif "strong_convexity" in self.keywords:
            self.learner.update(gradient, strong_convexity=modulus)
        else:
            self.learner.update(gradient)
        if self.recorder.commit() and self.certificate is not None:
            self.recorder.certify(self.learner.regret_bound(**self.certificate))

    def block_start(self, action: Any) -> tuple[Array | None, list[float] | None]:
        """The action and the weights, if this round is to record them."""
        point = weights = None
        if self.dim is not None and self.recorder.opens_block:
            point = _core.as_float_array(action, "the action")
            if point.size != self.dim:
                raise ValueError(f"the action must keep {self.dim} coordinates, got {point.size}")
        if self.families is not None and self.recorder.opens_block:
            totals = family_weights(self.learner)
            weights = [totals.get(family, 0.0) for family in self.families]
        return point, weights

    def deliver_due(self) -> None:
        if len(self.late) > self.delay:
            self.deliver_oldest()

    def deliver_all(self) -> None:
        """If some are refused, the rest still arrive."""
        refusals = []
        while self.late:
            try:
                self.deliver_oldest()
            except Exception as refusal:
                refusals.append(refusal)
        if refusals:
            raise refusals[0]

    def deliver_oldest(self) -> None:
        self.arriving = self.late[0], getattr(self.learner, "rounds", None)
        row, gradient, action, modulus = self.late.popleft()
        known = {"at": action, "strong_convexity": modulus}
        try:
            self.learner.update(gradient, **{name: known[name] for name in self.keywords})
        except Exception as error:
            self.arriving = None, None
            prefix_row(error, row)
            name_row(error, row)
            raise

    def settle(self) -> None:
        """Count a round whose gradient was taken just as Ctrl-C came, and lose no late one."""
        if self.delay:
            taken = bool(self.late) and self.late[-1].row == self.recorder.rounds
            late, rounds_before = self.arriving
            missed = isinstance(rounds_before, int) and self.learner.rounds == rounds_before
            if late and missed and not (self.late and self.late[0] is late):
                self.late.appendleft(late)
        else:
            counts = isinstance(self.earlier_rounds, int)
            taken = counts and self.learner.rounds - self.earlier_rounds > self.recorder.rounds
        if taken:
            self.recorder.commit()


def family_weights(learner: Any) -> dict[str, float]:
    totals: dict[str, float] = {}
    for family, _, weight, _ in learner.experts():
        totals[family] = totals.get(family, 0.0) + weight
    return totals


def keywords_of(update: Any) -> set[str]:
    """Those of ours that it takes. `**keywords` stands for those of the method it overrides."""
    bases = type(getattr(update, "__self__", None)).__mro__
    names: set[str] = set()
    for method in update, *(vars(base)["update"] for base in bases if "update" in vars(base)):
        try:
            parameters = inspect.signature(method).parameters
        except (ValueError, TypeError):  # Some compiled methods have no signature.
            break
        names.update(parameters)
        if all(each.kind is not each.VAR_KEYWORD for each in parameters.values()):
            break
    return names & {"at", "strong_convexity"}
