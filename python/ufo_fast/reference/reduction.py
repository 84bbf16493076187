"""Playing on any domain with a learner on a ball around it, and one Euclidean projection."""

import math

import numpy as np

from ufo_fast.domains import Box, Simplex
from ufo_fast.reference.learner import diameter
from ufo_fast.reference.projections import Array, Domain, norm


def tangent_part(domain: Domain, g: Array) -> Array:
    """g without the part that is the same for every action."""
    if domain.diameter == 0:
        return np.zeros_like(g)
    if isinstance(domain, Box):
        return np.where(domain.lower < domain.upper, g, 0.0)
    if isinstance(domain, Simplex):
        gaps: Array = g / 2 - g[0] / 2  # Exactly zero for a constant g, and too small to overflow.
        return 2 * (gaps - math.fsum(gaps / len(g)))
    return g


def reduced_gradient(domain: Domain, g: Array, proposal: Array, action: Array) -> Array:
    """g without any part that would push the proposal further from its projection, the action."""
    # Rounding takes the proposal off a flat domain's plane. If g followed, the error would grow.
    outwards = tangent_part(domain, proposal - action)
    gap = norm(outwards)
    if gap <= 1e-12 * diameter(domain):
        return g
    outwards = outwards / gap
    return g - min(float(g @ outwards), 0.0) * outwards
