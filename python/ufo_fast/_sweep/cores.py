"""Keeping a sweep's threads, and those of BLAS, to the cores that there are."""

import os
from contextlib import AbstractContextManager

from threadpoolctl import get_cached_controller


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):  # Not on macOS or Windows.
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def one_blas_thread() -> AbstractContextManager[object]:
    """Some libraries have a limit for each thread, so the caller and each task both set one.

    One that is at 1 already is left alone: a task that outlives its sweep would restore that 1.
    """
    blas = get_cached_controller().select(user_api="blas")
    threaded = [library["filepath"] for library in blas.info() if library["num_threads"] != 1]
    limit: AbstractContextManager[object] = blas.select(filepath=threaded).limit(limits=1)
    return limit
