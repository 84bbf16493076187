"""Playing on any domain with a learner on a ball around it, and one Euclidean projection."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from ufo_fast.domains import Ball, Box, CappedSimplex, CustomDomain, Polytope, Simplex
from ufo_fast.reference.learner import Learner, diameter
from ufo_fast.reference.projections import Array, Domain, norm, project

EPSILON = float(np.finfo(float).eps)
# A published rule's ball over the one around the domain.
MARGIN = 1.5
# A user's projection may be inexact, so a move below this share of its radius shows no direction.
RESOLUTION = 1e-4


def tangent_part(domain: Domain, g: Array) -> Array:
    """g without the part that is the same for every action."""
    if domain.diameter == 0:
        return np.zeros_like(g)
    if not isinstance(domain, Box | Simplex | CappedSimplex | Polytope):
        return g
    moves = np.full(len(g), True) if isinstance(domain, Simplex) else domain.lower < domain.upper
    tangent = np.where(moves, g, 0.0)
    if isinstance(domain, Simplex | CappedSimplex):
        gaps = g[moves] / 2 - g[moves][0] / 2  # Exactly zero for a constant g, and cannot overflow.
        tangent[moves] = 2 * (gaps - math.fsum(gaps / len(gaps)))
    elif isinstance(domain, Polytope) and domain.A_eq is not None:
        normals = domain.A_eq[:, moves].T
        tangent[moves] -= normals @ np.linalg.lstsq(normals, g[moves], rcond=1e-12)[0]
        tangent *= norm(tangent) > 8 * EPSILON * norm(g[moves])
    return tangent


def reduced_gradient(domain: Domain, g: Array, proposal: Array, action: Array) -> Array:
    """g without any part that would push the proposal further from its projection, the action."""
    # Rounding takes the proposal off a flat domain's plane. If g followed, the error would grow.
    outwards = tangent_part(domain, proposal - action)
    gap = norm(outwards)
    resolution = RESOLUTION * domain.radius if isinstance(domain, CustomDomain) else 0.0
    if gap <= 1e-12 * diameter(domain) + 4 * EPSILON * norm(domain.center) + resolution:
        return g
    outwards = outwards / gap
    along = min(float(g @ outwards), 0.0)
    rest = g - along * outwards
    return rest if norm(rest) > 1e-12 * -along else np.zeros_like(g)


class Reduction:
    """Where a published rule plays: in the domain if it can project in a metric, or else in a ball.

    `point` is the rule's own point, in `inner`.
    """

    def __init__(self, domain: Domain, start: Array) -> None:
        self.domain, self.inner, self.point = domain, domain, start
        if not isinstance(domain, Ball | Box | Simplex):
            radius = MARGIN * max(domain._radius, diameter(domain) / 2)
            self.inner = Ball(domain.dim, radius, domain.center)

    def action_for(self, point: Array) -> Array:
        return point.copy() if self.inner is self.domain else project(self.domain, point)

    def step(self, g: Array, action: Array, rule: Callable[[Array, Array], Array]) -> Array:
        """The next action, where `rule` turns a point and a gradient into the next point."""
        if self.inner is not self.domain:
            g = reduced_gradient(self.domain, tangent_part(self.domain, g), self.point, action)
        self.point = rule(self.point, g)
        return self.action_for(self.point)


class Reduced(Learner):
    """A learner whose rule plays through a `Reduction` of its domain."""

    domain: Domain

    @cached_property
    def reduction(self) -> Reduction:
        return Reduction(self.domain, self.action)

    @property
    def inner(self) -> Domain:
        return self.reduction.inner
