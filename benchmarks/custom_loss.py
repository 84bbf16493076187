"""A squared loss as `losses.Custom`, compiled and plain, beside the built-in one, at d = 16.

Run `python benchmarks/custom_loss.py`.
"""

from functools import partial

import numpy as np
from numba import njit

import ufo_fast as uf
from timing import in_turns, spread

DIM, ROUNDS, PLAIN_ROUNDS = 16, 20_000, 2000


@njit
def compiled_squared(x: np.ndarray, row: np.ndarray, gradient: np.ndarray) -> float:
    residual = -row[-1]
    for i in range(len(x)):
        residual += row[i] * x[i]
    for i in range(len(x)):
        gradient[i] = 2 * residual * row[i]
    return residual * residual


def plain_squared(x: np.ndarray, row: np.ndarray, gradient: np.ndarray) -> float:
    residual = row[:-1] @ x - row[-1]
    gradient[:] = 2 * residual * row[:-1]
    return residual * residual


def main() -> None:
    rng, domain = np.random.default_rng(0), uf.Ball(DIM)
    X = rng.normal(size=(ROUNDS, DIM))
    y = X @ rng.normal(0, 0.1, DIM) + rng.normal(0, 0.1, ROUNDS)
    built_in = uf.losses.Squared(X, y)
    compiled = uf.losses.Custom(compiled_squared, np.c_[X, y], dim=DIM)
    plain = uf.losses.Custom(plain_squared, np.c_[X, y][:PLAIN_ROUNDS], dim=DIM)
    lipschitz = built_in.lipschitz(domain)
    learners = {
        "UFO": partial(uf.UFO, domain, lipschitz=lipschitz, horizon=ROUNDS),
        "AutoUFO": partial(uf.AutoUFO, domain),
        "OGD": partial(uf.OGD, domain, lipschitz=lipschitz),
    }

    def total(name: str, losses: uf.losses.Loss) -> float:
        return learners[name]().run(losses, every=1000).total_loss

    print(f"A custom squared loss at d = {DIM}, in times the built-in one's round.")
    print(f"{'':8}{'built-in ns':>12}  {'numba':26}plain Python")
    for name in learners:
        np.testing.assert_allclose(total(name, compiled), total(name, built_in), rtol=1e-9)
        runs = (partial(total, name, losses) for losses in (built_in, compiled, plain))
        ours, native, python = in_turns(*runs) / [[ROUNDS], [ROUNDS], [PLAIN_ROUNDS]]
        ratios = f"{spread(native / ours):26}{spread(python / ours)}"
        print(f"{name:8}{np.median(ours) * 1e9:12.0f}  {ratios}", flush=True)


if __name__ == "__main__":
    main()
