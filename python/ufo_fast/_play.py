"""`run` as a Python loop, for learners and losses that are not the core's."""

import functools
import inspect
import math
from array import array
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np

from ufo_fast._core import as_float_array
from ufo_fast._labels import in_one_order
from ufo_fast._progress import progress_bar
from ufo_fast._running import attach_partial
from ufo_fast.trace import Trace


class Player(Protocol):
    """All that `play` asks of a learner."""

    def predict(self) -> Any: ...
    def update(self, gradient: Any, /) -> object: ...


class Losses(Protocol):
    """All that `play` asks of losses."""

    def __len__(self) -> int: ...
    def value(self, t: int, x: Any, /) -> float: ...
    def gradient(self, t: int, x: Any, /) -> Any: ...


def play(
    learner: Player,
    losses: Losses | Iterable[Losses],
    *,
    record_actions: bool = False,
    record_weights: bool = False,
    every: int = 1,
    progress: bool = False,
) -> Trace:
    """Play any learner against any losses, with the arguments and the `Trace` of `run`.

    A learner needs `predict()` and `update(gradient)`, and `experts()` for `record_weights`. If its
    `update` takes `strong_convexity`, it gets the losses' own, or 0. Losses need `len`,
    `value(t, x)` and `gradient(t, x)`. If a round fails, the exception names its row, and its
    `partial` is the `Trace` of the rounds before.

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
    game = Game(learner, every, record_actions, record_weights)
    try:
        with progress_bar(progress, known_rounds(losses), "round") as advance:
            for chunk in any_chunks_of(losses):
                game.play(chunk, advance)
        return game.trace()
    except BaseException as error:
        game.settle()
        attach_partial(error, game.trace())
        raise


def known_rounds(losses: Any) -> int | None:
    """None for a stream, whose length only reading it would tell."""
    at_hand = hasattr(losses, "gradient") or isinstance(losses, list | tuple)
    return sum(map(len, any_chunks_of(losses))) if at_hand else None


def block_length(every: float) -> int:
    """A float such as 1e6 will do, as it does in `run`."""
    length = as_float_array(every, "every")
    if length.ndim or not (length >= 1 and float(length).is_integer()):
        raise ValueError(f"every must be a whole number, at least 1, got {every}")
    return int(every)


def any_chunks_of(losses: Any) -> Iterator[Losses]:
    """One object with the methods of losses, or each of an iterable of them."""
    alone = hasattr(losses, "gradient") or not isinstance(losses, Iterable)
    for chunk in in_one_order([losses] if alone else losses):
        require_methods(chunk, "losses", "__len__", "value", "gradient")
        yield chunk


def require_methods(value: object, name: str, *methods: str) -> None:
    if isinstance(value, type):
        raise TypeError(f"{name} must be an instance, got the class {value.__name__}")
    if not all(callable(getattr(value, method, None)) for method in methods):
        raise TypeError(f"{name} must have {', '.join(methods)}; got {type(value).__name__}")


class Tally(NamedTuple):
    """The sums move in one assignment, so that Ctrl-C cannot come between them."""

    rounds: int = 0
    block_loss: float = 0.0
    total_loss: float = 0.0
    shed: float = 0.0  # What rounding has taken from the total.

    def plus(self, loss: float, opens_block: bool) -> "Tally":
        """The total takes Knuth's error-free addition, as in the core."""
        if not math.isfinite(loss):
            raise ValueError(f"the loss must be finite, got {loss}")
        block, total = (0.0 if opens_block else self.block_loss) + loss, self.total_loss + loss
        taken = total - self.total_loss
        shed = self.shed + ((self.total_loss - (total - taken)) + (loss - taken))
        if not (math.isfinite(total + shed) and math.isfinite(block)):
            raise OverflowError("the summed loss leaves the range of float64")
        return Tally(self.rounds + 1, block, total, shed)


class Game:
    """A learner, and the record of its rounds."""

    def __init__(self, learner: Any, every: int, actions: bool, weights: bool) -> None:
        require_methods(learner, "learner", "predict", "update")
        self.learner = learner
        self.every = block_length(every)
        if weights and not hasattr(learner, "experts"):
            raise ValueError(f"record_weights needs experts, and {type(learner).__name__} has none")
        self.families = tuple(family_weights(learner)) if weights else None
        self.dim = np.size(learner.predict()) if actions else 0
        self.actions = array("d") if actions else None
        self.weights = array("d") if weights else None
        self.closed_blocks = array("d")
        self.tally = self.pending = Tally()
        self.earlier_rounds = getattr(learner, "rounds", None)
        self.takes_modulus = takes_modulus(learner.update)

    def play(self, losses: Losses, advance: Callable[[int], object]) -> None:
        update = self.learner.update
        if self.takes_modulus:
            modulus = getattr(losses, "strong_convexity", 0.0)
            update = functools.partial(update, strong_convexity=modulus)
        for t in range(len(losses)):
            try:
                self.round(losses, t, update)
            except (ValueError, OverflowError) as error:
                if type(error) in (ValueError, OverflowError):  # A subclass may read its `args`.
                    error.args = (f"row {self.tally.rounds}: {error}",)
                raise
            advance(1)

    def round(self, losses: Losses, t: int, update: Callable[[Any], object]) -> None:
        action = self.learner.predict()
        opens_block = self.tally.rounds % self.every == 0
        if opens_block:
            if self.tally.rounds:
                self.closed_blocks.append(self.tally.block_loss)
            self.record(action)
        loss = losses.value(t, action)
        if type(loss) is not float:
            loss = as_float_array(loss, "the loss").item()
        gradient = losses.gradient(t, action)
        self.pending = self.tally.plus(loss, opens_block)
        update(gradient)
        self.tally = self.pending

    def record(self, action: Any) -> None:
        if self.actions is not None:
            point = as_float_array(action, "the action")
            if point.size != self.dim:
                raise ValueError(f"the action must keep {self.dim} coordinates, got {point.size}")
            self.actions.frombytes(point.tobytes())
        if self.weights is not None and self.families is not None:
            totals = family_weights(self.learner)
            self.weights.extend([totals.get(family, 0.0) for family in self.families])

    def settle(self) -> None:
        """Count a round whose `update` returned just as Ctrl-C came."""
        counts = isinstance(self.earlier_rounds, int)
        if counts and self.learner.rounds - self.earlier_rounds == self.pending.rounds:
            self.tally = self.pending

    def trace(self) -> Trace:
        """A round that failed may have opened a block, which is left out."""
        rounds, block_loss, total_loss, shed = self.tally
        blocks = -(-rounds // self.every)

        def table(values: "array[float] | None", width: int) -> Any:
            if values is None:
                return None
            return np.array(values[: blocks * width]).reshape(blocks, width)

        return Trace(
            rounds=rounds,
            total_loss=total_loss + shed,
            losses=np.append(self.closed_blocks, block_loss)[:blocks],
            every=self.every,
            actions=table(self.actions, self.dim),
            weights=table(self.weights, len(self.families or ())),
            families=self.families,
        )


def family_weights(learner: Any) -> dict[str, float]:
    totals: dict[str, float] = {}
    for family, _, weight, _ in learner.experts():
        totals[family] = totals.get(family, 0.0) + weight
    return totals


def takes_modulus(update: Callable[..., object]) -> bool:
    try:
        return "strong_convexity" in inspect.signature(update).parameters
    except ValueError:  # Some compiled methods have no signature.
        return False
