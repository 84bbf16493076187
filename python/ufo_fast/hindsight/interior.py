"""A barrier method for totals with no closed form, which proves its answer by duality.

It follows the minimiser of (the total, blurred by mu) + mu (the domain's barrier) as mu falls. Each
Newton step is one pass over the rows and a d x d factorisation, so a million rows take seconds.
"""

import math
import warnings
from collections.abc import Iterator, Sequence

import numpy as np

from ufo_fast._arrays import Array
from ufo_fast.hindsight.matrices import DEPENDENT, column_lengths, triangle
from ufo_fast.hindsight.shapes import TINY, NegativeLog
from ufo_fast.hindsight.total import Total

EPSILON = float(np.finfo(float).eps)
SHRINK = 0.05  # mu falls by this factor from one stage to the next.
NEWTON_STEPS = 100  # in one stage, at most
AIM = 100  # Stop at a gap of this many roundings,
LIMIT = 1e6  # and refuse one of more than this many.
SWAMPED = 1e8  # Warn if the answer's rounding is this many times the origin's, and its own.
FAINT = 1e-150  # Following a smaller loss would bring the path so near a wall that it overflows.
RUIN = "no action in the domain keeps the wealth positive in every round"


def minimise(total: Total) -> tuple[Array, float]:
    """The best action, and a proven bound on how far its loss is above the least."""
    path = Path(total)
    x = best = previous = total.region.domain.center
    first_gap = path.gap(x, [slope for slope, _ in path.derivatives(x, TINY)])
    mu = first_gap if first_gap < math.inf else float(path.rows)
    # In a vast domain the first gap says nothing of the losses' size, as their value near 0 does.
    origin = total.region.domain.project(np.zeros_like(x))
    at_origin = total.value(origin)
    negligible = EPSILON**2 * (min(mu, abs(at_origin)) if abs(at_origin) > FAINT else mu) + TINY
    least, flat = total.value(x), [np.zeros_like(b) for _, _, b in path.terms]
    if at_origin == 0 and path.gap(origin, flat) == 0:
        return origin, 0.0
    gap, rounding, reached = first_gap, path.rounding(x, np.abs(x)) + negligible, mu

    while gap > AIM * rounding and mu > rounding:
        # Near its end the path is a line, so the last stage's move foretells this one's.
        x, previous = path.advance(x, SHRINK * (x - previous), mu), x
        x, newton, centred = path.centre(x, mu)
        value = total.value(x)
        if value < math.inf:
            # Flat lines give the better proof where every row can be fitted exactly.
            gap = min(gap, *(path.gap(x, slopes) for slopes in [flat, *newton.balanced_slopes()]))
            if value <= least + rounding:
                best, least, rounding = x, value, path.rounding(x, np.abs(x)) + negligible
        if not centred:
            break
        reached, mu = mu, mu * SHRINK

    if least == math.inf:
        if path.proves_ruin(x, reached):
            raise ValueError(RUIN)
        raise RuntimeError("the best action was not found, nor any that keeps the wealth positive")
    # The proof extends a line across the domain, so in a vast one it is coarser than the answer.
    allowed = LIMIT * rounding
    if reached <= allowed:
        allowed += AIM * path.rounding(best, total.region.reach)
    if not gap <= allowed:
        raise RuntimeError(
            f"the best action was not found: the least total loss is between {least - gap} and "
            f"{least}; rescaling the features or shrinking the domain may help"
        )
    # Along a flat direction the path stays near the centre, where rounding can swamp the losses.
    usual = path.rounding(origin, np.abs(origin)) + EPSILON * abs(least) + negligible
    if at_origin < math.inf and rounding > SWAMPED * usual:
        warnings.warn(
            f"the least total loss is known only to within {max(gap, rounding):.1g}; "
            "drop dependent columns or shrink the domain",
            RuntimeWarning,
            stacklevel=4,
        )
    return best, max(gap, 0.0)


class Path:
    """The smooth problems, one for each mu, whose minimisers lead to the best action."""

    def __init__(self, total: Total) -> None:
        self.total, self.region = total, total.region
        self.terms = [(shape, np.asfortranarray(A), b.copy()) for shape, A, b in total.terms()]
        self.rows = sum(len(b) for _, _, b in self.terms)

    def centre(self, x: Array, mu: float) -> tuple[Array, "Newton", bool]:
        """Newton's method: the point reached, the model there, and whether it converged."""
        steps = 0
        while True:
            newton = Newton(self, x, mu)
            step, decrement = newton.solve(newton.rest, newton.slopes, newton.damped(DEPENDENT))
            if decrement <= 0.1 * mu / (self.rows + len(x)):
                return x, newton, True
            moved, steps = self.advance(x, step, mu), steps + 1
            if steps == NEWTON_STEPS or np.array_equal(moved, x):
                return x, newton, decrement <= mu
            x = moved

    def advance(self, x: Array, step: Array, mu: float) -> Array:
        """Halve the step until it goes downhill. Slopes decide, as values lose too many digits."""
        lines = [(shape, A @ x - b, A @ step) for shape, A, b in self.terms]

        def slope_at(t: float) -> float:
            if self.region.slacks(x + t * step).min() <= 0:
                return math.inf
            rows = sum(
                shape.derivatives(r + t * change, mu / self.rows)[0] @ change
                for shape, r, change in lines
            )
            return float(rows + self.slope_apart_from_rows(x + t * step, mu) @ step)

        t, at_end = 1.0, slope_at(1.0)
        while not np.array_equal(x + t * step, x):
            # By convexity, the mean slope is at most that of the middle and the end.
            if at_end <= 0 or at_end + (at_middle := slope_at(t / 2)) <= 0:
                return x + t * step
            t, at_end = t / 2, at_middle
        return x

    def derivatives(self, x: Array, mu: float) -> list[tuple[Array, Array]]:
        return [shape.derivatives(A @ x - b, mu / self.rows + TINY) for shape, A, b in self.terms]

    def slope_apart_from_rows(self, x: Array, mu: float) -> Array:
        total = self.total
        return (
            total.slope + total.curvature * (x - total.center) + mu * self.region.barrier_slope(x)
        )

    def gap(self, x: Array, slopes: list[Array]) -> float:
        """Put a line under each row's loss. No action beats x by more than it does on those."""
        total, gradient, depth = self.total, np.zeros_like(x), 0.0
        for (shape, A, b), wanted in zip(self.terms, slopes, strict=True):
            slope, depths = shape.support(A @ x - b, wanted)
            gradient += slope @ A
            depth += depths.sum()
        lowest = total.lowest(gradient)
        mean_slope = gradient + total.slope + total.curvature * ((x + lowest) / 2 - total.center)
        return float(depth + mean_slope @ (x - lowest))

    def proves_ruin(self, x: Array, mu: float) -> bool:
        """Whether some mixture of the rounds' price ratios leaves every action with nothing."""
        [A] = [A for shape, A, _ in self.terms if shape == NegativeLog()]
        weights = -NegativeLog().derivatives(A @ x, mu / self.rows)[0]
        mixture = weights @ A / weights.sum()
        return bool(mixture @ self.region.lowest(-mixture) <= 1e-9)

    def rounding(self, x: Array, size: Array) -> float:
        """How far rounding can move the total at x, if coordinates have this size."""
        total, offset = self.total, np.abs(x - self.total.center)
        steepness = np.abs(total.slope) + total.curvature * (offset + EPSILON * size)
        error = EPSILON * (steepness @ size + total.curvature * offset @ offset)
        for shape, A, b in total.terms():
            r, shift = A @ x - b, EPSILON * (np.abs(A) @ size + np.abs(b))
            values = shape.values(r)
            if values.max() == math.inf:
                return 0.0
            changes = np.abs([shape.values(r - shift) - values, shape.values(r + shift) - values])
            error += changes.max(axis=0, where=changes < math.inf, initial=0).sum()
            error += EPSILON * (np.abs(values).sum() + shape.unit)
        return float(error)


class Newton:
    """The quadratic model of one smooth problem at x. Its Hessian is held as a square root."""

    def __init__(self, path: Path, x: Array, mu: float) -> None:
        self.tables, self.moves = [A for _, A, _ in path.terms], path.region.moves(x)
        self.slopes, self.curvatures = zip(*path.derivatives(x, mu), strict=True)
        self.rest = path.slope_apart_from_rows(x, mu)
        bowl = np.sqrt(path.total.curvature) * np.eye(len(x))
        self.rest_root = np.vstack([np.sqrt(mu) * path.region.barrier_root(x), bowl])
        roots = [
            triangle([A * np.sqrt(h)[:, None]])
            for A, h in zip(self.tables, self.curvatures, strict=True)
        ]
        self.root = np.vstack([self.rest_root, *roots]) @ self.moves

    def damped(self, damping: float) -> Array:
        """Damping keeps a step from chasing rounding along columns that depend on the others."""
        return triangle([self.root, np.diag(damping * column_lengths(self.root))])

    def solve(self, rest: Array, slopes: Sequence[Array], R: Array) -> tuple[Array, float]:
        """The step that cancels these slopes, and twice the gain that it promises."""
        gradient = rest + sum(slope @ A for slope, A in zip(slopes, self.tables, strict=True))
        half = np.linalg.solve(R.T, -gradient @ self.moves)
        return self.moves @ np.linalg.solve(R, half), float(half @ half)

    def balanced_slopes(self) -> Iterator[list[Array]]:
        """Candidates for the proof: each row's slope after the step, to first order.

        The proof multiplies their error by the domain's width, so they are refined once. Light
        damping suits columns that nearly depend on the others, and heavy damping those that do.
        """
        for R in map(self.damped, (DEPENDENT, math.sqrt(DEPENDENT))):
            rest, slopes = self.rest, list(self.slopes)
            for _ in range(2):
                step = self.solve(rest, slopes, R)[0]
                rest = rest + self.rest_root @ step @ self.rest_root
                rows = zip(slopes, self.curvatures, self.tables, strict=True)
                slopes = [slope + h * (A @ step) for slope, h, A in rows]
            yield slopes
