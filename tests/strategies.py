"""Hypothesis strategies for domains, settings and gradients, so that a failure shrinks."""

from functools import cache

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import ufo_fast as uf


@cache  # Hypothesis validates each new strategy, which takes longer than a draw.
def fractions(shape, least=-1):
    """On a grid, so that zeros, ties and repeats are common."""
    steps = arrays(int, shape, elements=st.integers(64 * least, 64), fill=st.nothing())
    return steps.map(lambda n: n / 64)


@cache
def powers_of_ten(least, most):
    return st.integers(round(10 * least), round(10 * most)).map(lambda tenths: 10 ** (tenths / 10))


@st.composite
def domains(draw, shape):
    """`test_every_vector_length` covers the dimensions between these."""
    dim, size = draw(st.sampled_from([3, 1, 2, 5, 8, 9, 21, 33])), draw(powers_of_ten(-2, 2))
    middle = 2 * size * draw(fractions(dim))
    if shape == "ball":
        return uf.Ball(dim, radius=size, center=middle)
    if shape == "box":
        return uf.Box(middle, middle + size * (1 - draw(fractions(dim, least=0))))
    return uf.Simplex(dim)


@st.composite
def gradients(draw, dim):
    """Rows no longer than 1. Their drift takes a learner to the boundary, and may turn or fade."""
    rows = draw(fractions((draw(st.integers(8, 20)), dim)))
    rows = rows + draw(st.sampled_from([1, 0, 30])) * (0.1 + draw(fractions(dim)))
    rows[draw(st.integers(0, len(rows))) :] *= draw(st.sampled_from([1.0, -1.0, 0.003]))
    rows[draw(st.lists(st.integers(0, len(rows) - 1), max_size=3))] = 0.0
    return rows / (np.linalg.norm(rows, axis=1).max() or 1.0)


@st.composite
def options(draw, kind, domain, unit):
    """Settings on the scale of gradients of length `unit`, where each of them matters."""
    D = domain.diameter or 1.0

    def near(value):
        return powers_of_ten(-1.5, 1).map(lambda factor: factor * value)

    own = {
        "AutoUFO": {"newton": st.sampled_from([None, True, False])},
        "OGD": {"strong_convexity": st.none() | near(unit / D)},
        "SOGD": {"gamma": near(D), "delta": st.just(0.0) | near(unit**2)},
        "S2OGD": {"strong_convexity": near(unit / D)},
        "ONS": {"exp_concavity": near(0.25 / (unit * D))},
        "FixedStep": {"step": near(0.3 * D / unit)},
    }.get(kind.name, {} if kind.constrained else {"scale": near(1.0)})
    if "horizon" in kind.settings:
        own["horizon"] = st.sampled_from([60, 1, 4, 5, 1025])
    drawn = draw(st.fixed_dictionaries(own))
    if kind.takes_lipschitz:
        clip = draw(st.booleans())
        drawn |= {"lipschitz": unit * (0.6 if clip else 1.0), "clip": clip}
    if draw(st.booleans()):  # Often on the boundary, so that the constraint binds from round 1.
        drawn["start"] = domain.project(domain.center + draw(near(D)) * draw(fractions(domain.dim)))
    return drawn
