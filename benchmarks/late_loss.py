"""Forecasts whose targets come late, beside the peers in `late.py`. Below 1 beats the peer."""

import numpy as np

import late
import ufo_fast as uf

# The leading columns of these forecasts are themselves forecasts of the target.
EXPERTS = {"victoria": 3, "england": 4}


def main() -> None:
    print(f"{'':13}{'delay':>6}{'error':>8}{'covered':>9}{'band loss':>11}{'combiner':>10}")
    for make in late.FORECASTS:
        X, y, delay = forecast = make()
        mean = uf.Regressor(X.shape[1]).run(X, y, delay=delay)
        band = uf.Regressor(X.shape[1], quantile=[0.1, 0.9]).run(X, y, delay=delay)
        error = late.error(forecast, mean) / late.best_refitted(forecast)
        covered = np.mean(((band[:, 0] <= y) & (y <= band[:, 1]))[len(y) // 5 :])
        band_loss = late.band_loss(forecast, band) / late.best_band(forecast)
        line = f"{make.__name__:13}{delay:6}{error:8.3f}{covered:9.3f}{band_loss:11.3f}"
        if count := EXPERTS.get(make.__name__):
            experts = forecast._replace(X=X[:, :count])
            combined = uf.ForecastCombiner(count).run(experts.X, y, delay=delay)
            line += f"{late.error(experts, combined) / late.best_mixture(experts):10.3f}"
        print(line, flush=True)


if __name__ == "__main__":
    main()
