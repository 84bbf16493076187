"""The time of UFO's round when the constraint binds.

The ball is timed beside the numba baseline, and the box and the simplex beside our own round on the
baseline's interior workload. Run `python benchmarks/binding.py`.
"""

from functools import partial

import numpy as np

import ufo_fast as uf
from interior import our_run
from numba_ufo import total_squared_loss, workload
from timing import in_turns, seconds, spread

DIMS = (16, 64)
HORIZON = 10**6
ROUNDS = 10**5
BASELINE_ROUNDS = {16: 5000, 64: 1500}
TURNS = 10
BOUND_SHARE = 3 / 8

Domain = uf.Ball | uf.Box | uf.Simplex
# The rows are isotropic, so the best action in the long run is this point's projection.
Problem = tuple[Domain, uf.losses.Loss, np.ndarray]


def ball(dim: int) -> str:
    arguments = workload(dim, BASELINE_ROUNDS[dim], boundary=True)
    ours, theirs = our_run(*arguments), partial(total_squared_loss, *arguments)
    np.testing.assert_allclose(ours(), theirs(), rtol=1e-9)
    own, peer = in_turns(ours, theirs, turns=3)
    return f"{1e6 * np.median(own) / BASELINE_ROUNDS[dim]:8.2f}  {spread(peer / own)}"


def target(shape: str, dim: int, rng: np.random.Generator) -> tuple[Domain, np.ndarray, float]:
    """A domain, a point that is beyond it in some coordinates, and a coordinate's typical size."""
    beyond = np.arange(dim) < BOUND_SHARE * dim
    if shape == "box":
        size = dim**-0.5
        point = np.where(beyond, rng.choice([-2, 2], dim), rng.uniform(-0.5, 0.5, dim))
        return uf.Box(-size, size, dim=dim), size * point, size
    shares = np.where(beyond, 0, rng.uniform(0.5, 1.5, dim))
    return uf.Simplex(dim), shares / shares.sum() - beyond / dim, 1 / dim


def regression(shape: str, dim: int) -> Problem:
    """Each row says little about each coordinate, so points hover near the walls."""
    rng = np.random.default_rng(0)
    domain, point, size = target(shape, dim, rng)
    X = rng.uniform(-1, 1, (ROUNDS, dim)) / dim**0.5
    return domain, uf.losses.Squared(X, X @ point + size * rng.uniform(-0.5, 0.5, ROUNDS)), point


def tracking(shape: str, dim: int) -> Problem:
    """The pull on a bound coordinate is as strong as its noise, so most of the walls stay held."""
    rng = np.random.default_rng(0)
    domain, point, size = target(shape, dim, rng)
    return domain, uf.losses.Quadratic(point + size * rng.normal(size=(ROUNDS, dim))), point


def count_faces(domain: Domain, x: np.ndarray) -> int:
    lower, upper = (domain.lower, domain.upper) if isinstance(domain, uf.Box) else (0, 1)
    return int(np.sum(np.minimum(x - lower, upper - x) < 1e-12))


def walls(domain: Domain, losses: uf.losses.Loss, goal: np.ndarray) -> str:
    learner = uf.UFO(domain, lipschitz=losses.lipschitz(domain), horizon=HORIZON)
    X, y, radius, lipschitz, horizon = workload(domain.dim, ROUNDS)
    inside = uf.UFO(uf.Ball(domain.dim, radius=radius), lipschitz=lipschitz, horizon=horizon)
    interior, length = uf.losses.Squared(X, y), ROUNDS // TURNS
    times, faces = [], []
    for start in range(0, ROUNDS, length):
        own = 0.0
        for first in range(start, start + length, length // 10):
            own += seconds(partial(learner.run, losses[first : first + length // 10]))
            points = [expert.point for expert in learner.experts() if expert.family == "newton"]
            faces += [count_faces(domain, point) for point in points]
        times.append((own, seconds(partial(inside.run, interior[start : start + length]))))
    best = count_faces(domain, domain.project(goal))
    micros = 1e6 * np.mean(times, axis=0)[0] / length
    ratios = spread([own / peer for own, peer in times])
    return f"{micros:8.2f}  {ratios:24}{np.mean(faces):6.1f}{best:6}"


def main() -> None:
    print(f"Instruction set: {uf.simd_level()}\n")
    print(f"{'':22}{'d':>3}{'µs':>8}  times as fast as numba (target: 25)")
    for dim in DIMS:
        print(f"{'ball':22}{dim:3}{ball(dim)}", flush=True)
    print("\nActive faces are a Newton expert's mean, and then the best action's.")
    print(f"{'':22}{'d':>3}{'µs':>8}  {'interior rounds (≤ 10)':24}{'faces':>6}{'best':>6}")
    for shape in ("box", "simplex"):
        for problem in (regression, tracking):
            for dim in DIMS:
                name = f"{shape}, {problem.__name__}"
                print(f"{name:22}{dim:3}{walls(*problem(shape, dim))}", flush=True)


if __name__ == "__main__":
    main()
