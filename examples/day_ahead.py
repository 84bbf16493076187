"""Forecast half-hourly demand a day ahead, with an 80% band, and draw the last week."""

from pathlib import Path

import numpy as np

import ufo_fast as uf

DAY, LEVELS = 48, [0.1, 0.5, 0.9]

rng = np.random.default_rng(0)
t = np.arange(120 * DAY)
weather = np.convolve(rng.normal(0, 8, len(t)), 0.97 ** np.arange(200))[: len(t)]
weekend = t // DAY % 7 >= 5
demand = 1000 - 200 * np.cos(2 * np.pi * t / DAY) - 120 * weekend + weather

# A row may hold only what is known a day before its target.
rows = t[7 * DAY :]
angle = 2 * np.pi * rows / DAY
lags = demand[rows - DAY], demand[rows - 7 * DAY]
X, y = np.column_stack([*lags, weekend[rows], np.cos(angle), np.sin(angle)]), demand[rows]

# The 47 targets in between are learnt after a row is predicted, and before its own comes.
band = uf.Regressor(X.shape[1], quantile=LEVELS).run(X, y, delay=DAY - 1)

inside = (band[:, 0] <= y) & (y <= band[:, 2])
print(f"After four weeks, the 80% band covers {inside[28 * DAY :].mean():.0%} of the targets.")

week = slice(-7 * DAY, None)
ax = uf.plot.band(band[week], y[week], quantile=LEVELS, x=rows[week] / DAY)
ax.set(xlabel="day", ylabel="demand")
Path("figures").mkdir(exist_ok=True)
ax.figure.savefig("figures/day_ahead.png")
print("Drew figures/day_ahead.png")
