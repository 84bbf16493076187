"""One learner on one problem with one seed."""

import copy
import functools
import random
import time
import traceback
import uuid
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ufo_fast._arrays import Array
from ufo_fast._blocks import Every
from ufo_fast._chunks import (
    checked_vector,
    chunks_of,
    is_built_in,
    is_stream,
    known_rounds,
    require_methods,
)
from ufo_fast._running import Game
from ufo_fast._stopping import Stop, check_stop, current_stop
from ufo_fast._sweep.cores import one_blas_thread
from ufo_fast.domains import Ball, Domain
from ufo_fast.hindsight.blocks import BestLosses, best_losses
from ufo_fast.hindsight.curves import is_within
from ufo_fast.hindsight.pieces import whole_piece
from ufo_fast.hindsight.regions import region_of

Row = dict[str, Any]
MakeProblem = Callable[[Any], tuple[Any, Any]]
MakeLearner = Callable[[Any, Any], Any]

CURVE_POINTS = 1000
STREAM_BLOCK = 1000
USED_UP = (
    "the problem's losses gave no rounds; a generator is used up if the learner's function reads "
    "it, or if several tasks share it"
)
MEASURES = (
    *("total_loss", "regret", "seconds", "error", "rounds", "every"),
    *("ends", "losses", "certificate"),
)
USED_UP_BY_DRAWING = (
    np.random.Generator,
    np.random.BitGenerator,
    np.random.RandomState,
    np.random.SeedSequence,
    random.Random,
)


@dataclass
class Outcome:
    """A row without its regret, and what that needs."""

    row: Row
    # It tells apart the domains and losses that were met. None if no regret can be had.
    met: tuple[Any, ...] | None = None
    # The best action's loss in each block, or why it is unknown. None if it was left to another.
    best: Array | str | None = None


@dataclass(frozen=True)
class Task:
    """One row's work. The worker makes the data, so only the two functions travel."""

    learner: str
    problem: str
    seed: Any
    make_learner: MakeLearner
    make_problem: MakeProblem
    every: Every | None
    running: bool
    stop: Stop
    group: Hashable  # Tasks of one group should meet the same losses, and so can share a solve.
    solves: bool = False
    token: uuid.UUID = field(default_factory=uuid.uuid4)  # Dask would merge equal tasks.

    def unplayed(self, error: BaseException | None = None) -> Outcome:
        row = {"learner": self.learner, "problem": self.problem, "seed": self.seed}
        row |= dict.fromkeys(MEASURES)
        return Outcome(row if error is None else row | {"error": describe(error)})

    def perform(self) -> Outcome:
        outcome, outer_stop = self.unplayed(), current_stop.set(self.stop)
        try:
            with one_blas_thread():
                self.measure(outcome)
        except Exception as error:  # As text, since not every exception survives pickling.
            outcome.row["error"] = describe(error)
        finally:
            current_stop.reset(outer_stop)
        return outcome

    def measure(self, outcome: Outcome) -> None:
        check_stop()
        is_stateful = isinstance(self.seed, USED_UP_BY_DRAWING)
        domain, losses = self.make_problem(copy.deepcopy(self.seed) if is_stateful else self.seed)
        learner = self.make_learner(domain, losses)
        every = self.every or block_for(losses)
        with ExitStack() as cleanup:
            way = every, self.running, is_stream(losses)

            @functools.cache
            def solver() -> BestLosses:  # On demand, as losses of the user's own need no domain.
                return cleanup.enter_context(best_losses(region_of(domain), *way))

            tap = Tap(solver if self.solves else None)
            certificate = certificate_arguments(learner, domain)
            is_ours = type(learner).__module__.startswith("ufo_fast.learners")
            game = Game(learner if is_ours else Watched(learner), every, certificate=certificate)
            began = time.perf_counter()
            trace = game.play(tap.passing(losses))
            if is_stream(losses) and not trace.rounds:
                raise ValueError(USED_UP)
            outcome.row.update(
                seconds=time.perf_counter() - began - tap.seconds,
                total_loss=trace.total_loss,
                rounds=trace.rounds,
                every=trace.every,
                ends=trace.ends,
                losses=trace.losses,
                certificate=game.certificates(),
            )
            if trace.fingerprint is not None:
                place = region_of(domain).reach.tobytes(), domain.center.tobytes(), domain.diameter
                outcome.met, outcome.best = (trace.fingerprint, trace.rounds, *place), tap.finish()


def certificate_arguments(learner: Any, domain: Any) -> dict[str, float] | None:
    """Those with which its `regret_bound` answers, if it has one."""
    with suppress(AttributeError, TypeError, ValueError):
        learner.regret_bound()
        return {}
    with suppress(AttributeError, TypeError, ValueError):
        # With no domain of its own, it needs a radius about its start that takes in the problem's.
        reach = domain.radius if isinstance(domain, Ball) else domain.diameter
        radius = float(np.linalg.norm(learner.predict() - domain.center) + reach)
        learner.regret_bound(radius=radius)
        return {"radius": radius}
    return None


class Tap:
    """It shows each chunk to the solver as it is played, since a stream may not repeat itself."""

    def __init__(self, solver: Callable[[], BestLosses] | None) -> None:
        self.solver, self.seconds = solver, 0.0
        self.failure: str | None = None

    def passing(self, losses: Any) -> Iterator[Any]:
        for chunk in chunks_of(losses):
            yield chunk
            if is_built_in(chunk):
                self.show(chunk)
            elif len(chunk):  # Such losses may answer the learner, and then have no best action.
                self.solver = None

    def show(self, chunk: Any) -> None:
        if self.solver is not None and len(chunk):
            began = time.perf_counter()
            try:
                best = self.solver()
                best.add(whole_piece(chunk, best.rounds, best.total.region.domain))
            except Exception as error:  # The play is still worth finishing.
                self.solver, self.failure = None, describe(error)
            self.seconds += time.perf_counter() - began

    def finish(self) -> Array | str | None:
        try:
            return self.failure if self.solver is None else self.solver().finish()
        except Exception as error:
            return describe(error)


class Watched:
    """A learner of the user's own, which must keep to its `domain` if it has one."""

    def __init__(self, learner: Any) -> None:
        require_methods(learner, "learner", "predict", "update")
        self._learner = learner

    def __getattr__(self, name: str) -> Any:
        return getattr(self._learner, name)

    def predict(self) -> Any:
        action, domain = self._learner.predict(), getattr(self._learner, "domain", None)
        if isinstance(domain, Domain):
            point = checked_vector(action, "the action", (domain.dim,)).reshape(-1)
            if not is_within(domain, point):
                raise ValueError(f"the learner left its domain, {domain!r}, for {point}")
        return action


def block_for(losses: Any) -> int:
    rounds = known_rounds(losses)
    return STREAM_BLOCK if rounds is None else max(1, -(-rounds // CURVE_POINTS))


def describe(error: BaseException) -> str:
    return "".join(traceback.format_exception_only(error)).strip()
