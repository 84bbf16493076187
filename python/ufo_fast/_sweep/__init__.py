"""Every learner on every problem with every seed, on any executor."""

import copy
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any

import numpy as np

from ufo_fast._blocks import Every, checked_every
from ufo_fast._chunks import require_methods
from ufo_fast._stopping import Stop
from ufo_fast._sweep.cores import usable_cores
from ufo_fast._sweep.gathering import gather
from ufo_fast._sweep.task import MakeLearner, MakeProblem, Row, Task


def sweep(
    learners: Mapping[str, MakeLearner],
    problems: Mapping[str, MakeProblem],
    seeds: Iterable[Any],
    *,
    every: Every | None = None,
    running: bool = False,
    executor: Executor | None = None,
    progress: bool = False,
) -> list[Row]:
    """Play each learner on each problem with each seed, and return one dict for each task.

    `problems` maps a name to `f(seed) -> (domain, losses)`, and `learners` maps a name to
    `f(domain, losses) -> learner`. A row holds `learner`, `problem`, `seed`, `total_loss`,
    `seconds` (of play), `error`, `rounds` and `every`. For each block it holds `ends`, `losses`,
    `regret` (as `uf.regret` gives it, with `running`) and `certificate` (`regret_bound()`). Rows
    are ordered by learner, then problem, then seed.

    A task that fails has the exception's text in `error`, and `None` for what it did not reach.
    `regret` is also `None` for losses of your own, which may answer the learner.

    By default `every` leaves at most 1,000 blocks, or is 1,000 if the length is unknown, and tasks
    run on one thread for each usable core. An `executor` is left open. After Ctrl-C, the
    exception's `partial` holds the finished rows.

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
    every = None if every is None else checked_every(every)
    if executor is not None:
        if hasattr(executor, "get_executor"):  # Dask's Client
            executor = executor.get_executor()
        require_methods(executor, "executor", "submit")

    stop, seeds = Stop(), with_own_generators(seeds)
    tasks = [
        Task(learner, problem, seed, make_learner, make_problem, every, bool(running), stop, group)
        for learner, make_learner in learners.items()
        for problem, make_problem in problems.items()
        for place, seed in enumerate(seeds)
        for group in [(problem, place, learner if seed is None else None)]
    ]
    if executor is not None:
        return gather(tasks, executor, stop, progress)
    threads = ThreadPoolExecutor(usable_cores())
    try:
        return gather(tasks, threads, stop, progress)
    finally:  # A task that is called off may be inside the user's code, which need not hurry.
        threads.shutdown(wait=not stop.is_set())


def with_own_generators(seeds: Iterable[Any]) -> list[Any]:
    """Tasks draw from copies, so a generator that comes again gives way to a child of its own."""
    parents: dict[int, np.random.Generator] = {}
    listed = list(seeds)
    for place, seed in enumerate(listed):
        if id(seed) in parents:
            listed[place] = parents[id(seed)].spawn(1)[0]
        elif isinstance(seed, np.random.Generator):
            parents[id(seed)] = copy.deepcopy(seed)
    return listed


def check_factories(factories: Mapping[str, Any], name: str, signature: str) -> None:
    if not isinstance(factories, Mapping):
        raise TypeError(f"{name} must map each name to {signature}, got {type(factories).__name__}")
    for key, factory in factories.items():
        if not callable(factory):
            raise TypeError(f"{name}[{key!r}] must be {signature}, got {type(factory).__name__}")
