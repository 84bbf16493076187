"""Redraw the figure of Zhang, Cutkosky and Paschalidis: finding u, however far, from |x - u|."""

import math
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import ufo_fast as uf

ROUNDS = 500
rounds = np.arange(1, ROUNDS + 1)

figure, axes = plt.subplots(1, 3, figsize=(11, 3.4), layout="constrained")
for ax, u in zip(axes, [1, 10, 100], strict=True):
    losses = uf.losses.Absolute(np.ones((ROUNDS, 1)), np.full(ROUNDS, u))
    for learner in [uf.ErfiPotential(1), uf.ExpPotential(1), uf.KT(1, scale=math.sqrt(math.e))]:
        regret = np.cumsum(learner.run(losses).losses)  # Playing u loses nothing.
        ax.plot(rounds, regret, label=type(learner).__name__)
        print(f"u = {u:<4} {type(learner).__name__:<14} regret {regret[-1]:10.4f}")
    for sharp, style, label in [(False, "r--", "erfi: stated bound"), (True, "r:", "sharp bound")]:
        bounds = [uf.bounds.erfi_potential(radius=u, rounds=n, sharp=sharp) for n in rounds[::5]]
        ax.plot(rounds[::5], bounds, style, label=label)
    ax.set(title=f"u = {u}", xlabel="Rounds")
axes[0].set_ylabel("Regret")
figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)

Path("figures").mkdir(exist_ok=True)
figure.savefig("figures/unconstrained_regret.png")
print("Drew figures/unconstrained_regret.png")
