"""Drifting problems of other kinds: other losses, domains, speeds and sizes of gradient."""

from typing import NamedTuple

import numpy as np

import drifting
import ufo_fast as uf


class Moving(NamedTuple):
    """Losses, and the total loss of the path that made them."""

    domain: uf.Domain
    losses: object
    moving_loss: float


def shared(problem: drifting.Problem) -> Moving:
    dim = problem.path.shape[1]
    domain = uf.Simplex(dim) if problem.simplex else uf.Ball(dim)
    return Moving(domain, getattr(uf.losses, problem.loss)(*problem.arrays), problem.moving_loss)


def along(domain, losses, path) -> Moving:
    return Moving(domain, losses, sum(losses.value(t, x) for t, x in enumerate(path)))


def stages(rounds, count, points):
    return points[np.arange(rounds) * count // rounds]


def fast_walk(rounds, rng):
    """A point that moves about as far in a round as the noise that hides it."""
    path = np.sin(np.cumsum(0.03 * rng.normal(size=(rounds, 2)), axis=0))
    centers = path + 0.05 * rng.normal(size=path.shape)
    return along(uf.Box(-1, 1, dim=2), uf.losses.Quadratic(centers), path)


def wide_domain(rounds, rng):
    """The domain is 100 times as wide as the path."""
    path = np.cumsum(rng.normal(size=(rounds, 4)), axis=0) / rounds**0.5
    X = rng.normal(size=path.shape)
    y = (X * path).sum(1) + 0.3 * rng.normal(size=rounds)
    return along(uf.Ball(4, 100.0), uf.losses.Squared(X, y), path)


def heavy_tails(rounds, rng):
    path = stages(rounds, 20, rng.uniform(-0.8, 0.8, (20, 6)))
    X = rng.normal(size=path.shape)
    y = (X * path).sum(1) + 0.2 * rng.standard_t(1.5, rounds)
    return along(uf.Box(-1, 1, dim=6), uf.losses.Absolute(X, y), path)


def seasonal_stock(rounds, rng):
    """The 99% quantile of a demand, so that nearly every gradient is faint."""
    mean = 20 + 10 * np.sin(np.linspace(0, 8 * np.pi, rounds))
    losses = uf.losses.Quantile(np.ones((rounds, 1)), rng.exponential(mean), 0.99)
    return along(uf.Box(0, 400, dim=1), losses, mean[:, None] * np.log(100))


def still_then_moving(rounds, rng):
    angle = np.maximum(0, np.linspace(-60, 20, rounds))
    path = 0.7 * np.column_stack([np.cos(angle), np.sin(angle), 0 * angle])
    return along(uf.Ball(3), uf.losses.Quadratic(path + 0.3 * rng.normal(size=path.shape)), path)


def turning_wind(rounds, rng):
    """Linear losses, whose best action runs round the boundary."""
    angle = np.linspace(0, 10 * np.pi, rounds)
    path = np.column_stack([np.cos(angle), np.sin(angle), np.zeros((rounds, 3))])
    return along(uf.Ball(5), uf.losses.Linear(rng.normal(size=path.shape) - 0.3 * path), path)


def blends(rounds, rng):
    """The best blend of 30 forecasts changes five times."""
    path = stages(rounds, 6, rng.dirichlet(np.full(30, 0.1), 6))
    X = rng.normal(size=path.shape) + 3 * rng.normal(size=(rounds, 1))
    y = (X * path).sum(1) + 0.5 * rng.normal(size=rounds)
    return along(uf.Simplex(30), uf.losses.Squared(X, y), path)


PROBLEMS = (
    fast_walk,
    wide_domain,
    heavy_tails,
    seasonal_stock,
    still_then_moving,
    turning_wind,
    blends,
)


def rescaled(problem: drifting.Problem, factor: float) -> tuple[Moving, Moving]:
    """A least-squares problem's halves, where the second has gradients `factor` times as long."""
    (X, y), path, half = problem.arrays, problem.path, len(problem.path) // 2
    ball, root = uf.Ball(path.shape[1]), factor**0.5
    first = along(ball, uf.losses.Squared(X[:half], y[:half]), path[:half])
    return first, along(ball, uf.losses.Squared(root * X[half:], root * y[half:]), path[half:])
