"""Peak memory and time per round of UFO and AutoUFO at d = 8, early and late in a very long run.

Each learner plays a generator in a process of its own. A copy is saved a tenth of the way in. At
the end the two take turns on the same rows, so that the machine's changing load cancels.
"""

import argparse
import multiprocessing
import resource
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import ufo_fast as uf

DIM, CHUNK, TURNS = 8, 50_000, 21
LIPSCHITZ = 2 * DIM**0.5 * (DIM**0.5 + 1.5)  # |a| <= sqrt(DIM) and |y| <= 1.5


def stream(rounds: int, rng: np.random.Generator) -> Iterator[uf.losses.Squared]:
    for start in range(0, rounds, CHUNK):
        X = rng.uniform(-1, 1, (min(CHUNK, rounds - start), DIM))
        yield uf.losses.Squared(X, 0.1 * X.sum(1) + rng.uniform(-0.5, 0.5, len(X)))


def peak_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def nanoseconds_per_round(learner: uf.Learner, losses: uf.losses.Squared) -> float:
    began = time.process_time()
    learner.run(losses, every=CHUNK)
    return (time.process_time() - began) / len(losses) * 1e9


def measure(name: str, rounds: int) -> None:
    settings = {"lipschitz": LIPSCHITZ, "horizon": rounds} if name == "UFO" else {}
    learner, rng = getattr(uf, name)(uf.Ball(DIM), **settings), np.random.default_rng(0)
    saved, peaks = [], []

    def whole_stream() -> Iterator[uf.losses.Squared]:
        yield from stream(rounds // 10, rng)
        saved.append(learner.to_bytes())
        peaks.append(peak_megabytes())
        yield from stream(rounds - rounds // 10, rng)

    trace = learner.run(whole_stream(), every=max(1, rounds // 1000), progress=True)
    peaks.append(peak_megabytes())
    assert trace.rounds == rounds

    stages = [uf.from_bytes(saved[0]), uf.from_bytes(learner.to_bytes())]
    rates = [len({expert.rate for expert in stage.experts()}) for stage in stages]
    played = [stage.rounds for stage in stages]
    turns = stream(TURNS * CHUNK, rng)
    times = np.array([[nanoseconds_per_round(stage, turn) for stage in stages] for turn in turns])
    for row in zip(played, peaks, rates, np.median(times, axis=0), strict=True):
        print("{:8} {:>12,} rounds {:7.1f} MB {:3} rates {:6.0f} ns a round".format(name, *row))
    low, median, high = np.quantile(times[:, 1] / times[:, 0], [0.25, 0.5, 0.75])
    print(
        f"{name:8} late against early: memory {peaks[1] - peaks[0]:+.1f} MB, "
        f"time x{median:.2f} (quartiles {low:.2f} to {high:.2f}), rates x{rates[1] / rates[0]:.2f}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=float, default=1e8)
    rounds = int(parser.parse_args().rounds)
    for name in "UFO", "AutoUFO":
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            pool.submit(measure, name, rounds).result()


if __name__ == "__main__":
    main()
