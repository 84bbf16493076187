"""Opponents that choose each loss after they have seen the learner's action."""

from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st

import ufo_fast as uf


def unit(vector):
    return vector / length if (length := np.linalg.norm(vector)) > 1e-100 else 0 * vector


class View(NamedTuple):
    """What an opponent knows. It answers with a push of length at most 1: the way uphill."""

    progress: float  # from 0 to 1
    offset: np.ndarray  # the action, from the centre
    pushed: np.ndarray  # the sum of earlier pushes
    axis: np.ndarray  # a fixed unit vector
    noise: np.ndarray  # a fresh one


def sideways(view):
    """Keep the sum's length growing like sqrt t, while the action earns nothing."""
    along = unit(view.pushed)
    push = view.noise - (view.noise @ along) * along
    return unit(push) * (1 if push @ view.offset >= 0 else -1)


OPPONENTS = {
    "constant": lambda view: view.axis,
    "noise": lambda view: view.noise,
    "biased noise": lambda view: unit(view.noise + 0.3 * view.axis),
    "turncoat": lambda view: view.axis * (1 if view.progress < 0.35 else -1),
    "faint, then loud": lambda view: view.axis * (1e-3 if view.progress < 0.7 else -1),
    "punish the action": lambda view: unit(view.offset + 1e-9 * view.noise),
    "guard a point": lambda view: unit(view.offset - 0.3 * view.axis),
    "lure, then punish": lambda view: view.axis * (1 if view.offset @ view.axis > 0.2 else -0.3),
    "undo the leader": lambda view: unit(0.5 * view.axis - view.pushed),
    "sideways": sideways,
}


class Game(NamedTuple):
    """Linear, quadratic or squared losses on a domain, with the constants that they obey."""

    kind: str
    domain: object
    opponent: str
    rounds: int
    seed: int

    @property
    def lipschitz(self):
        D = self.domain.diameter
        return {"Linear": 3.0, "Quadratic": D, "Squared": 2 * D}[self.kind]

    @property
    def curvature(self):
        D = self.domain.diameter
        return {
            "Linear": {},
            "Quadratic": dict(strong_convexity=1.0, exp_concavity=1 / D**2),
            "Squared": dict(exp_concavity=1 / (2 * D**2)),
        }[self.kind]

    @property
    def smoothness(self):
        return {"Quadratic": 1.0, "Squared": 2.0}.get(self.kind)

    def play(self, learner, watch=lambda: None, **keywords):
        """The losses, actions and gradients. `watch` is called before each update."""
        rng, domain = np.random.default_rng(self.seed), self.domain
        center, D, G = domain.center, domain.diameter, self.lipschitz
        axis, *noises = map(unit, rng.normal(size=(self.rounds + 1, domain.dim)))
        pushed, rows, actions, gradients = np.zeros(domain.dim), [], [], []
        for t, noise in enumerate(noises):
            x = learner.predict()
            push = OPPONENTS[self.opponent](View(t / self.rounds, x - center, pushed, axis, noise))
            pushed = pushed + push
            target = domain.project(center - 0.4 * D * push)
            row, gradient = {
                "Linear": ((G * push,), G * push),
                "Quadratic": ((target,), x - target),
                "Squared": ((noise, noise @ target), 2 * (noise @ (x - target)) * noise),
            }[self.kind]
            watch()
            learner.update(gradient, **keywords)
            rows.append(row)
            actions.append(x)
            gradients.append(gradient)
        losses = getattr(uf.losses, self.kind)(*map(np.array, zip(*rows, strict=True)))
        return losses, np.array(actions), np.array(gradients)


@st.composite
def domains(draw):
    dim, size = draw(st.integers(1, 5)), draw(st.sampled_from([0.05, 1.0, 20.0]))
    corner = size * np.arange(dim)
    shapes = [
        uf.Ball(dim, radius=size, center=corner),
        uf.Box(corner, 2 * corner + size),
        uf.Simplex(dim + 1),
    ]
    return draw(st.sampled_from(shapes))


def games(kinds=("Linear", "Quadratic", "Squared"), rounds=(1, 2, 17, 64, 250)):
    return st.builds(
        Game,
        st.sampled_from(kinds),
        domains(),
        st.sampled_from(list(OPPONENTS)),
        st.sampled_from(rounds),
        st.integers(0, 999),
    )


def bad_paths(domain, gradients):
    """For blocks of many lengths, the path that takes each block's best point."""
    reach = 1e4 * domain.diameter
    for block in 1, 3, 10, 35, len(gradients):
        sums = np.add.reduceat(gradients, np.arange(0, len(gradients), block))
        sums /= np.abs(sums).max(1, keepdims=True) + 1e-300
        points = [domain.project(domain.center - reach * each) for each in sums]
        yield np.repeat(points, block, axis=0)[: len(gradients)]


def total_loss(losses, actions):
    return sum(losses.value(t, x) for t, x in enumerate(actions))
