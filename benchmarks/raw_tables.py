"""Rows by name beside Vowpal Wabbit, which this runs: loss on eight tables, speed, and new ids.

Vowpal Wabbit gets 22 bits, numbers as they are, categories as `name=value`, a flag for each gap,
and the classes in advance. Its loss is the least over a grid of settings, picked in hindsight.
"""

import argparse
import os
import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import vowpalwabbit

import tables
import ufo_fast as uf
from timing import spread

RATES = [2.0**k for k in (-6, -4, -2, -1, 0, 1, 2, 3, 4, 8, 12, 16)]
SETTINGS = [f"-l {rate} --power_t {power}" for rate in RATES for power in (0.25, 0.5)]
SETTINGS += ["--coin", *(f"--ftrl --ftrl_alpha {alpha}" for alpha in (0.01, 0.03, 0.1, 0.3, 1))]


def features(row):
    def feature(name, value):
        if pd.isna(value):
            return f"{name}=?"
        return (
            re.sub(r"[\s:|]", "_", f"{name}={value}")
            if isinstance(value, str)
            else f"{name}:{value:g}"
        )

    return " ".join(feature(re.sub(r"[\s:|]", "_", name), value) for name, value in row.items())


def as_dicts(rows):
    if isinstance(rows, list):
        return rows
    levels = {
        name: rows[name].map(str, "ignore").astype(object)
        for name in rows.select_dtypes("category")
    }
    return rows.assign(**levels).to_dict("records")


def write(path, rows, labels):
    pairs = zip(labels, as_dicts(rows), strict=True)
    path.write_text("".join(f"{label} | {features(row)}\n" for label, row in pairs))


def log_loss(probabilities, codes):
    return -np.log(np.maximum(probabilities[np.arange(len(codes)), codes], 1e-6)).mean()


def their_loss(folder, rows, y, has_classes):
    data, output = folder / "rows.vw", folder / "predictions"
    codes, classes = pd.factorize(y)
    if not has_classes:
        labels, task = y, ""
    elif len(classes) == 2:
        labels, task = 2 * codes - 1, "--loss_function logistic --link logistic"
    else:
        labels, task = codes + 1, f"--loss_function logistic --oaa {len(classes)} --probabilities"
    write(data, rows, labels)

    def loss(setting):
        vowpalwabbit.Workspace(f"--quiet -b 22 -d {data} -p {output} {task} {setting}").finish()
        p = np.loadtxt(re.sub(r"\d+:", "", output.read_text()).splitlines())
        if not has_classes:
            return np.mean((p - y) ** 2)
        return log_loss(np.column_stack([1 - p, p]) if p.ndim == 1 else p, codes)

    return np.nanmin([loss(setting) for setting in SETTINGS])


def accuracy(folder):
    ratios = []
    for name, table in tables.TABLES.items():
        rows, y = tables.load(name)
        p = (uf.Classifier(classes="auto") if table.classes else uf.Regressor()).run(rows, y)
        ours = log_loss(p, pd.factorize(y)[0]) if table.classes else np.mean((p - y) ** 2)
        ratios.append(ours / their_loss(folder, rows, y, table.classes))
        print(f"{name:14} loss {ours:10.4g}, over tuned Vowpal Wabbit's {ratios[-1]:.2f}")
    print(f"geometric mean {np.exp(np.mean(np.log(ratios))):.2f}")

    frame, y = tables.stores()
    alone, numbers = np.empty(len(y)), frame.drop(columns="store")
    for rows in frame.groupby("store").indices.values():
        alone[rows] = uf.Regressor(4).run(numbers.iloc[rows], y[rows])
    for name, p in [
        ('by="store"', uf.Regressor(by="store").run(frame, y)),
        ("store as a category", uf.Regressor().run(frame, y)),
        ("no store", uf.Regressor().run(numbers, y)),
        ("a model for each store", alone),
    ]:
        print(f"stores, {name}: {np.mean((p - y) ** 2):.3f}")


def compare(name, rows, ours, theirs, turns=21):
    """CPU time in turns. It is the process's, because Vowpal Wabbit parses in a second thread."""

    def seconds(work):
        start = time.process_time()
        work()
        return time.process_time() - start

    own, other = np.array([[seconds(ours), seconds(theirs)] for _ in range(turns)]).T
    print(
        f"{name}: {np.median(own) / rows * 1e6:.2f} us a row, times as fast:{spread(other / own)}"
    )


def speed(folder):
    # On two cores, Vowpal Wabbit's threads wait on each other, and take up to three times as long.
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    frame, y = tables.load("ratings")
    data, dicts = folder / "rows.vw", as_dicts(frame[:20_000])
    write(data, frame, y)
    compare(
        "run",
        len(y),
        lambda: uf.Regressor().run(frame, y),
        lambda: vowpalwabbit.Workspace(f"--quiet -d {data}").finish(),
    )

    def our_loop():
        model = uf.Regressor(categorical=["userId", "movieId"])
        for row, target in zip(dicts, y.tolist(), strict=False):
            model.predict(row)
            model.update(row, target)

    # Its loop is given text that is ready, which favours it.
    lines = data.read_text().splitlines()[: len(dicts)]
    lines = [(line[line.index("|") :], line) for line in lines]

    def their_loop():
        model = vowpalwabbit.Workspace("--quiet")
        for unlabelled, labelled in lines:
            model.predict(unlabelled)
            model.learn(labelled)
        model.finish()

    compare("loop", len(dicts), our_loop, their_loop)


def new_ids(_):
    rng, rows = np.random.default_rng(0), 10**6
    effects = rng.normal(size=1000)
    model, without = uf.Regressor(categorical=["id"]), uf.Regressor()
    for million in range(10):
        x, shop = rng.normal(size=rows), rng.integers(1000, size=rows)
        y = 2 * x + effects[shop] + rng.normal(size=rows)
        frame = pd.DataFrame({"x": x, "shop": pd.Categorical(shop)})
        without.run(frame, y)
        start = time.process_time()
        model.run(frame.assign(id=million * rows + np.arange(rows)), y)
        ratio = model.mean_loss / without.mean_loss
        print(
            f"{million + 1:2} million new ids: {time.process_time() - start:.2f} us a row, "
            f"{sys.getsizeof(model) / 1e6:.0f} MB, loss {ratio:.4f} times"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, speed, new_ids)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    with tempfile.TemporaryDirectory() as folder:
        parts[parser.parse_args().part](Path(folder))
