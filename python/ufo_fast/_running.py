"""The outer loop of `run` and `play`. Signal handlers and chunk generators get their turn here."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ufo_fast import _core
from ufo_fast._arrays import Array
from ufo_fast._blocks import Every, checked_every
from ufo_fast._chunks import (
    Losses,
    checked_loss,
    chunks_of,
    is_built_in,
    known_rounds,
    name_row,
    prefix_row,
)
from ufo_fast._fingerprint import Fingerprint
from ufo_fast._labels import Labels, require_order
from ufo_fast._players import seat
from ufo_fast._progress import progress_bar
from ufo_fast._stopping import check_stop
from ufo_fast.losses import Custom, Loss
from ufo_fast.trace import Trace


def require_learners_order(learner: object, labels: Labels) -> None:
    """Columns keep the order of its domain or bounds, or else of the first losses it played."""
    known = getattr(getattr(learner, "domain", None), "_column_labels", None)
    require_order(labels, known, "a loss", "the domain")
    if isinstance(learner, _core.Learner):
        first = learner._labels_or(labels)
        require_order(labels, first, "a loss", "the learner's")


class Game:
    """One call's rounds. Whoever plays them, Rust or Python, they go to one recorder."""

    def __init__(
        self,
        learner: Any,
        every: Every,
        delay: int = 0,
        actions: bool = False,
        weights: bool = False,
        certificate: dict[str, float] | None = None,
    ) -> None:
        """With `certificate`, each block ends with `regret_bound` of those arguments."""
        self.every, self.certificate = checked_every(every), certificate
        self.recorder = _core.Recorder(
            None if self.every == "log" else self.every,
            delay,
            actions,
            weights,
            certificate is not None,
            (certificate or {}).get("radius"),
        )
        self.seat = seat(learner, self.recorder, actions, weights, certificate)
        self.fingerprint: Fingerprint | None = Fingerprint()
        self.sample: tuple[int, Array, float] | None = None
        self.current: tuple[Any, int] = None, 0  # A chunk, and the rounds before it.

    def play(self, losses: Losses | Iterable[Losses], progress: bool = False) -> Trace:
        try:
            rounds = known_rounds(losses) if progress else None
            with progress_bar(progress, rounds, "round") as advance:
                for chunk in chunks_of(losses):
                    self.play_chunk(chunk, advance)
            self.seat.deliver_all()
            return self.trace()
        except BaseException as error:
            self.seat.settle()
            try:
                self.seat.deliver_all()
            except Exception as later:
                error.add_note(f"A late gradient was refused too: {later}")
            vars(error)["partial"] = partial = self.trace()
            name_row(error, partial.rounds)
            raise

    def play_chunk(self, chunk: Losses, advance: Callable[[int], object]) -> None:
        built_in, rounds = is_built_in(chunk), len(chunk)
        if labels := getattr(chunk, "_column_labels", None):
            require_learners_order(self.seat.learner, labels)
        if rounds and not built_in:
            self.fingerprint = None
        self.current = chunk, self.recorder.rounds
        # A fingerprint knows only the name of a user's function, so its last loss is kept too.
        is_users = not built_in or isinstance(chunk, Custom)
        row = 0
        if is_built_in(chunk) and self.seat.in_core and not chunk._calls_python:
            row = self.play_in_core(chunk, rounds - is_users, advance)
        modulus = getattr(chunk, "strong_convexity", 0.0)
        for t in range(row, rounds):
            check_stop()
            self.play_round(chunk, t, modulus, built_in, sampled=is_users and t in (0, rounds - 1))
            advance(1)
        self.extend_fingerprint()

    def play_in_core(self, chunk: Loss, stop: int, advance: Callable[[int], object]) -> int:
        """The rows before `stop`. Returns the next."""
        row = 0
        while row < stop:
            check_stop()
            try:
                first, row = row, self.recorder.advance(self.seat.learner, chunk, row, stop)
            except Exception as error:
                if isinstance(chunk, Custom) and not hasattr(error, "row"):  # The function's own.
                    prefix_row(error, self.recorder.rounds)
                raise
            self.extend_fingerprint()
            advance(row - first)
        return row

    def play_round(self, chunk: Any, t: int, modulus: float, built_in: bool, sampled: bool) -> None:
        row = self.current[1] + t
        try:
            action = self.seat.predict()
            point = self.seat.as_point(action) if sampled or not built_in else None
            if built_in:
                loss, gradient = chunk._tangent(t, action)
            else:
                loss, gradient = checked_loss(chunk.value(t, action)), chunk.gradient(t, action)
            self.seat.learn(action, loss, gradient, modulus, point)
        except Exception as error:
            prefix_row(error, row)
            raise
        if sampled and point is not None:
            self.sample = row, point, loss
        self.seat.deliver_due()

    def extend_fingerprint(self) -> None:
        """To the rounds that have been played, which are still in cache."""
        if self.fingerprint is not None:
            chunk, before = self.current
            first, stop = self.fingerprint.rounds - before, self.recorder.rounds - before
            self.fingerprint = self.fingerprint.plus(chunk, first, stop)

    def trace(self) -> Trace:
        self.extend_fingerprint()
        total_loss, sums, actions, weights, _ = self.recorder.finish()
        dim, families = self.seat.dim, self.seat.families
        trace = Trace(
            self.recorder.rounds,
            total_loss,
            sums,
            self.every,
            None if dim is None else actions.reshape(len(sums), dim),
            None if families is None else weights.reshape(len(sums), len(families)),
            families,
        )
        trace._sample = self.sample
        if self.fingerprint is not None:
            trace.fingerprint = self.fingerprint.digest()
        return trace

    def certificates(self) -> Array | None:
        """One for each block, after `play`."""
        if self.certificate is None:
            return None
        _, sums, _, _, of_whole_blocks = self.recorder.finish()
        last = self.seat.learner.regret_bound(**self.certificate)
        return np.append(of_whole_blocks, last)[: len(sums)]
