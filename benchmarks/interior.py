"""UFO's round inside the ball, beside the numba baseline and the floor that memory sets.

The floor is one bare pass that reads and writes the Newton experts' packed triangles.
Run `python benchmarks/interior.py`, with `--plot FILE` to draw the times.
"""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np
from numba import njit

import ufo_fast as uf
from numba_ufo import total_squared_loss, workload
from timing import in_turns, spread

ROUNDS = {2: 100_000, 4: 100_000, 8: 50_000, 16: 30_000, 32: 15_000, 64: 5000, 128: 2000, 256: 800}
TARGETS = {2: 3.5, 8: 2.6, 16: 2.0}
RATES = 11  # For the workload's horizon of a million rounds.


@njit(fastmath=True)
def bare_passes(entries: np.ndarray, passes: int) -> None:
    for step in range(passes):
        for i in range(len(entries)):
            entries[i] += step


def our_run(
    X: np.ndarray, y: np.ndarray, radius: float, lipschitz: float, horizon: int
) -> Callable[[], float]:
    """A call that plays a new learner and gives its total loss. The losses are built beforehand."""
    ball, losses = uf.Ball(X.shape[1], radius=radius), uf.losses.Squared(X, y)
    return lambda: uf.UFO(ball, lipschitz=lipschitz, horizon=horizon).run(losses).total_loss


def measure(dim: int) -> np.ndarray:
    """Nanoseconds a round in each turn: ours, numba's and the floor."""
    arguments = workload(dim, ROUNDS[dim])
    ours, theirs = our_run(*arguments), partial(total_squared_loss, *arguments)
    np.testing.assert_allclose(ours(), theirs(), rtol=1e-9)
    floor = partial(bare_passes, np.zeros(RATES * dim * (dim + 1) // 2), ROUNDS[dim])
    return in_turns(ours, theirs, floor) * 1e9 / ROUNDS[dim]


def draw(medians: np.ndarray, path: str) -> None:
    import matplotlib.pyplot as plt

    figure, ax = plt.subplots(figsize=(6, 3.6), layout="constrained")
    labels = (f"ufo-fast ({uf.simd_level()})", "numba", "one bare pass over the triangles")
    for times, label, style in zip(medians.T, labels, ("o-", "s-", ":"), strict=True):
        ax.loglog(list(ROUNDS), times, style, label=label)
    ax.set_xticks(list(ROUNDS), [str(dim) for dim in ROUNDS])
    ax.set_xticks([], minor=True)
    ax.set(xlabel="dimension", ylabel="nanoseconds a round", title="UFO with 11 learning rates")
    ax.legend()
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", metavar="FILE")
    path = parser.parse_args().plot
    print(f"UFO.run inside the ball, under {uf.simd_level()}. Total losses agree to 1e-9.")
    print(f"{'d':>4}{'ns':>9}{'numba':>9}  {'times as fast':26}{'target':8}times the floor")
    medians = []
    for dim in ROUNDS:
        ours, theirs, floor = times = measure(dim)
        medians.append(np.median(times, axis=1))
        print(
            f"{dim:4}{medians[-1][0]:9.0f}{medians[-1][1]:9.0f}"
            f"  {spread(theirs / ours):26}{TARGETS.get(dim, ''):<8}{spread(ours / floor)}",
            flush=True,
        )
    if path:
        draw(np.array(medians), path)


if __name__ == "__main__":
    main()
