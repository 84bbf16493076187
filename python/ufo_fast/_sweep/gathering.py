"""Handing tasks to an executor, and making rows of what comes back."""

import contextlib
import dataclasses
from collections import defaultdict
from collections.abc import Callable, Hashable
from concurrent.futures import CancelledError, Executor, Future
from queue import Empty, SimpleQueue

import numpy as np

from ufo_fast._arrays import Array
from ufo_fast._progress import progress_bar
from ufo_fast._stopping import Stop
from ufo_fast._sweep.cores import one_blas_thread
from ufo_fast._sweep.task import Outcome, Row, Task, describe
from ufo_fast.curve import Curve

OTHER_LOSSES = (
    "ValueError: the learners did not meet the same losses and domain with this seed; "
    "the problem must depend on its seed alone, and not on a global state such as np.random.seed's"
)


def gather(tasks: list[Task], executor: Executor, stop: Stop, progress: bool) -> list[Row]:
    """The first task of each group also solves for the best action, on behalf of the others.

    If it fails, or another meets other losses, then one of those is done again and solves.
    """
    ledger = Ledger(tasks)
    solvers = {task.group: index for index, task in reversed(list(enumerate(tasks)))}
    batch = {index: solvers[task.group] == index for index, task in enumerate(tasks)}
    try:
        with one_blas_thread(), progress_bar(progress, len(tasks), "task") as advance:
            perform(batch, ledger, executor, stop, advance)
            while not stop.is_set() and (batch := dict.fromkeys(ledger.unsolved(), True)):
                perform(batch, ledger, executor, stop, lambda count: None)
    except BaseException as error:
        vars(error)["partial"] = [ledger.row(i) for i in range(len(tasks)) if ledger.is_finished(i)]
        raise
    return [ledger.row(index) for index in range(len(tasks))]


class Ledger:
    """The tasks' outcomes so far."""

    def __init__(self, tasks: list[Task]) -> None:
        self.tasks = tasks
        self.outcomes: dict[int, Outcome] = {}
        # For each group, all that its tasks met, with the best action's losses there if known.
        self.bests: dict[Hashable, dict[Hashable, Array | str | None]] = defaultdict(dict)

    def enter(self, index: int, outcome: Outcome) -> None:
        bests = self.bests[self.tasks[index].group]
        if outcome.met is not None and bests.get(outcome.met) is None:
            bests[outcome.met] = outcome.best
        self.outcomes[index] = outcome

    def is_finished(self, index: int) -> bool:
        if (outcome := self.outcomes.get(index)) is None:
            return False
        return outcome.met is None or self.bests[self.tasks[index].group][outcome.met] is not None

    def unsolved(self) -> list[int]:
        """One task for each solve that is still needed."""
        waiting = [index for index in range(len(self.tasks)) if not self.is_finished(index)]
        return list({(self.tasks[i].group, self.outcomes[i].met): i for i in waiting}.values())

    def row(self, index: int) -> Row:
        task = self.tasks[index]
        outcome = self.outcomes.get(index) or task.unplayed(CancelledError())
        row, bests = dict(outcome.row), self.bests[task.group]
        if outcome.met is not None:
            best = bests[outcome.met]
            if isinstance(best, np.ndarray):
                row["regret"] = Curve.of(np.cumsum(row["losses"] - best), row["ends"], row["every"])
                row["error"] = OTHER_LOSSES if len(bests) > 1 else None
            else:
                row["error"] = best or describe(CancelledError())
        return row


def perform(
    batch: dict[int, bool],
    ledger: Ledger,
    executor: Executor,
    stop: Stop,
    advance: Callable[[int], object],
) -> None:
    """Do these tasks, each of which solves or not. Cancelling one calls off the rest."""
    futures: dict[Future[Outcome], int] = {}
    # `as_completed` never hears of the futures that an executor cancels as it shuts down.
    done: SimpleQueue[Future[Outcome]] = SimpleQueue()
    try:
        for index, solves in batch.items():
            future = submit(dataclasses.replace(ledger.tasks[index], solves=solves), executor)
            futures[future] = index
            future.add_done_callback(done.put)
        for _ in batch:
            if next_of(done).cancelled():
                break
            advance(1)
    finally:
        finished = [future for future in futures if future.done() and not future.cancelled()]
        if len(finished) < len(batch):
            stop.set()
            for future in futures:
                future.cancel()
        for future in finished:
            # A task can also fail outside its own code: it may not pickle, or its worker may die.
            index, error = futures[future], future.exception()
            outcome = future.result() if error is None else ledger.tasks[index].unplayed(error)
            ledger.enter(index, outcome)


def next_of(done: "SimpleQueue[Future[Outcome]]") -> Future[Outcome]:
    while True:  # A wait with no end can miss Ctrl-C.
        with contextlib.suppress(Empty):
            return done.get(timeout=0.1)


def submit(task: Task, executor: Executor) -> Future[Outcome]:
    """Some executors refuse a task at once, and others through its future."""
    try:
        return executor.submit(task.perform)
    except Exception as error:
        refused: Future[Outcome] = Future()
        refused.set_exception(error)
        return refused
