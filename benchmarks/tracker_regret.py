"""Tracker's dynamic regret beside the best fixed step's and Ader's, and its loss on real streams.

Run `python benchmarks/tracker_regret.py`. It exits with 1 if a target is missed.
"""

import sys

import numpy as np
from scipy.stats import gmean

import drifting
import more_drifting
import regret_problems
import streams
import ufo_fast as uf

ROUNDS = 20_000
STEPS = 2.0 ** np.arange(-14, 9, 0.5)
MEAN_TARGET, WORST_TARGET, RESCALED_TARGET, REAL_TARGET = 0.95, 1.15, 1.5, 1.02


def regret(learner, problem) -> float:
    return learner.run(problem.losses).total_loss - problem.moving_loss


def best_fixed_step(problem, steps=STEPS) -> float:
    return min(regret(uf.FixedStep(problem.domain, step=step), problem) for step in steps)


def regrets(problem) -> list[float]:
    """Of Tracker, Ader, AutoUFO and the best fixed step."""
    domain = problem.domain
    ader = uf.Ader(domain, lipschitz=problem.losses.lipschitz(domain), horizon=ROUNDS)
    learners = uf.Tracker(domain), ader, uf.AutoUFO(domain)
    return [*(regret(learner, problem) for learner in learners), best_fixed_step(problem)]


def table(title, problems) -> np.ndarray:
    print(f"\n| {title} | Tracker | Ader | AutoUFO |\n|---|---|---|---|")
    rows = []
    for name, seeded in problems.items():
        *ours, best = np.mean([regrets(problem) for problem in seeded], axis=0)
        rows.append(np.array(ours) / best)
        print(f"| {name} | " + " | ".join(f"{ratio:.2f}" for ratio in rows[-1]) + " |", flush=True)
    print("| Geometric mean | " + " | ".join(f"{mean:.2f}" for mean in gmean(rows)) + " |")
    return np.array(rows)


def moving_targets() -> bool:
    shared = {
        make.__name__: [more_drifting.shared(make(ROUNDS, seed)) for seed in drifting.SEEDS]
        for make in drifting.PROBLEMS
    }
    tracker, ader, _ = table("Regret over the best step's", shared).T
    more = {
        make.__name__: [make(ROUNDS, np.random.default_rng(seed)) for seed in drifting.SEEDS]
        for make in more_drifting.PROBLEMS
    }
    table("Other kinds", more)
    return gmean(tracker) <= MEAN_TARGET and max(tracker) <= WORST_TARGET and all(tracker < ader)


def changes_of_size() -> bool:
    print("\nAfter the gradients change size: regret over that of the best step for the new size")
    met = True
    for make in drifting.jumps, drifting.wander:
        for factor in 1e-3, 0.03, 1.0, 1e3:
            ours = best = 0.0
            for problem in (make(ROUNDS, seed) for seed in drifting.SEEDS):
                before, after = more_drifting.rescaled(problem, factor)
                learner = uf.Tracker(before.domain)
                learner.run(before.losses)
                ours += regret(learner, after)
                best += best_fixed_step(after, STEPS / factor)
            print(f"{make.__name__}, times {factor:g}: {ours / best:.2f}")
            met &= ours / best <= RESCALED_TARGET
    return met


def bounds() -> None:
    print("\nThe bound at the true path's length, beside the regret against that path")
    for make in drifting.PROBLEMS:
        problem = make(ROUNDS, 0)
        moving = more_drifting.shared(problem)
        learner = uf.Tracker(moving.domain)
        found = regret(learner, moving)
        bound = learner.dynamic_regret_bound(problem.path_length)
        print(f"{make.__name__}: {bound:.0f}, {found:.0f}")


def real_streams() -> bool:
    print("\nTotal loss over the better of AutoUFO's and SOGD's")
    ratios = []
    for name, stream in streams.STREAMS.items():
        binary = stream.positive is not None
        X, y, radius, _ = regret_problems.problem(*streams.arrays(stream), binary)
        losses = uf.losses.Logistic(X, y) if binary else uf.losses.Squared(X, y)
        domain = uf.Ball(X.shape[1], radius)
        ours, *others = (
            build(domain).run(losses).total_loss for build in (uf.Tracker, uf.AutoUFO, uf.SOGD)
        )
        ratios.append(ours / min(others))
        print(f"{name}: {ratios[-1]:.3f}")
    print(f"Geometric mean: {gmean(ratios):.3f} (target {REAL_TARGET})")
    return gmean(ratios) <= REAL_TARGET


if __name__ == "__main__":
    bounds()
    sys.exit(0 if all([moving_targets(), changes_of_size(), real_streams()]) else 1)
