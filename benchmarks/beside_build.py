"""The published learners beside another build of this package: their bits, and their time.

Run `python benchmarks/beside_build.py FOLDER`, where the folder holds the other `ufo_fast`, as
after `pip install --target FOLDER`. It exits with 1 if any result differs.
"""

import importlib
import itertools
import sys
from collections.abc import Iterator
from functools import partial
from types import ModuleType

import numpy as np

import ufo_fast
from numba_ufo import workload
from timing import Work, in_turns, spread

INTERIOR_ROUNDS = {2: 20_000, 8: 10_000, 16: 5000, 64: 1000, 256: 100}
BINDING_ROUNDS = {4: 5000, 16: 2000, 64: 500}


def other_build(folder: str) -> ModuleType:
    for name in [name for name in sys.modules if name.partition(".")[0] == "ufo_fast"]:
        del sys.modules[name]
    sys.path.insert(0, folder)
    other = importlib.import_module("ufo_fast")
    if other.__file__ == ufo_fast.__file__:
        sys.exit(f"{folder} holds no other ufo_fast.")
    return other


def domains(uf: ModuleType, dim: int) -> dict[str, object]:
    return {"ball": uf.Ball(dim), "box": uf.Box(-1, 1, dim), "simplex": uf.Simplex(dim)}


def results(uf: ModuleType) -> Iterator[bytes]:
    """Gradients with a drift, so that every constraint binds."""
    horizons = [{"horizon": horizon} for horizon in (1, 16, 1000, 10**6, 2**40)]
    kinds = [*itertools.product(("UFO", "PASS", "Maler", "MetaGrad"), horizons)]
    kinds += [("ONS", {"exp_concavity": 1}), ("OGD", {})]
    for dim in (*range(1, 10), 16, 20, 21, 33):
        gradients = np.random.default_rng(dim).normal(np.cos(np.arange(dim)), 2, (300, dim))
        losses = uf.losses.Linear(gradients / np.linalg.norm(gradients, axis=1).max())
        for domain, (name, settings) in itertools.product(domains(uf, dim).values(), kinds):
            learner = getattr(uf, name)(domain, lipschitz=1.01, **settings)
            actions = learner.run(losses, record_actions=True).actions
            yield np.append(actions, learner.regret_bound(0.1)).tobytes()


def jobs(uf: ModuleType) -> Iterator[tuple[str, int, Work]]:
    def play(domain: object, losses: object, lipschitz: float) -> None:
        uf.UFO(domain, lipschitz=lipschitz, horizon=10**6).run(losses)

    def loop(gradients: list[np.ndarray]) -> None:
        learner = uf.UFO(uf.Ball(8), lipschitz=4, horizon=10**6)
        for gradient in gradients:
            learner.predict()
            learner.update(gradient)

    for name, sizes in ("interior", INTERIOR_ROUNDS), ("ball", BINDING_ROUNDS):
        for dim, rounds in sizes.items():
            X, y, _, lipschitz, _ = workload(dim, rounds, boundary=name == "ball")
            yield name, dim, partial(play, uf.Ball(dim), uf.losses.Squared(X, y), lipschitz)
    for dim, rounds in BINDING_ROUNDS.items():
        centers = np.random.default_rng(0).normal(
            2 * (np.arange(dim) < 3 * dim / 8), 1, (rounds, dim)
        )
        for name, size in ("box", 1), ("simplex", -2 / dim):
            domain, losses = domains(uf, dim)[name], uf.losses.Quadratic(size * centers)
            yield name, dim, partial(play, domain, losses, losses.lipschitz(domain))
    yield "Python loop", 8, partial(loop, list(0.1 * workload(8, 5000)[0]))


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    other = other_build(sys.argv[1])
    same = [ours == theirs for ours, theirs in zip(results(ufo_fast), results(other), strict=True)]
    print(f"Under {ufo_fast.simd_level()}, {sum(same)} of {len(same)} runs have the same bits.")
    print(f"{'UFO':14}{'d':>4}  times as fast as the other build")
    for (name, dim, ours), (*_, theirs) in zip(jobs(ufo_fast), jobs(other), strict=True):
        own, peer = in_turns(ours, theirs)
        print(f"{name:14}{dim:4}  {spread(peer / own)}", flush=True)
    sys.exit(0 if all(same) else "Some results differ.")


if __name__ == "__main__":
    main()
