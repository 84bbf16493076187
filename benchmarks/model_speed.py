"""Rows per second of the models and the river adapters, beside river's scaler and linear model.

Every contender predicts each row and then learns it. They take turns. Ratios are medians over
the turns, with their quartiles.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from river import linear_model, preprocessing

import ufo_fast as uf
from ufo_fast.river import OnlineClassifier, OnlineRegressor

Contenders = dict[str, Callable[[], Any]]


def loop(predict: Callable, learn: Callable, rows: Any, targets: list) -> list:
    predictions = []
    for x, y in zip(rows, targets, strict=True):
        predictions.append(predict(x))
        learn(x, y)
    return predictions


def contenders(X: np.ndarray, y: np.ndarray, classify: bool) -> Contenders:
    """River's pipeline comes first."""
    dicts = [{f"x{j}": value for j, value in enumerate(row)} for row in X.tolist()]
    arrays, targets = list(X), y.tolist()
    peer = linear_model.LogisticRegression if classify else linear_model.LinearRegression
    plain = uf.Classifier if classify else uf.Regressor
    adapter = OnlineClassifier if classify else OnlineRegressor

    def over_dicts(model: Any) -> list:
        return loop(model.predict_one, model.learn_one, dicts, targets)

    def over_arrays(model: Any) -> list:
        return loop(model.predict, model.update, arrays, targets)

    def whole() -> np.ndarray:
        predictions = plain(X.shape[1]).run(X, y)
        return predictions > 0.5 if classify else predictions  # The loops give labels.

    return {
        f"river scaler | {peer.__name__}": lambda: over_dicts(
            preprocessing.StandardScaler() | peer()
        ),
        f"river.{adapter.__name__}": lambda: over_dicts(adapter()),
        f"{plain.__name__}.predict, update": lambda: over_arrays(plain(X.shape[1])),
        f"{plain.__name__}.run": whole,
    }


def report(entries: Contenders, y: np.ndarray, repeats: int) -> None:
    seconds = {name: [] for name in entries}
    errors = {}
    for _ in range(repeats):
        for name, play in entries.items():
            start = time.process_time()
            predictions = play()
            seconds[name].append(time.process_time() - start)
            errors[name] = np.mean((np.asarray(predictions, float) - y) ** 2)
    peer = np.array(next(iter(seconds.values())))
    for name, times in seconds.items():
        low, middle, high = np.percentile(peer / times, [25, 50, 75])
        ratio = f"{middle:.1f} ({low:.1f} to {high:.1f})"
        print(f"  {name:36} {len(y) / np.median(times):12,.0f} {ratio:>22} {errors[name]:14.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--features", type=int, nargs="+", default=[8, 64])
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args()
    rng = np.random.default_rng(0)
    for d in options.features:
        X = rng.standard_normal((options.rows, d))
        y = X @ rng.standard_normal(d) + rng.standard_normal(options.rows)
        title = f"{d} features, {uf.simd_level()}"
        print(f"{title:38} {'rows/s':>12} {'times river':>22} {'squared error':>14}")
        report(contenders(X, y, classify=False), y, options.repeats)
        report(contenders(X, y > 0, classify=True), y > 0, options.repeats)


if __name__ == "__main__":
    main()
