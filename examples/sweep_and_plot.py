"""Four learners on two problems over eight seeds, as a table and as regret curves."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import ufo_fast as uf

DIM, ROUNDS = 5, 20_000


def regression(seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (ROUNDS, DIM))
    y = X @ rng.uniform(-0.4, 0.4, DIM) + rng.normal(0, 0.3, ROUNDS)
    return uf.Ball(DIM), uf.losses.Squared(X, y)


def classification(seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (ROUNDS, DIM))
    y = X @ rng.uniform(-2, 2, DIM) + rng.logistic(size=ROUNDS) > 0
    return uf.Ball(DIM, radius=5.0), uf.losses.Logistic(X, y)


problems = {"regression": regression, "classification": classification}
learners = {
    "AutoUFO": lambda domain, losses: uf.AutoUFO(domain),
    "UFO": lambda domain, losses: uf.UFO(
        domain, lipschitz=losses.lipschitz(domain), horizon=len(losses)
    ),
    "SOGD": lambda domain, losses: uf.SOGD(domain),
    "OGD": lambda domain, losses: uf.OGD(domain, lipschitz=losses.lipschitz(domain)),
}
results = pd.DataFrame(uf.sweep(learners, problems, seeds=range(8), progress=True))

results["final_regret"] = results["regret"].str[-1].astype(float)
print("Mean regret over the seeds")
print(results.pivot_table("final_regret", index="learner", columns="problem", sort=False).round(1))

figure, axes = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
for ax, problem in zip(axes, problems, strict=True):
    uf.plot.regret(results, ax=ax, problem=problem).set_title(problem)
Path("figures").mkdir(exist_ok=True)
figure.savefig("figures/sweep.png")
print("Drew figures/sweep.png")
