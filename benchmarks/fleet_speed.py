"""10,000 regressors of 10 features, on a million rows: against river, by order, and by cores.

`--cores` gives only the last figure, which is wall-clock time and so needs a quiet machine.
"""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import ufo_fast as uf
from timing import spread

KEYS, FEATURES, ROWS, RIVER_ROWS, TURNS = 10_000, 10, 1_000_000, 100_000, 5


def stream():
    rng = np.random.default_rng(0)
    keys, X = rng.integers(KEYS, size=ROWS), rng.normal(size=(ROWS, FEATURES))
    return keys, X, (X * rng.normal(size=(KEYS, FEATURES))[keys]).sum(1) + rng.normal(size=ROWS)


def fleet_seconds(clock, data, executor):
    fleet, start = uf.Fleet(uf.Regressor(FEATURES)), clock()
    fleet.run(*data, executor=executor)
    return clock() - start


def river_seconds(build, keys, X, y):
    """For a million rows, from a tenth of them. Its models and dicts are made beforehand."""
    models = {key: build() for key in range(KEYS)}
    dicts = [dict(enumerate(row)) for row in X[:RIVER_ROWS].tolist()]
    rows = list(zip(keys[:RIVER_ROWS].tolist(), dicts, y[:RIVER_ROWS].tolist(), strict=True))
    start = time.process_time()
    for key, x, target in rows:
        model = models[key]
        model.predict_one(x)
        model.learn_one(x, target)
    return (time.process_time() - start) * ROWS / RIVER_ROWS


def one_core(data, one):
    from river.linear_model import LinearRegression
    from river.preprocessing import StandardScaler

    order = np.argsort(data[0], kind="stable")
    both = data, [part[order] for part in data]
    turns = [[fleet_seconds(time.process_time, each, one) for each in both] for _ in range(TURNS)]
    mixed, grouped = np.array(turns).T
    print(f"Interleaved, on one core      {spread(mixed / ROWS * 1e6)} us a row")
    print(f"Interleaved over grouped      {spread(mixed / grouped)}   at most 1.5")
    scaled = river_seconds(lambda: StandardScaler() | LinearRegression(), *data)
    print(f"river over ours               {spread(scaled / mixed)}   at least 15")
    print(f"  with no scaler              {spread(river_seconds(LinearRegression, *data) / mixed)}")


def two_cores(data, one):
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    turns = [
        [fleet_seconds(time.perf_counter, data, on) for on in (one, None)] for _ in range(TURNS)
    ]
    alone, together = np.array(turns).T
    print(f"Two cores' speed over one's   {spread(alone / together)}   at least 1.6")
    print(f"  the load average was {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    data = stream()
    with ThreadPoolExecutor(1) as one:
        if "--cores" not in sys.argv:
            one_core(data, one)
        two_cores(data, one)
