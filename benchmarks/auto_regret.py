"""AutoUFO's regret beside SOGD's and UFO's: on real streams, synthetic ones, and with an outlier.

Run `python benchmarks/auto_regret.py`. It exits with 1 if a target is missed.
"""

import sys
from collections.abc import Iterator
from functools import partial

import numpy as np

import regret_problems
import streams
import synthetic
import ufo_fast as uf

MEDIAN_RATIO_TARGET = 0.35
SYNTHETIC_TARGETS = {"quadratic": 7.1, "least_squares": 10.6, "noiseless": 0.45, "linear": 417.0}
OUTLIER_TARGETS = {1: 5.0, 3: 5.0, 100: 2.0, 5000: 2.0}


def table(package, item, target, positive=None, drop=()):
    return streams.Stream(partial(streams.from_r, package, item, drop), target, package, positive)


MORE_STREAMS = {
    "biopsy": table("MASS", "biopsy", "class", "malignant", drop=("ID",)),
    "churn": table("modeldata", "mlc_churn", "churn", "yes", drop=("state",)),
    "default": table("ISLR", "Default", "default", "Yes"),
    "diamonds": table("ggplot2", "diamonds", "price"),
    "house_prices": table("AER", "HousePrices", "price"),
    "orange_juice": table("ISLR", "OJ", "Purchase", "CH"),
    "quakes": table("datasets", "quakes", "mag"),
    "spam": table("DAAG", "spam7", "yesno", "y"),
    "wages": table("AER", "CPS1988", "wage"),
}


def regrets(domain, losses, best_total_loss):
    """Of AutoUFO, of SOGD with a vanishing delta, and of UFO given its bound and horizon."""
    learners = [
        uf.AutoUFO(domain),
        uf.SOGD(domain, delta=0.0),
        uf.UFO(domain, lipschitz=losses.lipschitz(domain), horizon=len(losses)),
    ]
    return np.array([learner.run(losses).total_loss - best_total_loss for learner in learners])


def heading(title, *more):
    print(f"\n| {title} | AutoUFO | SOGD | UFO |" + "".join(f" {name} |" for name in more))
    print("|---" * (4 + len(more)) + "|")


def row(name, values):
    print(f"| {name} | " + " | ".join(f"{value:.4g}" for value in values) + " |", flush=True)


def real_streams(title, collection) -> bool:
    heading(title)
    ratios, never_above = [], True
    for name, stream in collection.items():
        binary = stream.positive is not None
        X, y, radius, best = regret_problems.problem(*streams.arrays(stream), binary)
        losses = uf.losses.Logistic(X, y) if binary else uf.losses.Squared(X, y)
        auto, sogd, ufo = regrets(uf.Ball(X.shape[1], radius), losses, best)
        row(name, [auto, sogd, ufo])
        # A ratio to a negative regret means nothing, so it counts against AutoUFO in the median.
        ratios.append(auto / sogd if sogd > 0 else np.inf)
        never_above &= auto <= sogd
    median = np.median(ratios)
    print(f"\nMedian ratio to SOGD: {median:.3f} (target {MEDIAN_RATIO_TARGET})")
    return median <= MEDIAN_RATIO_TARGET and never_above


def seeded(name, rounds) -> Iterator[tuple]:
    for seed in synthetic.SEEDS:
        problem = getattr(synthetic, name)(rounds, seed)
        losses = getattr(uf.losses, problem.loss)(*problem.arrays)
        yield uf.Ball(problem.arrays[0].shape[1]), losses, problem.best_total_loss


def synthetic_problems() -> bool:
    heading("Mean of 8 seeds, 100,000 rounds", "Target")
    met = True
    for name, target in SYNTHETIC_TARGETS.items():
        means = np.mean([regrets(*problem) for problem in seeded(name, 100_000)], axis=0)
        row(name, [*means, target])
        met &= means[0] <= target
    return met


def hard_problems(rounds=10_000) -> None:
    """Linear losses, which have no curvature to find."""
    heading(f"Linear losses, mean of 8 seeds, {rounds:,} rounds")
    problems = {
        "ten experts": (
            uf.Simplex(10),
            lambda rng: rng.random((rounds, 10)) < np.linspace(0.45, 0.6, 10),
        ),
        "rare long gradients": (
            uf.Box(-1, 1, dim=2),
            lambda rng: np.where(rng.random((rounds, 2)) < 0.01, -1.5, 0.01),
        ),
        "biased noise": (uf.Ball(5), lambda rng: rng.normal(0.1, 1, (rounds, 5))),
    }
    for name, (domain, draw) in problems.items():
        results = []
        for seed in synthetic.SEEDS:
            losses = uf.losses.Linear(draw(np.random.default_rng(seed)))
            results.append(regrets(domain, losses, uf.best_in_hindsight(losses, domain).total_loss))
        row(name, np.mean(results, axis=0))


def regret_with_outlier(domain, losses, best_total_loss, round_number, factor):
    learner, t = uf.AutoUFO(domain), round_number - 1
    total = learner.run(losses[:t]).total_loss + losses.value(t, learner.predict())
    learner.update(factor * losses.gradient(t, learner.predict()))
    return total + learner.run(losses[t + 1 :]).total_loss - best_total_loss


def outliers() -> bool:
    print("\n| Regret over a clean run's, 20,000 rounds | Round | x 40 | x 1e6 | x 1e12 | Target |")
    print("|---" * 6 + "|")
    met = True
    for name in ("quadratic", "least_squares"):
        problems = list(seeded(name, 20_000))
        clean = sum(regret_with_outlier(*problem, 1, 1.0) for problem in problems)
        for round_number, target in OUTLIER_TARGETS.items():
            ratios = [
                sum(regret_with_outlier(*problem, round_number, factor) for problem in problems)
                / clean
                for factor in (40, 1e6, 1e12)
            ]
            row(name, [round_number, *ratios, target])
            met &= max(ratios[1:]) <= target
    return met


if __name__ == "__main__":
    met = [
        real_streams("Real streams", streams.STREAMS),
        real_streams("More real streams", MORE_STREAMS),
        synthetic_problems(),
        outliers(),
    ]
    hard_problems()
    sys.exit(0 if all(met) else "A target was missed.")
