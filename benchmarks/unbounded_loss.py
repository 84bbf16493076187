"""AutoErfi's total loss with no domain, over that of AdaGrad at its best rate in hindsight."""

import numpy as np
import sklearn.datasets
from scipy.stats import gmean

import streams
import tables
import ufo_fast as uf
import unbounded

TARGETS = {"standardised": 1.05, "own units": 0.8, "sparse": 0.92}
SPARSE = ("ratings", "late_flights", "tweets")
R_TABLES = [
    ("ggplot2", "diamonds", "price"),
    ("MASS", "Boston", "medv"),
    ("Ecdat", "Wages", "lwage"),
    ("ISLR", "Hitters", "Salary"),
    ("ISLR", "College", "Apps"),
]


def losses_of(problem: unbounded.Problem) -> uf.losses.Loss:
    return (uf.losses.Logistic if problem.logistic else uf.losses.Squared)(problem.X, problem.y)


def auto_erfi(problem: unbounded.Problem) -> float:
    return uf.AutoErfi(problem.X.shape[1]).run(losses_of(problem)).total_loss


def further_tables() -> list[tuple[np.ndarray, np.ndarray, bool]]:
    found, rng = [], np.random.default_rng(0)
    for name in ("diabetes", "wine", "digits", "iris"):
        X, y = getattr(sklearn.datasets, f"load_{name}")(return_X_y=True)
        order, binary = rng.permutation(len(y)), name != "diabetes"
        found.append((X[order], y[order] == 1 if binary else y[order], binary))
    for package, item, target in R_TABLES:
        stream = streams.Stream(streams.from_r(package, item).copy, target, package)
        found.append((*streams.arrays(stream), False))
    return found


def main() -> None:
    eleven = [(*streams.load(n), s.positive is not None) for n, s in streams.STREAMS.items()]
    nine = further_tables()
    groups = {
        "standardised": [unbounded.dense(*table, True) for table in eleven],
        "own units": [unbounded.dense(*table, False) for table in eleven],
        "sparse": [unbounded.sparse(*tables.load(name)) for name in SPARSE],
        "nine more, standardised": [unbounded.dense(*table, True) for table in nine],
        "nine more, own units": [unbounded.dense(*table, False) for table in nine],
    }
    players = {"AutoErfi": auto_erfi, "COCOB": unbounded.cocob, "DoG": unbounded.dog}
    print(f"{'geometric mean (worst)':<26}" + "".join(f"{name:>18}" for name in players))
    missed = []
    for group, problems in groups.items():
        best = np.array([unbounded.best_adagrad(problem) for problem in problems])
        ratios = [[play(problem) for problem in problems] / best for play in players.values()]
        print(f"{group:<26}" + "".join(f"{f'{gmean(r):.3f} ({max(r):.2f})':>18}" for r in ratios))
        ours, *peers = map(gmean, ratios)
        if ours > min(TARGETS.get(group, np.inf), *peers):
            missed.append(group)

    y = np.random.default_rng(0).exponential(size=20_000)
    losses = uf.losses.Quantile(np.ones((len(y), 1)), y, 0.9)
    ratio = uf.AutoErfi(1, start=2.3).run(losses).total_loss / losses.values([2.3]).sum()
    print(f"From a good start, over staying there: {ratio:.4f}")
    if ratio > 1.02:
        missed.append("a good start")
    if missed:
        raise SystemExit(f"Missed: {', '.join(missed)}")


if __name__ == "__main__":
    main()
