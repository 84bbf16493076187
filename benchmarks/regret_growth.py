"""How UFO's regret grows over the last decade of a million rounds, for each class of loss.

UFO is told nothing of the class. Regret like sqrt T grows 3.16 times a decade, and regret like ln T
about 1.2 times. Run `python benchmarks/regret_growth.py`. It exits with 1 if a growth is more than
2% from the one that a separate implementation measured.
"""

import sys

import numpy as np

import synthetic
import ufo_fast as uf

DIM, EARLY, HORIZON = 5, 10**5, 10**6
EXPECTED_GROWTH = {"quadratic": 1.26, "least_squares": 1.43, "noiseless": 1.11, "linear": 3.08}


def early_and_final_regret(problem: synthetic.Problem) -> np.ndarray:
    domain, losses = uf.Ball(DIM), getattr(uf.losses, problem.loss)(*problem.arrays)
    trace = uf.UFO(domain, lipschitz=problem.lipschitz, horizon=HORIZON).run(losses, every=EARLY)
    return uf.regret(trace, losses, domain, running=True)[[0, -1]]


if __name__ == "__main__":
    print("| Mean regret, 8 seeds | At 1e5 | At 1e6 | Growth | Expected |\n" + "|---" * 5 + "|")
    reproduced = True
    for name, expected in EXPECTED_GROWTH.items():
        problems = (getattr(synthetic, name)(HORIZON, seed, DIM) for seed in synthetic.SEEDS)
        early, final = np.mean([early_and_final_regret(problem) for problem in problems], axis=0)
        print(f"| {name} | {early:.4g} | {final:.4g} | {final / early:.3f} | {expected} |")
        reproduced &= abs(final / early / expected - 1) <= 0.02
    sys.exit(0 if reproduced else "A growth is more than 2% from the expected one.")
