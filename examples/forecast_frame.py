"""Forecast an hourly load from a pandas frame, with an 80% band, and draw figures/forecast.png.

The columns are raw and in their own units. Halfway through, a heat pump is switched on, and the
load starts to depend far more on the cold. Nothing tells the models.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import ufo_fast as uf

SWITCH = pd.Timestamp("2025-02-15")


def simulate() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    hours = pd.date_range("2025-01-01", "2025-03-31", freq="h")
    daylight = np.sin(2 * np.pi * (hours.hour.to_numpy() - 8) / 24)
    weather = pd.Series(rng.normal(0, 30, len(hours)), hours).ewm(span=100).mean()
    frame = pd.DataFrame({"kelvin": 278 + 4 * daylight + weather})
    frame["open"] = (hours.day_of_week < 5) & (hours.hour >= 8) & (hours.hour < 18)
    heating = np.where(hours < SWITCH, 1500, 4000) * (290 - frame["kelvin"])
    frame["watts"] = 40_000 + 25_000 * frame["open"] + heating + rng.normal(0, 3000, len(hours))
    return frame


def main() -> None:
    frame = simulate()
    features, watts = frame[["kelvin", "open"]], frame["watts"]

    model = uf.Regressor(2)
    frame["forecast"] = model.run(features, watts)
    frame[["low", "high"]] = uf.Regressor(2, quantile=[0.1, 0.9]).run(features, watts)

    print(pd.Series(model.coefficients, model.columns, name="watts per unit").round())
    print(f"Mean absolute error: {(frame['forecast'] - watts).abs().mean():,.0f} W")
    print(f"Inside the 80% band: {watts.between(frame['low'], frame['high']).mean():.1%}")

    shown = frame[SWITCH - pd.Timedelta(days=4) : SWITCH + pd.Timedelta(days=6)]
    figure, ax = plt.subplots(figsize=(10, 4), layout="constrained")
    ax.fill_between(shown.index, shown["low"], shown["high"], alpha=0.3, label="80% band")
    ax.plot(shown["forecast"], label="forecast")
    ax.plot(shown["watts"], ".", color="black", markersize=3, label="load")
    ax.axvline(SWITCH, color="grey", linestyle=":", label="heat pump on")
    ax.set(ylabel="watts", title="Each hour is predicted before it is learnt")
    ax.legend()
    path = Path("figures/forecast.png")
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=120)
    print(f"Drew {path}")


if __name__ == "__main__":
    main()
