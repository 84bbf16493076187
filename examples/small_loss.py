"""Regret against L*, the best action's total loss: the less noise, the less UFO pays."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import ufo_fast as uf

DIM, ROUNDS, LIPSCHITZ = 5, 100_000, 4.0
domain, rng = uf.Ball(DIM), np.random.default_rng(0)
X = rng.normal(size=(ROUNDS, DIM))
X /= np.linalg.norm(X, axis=1, keepdims=True)
clean, noise = X @ np.full(DIM, 0.4 / DIM**0.5), rng.uniform(-1, 1, ROUNDS)

problems = [uf.losses.Squared(X, clean + level * noise) for level in np.geomspace(0.002, 0.6, 12)]
best_losses = np.array([uf.best_in_hindsight(losses, domain).total_loss for losses in problems])
setting = dict(lipschitz=LIPSCHITZ, horizon=ROUNDS)
learners = {
    "AutoUFO": lambda: uf.AutoUFO(domain),
    "UFO": lambda: uf.UFO(domain, **setting),
    "Maler": lambda: uf.Maler(domain, **setting),
    "OGD": lambda: uf.OGD(domain, lipschitz=LIPSCHITZ),
}

figure, ax = plt.subplots(figsize=(7.5, 3.8), layout="constrained")
for name, build in learners.items():
    regrets = [build().run(losses).total_loss for losses in problems] - best_losses
    ax.loglog(best_losses, regrets, marker=".", label=name)
    print(f"{name:<8} regret {regrets[0]:6.2f} with the least noise, {regrets[-1]:6.1f} with most")
bounds = [
    uf.bounds.ufo(diameter=domain.diameter, best_loss=best_loss, smoothness=2.0, **setting)
    for best_loss in best_losses
]
ax.loglog(best_losses, bounds, "C1--", label="UFO's bound in L*")
ax.set(title=f"Least squares, {ROUNDS:,} rounds", xlabel="L*", ylabel="Regret")
figure.legend(loc="outside right upper")

Path("figures").mkdir(exist_ok=True)
figure.savefig("figures/small_loss.png")
print("Drew figures/small_loss.png")
