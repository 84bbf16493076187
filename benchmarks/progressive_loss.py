"""Mean progressive loss (predict a row, then learn it) on eleven real streams, beside the peers.

The loss is squared error, or log loss where the target is a label. The default peers are river's
scaler and linear model, and Vowpal Wabbit on raw features. The tuned peer is the best, in
hindsight and on each stream alone, of river's SGD and AdaGrad over RATES and INTERCEPT_RATES.
Quantiles are compared in pinball loss with AdaGrad, tuned in the same way.
"""

import argparse
from collections.abc import Iterable
from itertools import product
from statistics import geometric_mean
from typing import Any

import numpy as np
import vowpalwabbit
from river import linear_model, optim, preprocessing

import streams
import ufo_fast as uf

# Where a step has the target's unit, these are multiplied by the target's standard deviation.
RATES = [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0]
INTERCEPT_RATES = [0.003, 0.01, 0.03, 0.1, 0.3]
LEVELS = [0.1, 0.5, 0.9]
# Shorter streams say little of a quantile's coverage.
QUANTILE_ROWS = 2000

Rows = list[dict[int, float]]


def mean_loss(predictions: Iterable[float], y: np.ndarray, labels: bool) -> float:
    p = np.fromiter(predictions, float)
    if labels:
        return -np.log(np.where(y == 1, p, 1 - p).clip(1e-15)).mean()
    return ((p - y) ** 2).mean()


def pinball_loss(predictions: Iterable[float], y: np.ndarray, level: float) -> float:
    error = y - np.fromiter(predictions, float)
    return np.maximum(level * error, (level - 1) * error).mean()


def play_river(model: Any, rows: Rows, y: np.ndarray, labels: bool = False) -> Iterable[float]:
    for x, target in zip(rows, y.tolist(), strict=True):
        yield model.predict_proba_one(x)[True] if labels else model.predict_one(x)
        model.learn_one(x, bool(target) if labels else target)


def play_vowpal_wabbit(rows: Rows, y: np.ndarray, labels: bool) -> Iterable[float]:
    options = " --loss_function logistic --link logistic" if labels else ""
    model = vowpalwabbit.Workspace("--quiet" + options)
    for x, target in zip(rows, (2 * y - 1 if labels else y).tolist(), strict=True):
        features = " ".join(f"x{j}:{value!r}" for j, value in x.items())
        yield model.predict(f"| {features}")
        model.learn(f"{target!r} | {features}")
    model.finish()


def scale(rows: Rows) -> Rows:
    """Scale once for the whole grid. The scaler sees each row first, which helps the peers."""
    scaler, scaled = preprocessing.StandardScaler(), []
    for x in rows:
        scaler.learn_one(x)
        scaled.append(scaler.transform_one(x))
    return scaled


def losses(X: np.ndarray, y: np.ndarray, labels: bool) -> list[float]:
    """Ours, river's default, Vowpal Wabbit's default, tuned SGD and tuned AdaGrad."""
    ours = (uf.Classifier if labels else uf.Regressor)(X.shape[1])
    peer = linear_model.LogisticRegression if labels else linear_model.LinearRegression
    rows = [dict(enumerate(x)) for x in X.tolist()]
    scaled = scale(rows)

    def tuned(optimizer: Any, unit: float) -> float:
        models = (
            peer(optimizer(unit * rate), intercept_lr=intercept_rate)
            for rate, intercept_rate in product(RATES, INTERCEPT_RATES)
        )
        return np.nanmin([mean_loss(play_river(m, scaled, y, labels), y, labels) for m in models])

    untuned = [
        ours.run(X, y),
        play_river(preprocessing.StandardScaler() | peer(), rows, y, labels),
        play_vowpal_wabbit(rows, y, labels),
    ]
    return [
        *(mean_loss(predictions, y, labels) for predictions in untuned),
        tuned(optim.SGD, 1.0),
        tuned(optim.AdaGrad, 1.0 if labels else y.std()),
    ]


def tuned_pinball_loss(scaled: Rows, y: np.ndarray, level: float) -> float:
    models = (
        linear_model.LinearRegression(
            optim.AdaGrad(y.std() * rate),
            loss=optim.losses.Quantile(level),
            intercept_lr=y.std() * intercept_rate,
        )
        for rate, intercept_rate in product(RATES, INTERCEPT_RATES)
    )
    return min(pinball_loss(play_river(model, scaled, y), y, level) for model in models)


def report_means(data: dict[str, tuple[np.ndarray, np.ndarray]]) -> None:
    titles = ["ours", "river", "VW", "tuned SGD", "tuned AdaGrad", "over default", "over tuned"]
    print(f"{'stream':15}{'rows':>6}{'columns':>8}", *(f"{title:>13}" for title in titles))
    ratios = []
    for name, (X, y) in data.items():
        ours, *peers = losses(X, y, streams.STREAMS[name].positive is not None)
        ratios.append((ours / min(peers[:2]), ours / min(peers)))
        cells = [f"{loss:13.4g}" for loss in (ours, *peers)] + [f"{r:13.3f}" for r in ratios[-1]]
        print(f"{name:15}{X.shape[0]:6}{X.shape[1]:8}", *cells, flush=True)
    print(f"{'geometric mean':99}", *(f"{geometric_mean(r):13.3f}" for r in np.transpose(ratios)))


def report_quantiles(data: dict[str, tuple[np.ndarray, np.ndarray]]) -> None:
    print(f"\n{'stream':15}{'quantile':>9}{'covered':>9}{'over tuned AdaGrad':>20}")
    ratios = []
    for name, (X, y) in data.items():
        scaled = scale([dict(enumerate(x)) for x in X.tolist()])
        for level in LEVELS:
            ours = uf.Regressor(X.shape[1], quantile=level).run(X, y)
            ratios.append(pinball_loss(ours, y, level) / tuned_pinball_loss(scaled, y, level))
            print(f"{name:15}{level:9}{np.mean(y <= ours):9.3f}{ratios[-1]:20.3f}", flush=True)
    print(f"{'geometric mean':33}{geometric_mean(ratios):20.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", nargs="+", choices=streams.STREAMS, default=streams.STREAMS)
    data = {name: streams.load(name) for name in parser.parse_args().streams}
    print(f"Rates: {RATES}. Intercept rates: {INTERCEPT_RATES}.\n")
    report_means(data)
    numbers = (name for name in data if streams.STREAMS[name].positive is None)
    if long := {name: data[name] for name in numbers if len(data[name][1]) > QUANTILE_ROWS}:
        report_quantiles(long)


if __name__ == "__main__":
    main()
