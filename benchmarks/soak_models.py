"""Feed each model ten million rows with constant, duplicated and rarely active columns.

It fails unless each model's loss at the end is as low as at 100,000 rows, and memory stays flat.
Both losses are progressive, and on the very same rows, so that luck does not come into it.
"""

import argparse
import resource
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import ufo_fast as uf

CHUNK = 50_000
COLUMNS = 8
# A model that follows drift never quite settles, so its loss wanders by about this much.
LOSS_SLACK = 1.01
MEMORY_SLACK = 2**20

Rows = tuple[np.ndarray, np.ndarray]


def features(rng: np.random.Generator) -> Rows:
    a, b, c, noise = rng.standard_normal((4, CHUNK))
    rare = rng.random(CHUNK) < 1e-3
    rarer = rng.random(CHUNK) < 1e-5
    X = np.column_stack([a, a, 1e3 + b, 1e-3 * c, np.full(CHUNK, 7), np.zeros(CHUNK), rare, rarer])
    return X, 2 * a - b + c + rare + noise


def labelled_features(rng: np.random.Generator) -> Rows:
    X, y = features(rng)
    return X, y > 0


def forecasts(rng: np.random.Generator) -> Rows:
    y = 3 * rng.standard_normal(CHUNK)
    a, b, c, d = y + rng.standard_normal((4, CHUNK)) * [[1], [2], [3], [1]]
    rare = np.where(rng.random(CHUNK) < 1e-3, d, np.nan)
    constant, never = np.full(CHUNK, 7), np.full(CHUNK, np.nan)
    return np.column_stack([a, a, b, c, constant, np.zeros(CHUNK), rare, never]), y


def squared(predictions: np.ndarray, y: np.ndarray) -> float:
    return np.mean((predictions - y) ** 2)


def pinball(predictions: np.ndarray, y: np.ndarray) -> float:
    return np.mean(np.maximum(0.9 * (y - predictions), 0.1 * (predictions - y)))


def log_loss(predictions: np.ndarray, y: np.ndarray) -> float:
    return -np.mean(np.log(np.where(y, predictions, 1 - predictions)))


CASES = [
    (uf.Regressor, features, squared),
    (partial(uf.Regressor, quantile=0.9), features, pinball),
    (uf.Classifier, labelled_features, log_loss),
    (uf.ForecastCombiner, forecasts, squared),
    (partial(uf.ForecastCombiner, quantile=0.9), forecasts, pinball),
]


def peak_memory() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else 1024 * peak


def soak(model: Any, draw: Callable[..., Rows], loss: Callable[..., float], rows: int) -> bool:
    rng = np.random.default_rng(0)
    model.run(*draw(rng))
    X, y = draw(rng)
    early = loss(model.run(X, y), y)
    for _ in range(2):  # The allocator reaches its high-water mark.
        model.run(*draw(rng))
    memory = peak_memory()
    while model.rounds + CHUNK < rows:
        model.run(*draw(rng))
    late = loss(model.run(X, y), y)
    growth = peak_memory() - memory

    passed = late <= LOSS_SLACK * early and growth <= MEMORY_SLACK
    figures = f"{early:10.5f} {late:10.5f} {late / early:7.4f} {growth // 1024:11}"
    print(f"{model!r:36} {model.rounds:11,} {figures}  {'ok' if passed else 'FAILED'}", flush=True)
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=float, default=1e7)
    rows = int(parser.parse_args().rows)
    print(f"{'':36} {'rows':>11} {'early loss':>10} {'late loss':>10} {'ratio':>7} growth, KiB")
    results = [soak(make(COLUMNS), draw, loss, rows) for make, draw, loss in CASES]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
