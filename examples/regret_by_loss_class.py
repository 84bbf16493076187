"""Regret against rounds for each class of loss. No learner is told which class it faces."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import ufo_fast as uf

DIM, ROUNDS, EVERY = 5, 300_000, 100
domain, rng = uf.Ball(DIM), np.random.default_rng(0)
X = rng.normal(size=(ROUNDS, DIM))
X /= np.linalg.norm(X, axis=1, keepdims=True)
truth, noise = np.full(DIM, 0.4 / DIM**0.5), rng.uniform(-0.3, 0.3, ROUNDS)

problems = {
    "Convex: linear loss": uf.losses.Linear(X),
    "Exp-concave: least squares": uf.losses.Squared(X, X @ truth + noise),
    "Strongly convex: quadratic loss": uf.losses.Quadratic(truth + 0.4 * X),
}
blocks = np.unique(np.geomspace(1, ROUNDS // EVERY, 40).round().astype(int))
rounds = EVERY * blocks

figure, axes = plt.subplots(1, 3, figsize=(11, 3.4), layout="constrained")
for ax, (title, losses) in zip(axes, problems.items(), strict=True):
    least = [uf.best_in_hindsight(losses[:n], domain).total_loss for n in rounds]
    learners = [
        uf.AutoUFO(domain),
        uf.UFO(domain, lipschitz=losses.lipschitz(domain), horizon=ROUNDS),
        uf.SOGD(domain),
    ]
    for learner in learners:
        regret = np.cumsum(learner.run(losses, every=EVERY).losses)[blocks - 1] - least
        ax.loglog(rounds, regret, label=type(learner).__name__)
        print(f"{title:<32} {type(learner).__name__:<8} regret {regret[-1]:7.1f}")
    ax.set(title=title, xlabel="Rounds")
axes[0].set_ylabel("Regret")
axes[0].legend()

Path("figures").mkdir(exist_ok=True)
figure.savefig("figures/regret_by_loss_class.png")
print("Drew figures/regret_by_loss_class.png")
