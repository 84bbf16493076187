"""One table of all the learners and models, with the domains and losses that tests play them on."""

from dataclasses import dataclass, field
from functools import partial
from itertools import cycle

import numpy as np
import pytest

import ufo_fast as uf
from ufo_fast import reference


@dataclass(frozen=True)
class Kind:
    """How to build one class of learner, or its NumPy twin."""

    name: str
    settings: dict = field(default_factory=dict)
    takes_lipschitz: bool = True
    constrained: bool = True
    has_experts: bool = False

    def build(self, domain, lipschitz=1.0, module=uf, **settings):
        """An unconstrained learner takes only the dimension from `domain`."""
        bound = {"lipschitz": lipschitz} if self.takes_lipschitz else {}
        first = domain if self.constrained else domain.dim
        return getattr(module, self.name)(first, **bound | self.settings | settings)

    def twin(self, domain, lipschitz=1.0, **settings):
        return self.build(domain, lipschitz, reference, **settings)


LEARNERS = [
    Kind("UFO", {"horizon": 1000}, has_experts=True),
    Kind("PASS", {"horizon": 1000}, has_experts=True),
    Kind("Maler", {"horizon": 10**5}, has_experts=True),
    Kind("MetaGrad", {"horizon": 1000}, has_experts=True),
    Kind("AutoUFO", takes_lipschitz=False, has_experts=True),
    Kind("OGD"),
    Kind("SOGD", takes_lipschitz=False),
    Kind("S2OGD", {"strong_convexity": 0.5}),
    Kind("ONS", {"exp_concavity": 0.5}),
    Kind("AOGD", takes_lipschitz=False),
    Kind("ErfiPotential", constrained=False),
    Kind("ExpPotential", constrained=False),
    Kind("KT", constrained=False),
    Kind("AutoErfi", takes_lipschitz=False, constrained=False),
    Kind("Tracker", takes_lipschitz=False),
    Kind("Ader", {"horizon": 1000}),
    Kind("FixedStep", {"step": 0.1}, takes_lipschitz=False),
]
# These take only a simplex.
PORTFOLIOS = [
    Kind("EG", {"rate": 0.5}, takes_lipschitz=False),
    Kind("PortfolioONS", takes_lipschitz=False),
    Kind("SoftBayes", takes_lipschitz=False),
]
KINDS = {kind.name: kind for kind in LEARNERS}
# Newton experts project onto these, and reach the others through the reduction.
SHAPES = ["ball", "box", "simplex"]
POLYHEDRA = ["capped", "l1", "polytope"]
OTHER_SHAPES = [*POLYHEDRA, "custom"]
each_shape = pytest.mark.parametrize("shape", SHAPES)

# Each takes the number of columns. The names are those of the saved fixtures.
MODELS = {
    "Regressor": uf.Regressor,
    "Regressor-quantile": partial(uf.Regressor, quantile=0.8),
    "Classifier": uf.Classifier,
    "ForecastCombiner": uf.ForecastCombiner,
    "ForecastCombiner-quantile": partial(uf.ForecastCombiner, quantile=0.8),
}
MODELS_AND_BAND = MODELS | {"Regressor-band": partial(uf.Regressor, quantile=[0.1, 0.5, 0.9])}


def each_kind(where=lambda kind: True):
    """Run a test once for each `kind` of learner that passes `where`."""
    kinds = [kind for kind in LEARNERS if where(kind)]
    return pytest.mark.parametrize("kind", kinds, ids=lambda kind: kind.name)


def make_domain(shape, dim):
    """The ball and the box are off centre, so that code which assumes the origin fails."""
    if shape == "ball":
        return uf.Ball(dim, radius=0.7, center=np.linspace(0.1, 0.3, dim))
    if shape == "box":
        return uf.Box(np.linspace(-0.5, 0.1, dim), np.linspace(0.2, 0.4, dim))
    if shape == "capped":
        return uf.CappedSimplex(-0.1, np.linspace(0.4, 0.9, dim), total=0.3 * dim)
    if shape == "l1":
        return uf.L1Ball(dim, radius=0.7, center=np.linspace(0.1, 0.3, dim))
    if shape == "polytope":
        odd, ones = np.arange(dim) % 2, np.ones(dim)
        limits = {"A_ub": [odd, 2 * odd, np.cos(np.arange(dim))], "b_ub": [0.1 * dim, 0.2 * dim, 1]}
        return uf.Polytope(-0.1, 0.6, **limits, A_eq=ones, b_eq=0.2 * dim)
    if shape == "custom":
        return uf.CustomDomain(
            onto_orthant_of_ball, dim, radius=1.2, center=np.full(dim, 0.1 / dim)
        )
    return uf.Simplex(dim)


def onto_orthant_of_ball(x):
    x = np.maximum(x, 0)
    return x / max(1, np.hypot.reduce(x))


def each_kind_and_shape(where=lambda kind: True):
    """Each `kind` on each of `SHAPES`, and one that takes a domain on one of the others in turn."""
    kinds = [kind for kind in LEARNERS if where(kind)]
    cases = [(kind, shape) for kind in kinds for shape in SHAPES]
    for kind, turn in zip(filter(takes_any_domain, kinds), cycle(OTHER_SHAPES)):
        cases += [(kind, shape) for shape in (OTHER_SHAPES if kind.name == "AutoUFO" else [turn])]
    ids = [f"{shape}-{kind.name}" for kind, shape in cases]
    return pytest.mark.parametrize(("kind", "shape"), cases, ids=ids)


def takes_any_domain(kind):
    return kind.constrained


def make_gradients(rounds, dim, seed=0, drift=0.5):
    """Rows no longer than 1. They share a `drift`, which takes a learner to the boundary."""
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(rounds, dim)) + drift * rng.normal(size=dim)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True) * rng.uniform(0.2, 1, (rounds, 1))


def make_losses(rounds, dim, seed=0):
    """Huber losses, whose gradients depend on the action and are never longer than 1."""
    X = make_gradients(rounds, dim, seed)
    rng = np.random.default_rng([seed, 1])
    return uf.losses.Huber(X, X @ rng.normal(size=dim) + 0.3 * rng.normal(size=rounds))


def replay(learner, gradients, moduli):
    """Every action, and the experts at the end. Only AOGD is told the losses' `moduli`."""
    actions = [learner.predict()]
    for gradient, modulus in zip(gradients, moduli, strict=True):
        told = {"strong_convexity": modulus} if type(learner).__name__ == "AOGD" else {}
        learner.update(gradient, **told)
        actions.append(learner.predict())
    experts = learner.experts() if hasattr(learner, "experts") else []
    return np.array(actions), [tuple(expert) for expert in experts]


def build_and_replay(kind, domain, settings, gradients, moduli):
    """For a worker process, which then builds the learner under its own instruction set."""
    return replay(kind.build(domain, **settings), gradients, moduli)
