"""A whole sweep, with its data and its regret curves, on one thread and on several, in turns."""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import ufo_fast as uf

DIM, ROUNDS, SEEDS = 8, 200_000, range(4)
LEARNERS = {
    "AutoUFO": lambda domain, losses: uf.AutoUFO(domain),
    "UFO": lambda domain, losses: uf.UFO(
        domain, lipschitz=losses.lipschitz(domain), horizon=len(losses)
    ),
}


def regression(seed: int) -> tuple[uf.Ball, uf.losses.Squared]:
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (ROUNDS, DIM))
    return uf.Ball(DIM), uf.losses.Squared(X, 0.1 * X.sum(1) + rng.uniform(-0.5, 0.5, ROUNDS))


def timed_sweep(threads: int) -> tuple[float, list[float]]:
    with ThreadPoolExecutor(threads) as pool:
        began = time.perf_counter()
        rows = uf.sweep(LEARNERS, {"regression": regression}, SEEDS, executor=pool)
        return time.perf_counter() - began, [row["regret"][-1] for row in rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args()
    timed_sweep(options.threads)  # The first call also imports.
    speedups = []
    for _ in range(options.repeats):
        (alone, expected), (together, regrets) = timed_sweep(1), timed_sweep(options.threads)
        assert regrets == expected
        speedups.append(alone / together)
    print(
        f"{options.threads} threads are {np.median(speedups):.2f} times as fast as one "
        f"({min(speedups):.2f} to {max(speedups):.2f}), with equal results"
    )


if __name__ == "__main__":
    main()
