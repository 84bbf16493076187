"""Every learner on every problem with every seed, on any executor."""

import itertools
import os
import time
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from dataclasses import dataclass
from threading import Event
from typing import Any

from ufo_fast._play import any_chunks_of, block_length, known_rounds, play, require_methods
from ufo_fast._progress import progress_bar
from ufo_fast.hindsight import regret
from ufo_fast.learners.base import Learner
from ufo_fast.losses import Loss

Row = dict[str, Any]
MakeProblem = Callable[[Any], tuple[Any, Any]]
MakeLearner = Callable[[Any, Any], Any]

CURVE_POINTS = 1000
STREAM_BLOCK = 1000


def sweep(
    learners: Mapping[str, MakeLearner],
    problems: Mapping[str, MakeProblem],
    seeds: Iterable[Any],
    *,
    every: int | None = None,
    executor: Executor | None = None,
    progress: bool = False,
) -> list[Row]:
    """Play each learner on each problem with each seed, and return one dict for each task.

    `problems` maps a name to `f(seed) -> (domain, losses)`, and `learners` maps a name to
    `f(domain, losses) -> learner`. A row holds `learner`, `problem`, `seed`, `total_loss`, `regret`
    (after each block of `every` rounds), `seconds` (of play), `error`, `rounds` and `every`. Rows
    are ordered by learner, then problem, then seed.

    A task that fails has the exception's text in `error`, and `None` for what it did not reach.
    `regret` is also `None` for losses of your own, whose best action is unknown.

    By default `every` leaves at most 1,000 blocks, or is 1,000 if the length is unknown, and tasks
    run on one thread for each core. An `executor` is left open. After Ctrl-C, the exception's
    `partial` holds the finished rows.

    >>> import ufo_fast as uf
    >>> def coin(seed):
    ...     return uf.Box(-1, 1, dim=1), uf.losses.Linear([[1.0], [(-1.0) ** seed]])
    >>> rows = uf.sweep({"OGD": lambda domain, _: uf.OGD(domain, lipschitz=1)}, {"c": coin}, [0, 1])
    >>> [(row["seed"], row["total_loss"], row["regret"].tolist()) for row in rows]
    [(0, -1.0, [1.0, 1.0]), (1, 1.0, [0.0, 1.0])]
    """
    check_factories(learners, "learners", "f(domain, losses) -> learner")
    check_factories(problems, "problems", "f(seed) -> (domain, losses)")
    if not isinstance(seeds, Iterable):
        raise TypeError(f"seeds must be an iterable, such as range(8), got {seeds!r}")
    every = None if every is None else block_length(every)
    if executor is not None:
        require_methods(executor, "executor", "submit")

    with ExitStack() as cleanup:
        stop = None
        if executor is None:
            executor, stop = cleanup.enter_context(ThreadPoolExecutor(os.cpu_count())), Event()
            cleanup.callback(stop.set)  # Ctrl-C reaches only the main thread.
        tasks = [
            Task(learner, problem, seed, learners[learner], problems[problem], every, stop)
            for learner, problem, seed in itertools.product(learners, problems, seeds)
        ]
        return gather(tasks, executor, progress)


def check_factories(factories: Mapping[str, Any], name: str, signature: str) -> None:
    if not isinstance(factories, Mapping):
        raise TypeError(f"{name} must map each name to {signature}, got {type(factories).__name__}")
    for key, factory in factories.items():
        if not callable(factory):
            raise TypeError(f"{name}[{key!r}] must be {signature}, got {type(factory).__name__}")


@dataclass(frozen=True)
class Task:
    """One row's work. The worker makes the data, so only the two functions travel."""

    learner: str
    problem: str
    seed: Any
    make_learner: MakeLearner
    make_problem: MakeProblem
    every: int | None
    stop: Event | None

    def row(self, error: BaseException | None = None) -> Row:
        return {
            "learner": self.learner,
            "problem": self.problem,
            "seed": self.seed,
            "total_loss": None,
            "regret": None,
            "seconds": None,
            "error": None if error is None else describe(error),
            "rounds": None,
            "every": None,
        }

    def perform(self) -> Row:
        row = self.row()
        try:
            self.measure(row)
        except Exception as error:  # As text, since not every exception survives pickling.
            row["error"] = describe(error)
        return row

    def measure(self, row: Row) -> None:
        domain, losses = self.make_problem(self.seed)
        learner = self.make_learner(domain, losses)
        chunks = self.stoppable(losses)
        first = list(itertools.islice(chunks, 1))
        built_in = all(is_built_in(chunk, Loss) for chunk in first)
        loop: Any = Learner.run if built_in and is_built_in(learner, Learner) else play

        began = time.perf_counter()
        trace = loop(learner, itertools.chain(first, chunks), every=self.every or block_for(losses))
        row["seconds"] = time.perf_counter() - began
        row.update(total_loss=trace.total_loss, rounds=trace.rounds, every=trace.every)
        if built_in:
            if known_rounds(losses) is None:  # A stream is used up, or may not repeat itself.
                losses = self.stoppable(self.make_problem(self.seed)[1])
            row["regret"] = regret(trace, losses, domain)

    def stoppable(self, losses: Any) -> Iterator[Any]:
        """The same rounds, in slices between which the sweep can call the task off."""
        for chunk in any_chunks_of(losses):
            for piece in slices(chunk) if is_built_in(chunk, Loss) else [chunk]:
                if self.stop is not None and self.stop.is_set():
                    raise CancelledError
                yield piece


def is_built_in(value: object, base: type) -> bool:
    """Not so a user's subclass, whose own methods only `play` would call."""
    return isinstance(value, base) and type(value).__module__.startswith("ufo_fast.")


def slices(losses: Any) -> Iterator[Loss]:
    """Some tens of milliseconds of work each, at O(d^2) a round."""
    rows = min(max(2**23 // max(losses.dim, 1) ** 2, 16), 2**16)
    return (losses[start : start + rows] for start in range(0, len(losses), rows))


def block_for(losses: Any) -> int:
    rounds = known_rounds(losses)
    return STREAM_BLOCK if rounds is None else max(1, -(-rounds // CURVE_POINTS))


def describe(error: BaseException) -> str:
    return "".join(traceback.format_exception_only(error)).strip()


def gather(tasks: list[Task], executor: Executor, progress: bool) -> list[Row]:
    futures: dict[Future[Row], Task] = {}
    try:
        with progress_bar(progress, len(tasks), "task") as advance:
            for task in tasks:
                futures[submit(task, executor)] = task
            for _ in as_completed(futures):
                advance(1)
    except BaseException as error:
        finished = [outcome(future, task) for future, task in futures.items() if future.done()]
        vars(error)["partial"] = finished
        for future in futures:
            future.cancel()
        raise
    return [outcome(future, task) for future, task in futures.items()]


def outcome(future: Future[Row], task: Task) -> Row:
    """A task can also fail outside `perform`: it may not pickle, or its worker may die."""
    error = CancelledError() if future.cancelled() else future.exception()
    return future.result() if error is None else task.row(error)


def submit(task: Task, executor: Executor) -> Future[Row]:
    """Some executors refuse a task at once, and others through its future."""
    try:
        return executor.submit(task.perform)
    except Exception as error:
        refused: Future[Row] = Future()
        refused.set_exception(error)
        return refused
