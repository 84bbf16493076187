"""The outer loop of `run`. Signal handlers and chunk generators get their turn here."""

from collections.abc import Iterable, Iterator

from ufo_fast import _core
from ufo_fast._labels import in_one_order
from ufo_fast._progress import progress_bar
from ufo_fast.trace import Trace


def chunks_of(losses: _core.Loss | Iterable[_core.Loss]) -> Iterator[_core.Loss]:
    """One loss object, or each of an iterable of them."""
    is_one = isinstance(losses, _core.Loss) or not isinstance(losses, Iterable)
    for chunk in in_one_order([losses] if is_one else losses):  # type: ignore[arg-type]
        if not isinstance(chunk, _core.Loss):
            raise TypeError(
                "losses must come from ufo_fast.losses, alone or in an iterable, "
                f"got {type(chunk).__name__}; ufo_fast.play takes losses of your own"
            )
        for method in ("value", "gradient"):
            if getattr(type(chunk), method) is not getattr(_core.Loss, method):
                raise TypeError(
                    f"losses must not override {method}, which only ufo_fast.play would call, "
                    f"got {type(chunk).__name__}"
                )
        yield chunk


def run(
    learner: _core.Learner,
    losses: _core.Loss | Iterable[_core.Loss],
    record_actions: bool,
    record_weights: bool,
    every: int,
    progress: bool,
) -> Trace:
    families = tuple(learner._families())
    if record_weights and not families:
        raise ValueError(f"record_weights needs experts, and {type(learner).__name__} has none")
    recorder = _core.Recorder(learner, every, bool(record_actions), bool(record_weights))

    def trace() -> Trace:
        rounds, total_loss, sums, actions, weights = recorder.finish()
        return Trace(
            rounds,
            total_loss,
            sums,
            recorder.every,
            actions.reshape(-1, learner.dim) if record_actions else None,
            weights.reshape(-1, len(families)) if record_weights else None,
            families if record_weights else None,
        )

    try:
        with progress_bar(progress, _known_rounds(losses), "round") as advance:
            for chunk in chunks_of(losses):
                row = 0
                while row < len(chunk):
                    first, row = row, recorder.advance(chunk, row)
                    advance(row - first)
        return trace()
    except BaseException as error:
        attach_partial(error, trace())
        raise


def attach_partial(error: BaseException, partial: Trace) -> None:
    """Give the exception the rounds so far, and make sure that it names the next row."""
    vars(error)["partial"] = partial
    if not str(error).startswith(f"row {partial.rounds}:"):
        error.add_note(f"in row {partial.rounds}")


def _known_rounds(losses: _core.Loss | Iterable[_core.Loss]) -> int | None:
    at_hand = isinstance(losses, _core.Loss | list | tuple)
    return sum(map(len, chunks_of(losses))) if at_hand else None
