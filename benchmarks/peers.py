"""Eight dimensions beside river, scikit-learn and NumPy. Run `python benchmarks/peers.py`."""

import compileall
import subprocess
import sys
from collections.abc import Iterator

import numpy as np
from river.linear_model import LinearRegression
from sklearn.linear_model import SGDRegressor

import ufo_fast as uf
from numba_ufo import workload
from timing import in_turns, spread
from ufo_fast import reference

DIM, ROUNDS = 8, 200_000
X, y, RADIUS, LIPSCHITZ, HORIZON = workload(DIM, ROUNDS)
BALL, LOSSES = uf.Ball(DIM, radius=RADIUS), uf.losses.Squared(X, y)

# What is compared, then seconds a round in each turn: ours, and the peer's.
Row = tuple[str, np.ndarray, np.ndarray]


def ufo() -> uf.UFO:
    return uf.UFO(BALL, lipschitz=LIPSCHITZ, horizon=HORIZON)


def beside_the_reference(rounds: int = 300) -> Row:
    def twin() -> float:
        learner = reference.UFO(BALL, lipschitz=LIPSCHITZ, horizon=HORIZON)
        return uf.play(learner, LOSSES[:rounds]).total_loss

    np.testing.assert_allclose(ufo().run(LOSSES[:rounds]).total_loss, twin(), rtol=1e-9)
    ours, theirs = in_turns(lambda: ufo().run(LOSSES), twin)
    return "UFO.run, the NumPy reference", ours / ROUNDS, theirs / rounds


def beside_river(rounds: int = 20_000) -> Iterator[Row]:
    """river computes its own gradient, so we are timed both without ours and with it."""
    actions = ufo().run(LOSSES[:rounds], record_actions=True).actions
    gradients = [LOSSES.gradient(t, x) for t, x in enumerate(actions)]
    rows = [(dict(enumerate(X[t].tolist())), float(y[t])) for t in range(rounds)]

    def calls_alone() -> None:
        learner = ufo()
        for gradient in gradients:
            learner.predict()
            learner.update(gradient)

    def with_gradients() -> None:
        learner = ufo()
        for t in range(rounds):
            learner.update(LOSSES.gradient(t, learner.predict()))

    def river() -> None:
        model = LinearRegression()
        for row, target in rows:
            model.predict_one(row)
            model.learn_one(row, target)

    alone, whole, theirs = in_turns(calls_alone, with_gradients, river) / rounds
    yield "predict and update, river's LinearRegression", alone, theirs
    yield "  the same with losses.gradient", whole, theirs


def beside_sklearn() -> Row:
    ours, theirs = in_turns(
        lambda: uf.SOGD(BALL).run(uf.losses.Squared(X, y)),
        lambda: SGDRegressor(shuffle=False).partial_fit(X, y),
    )
    return "SOGD.run, SGDRegressor.partial_fit", ours / ROUNDS, theirs / ROUNDS


def auto_beside_ufo() -> Row:
    ours, theirs = in_turns(lambda: uf.AutoUFO(BALL).run(LOSSES), lambda: ufo().run(LOSSES))
    return "AutoUFO.run, UFO.run", ours / ROUNDS, theirs / ROUNDS


def late_beside_early() -> Row:
    learner = ufo()
    learner.run([LOSSES] * (10**6 // ROUNDS), every=ROUNDS)
    early = uf.from_bytes(learner.to_bytes())
    learner.run([LOSSES] * (9 * 10**6 // ROUNDS), every=ROUNDS)
    part = LOSSES[: ROUNDS // 10]
    ours, theirs = in_turns(lambda: learner.run(part), lambda: early.run(part)) / len(part)
    return "UFO after 1e7 rounds, after 1e6", ours, theirs


def zeros_beside_data() -> Row:
    """Weights and steps that fade must not turn subnormal, which is slow on many processors."""
    idle, zeros = ufo(), uf.losses.Linear(np.zeros_like(X))
    idle.run([LOSSES[:1000]] + [zeros] * (10**6 // ROUNDS), every=ROUNDS)
    ours, theirs = in_turns(lambda: idle.run(zeros), lambda: ufo().run(LOSSES)) / ROUNDS
    return "UFO after a million zero gradients, on data", ours, theirs


def import_beside_numpy() -> Row:
    compileall.compile_dir(uf.__path__[0], quiet=1)  # As pip does when it installs.
    script = (
        "from time import perf_counter as now; a = now(); import numpy; b = now();"
        "import ufo_fast; print(now() - b, b - a)"
    )
    outputs = [subprocess.check_output([sys.executable, "-c", script]) for _ in range(10)]
    ours, theirs = np.array([output.split() for output in outputs[1:]], dtype=float).T
    return "import ufo_fast, import numpy", ours, theirs


def rows() -> Iterator[Row]:
    yield beside_the_reference()
    yield from beside_river()
    yield beside_sklearn()
    yield auto_beside_ufo()
    yield late_beside_early()
    yield zeros_beside_data()
    yield import_beside_numpy()


def main() -> None:
    print(f"{'ours, the peer':46}{'ns':>10}{'peer':>10}  times as fast")
    for name, ours, theirs in rows():
        medians = f"{np.median(ours) * 1e9:10.0f}{np.median(theirs) * 1e9:10.0f}"
        print(f"{name:46}{medians}  {spread(theirs / ours)}", flush=True)


if __name__ == "__main__":
    main()
