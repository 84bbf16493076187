"""AutoUFO's regret beside SOGD's and UFO's: on real streams, synthetic ones, and with outliers.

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
from correlated import correlated

SYNTHETIC_TARGETS = {"quadratic": 7.1, "least_squares": 10.6, "noiseless": 0.45, "linear": 417.0}
# The rounds whose gradients are multiplied, the factors that count, and the most they may cost.
OUTLIER_TARGETS = [([t], (40, 1e6), 1.3) for t in (1, 3, 100, 5000)]
OUTLIER_TARGETS += [(pair, (1e6,), 2.0) for pair in ([3, 5], [20, 40])]
OUTLIER_TARGETS += [(rounds, (), None) for rounds in ([20, 40, 60], [5000, 5020, 5040])]
# For each radius, version 0.1's regret on `correlated`, by seed. It had a matrix for each rate.
OWN_MATRICES = {
    1.0: [1.425, 1.888, 2.112, 2.225, 1.867, 1.973, 1.689, 1.889, 1.773, 1.154, 1.855, 1.462],
    0.15: [1.89, 2.071, 1.8, 2.227, 1.999, 1.576, 1.818, 1.607, 1.249, 1.391, 1.461, 1.826],
}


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
    """Of AutoUFO, of SOGD, and of UFO given its bound and horizon."""
    learners = [
        uf.AutoUFO(domain),
        uf.SOGD(domain),
        uf.UFO(domain, lipschitz=losses.lipschitz(domain), horizon=len(losses)),
    ]
    return np.array([learner.run(losses).total_loss - best_total_loss for learner in learners])


def heading(title, *more):
    print(f"\n| {title} | AutoUFO | SOGD | UFO |" + "".join(f" {name} |" for name in more))
    print("|---" * (4 + len(more)) + "|")


def row(name, values):
    print(f"| {name} | " + " | ".join(f"{value:.4g}" for value in values) + " |", flush=True)


def real_streams(title, collection, target) -> bool:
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
    print(f"\nMedian ratio to SOGD: {median:.3f} (target {target})")
    return median <= target and never_above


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


def correlated_columns(rounds=5000, target=1.15) -> bool:
    print(f"\n| Correlated columns: regret over version 0.1's | Median (target {target}) | Worst |")
    print("|---" * 3 + "|")
    met = True
    for radius, own_matrices in OWN_MATRICES.items():
        ball, ratios = uf.Ball(64, radius), []
        for seed, regret in enumerate(own_matrices):
            losses = uf.losses.Squared(*correlated(rounds, seed).arrays)
            best = uf.best_in_hindsight(losses, ball).total_loss
            ratios.append((uf.AutoUFO(ball).run(losses).total_loss - best) / regret)
        row(f"Radius {radius}", [np.median(ratios), max(ratios)])
        met &= np.median(ratios) <= target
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


def regret_with_outliers(domain, losses, best_total_loss, round_numbers, factor):
    learner, total = uf.AutoUFO(domain), 0.0
    for t in np.array(round_numbers, dtype=int) - 1:
        total += learner.run(losses[learner.rounds : t]).total_loss
        total += losses.value(t, learner.predict())
        learner.update(factor * losses.gradient(t, learner.predict()))
    return total + learner.run(losses[learner.rounds :]).total_loss - best_total_loss


def outliers() -> bool:
    print("\n| Regret over a clean run's, 20,000 rounds | x 40 | x 1e6 | x 1e12 |")
    print("|---" * 4 + "|")
    met = True
    for name in ("quadratic", "least_squares"):
        problems = list(seeded(name, 20_000))

        def regret(*spoilt, problems=problems):
            return sum(regret_with_outliers(*problem, *spoilt) for problem in problems)

        clean = regret([], 1.0)
        for rounds, factors, target in OUTLIER_TARGETS:
            ratios = {factor: regret(rounds, factor) / clean for factor in (40, 1e6, 1e12)}
            row(f"{name}, in rounds {rounds}", ratios.values())
            met &= all(ratios[factor] <= target for factor in factors)
    return met


def rare_events() -> bool:
    """A stock level for a gamma-distributed demand, at an extreme quantile."""
    print("\n| Stock, mean of 6 seeds | Times passed | Expected | Cost over the best constant's |")
    print("|---" * 4 + "|")
    results = []
    for quantile, first, days in [(0.995, 0, 365), (0.995, 1000, 6000), (0.005, 1000, 6000)]:
        runs = []
        for seed in range(6):
            demand = np.random.default_rng(seed).gamma(4, 5, days)
            losses = uf.losses.Quantile(np.ones((days, 1)), demand, quantile)
            trace = uf.AutoUFO(uf.Box(0, 200, dim=1)).run(losses, record_actions=True)
            passed = (demand > trace.actions[:, 0]) == (quantile > 0.5)
            best = losses.values([np.quantile(demand, quantile, method="inverted_cdf")]).sum()
            runs.append([passed[first:].sum(), 0.005 * (days - first), trace.total_loss / best])
        results.append(np.mean(runs, axis=0))
        row(f"Quantile {quantile}, days {first} to {days}", results[-1])
    (outs, _, cost), *later = results
    return outs <= 6 and cost <= 1.6 and all(0.7 <= seen / due <= 1.4 for seen, due, _ in later)


if __name__ == "__main__":
    met = [
        real_streams("Real streams", streams.STREAMS, 0.20),
        real_streams("More real streams", MORE_STREAMS, 0.35),
        synthetic_problems(),
        correlated_columns(),
        outliers(),
        rare_events(),
    ]
    hard_problems()
    sys.exit(0 if all(met) else "A target was missed.")
