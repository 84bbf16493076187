"""Problems and learners that worker processes can import."""

import numpy as np

import ufo_fast as uf
from ufo_fast import reference


def regression(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(250, 3))
    return uf.Ball(3), uf.losses.Squared(X, X @ [0.2, -0.4, 0.1] + rng.normal(size=250))


def stream(seed):
    domain, losses = regression(seed)
    return domain, (losses[start : start + 60] for start in range(0, 250, 60))


class Unpicklable(Exception):
    def __init__(self, seed, reason):
        super().__init__(f"seed {seed} {reason}")


def fragile(seed):
    if seed == 1:
        raise Unpicklable(seed, "has no data")
    return regression(seed)


def auto(domain, losses):
    return uf.AutoUFO(domain)


def twin(domain, losses):
    return reference.SOGD(domain)


def sweep(executor=None):
    """The rows, in a form that compares bit for bit."""
    problems = {"regression": regression, "stream": stream, "fragile": fragile}
    rows = uf.sweep({"auto": auto, "twin": twin}, problems, [0, 1], every=100, executor=executor)
    return [{key: np.asarray(row[key]).tolist() for key in row} | {"seconds": 0} for row in rows]
