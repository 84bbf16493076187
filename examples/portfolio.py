"""Portfolio selection on the simplex: five years of ten stocks, from the data that river ships.

An action is a share of wealth for each stock, and a day's loss is minus the log of its growth, so
regret is the log of the best fixed portfolio's wealth over the learner's. Trading is free here.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from river import datasets

import ufo_fast as uf

percent_returns = pd.DataFrame(day for day, _ in datasets.SP500Stocks())
losses = uf.losses.LogWealth(1 + percent_returns / 100)
domain = uf.Simplex(losses.dim)

auto = uf.AutoUFO(domain).run(losses, record_actions=True, record_weights=True)
ufo = uf.UFO(domain, lipschitz=losses.lipschitz(domain), horizon=len(losses)).run(losses)
daily_losses = {
    "AutoUFO": auto.losses,
    "UFO": ufo.losses,
    "Equal shares": losses.values(domain.center),
    "Best fixed shares, in hindsight": losses.values(uf.best_in_hindsight(losses, domain).action),
}

figure, (left, middle, right) = plt.subplots(1, 3, figsize=(14, 4), layout="constrained")
for name, daily in daily_losses.items():
    wealth = np.exp(-np.cumsum(daily))
    left.plot(wealth, label=name)
    print(f"{name:<32} turns 1 into {wealth[-1]:.2f}")
left.set(title="Wealth", xlabel="round")
left.legend()
uf.plot.actions(auto, ax=middle, labels=percent_returns.columns).set_title("AutoUFO's shares")
uf.plot.weights(auto, ax=right).set_title("Its families of experts")
Path("figures").mkdir(exist_ok=True)
figure.savefig("figures/portfolio.png")
print("Drew figures/portfolio.png")
