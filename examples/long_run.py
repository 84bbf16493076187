"""A run too long to hold in memory: a generator makes the rows, and one sum is kept per block."""

import argparse
from pathlib import Path

import numpy as np

import ufo_fast as uf

DIM, CHUNK = 8, 100_000


def stream(rounds):
    """The same chunks on every call, since regret needs to read them again."""
    rng = np.random.default_rng(0)
    for start in range(0, rounds, CHUNK):
        X = rng.uniform(-1, 1, (min(CHUNK, rounds - start), DIM))
        yield uf.losses.Squared(X, X @ np.linspace(-0.3, 0.3, DIM) + rng.normal(0, 0.3, len(X)))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--rounds", type=float, default=1e7)
rounds = int(parser.parse_args().rounds)

domain = uf.Ball(DIM)
try:
    trace = uf.AutoUFO(domain).run(stream(rounds), every=max(1000, rounds // 1000), progress=True)
except KeyboardInterrupt as interrupt:
    raise SystemExit(f"Stopped after {interrupt.partial.rounds:,} rounds") from None
regret = uf.regret(trace, stream(rounds), domain)
print(f"{trace.rounds:,} rounds: total loss {trace.total_loss:,.1f}, regret {regret[-1]:.1f}")

ax = uf.plot.regret(regret, label="AutoUFO")
ax.set_xscale("log")
Path("figures").mkdir(exist_ok=True)
ax.figure.savefig("figures/long_run.png")
print("Drew figures/long_run.png")
