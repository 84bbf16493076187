"""AutoUFO's time for a round in which constraints bind, over an interior round's and Clarabel's."""

import clarabel
import numpy as np
from scipy import sparse

import ufo_fast as uf
import walls
from timing import in_turns, spread

ROUNDS = 2000
SOLVES = 20


def playing(domain, losses):
    return lambda: uf.AutoUFO(domain).run(losses)


def interior(dim):
    centers = np.random.default_rng(0).normal(size=(ROUNDS, dim)) / np.sqrt(dim)
    return playing(uf.Ball(dim), uf.losses.Quadratic(0.1 * centers))


def report(name, domain, losses):
    bound, inside = in_turns(playing(domain, losses), interior(domain.dim), turns=5)
    print(f"{name:<16}{domain.dim:>4}{bound.min() / ROUNDS * 1e6:8.1f} µs {spread(bound / inside)}")


def solving(polytope, points):
    """Clarabel's projections. Only its solves are timed, and not the setting up."""
    dim, settings = polytope.dim, clarabel.DefaultSettings()
    settings.verbose = False
    A = sparse.csc_matrix(np.vstack([polytope.A_eq, polytope.A_ub, np.eye(dim), -np.eye(dim)]))
    b = np.concatenate([polytope.b_eq, polytope.b_ub, polytope.upper, -polytope.lower])
    cones = [clarabel.ZeroConeT(1), clarabel.NonnegativeConeT(len(b) - 1)]
    P = sparse.identity(dim, format="csc")
    solvers = [clarabel.DefaultSolver(P, -z, A, b, cones, settings) for z in points]
    return lambda: [solver.solve() for solver in solvers]


def main():
    print(f"{'':<16}{'d':>4}{'a round':>11}  over an interior round (target 2.5)")
    for dim in 48, 100, 256:
        for name, domain, losses, _ in walls.problems(dim, ROUNDS):
            report(name, domain, losses)

    dim, rng = 100, np.random.default_rng(0)
    centers = 0.1 * rng.normal(size=dim) + 0.1 * rng.normal(size=(ROUNDS, dim))
    centers[:, :30] += 0.1  # Three sectors are wanted past their limits.
    losses, sectors = uf.losses.Quadratic(centers), np.kron(np.eye(10), np.ones(10))
    polytope = uf.Polytope(0, 0.05, A_ub=sectors, b_ub=[0.15] * 10, A_eq=np.ones(dim), b_eq=1)
    report("capped simplex", uf.CappedSimplex(0, 0.05, dim), losses)
    report("L1 ball", uf.L1Ball(dim), losses)
    report("polytope", polytope, losses)
    actions = uf.AutoUFO(polytope).run(losses, record_actions=True).actions
    points = (actions + 0.1 * (centers - actions))[-SOLVES:]
    ours, theirs = in_turns(playing(polytope, losses), solving(polytope, points), turns=5)
    ratios = (theirs / SOLVES) / (ours / ROUNDS)
    print(f"One Clarabel solve over a round on the polytope (target 20): {spread(ratios)}")


if __name__ == "__main__":
    main()
