"""Where a batch is played: on threads that share the fleet's memory, or on copies elsewhere."""

import contextlib
import re
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np

from ufo_fast import _core
from ufo_fast._arrays import Array
from ufo_fast._copies import custom_domain
from ufo_fast._sweep.cores import usable_cores
from ufo_fast.domains import Domain
from ufo_fast.fleet.data import Data, Key, Rows
from ufo_fast.saving import from_bytes

# Rows times a member's bytes. Less takes about a millisecond, as starting threads may.
SMALL_BATCH = 2**22
# An executor does not say how many workers it has. A task that finds no key left costs little.
THREAD_TASKS = 32
# A task costs Dask some milliseconds, which this many rows outweigh.
PART_ROWS, FEWEST_PARTS = 50_000, 8


def play_here(
    members: _core.Members, batch: _core.Batch, data: Data, executor: Executor | None
) -> Array:
    job = data.job(members, batch)
    is_small = len(batch) * members.template.__sizeof__() < SMALL_BATCH
    if data.calls_python or (is_small and executor is None):
        job.work()
        return job.commit(members)
    with contextlib.ExitStack() as stack:
        tasks = max(usable_cores(), THREAD_TASKS) if executor else usable_cores()
        executor = executor or stack.enter_context(ThreadPoolExecutor(tasks))
        try:
            for _ in _results(executor.submit(job.work) for _ in range(tasks)):
                pass
        except BaseException:
            job.stop()
            raise
    return job.commit(members)


@dataclass
class Part:
    """Some keys and their rows. It holds bytes, so a task that is run again starts afresh."""

    members: bytes
    domain: Domain | None
    keys: list[Key]
    places: Rows
    rows: Rows
    data: Data

    def play(self) -> tuple[Rows, bytes, Array]:
        members = _restored(self.members, self.domain)
        job = self.data.job(
            members, _core.Batch(tuple(self.keys[at] for at in self.places.tolist()))
        )
        try:
            job.work()
            outputs = job.commit(members)
        except Exception as error:
            _renumber(error, self.rows)
            raise
        return self.rows, members.to_bytes(), outputs


def play_elsewhere(
    members: _core.Members, batch: _core.Batch, data: Data, executor: Executor
) -> Array:
    """The fleet changes only once every part is back."""
    if not data.can_travel:
        raise TypeError("only ufo_fast's losses go to other processes; put yours in losses.Custom")
    data.job(members, batch)  # It checks the arguments.
    played: dict[Key, Any] = dict.fromkeys(batch.keys)
    outputs = np.zeros((len(batch), 0))
    futures = (executor.submit(part.play) for part in _parts(members, batch, data))
    with contextlib.closing(_results(futures)) as results:
        for rows, state, some in results:
            if (wider := some.shape[1] - outputs.shape[1]) > 0:
                outputs = np.pad(outputs, [(0, 0), (0, wider)])
            outputs[rows, : some.shape[1]] = some
            back = _core.Members.from_bytes(state, lambda _: members.template)
            played.update((key, back.get(key)) for key in back.keys)
    members.put(list(played.items()))
    return outputs


def _parts(members: _core.Members, batch: _core.Batch, data: Data) -> Iterator[Part]:
    """Runs of keys, with about as many rows in each."""
    keys, places = batch.keys, batch.places()
    counts = np.bincount(places)
    starts, order = np.r_[0, counts.cumsum()], np.argsort(places, kind="stable")
    shares = np.linspace(0, len(batch), max(FEWEST_PARTS, len(batch) // PART_ROWS) + 1)
    for first, stop in pairwise(np.unique(np.searchsorted(starts, shares)).tolist()):
        some, rows = _core.Members(members.template), np.sort(order[starts[first] : starts[stop]])
        found = ((key, members.get(key)) for key in keys[first:stop])
        some.put([(key, member) for key, member in found if member is not None])
        domain = custom_domain(members.template)
        yield Part(
            some.to_bytes(), domain, keys[first:stop], places[rows] - first, rows, data.take(rows)
        )


def _restored(state: bytes, domain: Domain | None) -> _core.Members:
    return _core.Members.from_bytes(state, lambda template: from_bytes(template, domain=domain))


def _renumber(error: Exception, rows: Rows) -> None:
    """Name a part's row by its place in the whole batch."""

    def in_batch(text: Any) -> Any:
        if not isinstance(text, str):
            return text
        return re.sub(r"^(in )?row (\d+)", lambda at: f"{at[1] or ''}row {rows[int(at[2])]}", text)

    if (row := vars(error).get("row")) is not None:
        vars(error)["row"], error.args = int(rows[row]), tuple(map(in_batch, error.args))
    elif notes := getattr(error, "__notes__", None):
        notes[-1] = in_batch(notes[-1])


def _results(futures: Iterable["Future[Any]"]) -> Generator[Any, None, None]:
    """As they come. The first failure is raised, and calls the others off."""
    # `as_completed` never hears of the futures that an executor cancels as it shuts down.
    done: SimpleQueue[Future[Any]] = SimpleQueue()
    waiting: set[Future[Any]] = set()
    try:
        for future in futures:
            waiting.add(future)
            future.add_done_callback(done.put)
        while waiting:
            with contextlib.suppress(Empty):  # A wait with no end can miss Ctrl-C.
                waiting.remove(future := done.get(timeout=0.05))
                yield future.result()
    finally:
        for future in waiting:
            future.cancel()
