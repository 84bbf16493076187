"""What the saved fixtures hold. Each case is a name, a subject, its past and its future updates."""

from itertools import cycle

import numpy as np
import pandas as pd

import ufo_fast as uf
from learners import (
    KINDS,
    LEARNERS,
    MODELS,
    MODELS_AND_BAND,
    OTHER_SHAPES,
    PORTFOLIOS,
    SHAPES,
    make_domain,
    make_gradients,
)

DIM, BEFORE, AFTER = 3, 137, 20
COLUMNS = ["load", "température", "open"]
UNEVEN_BOX = ([-2.0, 0.25, 100.0], [998.0, 0.25, 101.0])


class Tagged(uf.SOGD):
    """A user's subclass, whose pickle holds its attributes too."""


def exponential(x, row, gradient):
    """A user's loss, which a pickle knows by this name."""
    gradient[:] = np.exp(row @ x) * row
    return np.exp(row @ x)


def gradients(scales=1.0):
    rows = make_gradients(BEFORE + AFTER, DIM) * np.reshape(scales, (-1, 1))
    updates = [[gradient] for gradient in rows.tolist()]
    return updates[:BEFORE], updates[BEFORE:]


def learners():
    """Each learner on one domain, and those with most to save on every domain."""
    for kind, turn in zip(LEARNERS, cycle(SHAPES)):
        for shape in SHAPES if kind.name in ("UFO", "AutoUFO", "Tracker") else [turn]:
            name = f"{kind.name}-{shape}" if kind.constrained else kind.name
            yield name, kind.build(make_domain(shape, DIM)), *gradients()
    for kind in PORTFOLIOS:
        yield kind.name, kind.build(uf.Simplex(DIM)), *gradients()
    for name, shape in ("AutoUFO", "capped"), ("UFO", "l1"), ("AutoUFO", "polytope"):
        yield f"{name}-{shape}", KINDS[name].build(make_domain(shape, DIM)), *gradients()


def learners_with_options():
    box, ball, start = uf.Box(*UNEVEN_BOX), make_domain("ball", DIM), [7.0, 0.25, 100.9]
    for kind in LEARNERS:
        options = {"clip": True, "lipschitz": 0.7} if kind.takes_lipschitz else {}
        yield f"{kind.name}-options", kind.build(box, start=start, **options), *gradients()
    walls = dict(lower=-0.2, upper=[np.inf, 0.1, 5.0], scale=0.7)
    yield "AutoErfi-walls", uf.AutoErfi(DIM, **walls), *gradients()
    yield "OGD-strong", uf.OGD(ball, lipschitz=1, strong_convexity=0.5), *gradients()
    yield "SOGD-gamma", uf.SOGD(ball, gamma=0.1, delta=1e-3), *gradients()
    for name, domain in {"ball": ball, "uneven": box, "simplex": uf.Simplex(DIM)}.items():
        yield f"AutoUFO-no-newton-{name}", uf.AutoUFO(domain, newton=False), *gradients()
    yield "AutoUFO-unplayed", uf.AutoUFO(box, newton=True), [], gradients()[1]
    last = np.arange(BEFORE + AFTER) >= BEFORE - 2
    yield "AutoUFO-rising", uf.AutoUFO(ball), *gradients(np.where(last, 1e6, 1))
    yield "AutoUFO-falling", uf.AutoUFO(ball), *gradients(np.where(last, 1e-6, 1))


def table(name, rounds):
    """Rows in their own units, and their targets. A combiner's last expert often sleeps."""
    rng = np.random.default_rng(rounds)
    X = rng.normal([500, 15, 0], [80, 6, 1], (rounds, DIM))
    X[:, 2] = X[:, 2] > 0
    y = 0.2 * X[:, 0] - 3 * X[:, 1] + 20 * X[:, 2] + rng.normal(0, 5, rounds)
    y += rng.normal(0, 0.3, rounds).cumsum()
    if name.startswith("ForecastCombiner"):
        X = y[:, None] + rng.normal([0, 2, -1], [2, 4, 8], (rounds, DIM))
        X[rng.random(rounds) < 0.2, 2] = np.nan
    return X.round(2), (y > np.median(y) if "Classifier" in name else y).astype(float).round(2)


def rows(X, y):
    return [[row, target] for row, target in zip(X.tolist(), y.tolist(), strict=True)]


def models():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(BEFORE + AFTER, DIM))
    updates = rows(X, 1.0 * (X[:, 0] + rng.normal(size=len(X)) > 0))
    for name, build in MODELS.items():
        yield name, build(DIM), updates[:BEFORE], updates[BEFORE:]


def models_with_a_past():
    """Column names, row weights and wild values; a column added late; hardly any rows."""
    for name, build in MODELS.items():
        X, y = table(name, 900)
        X[[300, 690], 0], model = 1e9, build(DIM)
        weights = np.linspace(0.5, 2, 700)
        model.run(pd.DataFrame(X[:700], columns=COLUMNS), y[:700], weights=weights)
        yield f"{name}-named", model, [], rows(X[700:], y[700:])
        for rounds in (0, 1, 9):
            updates = rows(*table(name, rounds + AFTER))
            yield f"{name}-after-{rounds}", build(DIM), updates[:rounds], updates[rounds:]
    X, y = table("Regressor", 500)
    model = uf.Regressor(2)
    model.run(pd.DataFrame(X[:250, :2], columns=COLUMNS[:2]), y[:250] - 20 * X[:250, 2])
    model.add_column(COLUMNS[2])
    yield "Regressor-widened", model, rows(X[250:300], y[250:300]), rows(X[300:], y[300:])


def late_models():
    """Old copies of the coefficients, for labels that come late; a band."""
    for name, build in MODELS_AND_BAND.items():
        (X, y), model = table(name, BEFORE + AFTER), build(DIM)
        model.run(X[:BEFORE], y[:BEFORE], delay=5)
        yield f"{name}-late", model, [], rows(X[BEFORE:], y[BEFORE:])


def table_models():
    """Rows by name with text, gaps and words, and past `max_features`; classes."""
    X, y = table("Regressor", 320)
    records = [
        {"x": row[0] if t % 9 else None, "shop": "abc"[t % 3], "id": t, f"word{t % 7}": row[1]}
        for t, row in enumerate(X.tolist())
    ]
    labels = [["low", 7, True][int(target // 25 % 3)] for target in y]
    for name, model, targets in [
        (
            "Regressor-table",
            uf.Regressor(categorical=["id"], by="shop", max_features=64),
            y.tolist(),
        ),
        ("Regressor-table-band", uf.Regressor(quantile=[0.1, 0.9]), y.tolist()),
        ("Classifier-table", uf.Classifier(classes="auto", categorical=["id"]), labels),
    ]:
        model.run(records[:300], targets[:300], delay=2)
        yield name, model, [], list(zip(records[300:], targets[300:], strict=True))
    updates = list(zip(X.tolist(), labels, strict=True))
    yield "Classifier-classes", uf.Classifier(DIM, classes=["low"]), updates[:300], updates[300:]


def fleets():
    """An update is a key and a gradient. The last key comes only after the save."""
    keys, (past, future) = [7, "7", -(2**100), "température", 0], gradients()
    past = [[key, *update] for key, update in zip(cycle(keys[:-1]), past)]
    future = [[key, *update] for key, update in zip(cycle(keys), future)]
    template = uf.SOGD(make_domain("box", DIM))
    template.update(past[0][1])
    yield "Fleet", uf.Fleet(template), past, future


def adapters():
    from ufo_fast import river, sklearn

    X, y = table("Regressor", 320)
    labels = {
        "two": y > np.median(y),
        "three": np.array(["low", "mid", "high"])[(y // 25 % 3).astype(int)],
    }
    for name, estimator, targets in [
        ("sklearn-regressor", sklearn.OnlineRegressor(), y),
        ("sklearn-quantile", sklearn.OnlineRegressor(quantile=0.8, shuffle=True), y),
        ("sklearn-two-classes", sklearn.OnlineClassifier(), labels["two"]),
        ("sklearn-three-classes", sklearn.OnlineClassifier(shuffle=False), labels["three"]),
    ]:
        estimator.fit(pd.DataFrame(X[:300], columns=COLUMNS), targets[:300])
        yield name, estimator, [], rows(X[300:], targets[300:])
    for name, estimator, targets in [
        ("river-regressor", river.OnlineRegressor(), y),
        ("river-quantile", river.OnlineRegressor(quantile=0.8), y),
        ("river-classifier", river.OnlineClassifier(), labels["two"]),
    ]:
        for t, (row, target) in enumerate(rows(X[:300], targets[:300])):
            estimator.learn_one(dict(zip(COLUMNS[: 2 if t < 40 else 3], row, strict=False)), target)
        yield name, estimator, [], rows(X[300:], targets[300:])
    yield "river-unplayed", river.OnlineRegressor(), [], rows(X[:AFTER], y[:AFTER])


def other_pickles():
    tagged = Tagged(make_domain("ball", DIM), delta=0.5)
    tagged.owner = "shop 7"
    yield "subclass", tagged, *gradients()
    yield "learner", uf.AutoUFO(uf.Box(*UNEVEN_BOX)), *gradients()
    updates = rows(*table("Regressor", BEFORE + AFTER))
    yield "model", uf.Regressor(DIM), updates[:BEFORE], updates[BEFORE:]

    yield "UFO-custom", KINDS["UFO"].build(make_domain("custom", DIM)), *gradients()
    for shape in SHAPES + OTHER_SHAPES:
        yield shape, make_domain(shape, DIM), [], []
    X, y, L = np.abs(make_gradients(5, DIM)), np.array([1.0, 0, 0, 1, 1]), uf.losses
    every_loss = [L.Linear(X, l2=0.5), L.Quadratic(X), L.LogWealth(X), L.Squared(X, y)]
    every_loss += [L.Absolute(X, y), L.Huber(X, y, 0.3, 0.1), L.Quantile(X, y, 0.9)]
    every_loss += [L.Poisson(X, 3 * y), L.Custom(exponential, X, dim=DIM, l2=0.1)]
    for losses in [*every_loss, L.Logistic(X, y), L.Hinge(X, 2 * y - 1)]:
        yield type(losses).__name__, losses, [], []
    learner, losses = uf.UFO(uf.Ball(DIM), lipschitz=9, horizon=9), L.Squared(X, y)
    yield "trace", learner.run(losses, every=2, record_actions=True, record_weights=True), [], []
    yield "expert", learner.experts()[0], [], []
    yield "best", uf.best_in_hindsight(losses, learner.domain), [], []


CASES = {
    ".ufo": [
        fleets,
        learners,
        learners_with_options,
        models,
        models_with_a_past,
        late_models,
        table_models,
    ],
    ".pickle": [adapters, other_pickles],
}
