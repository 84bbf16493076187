"""Coefficients that rest, jump and then swing: Tracker follows them with nothing to set."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import ufo_fast as uf

DIM, ROUNDS = 4, 12_000
domain, rng, t = uf.Ball(DIM), np.random.default_rng(0), np.arange(ROUNDS)
path = np.full((ROUNDS, DIM), 0.3)
path[:, 0] = np.select([t < 4000, t < 7000], [0.5, -0.5], -0.5 * np.cos((t - 7000) / 300))
X = rng.normal(size=(ROUNDS, DIM))
noise = 0.5 * rng.normal(size=ROUNDS)
losses = uf.losses.Squared(X, (X * path).sum(1) + noise)

tracker = uf.Tracker(domain)
learners = {
    "AutoUFO": uf.AutoUFO(domain),
    "FixedStep(0.03)": uf.FixedStep(domain, step=0.03),
    "Tracker": tracker,
}
figure, (top, bottom) = plt.subplots(2, figsize=(7.5, 5), sharex=True, layout="constrained")
for name, learner in learners.items():
    trace = learner.run(losses, record_actions=True)
    regret = np.cumsum(trace.losses - noise**2)
    top.plot(trace.actions[:, 0], linewidth=0.8, label=name)
    bottom.plot(regret)
    print(f"{name:<16} dynamic regret {regret[-1]:7.1f}")
top.plot(path[:, 0], "k--", linewidth=1, label="Target")
top.set(title="Least squares with a moving coefficient", ylabel="First coefficient")
bottom.set(xlabel="Round", ylabel="Dynamic regret", ylim=(0, 600))
figure.legend(loc="outside right upper")

length = np.linalg.norm(np.diff(path, axis=0), axis=1).sum()
print(
    f"Against any path of length {length:.1f}: at most {tracker.dynamic_regret_bound(length):.0f}"
)
Path("figures").mkdir(exist_ok=True)
figure.savefig("figures/moving_target.png")
print("Drew figures/moving_target.png")
