"""UFO beside the single learners, on a real stream: the diabetes table in scikit-learn.

Each round, a learner predicts a patient's disease progression from ten measurements, pays the
squared error, and learns. The data are from Efron, Hastie, Johnstone and Tibshirani (2004).
"""

import time

import numpy as np
from sklearn.datasets import load_diabetes

import ufo_fast as uf

PASSES = 250

X, y = load_diabetes(return_X_y=True)
X, y = (X - X.mean(axis=0)) / X.std(axis=0), (y - y.mean()) / y.std()
order = np.random.default_rng(0).permuted(np.tile(np.arange(len(y)), (PASSES, 1)), axis=1).ravel()
losses = uf.losses.Squared(X[order], y[order], l2=0.01)

ball = uf.Ball(X.shape[1])
G, modulus = losses.lipschitz(ball), losses.strong_convexity
learners = [
    uf.AutoUFO(ball),
    uf.UFO(ball, lipschitz=G, horizon=len(losses)),
    uf.PASS(ball, lipschitz=G, horizon=len(losses)),
    uf.S2OGD(ball, lipschitz=G, strong_convexity=modulus),
    uf.SOGD(ball),
    uf.ONS(ball, lipschitz=G, exp_concavity=modulus / G**2),
    uf.OGD(ball, lipschitz=G),
]
best = uf.best_in_hindsight(losses, ball).total_loss

print(f"{len(y)} patients in {PASSES} shuffled passes, under {uf.simd_level()}.")
print(f"The best fixed action in hindsight has a mean loss of {best / len(losses):.4f}.\n")
print(f"{'learner':10}{'first pass':>12}{'mean loss':>12}{'regret':>10}{'rounds/s':>14}")
for learner in learners:
    start = time.perf_counter()
    trace = learner.run(losses, every=len(y))
    speed = trace.rounds / (time.perf_counter() - start)
    print(
        f"{type(learner).__name__:10}{trace.losses[0] / len(y):12.4f}"
        f"{trace.total_loss / trace.rounds:12.4f}{trace.total_loss - best:10.1f}{speed:14,.0f}"
    )
