"""Solvers that need only gradients and projections, and so take any convex loss on any domain."""

import itertools
import math

import numpy as np

from ufo_fast._arrays import Array
from ufo_fast._stopping import check_stop
from ufo_fast.domains import CustomDomain
from ufo_fast.hindsight.formulas import TINY
from ufo_fast.hindsight.matrices import length
from ufo_fast.hindsight.total import EPSILON, Total

AIM = 1e3  # Stop at a gap of this many roundings,
LIMIT = 1e5  # and refuse one of more than this many.


class Bracket:
    """The least total so far, with its action, and a proven floor under every action's total."""

    def __init__(self, total: Total) -> None:
        self.total, self.domain = total, total.region.domain
        self.start = self.action = self.domain.project(np.zeros(self.domain.dim))
        self.least, self.floor, self.rounding, self.rounded_at = math.inf, -math.inf, 0.0, math.inf
        self.first_value, self.first_gradient = self.visit(self.start)
        # Where the best total is 0, so is its rounding. A user's formula may hide its terms too.
        self.negligible = TINY
        if self.first_value < math.inf:
            self.negligible += EPSILON * abs(self.first_value) / AIM

    @property
    def gap(self) -> float:
        return max(self.least - self.floor, 0.0)

    def visit(self, x: Array) -> tuple[float, Array]:
        """The value and gradient at a point of the domain. The total lies above that tangent."""
        check_stop()
        value, gradient = self.total.tangent(x)
        if value < math.inf:
            floor = value - self.total.region.greatest_fall(x, gradient)
            # Values differ by less than their rounding long before actions stop improving.
            if value < self.least or (floor > self.floor and value <= self.least + self.rounding):
                self.action, self.least = x, value
            self.raise_floor(floor, abs(value) + abs(value - floor))
        return value, gradient

    def raise_floor(self, floor: float, terms: float) -> None:
        """To a bound that was summed from terms of this size, less their rounding."""
        self.floor = max(self.floor, floor - EPSILON * terms)

    def is_closed(self, roundings: float = AIM) -> bool:
        if self.least == math.inf:
            return False
        # The rounding takes a pass over the rows, so it is found again only as the gap narrows.
        if self.gap < self.rounded_at / 16 or self.gap <= roundings * self.rounding:
            self.rounding = self.total.rounding(self.action, np.abs(self.action)) + self.negligible
            self.rounded_at = self.gap
        return self.gap <= roundings * self.rounding

    def blur(self) -> float:
        """How far a user's inexact projection can move the total, judged on points inside."""
        if not isinstance(self.domain, CustomDomain):
            return 0.0
        inside = np.linspace(self.action, self.domain.center, 8)
        error = max(length(self.domain.project(x) - x) for x in inside)
        size = np.full(self.domain.dim, error / EPSILON)
        return self.total.rounding(self.action, size) if error else 0.0

    def answer(self) -> tuple[Array, float]:
        self.total.require_in_range(self.least)
        if self.least == math.inf:
            raise RuntimeError(
                "the best action was not found, nor any that keeps the wealth positive"
            )
        coarse = self.total.rounding(self.action, self.total.region.reach) + self.negligible
        blur = self.blur()
        if self.floor > self.least + LIMIT * coarse + AIM * blur:
            raise ValueError(
                "the losses must be convex and fixed, with true gradients, and the domain convex: "
                f"a total of {self.least} lies below a tangent"
            )
        if not self.is_closed(LIMIT) and self.gap > AIM * blur:
            raise RuntimeError(
                f"the best action was not found: the least total loss is between {self.floor} and "
                f"{self.least}; rescaling the features or shrinking the domain may help"
            )
        return self.action, self.gap + blur


def descend(bracket: Bracket, patience: int) -> None:
    """Accelerated projected descent with restarts, while the gap halves in `patience` steps."""
    project, diameter = bracket.domain.project, bracket.domain.diameter
    x = ahead = bracket.start
    gradient = bracket.first_gradient
    if bracket.first_value == math.inf:
        return
    step, streak, first_gap = math.inf, 0, bracket.gap
    to_beat, halved_at = math.inf, 0
    for steps in itertools.count():
        if bracket.is_closed() or not gradient.any():
            return
        # Within the limit, a gap that has stopped falling is not worth the steps saved up.
        if bracket.gap < to_beat:
            to_beat, halved_at = bracket.gap / 2, steps
        elif steps - halved_at > patience and bracket.is_closed(LIMIT):
            return
        if steps > patience * (2 + math.log2(first_gap + TINY) - math.log2(bracket.gap)):
            return
        step = min(step, diameter / length(gradient) * (1e3 if step < math.inf else 1))
        new = project(ahead - step * gradient)
        value, new_gradient = bracket.visit(new)
        # The curvature is read from gradients, as values lose too many digits.
        move = new - ahead
        bend = math.inf if value == math.inf else float((new_gradient - gradient) @ move)
        if bend * step > move @ move:
            step = step / 2 if bend == math.inf else min(step / 2, float(move @ move) / bend * 2)
            continue
        streak = 0 if move @ (new - x) < 0 else streak + 1
        x, ahead, gradient, previous, step = new, new, new_gradient, x, step * 1.2
        if streak > 1:
            further = project(x + (streak - 1) / (streak + 2) * (x - previous))
            value, further_gradient = bracket.visit(further)
            if value < math.inf:
                ahead, gradient = further, further_gradient


def cut_ellipsoids(bracket: Bracket) -> None:
    """The ellipsoid method, whose O(d^2) steps for each digit depend on no smoothness or scale.

    The ellipsoid {x + B v : |v| <= 1} always holds a best action. So the least that a plane under
    the total reaches in it is a floor, and the part where that plane is above `least` can go.
    """
    domain = bracket.domain
    center, radius, dim = domain.center, domain.diameter, domain.dim
    x, B = center, radius * np.eye(dim)
    # Enough to shrink every axis by the square of float64's precision, with shallow cuts.
    for _ in range(int(-16 * (dim + 1) ** 2 * math.log(EPSILON))):
        extents = np.linalg.norm(B / radius, axis=1)
        if extents[longest := extents.argmax()] > 4 * dim:
            # An axis that no cut meets grows, and its rounding would blur the others.
            offset = (x - center)[longest]
            normal, depth = np.copysign(np.arange(dim) == longest, offset), abs(offset) - radius
            axis = normal @ B
        else:
            p = domain.project(x)
            value, gradient = bracket.visit(p)
            normal, height = plane_through(bracket, x, p, gradient)
            axis, depth = normal @ B, height
            if value < math.inf:
                terms = abs(value) + abs(height) + length(axis)
                bracket.raise_floor(value + height - length(axis), terms)
                depth += max(value - bracket.least - bracket.rounding, 0.0)
        width = length(axis)
        if bracket.is_closed() or not -width / (dim + 1) < depth < width:
            return
        axis, share = axis / width, depth / width
        reach = B @ axis
        x = x - (1 + dim * share) / (dim + 1) * reach
        along = dim * (1 - share) / (dim + 1)
        across = dim * math.sqrt((1 - share**2) / max(dim**2 - 1, 1))
        B = across * B + (along - across) * np.outer(reach, axis)


def plane_through(bracket: Bracket, x: Array, p: Array, gradient: Array) -> tuple[Array, float]:
    """A plane that is under the tangent at p within the domain: its slope, and its rise up to x.

    If the tangent falls from p out to x, it is tilted about a plane that touches the domain.
    """
    rise = float(gradient @ (x - p))
    if rise < 0:
        # x - p may be mostly rounding. Projecting from afar gives a wall that is true regardless.
        far = p + bracket.domain.diameter * ((x - p) / length(x - p))
        touching = bracket.domain.project(far)
        outward = far - touching
        if (beyond := float(outward @ (x - touching))) > 0:
            return gradient - rise / beyond * outward, 0.0
    return gradient, rise
