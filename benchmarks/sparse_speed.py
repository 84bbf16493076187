"""AutoErfi's sparse rounds: in 2^20 dimensions against 1,000, and against COCOB in numba."""

import sys
from functools import partial

import numpy as np
from scipy import sparse

import tables
import ufo_fast as uf
import unbounded
from timing import in_turns, spread
from unbounded_loss import SPARSE, losses_of

ROUNDS, ENTRIES = 20_000, 20


def contenders(dim: int) -> dict:
    """Each round's indices are drawn anew from all of them, which is the worst for the cache."""
    rng, learner = np.random.default_rng(0), uf.AutoErfi(dim)
    indices, values = rng.integers(dim, size=(ROUNDS, ENTRIES)), rng.normal(size=(ROUNDS, ENTRIES))
    rounds, y = list(zip(indices, values, strict=True)), rng.random(ROUNDS) < 0.5
    starts = np.arange(0, values.size + 1, ENTRIES)
    X = sparse.csr_array((values.ravel(), indices.ravel(), starts), shape=(ROUNDS, dim))

    def calls() -> None:
        for where, gradient in rounds:
            learner.predict(where)
            learner.update(gradient, indices=where)

    return {"predict and update": calls, "run": partial(learner.run, uf.losses.Logistic(X, y))}


def main() -> None:
    small, large = contenders(1000), contenders(2**20)
    for name in small:
        low, high = in_turns(small[name], large[name])
        times = f"{low.min() / ROUNDS * 1e9:.0f} and {high.min() / ROUNDS * 1e9:.0f} ns a round"
        print(f"{name:<20} 2^20 over 1,000 {spread(high / low)}  {times}")
    for name in SPARSE:
        problem = unbounded.sparse(*tables.load(name))
        losses = losses_of(problem)
        ours, peer = in_turns(
            lambda losses=losses: uf.AutoErfi(losses.dim).run(losses),
            partial(unbounded.cocob, problem),
        )
        each = f"{ours.min() / problem.X.nnz * 1e9:.0f} ns an entry"
        print(f"{name:<20} run over COCOB  {spread(ours / peer)}  {each}")
    print(f"{sys.getsizeof(uf.AutoErfi(2**20)) / 2**20:.0f} bytes a coordinate")


if __name__ == "__main__":
    main()
