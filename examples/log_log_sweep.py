"""How regret grows over a long stream, on log-log axes and in flat memory."""

import argparse
from pathlib import Path

import numpy as np

import ufo_fast as uf

DIM, CHUNK = 4, 50_000

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--rounds", type=float, default=1e7)
rounds = int(parser.parse_args().rounds)


def regression(seed):
    def chunks():
        rng = np.random.default_rng(seed)
        for start in range(0, rounds, CHUNK):
            X = rng.uniform(-1, 1, (min(CHUNK, rounds - start), DIM))
            noise = rng.normal(0, 0.3, len(X))
            yield uf.losses.Squared(X, X @ np.linspace(-0.3, 0.3, DIM) + noise)

    return uf.Ball(DIM), chunks()


learners = {
    "AutoUFO": lambda domain, losses: uf.AutoUFO(domain),
    "SOGD": lambda domain, losses: uf.SOGD(domain),
}
problems = {"regression": regression}
rows = uf.sweep(learners, problems, seeds=range(2), every="log", running=True, progress=True)
for row in rows:
    print(f"{row['learner']:<8} seed {row['seed']}: regret {row['regret'][-1]:.1f}")

Path("figures").mkdir(exist_ok=True)
uf.plot.regret(rows).figure.savefig("figures/log_log_sweep.png")
print("Drew figures/log_log_sweep.png")
