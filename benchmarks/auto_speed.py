"""AutoUFO's round beside numba's UFO, and on a boundary beside its own interior round.

Run `python benchmarks/auto_speed.py`.
"""

from functools import partial

import numpy as np

import ufo_fast as uf
import walls
from numba_ufo import total_squared_loss, workload
from timing import in_turns, spread

# Each dimension's rounds, and its target.
BESIDE_NUMBA = {2: (100_000, ""), 8: (50_000, ""), 64: (5000, 8), 256: (800, 12)}
WALL_DIMS, WALL_ROUNDS = (48, 100), 5000


def play(domain: uf.Domain, losses: uf.losses.Loss, **settings: bool) -> None:
    uf.AutoUFO(domain, **settings).run(losses)


def interior(dim: int, rounds: int, **settings: bool) -> partial[None]:
    X, y, radius, *_ = workload(dim, rounds)
    return partial(play, uf.Ball(dim, radius), uf.losses.Squared(X, y), **settings)


def main() -> None:
    print(f"AutoUFO.run, under {uf.simd_level()}.")
    print(f"{'':14}{'d':>5}{'ns':>9}  {'times as fast as numba':26}target")
    for dim, (rounds, target) in BESIDE_NUMBA.items():
        peer = partial(total_squared_loss, *workload(dim, rounds))
        ours, theirs = in_turns(interior(dim, rounds), peer)
        nanos = 1e9 * np.median(ours) / rounds
        print(f"{'interior':14}{dim:5}{nanos:9.0f}  {spread(theirs / ours):26}{target}", flush=True)

    print(f"\n{'':14}{'d':>5}{'ns':>9}  interior rounds (target: at most 2.5)")
    for dim in WALL_DIMS:
        inside = interior(dim, WALL_ROUNDS)
        for name, domain, losses, _ in walls.problems(dim, WALL_ROUNDS):
            ours, theirs = in_turns(partial(play, domain, losses), inside)
            nanos = 1e9 * np.median(ours) / WALL_ROUNDS
            print(f"{name:14}{dim:5}{nanos:9.0f}  {spread(ours / theirs)}", flush=True)

    print(f"\n{'':14}{'d':>5}{'ns':>9}  rounds with no Newton experts")
    for dim in (256, 512, 1024):
        ours, theirs = in_turns(*(interior(dim, 500, newton=newton) for newton in (True, False)))
        print(f"{'interior':14}{dim:5}{1e9 * np.median(ours) / 500:9.0f}  {spread(ours / theirs)}")


if __name__ == "__main__":
    main()
