"""A portfolio with position caps and sector limits, on five years of ten stocks that river ships.

No stock may hold more than a fifth of the wealth, and no sector more than its limit.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from river import datasets

import ufo_fast as uf

SECTORS = {
    "Technology": ["AAPL", "AMZN", "IBM", "INTC", "MSFT"],
    "Staples": ["KO", "WMT"],
    "Health": ["JNJ"],
    "Finance": ["JPM"],
    "Energy": ["XOM"],
}
limits = pd.Series([0.4, 0.3, 0.2, 0.2, 0.1], index=list(SECTORS))

percent_returns = pd.DataFrame(day for day, _ in datasets.SP500Stocks())
stocks = percent_returns.columns
members = pd.DataFrame({name: stocks.isin(held) for name, held in SECTORS.items()}, stocks).T
domain = uf.Polytope(0, 0.2, A_ub=members, b_ub=limits, A_eq=np.ones(len(stocks)), b_eq=1)
losses = uf.losses.LogWealth(1 + percent_returns / 100)

trace = uf.AutoUFO(domain).run(losses, record_actions=True)
exposure = pd.DataFrame(trace.actions, columns=stocks) @ members.T.astype(float)
daily_losses = {
    "AutoUFO": trace.losses,
    "Its first shares, held fixed": losses.values(domain.center),
    "Best fixed shares, in hindsight": losses.values(uf.best_in_hindsight(losses, domain).action),
}

figure, (left, middle, right) = plt.subplots(1, 3, figsize=(14, 4), layout="constrained")
for name, daily in daily_losses.items():
    wealth = np.exp(-np.cumsum(daily))
    left.plot(wealth, label=name)
    print(f"{name:<32} turns 1 into {wealth[-1]:.2f}")
left.set(title="Wealth", xlabel="round")
left.legend()
uf.plot.actions(trace, ax=middle, labels=stocks).set_title("AutoUFO's shares, capped at 0.2")
(exposure / limits).plot(ax=right, title="Each sector's share, over its limit", xlabel="round")
Path("figures").mkdir(exist_ok=True)
figure.savefig("figures/capped_portfolio.png")
print("Drew figures/capped_portfolio.png")
