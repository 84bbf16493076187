"""What analysis costs: the best action in many dimensions, and the fingerprint in a run."""

import functools

import numpy as np

import ufo_fast as uf
from timing import in_turns, spread
from ufo_fast._fingerprint import Fingerprint

rng = np.random.default_rng(0)


def solves() -> None:
    X, wide = rng.normal(size=(2000, 500)), rng.normal(size=(100, 1000))
    factors = rng.normal(size=(2000, 5)) @ rng.normal(size=(5, 500)) + 0.3 * X
    shares, noise, labels = rng.dirichlet(np.ones(500)), rng.normal(size=2000), wide[:, 0] > 0
    simplex, ball = uf.Simplex(500), uf.Ball(1000)
    tall = uf.losses.Squared(X[:1000, :400], noise[:1000])
    problems = {
        "2,000 squared, Simplex(500)": (uf.losses.Squared(X, X @ shares + noise / 10), simplex),
        "the same, correlated": (
            uf.losses.Squared(factors, factors @ shares + noise / 100),
            simplex,
        ),
        "100 logistic, Ball(1000)": (uf.losses.Logistic(wide, labels), ball),
        "100 hinge, Ball(1000)": (uf.losses.Hinge(wide / 30, labels), ball),
        "1,000 squared, Ball(400)": (tall, uf.Ball(400, 10.0)),
        "the same, row by row": ([tall[t : t + 1] for t in range(1000)], uf.Ball(400, 10.0)),
    }
    for name, problem in problems.items():
        (times,) = in_turns(functools.partial(uf.best_in_hindsight, *problem), turns=2)
        print(f"{name:<30} {times.min():6.3f} s")


def fingerprint(dim: int, rounds: int = 1_000_000) -> None:
    domain = uf.Ball(dim)
    losses = uf.losses.Squared(rng.uniform(-1, 1, (rounds, dim)), rng.uniform(-1, 1, rounds))
    setting = {"lipschitz": losses.lipschitz(domain), "horizon": rounds}
    whole, part = in_turns(
        lambda: uf.UFO(domain, **setting).run(losses, every=1000),
        lambda: Fingerprint().plus(losses, 0, rounds),
        turns=5,
    )
    print(f"The fingerprint's per cent of UFO.run at d = {dim}: {spread(100 * part / whole)}")


if __name__ == "__main__":
    solves()
    fingerprint(2)
    fingerprint(8)
