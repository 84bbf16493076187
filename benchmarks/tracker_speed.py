"""The time of Tracker's round over AutoUFO's.

Run `python benchmarks/tracker_speed.py`. It exits with 1 if the target is missed at d = 8.
"""

import sys
from functools import partial

import numpy as np

import ufo_fast as uf
from timing import in_turns, spread

TARGET = 2.0


def play(build, domain, losses) -> None:
    build(domain).run(losses)


def ratio(domain) -> float:
    rounds, rng = 400_000 // max(domain.dim, 8), np.random.default_rng(0)
    X = rng.normal(size=(rounds, domain.dim))
    best = (domain.center + domain.project(rng.normal(size=domain.dim))) / 2
    losses = uf.losses.Squared(X, X @ best + 0.3 * rng.normal(size=rounds))
    ours, still = in_turns(*(partial(play, b, domain, losses) for b in (uf.Tracker, uf.AutoUFO)))
    name, nanoseconds = type(domain).__name__, 1e9 * ours.min() / rounds
    print(f"{name:<8} d = {domain.dim:<3} {nanoseconds:7.0f} ns {spread(ours / still)}")
    return float(np.median(ours / still))


if __name__ == "__main__":
    print(f"Under {uf.simd_level()}: Tracker's round, and its ratio to AutoUFO's")
    ratios = [ratio(domain) for domain in (uf.Ball(8), uf.Box(-1, 1, dim=8), uf.Simplex(8))]
    for dim in 2, 64, 512:
        ratio(uf.Ball(dim))
    sys.exit(0 if max(ratios) <= TARGET else 1)
