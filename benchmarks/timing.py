"""Timing in turns, so that a change in the machine's load falls on every contender alike."""

import time
from collections.abc import Callable

import numpy as np

Work = Callable[[], object]


def seconds(work: Work) -> float:
    start = time.thread_time()
    work()
    return time.thread_time() - start


def in_turns(*contenders: Work, turns: int = 21) -> np.ndarray:
    """One row of times for each contender, after a turn to warm up."""
    return np.array([[seconds(work) for work in contenders] for _ in range(turns + 1)])[1:].T


def spread(ratios: np.ndarray | list[float]) -> str:
    """The median, and the range."""
    return f"{np.median(ratios):6.2f} ({np.min(ratios):.2f} to {np.max(ratios):.2f})"
