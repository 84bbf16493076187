"""A barrier method for known formulas in a walled region, which proves its answer by duality.

It follows the minimiser of (the total, blurred by mu) + mu (the domain's barrier) as mu falls. Each
Newton step is one pass over the rows and a d x d factorisation, so a million rows take seconds.
"""

import contextlib
import math
from collections.abc import Iterator, Sequence

import numpy as np

from ufo_fast._arrays import Array
from ufo_fast._stopping import check_stop
from ufo_fast.hindsight.formulas import TINY, NegativeLog
from ufo_fast.hindsight.matrices import DEPENDENT, column_lengths, triangle
from ufo_fast.hindsight.regions import WalledRegion
from ufo_fast.hindsight.total import EPSILON, Total

SHRINK = 0.05  # mu falls by this factor from one stage to the next.
NEWTON_STEPS = 100  # in one stage, at most
AIM = 100  # Stop at a gap of this many roundings,
LIMIT = 1e6  # and refuse one of more than this many.
SWAMPED = 1e4  # An answer's rounding may be this many times the origin's, and its own.
FAINT = 1e-150  # Following a smaller loss would bring the path so near a wall that it overflows.
RUIN = "no action in the domain keeps the wealth positive in every round"


def minimise(total: Total, region: WalledRegion) -> tuple[Array, float]:
    """The best action, and a proven bound on how far its loss is above the least."""
    terms = total.terms()
    if 2 * sum(len(b) for _, _, b in terms) < region.domain.dim:
        pull = total.curvature * (total.center - region.domain.center)
        directions = np.vstack([*(A for _, A, _ in terms), total.slope, pull])
        if (narrow := region.spanned_by(directions[directions.any(axis=1)])) is not region:
            # The proof is for the whole region, and fails if the span has lost a tiny column.
            with contextlib.suppress(RuntimeError):
                x, gap = follow_path(total, narrow)
                if gap <= LIMIT * total.rounding(x, np.abs(x)) and not is_swamped(total, x):
                    return x, gap
    return nearest_best(total, region)


def nearest_best(total: Total, region: WalledRegion) -> tuple[Array, float]:
    """Of equally good actions, one that is near enough to the origin to keep its digits.

    Along a flat direction the path stays by the centre, where rounding can swamp the losses. So the
    region shrinks toward the origin, for as long as that costs no more than rounding.
    """
    x, gap = follow_path(total, region)
    origin = region.domain.project(np.zeros_like(x))
    least, rounding = total.value(x), total.rounding(x, np.abs(x))
    floor, distance = least - gap - rounding, float(np.abs(x - origin).max())
    while distance > FAINT and is_swamped(total, x):
        distance /= math.sqrt(SWAMPED)
        if (part := region.near(origin, distance)) is region or part.domain.diameter == 0:
            break
        try:
            nearer = follow_path(total.within(part), part)[0]
        except RuntimeError:
            break
        if (value := total.value(nearer)) > least + AIM * rounding:
            break
        x, least, rounding = nearer, value, total.rounding(nearer, np.abs(nearer))
        # Only the whole region's proofs hold: the first one, and that by flat lines.
        path = Path(total, region)
        gap = max(min(least - floor, path.gap(x, path.flat)), 0.0)
    return x, gap


def is_swamped(total: Total, x: Array) -> bool:
    origin = total.region.domain.project(np.zeros_like(x))
    usual = total.rounding(origin, np.abs(origin)) + EPSILON * abs(total.value(x))
    return total.value(origin) < math.inf and total.rounding(x, np.abs(x)) > SWAMPED * usual


def follow_path(total: Total, region: WalledRegion) -> tuple[Array, float]:
    path = Path(total, region)
    x = best = previous = region.interior
    first_gap = path.gap(x, [slope for slope, _ in path.derivatives(x, TINY)])
    if (mu := first_gap) == math.inf:
        mu = path.rows * max(formula.first_blur(A @ x - b) for formula, A, b in path.terms)
    # In a vast domain the first gap says nothing of the losses' size, as their value near 0 does.
    origin = total.region.domain.project(np.zeros_like(x))
    at_origin = total.value(origin)
    negligible = EPSILON**2 * (min(mu, abs(at_origin)) if abs(at_origin) > FAINT else mu) + TINY
    least, flat = total.value(x), path.flat
    if at_origin == 0 and path.gap(origin, flat) == 0:
        return origin, 0.0
    gap, rounding, reached = first_gap, total.rounding(x, np.abs(x)) + negligible, mu

    while gap > AIM * rounding and mu > rounding:
        # Near its end the path is a line, so the last stage's move foretells this one's.
        x, previous = path.advance(x, SHRINK * (x - previous), mu), x
        x, newton, centred = path.centre(x, mu)
        value = total.value(x)
        if value < math.inf:
            # Flat lines give the better proof where every row can be fitted exactly.
            gap = min(gap, *(path.gap(x, slopes) for slopes in [flat, *newton.balanced_slopes()]))
            if value <= least + rounding:
                best, least, rounding = x, value, total.rounding(x, np.abs(x)) + negligible
        if not centred:
            break
        reached, mu = mu, mu * SHRINK

    total.require_in_range(least)
    if least == math.inf:
        if path.proves_ruin(x, reached):
            raise ValueError(RUIN)
        raise RuntimeError("the best action was not found, nor any that keeps the wealth positive")
    # The proof extends a line across the domain, so in a vast one it is coarser than the answer.
    allowed = LIMIT * rounding
    if reached <= allowed:
        allowed += AIM * total.rounding(best, total.region.reach)
    if not gap <= allowed:
        raise RuntimeError(
            f"the best action was not found: the least total loss is between {least - gap} and "
            f"{least}; rescaling the features or shrinking the domain may help"
        )
    return best, max(gap, 0.0)


class Path:
    """The smooth problems, one for each mu, whose minimisers lead to the best action."""

    def __init__(self, total: Total, region: WalledRegion) -> None:
        self.total, self.region = total, region
        self.terms = [(formula, np.asfortranarray(A), b.copy()) for formula, A, b in total.terms()]
        self.rows = sum(len(b) for _, _, b in self.terms)
        self.flat = [np.zeros_like(b) for _, _, b in self.terms]

    def centre(self, x: Array, mu: float) -> tuple[Array, "Newton", bool]:
        """Newton's method: the point reached, the model there, and whether it converged."""
        steps = 0
        while True:
            newton = Newton(self, x, mu)
            step, decrement = newton.solve(newton.rest, newton.slopes, newton.damped(DEPENDENT))
            if decrement <= 0.1 * mu / (self.rows + len(x)):
                return x, newton, True
            moved, steps = self.advance(x, newton.moves @ step, mu), steps + 1
            if steps == NEWTON_STEPS or np.array_equal(moved, x):
                return x, newton, decrement <= mu
            x = moved

    def advance(self, x: Array, step: Array, mu: float) -> Array:
        """Halve the step until it goes downhill. Slopes decide, as values lose too many digits."""
        lines = [(formula, A @ x - b, A @ step) for formula, A, b in self.terms]

        def slope_at(t: float) -> float:
            check_stop()
            if self.region.slacks(x + t * step).min() <= 0:
                return math.inf
            rows = sum(
                formula.derivatives(r + t * change, mu / self.rows)[0] @ change
                for formula, r, change in lines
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
        return [
            formula.derivatives(A @ x - b, mu / self.rows + TINY) for formula, A, b in self.terms
        ]

    def slope_apart_from_rows(self, x: Array, mu: float) -> Array:
        total = self.total
        return (
            total.slope + total.curvature * (x - total.center) + mu * self.region.barrier_slope(x)
        )

    def gap(self, x: Array, slopes: list[Array]) -> float:
        """Put a line under each row's loss. No action beats x by more than it does on those."""
        total, gradient, depth = self.total, np.zeros_like(x), 0.0
        for (formula, A, b), wanted in zip(self.terms, slopes, strict=True):
            slope, depths = formula.support(A @ x - b, wanted)
            gradient += slope @ A
            depth += depths.sum()
        lowest = total.lowest(gradient)
        assert lowest is not None
        mean_slope = gradient + total.slope + total.curvature * ((x + lowest) / 2 - total.center)
        return float(depth + mean_slope @ (x - lowest))

    def proves_ruin(self, x: Array, mu: float) -> bool:
        """Whether some mixture of the rounds' price ratios leaves every action with nothing."""
        [A] = [A for formula, A, _ in self.terms if formula == NegativeLog()]
        weights = -NegativeLog().derivatives(A @ x, mu / self.rows)[0]
        mixture = weights @ A / weights.sum()
        return bool(mixture @ self.region.lowest(-mixture) <= 1e-9)


class Newton:
    """The quadratic model of one smooth problem at x. Its Hessian is held as a square root."""

    def __init__(self, path: Path, x: Array, mu: float) -> None:
        self.tables, self.moves = [A for _, A, _ in path.terms], path.region.moves(x)
        self.slopes, self.curvatures = zip(*path.derivatives(x, mu), strict=True)
        self.rest = path.slope_apart_from_rows(x, mu) @ self.moves
        self.rest_root = np.sqrt(mu) * path.region.barrier_root(x, self.moves)
        if curvature := path.total.curvature:
            self.rest_root = np.vstack([self.rest_root, np.sqrt(curvature) * self.moves])
        roots = [
            triangle([A * np.sqrt(h)[:, None]])
            for A, h in zip(self.tables, self.curvatures, strict=True)
        ]
        self.root = np.vstack([self.rest_root, *(root @ self.moves for root in roots)])

    def damped(self, damping: float) -> Array:
        """Damping keeps a step from chasing rounding along columns that depend on the others."""
        return triangle([self.root, np.diag(damping * column_lengths(self.root))])

    def solve(self, rest: Array, slopes: Sequence[Array], R: Array) -> tuple[Array, float]:
        """How much of each move cancels these slopes, and twice the gain that it promises."""
        rows = sum(slope @ A for slope, A in zip(slopes, self.tables, strict=True))
        half = np.linalg.solve(R.T, -(rest + rows @ self.moves))
        return np.asarray(np.linalg.solve(R, half)), float(half @ half)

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
                slopes = [slope + h * (A @ (self.moves @ step)) for slope, h, A in rows]
            yield slopes
