"""The formulas of `uf.bounds`. That learners obey them is checked in test_guarantees.py."""

import math

import mpmath
import numpy as np
import pytest
from scipy.optimize import brentq

from learners import each_kind
from ufo_fast import bounds

POOL = dict(diameter=2.0, lipschitz=3.0, horizon=1000)  # N = 6, Q = 9000
log, sqrt = math.log, math.sqrt
STRONG = 0.04 + 0.49 * log(1001)
NEWTON = 1.12 * (1 + 4 * log(1 + 1000 / 256))
METAGRAD = log(36) + 0.5 + 2 * log(21)
SINGLE = dict(diameter=2.0, lipschitz=3.0, rounds=1000)


@pytest.mark.parametrize(
    ("bound", "keywords", "expected"),
    [
        (bounds.ufo, POOL, 6 * sqrt(log(18) * 4500) + 3 * sqrt(9001)),
        (bounds.ufo, POOL | dict(squared_gradients=3), 45 * log(18) + 6),
        (bounds.ufo, POOL | dict(strong_convexity=0.25), 81 * (log(18) + STRONG)),
        (bounds.ufo, POOL | dict(strong_convexity=1.0), 45 * (log(18) + STRONG)),
        (bounds.ufo, POOL | dict(exp_concavity=1.0, dim=4), 108 * (log(18) + NEWTON)),
        (bounds.ufo, POOL | dict(exp_concavity=0.01, dim=4), 450 * (log(18) + NEWTON)),
        (bounds.pass_, POOL, 6 * sqrt((log(6) + STRONG) * 4500)),
        (bounds.pass_, POOL | dict(strong_convexity=0.25), 81 * (log(6) + STRONG)),
        (bounds.maler, POOL, 6 * sqrt(1000) * (2 * log(3) + 2)),
        (bounds.maler, POOL | dict(strong_convexity=1), 45 * (log(108) + 0.49 * (1 + log(1000)))),
        (bounds.maler, POOL | dict(exp_concavity=1.0, dim=4), 108 * (log(108) + NEWTON)),
        (bounds.metagrad, POOL | dict(dim=4), 6 * sqrt(METAGRAD * 4500)),
        (bounds.metagrad, POOL | dict(dim=4, exp_concavity=1.0), 108 * METAGRAD),
        (bounds.metagrad, POOL | dict(dim=4, strong_convexity=0.25), 81 * METAGRAD),
        (bounds.ogd, SINGLE, 9 * sqrt(1000)),
        (bounds.ogd, SINGLE | dict(strong_convexity=0.5), 9 * (1 + log(1000))),
        (bounds.sogd, SINGLE | dict(gamma=4.0, delta=25.0), 4.5 * 95),
        (bounds.s2ogd, SINGLE | dict(strong_convexity=0.5), 2 + 9 * log(1001)),
        (bounds.ons, SINGLE | dict(exp_concavity=1.0, dim=4), 24 * (1 + 4 * log(1 + 1000 / 256))),
        (bounds.aogd, SINGLE | dict(strong_convexity=0.5), 36 * (1 + log(1000))),
        (bounds.aogd, dict(diameter=2.0, gradient_norms=[0, 3]), 12 * sqrt(1.5)),
    ],
)
def test_a_bound_equals_its_formula_worked_by_hand(bound, keywords, expected):
    assert bound(**keywords) == pytest.approx(expected, rel=1e-13)


@each_kind(lambda kind: kind.name not in ("AutoUFO", "Tracker", "Ader", "FixedStep"))
def test_every_learner_for_a_still_target_has_a_bound_under_its_own_name(kind):
    assert getattr(bounds, kind.name).__name__.replace("_", "") == kind.name.lower()


@pytest.mark.parametrize(("horizon", "rates"), [(1, 1), (2, 2), (4, 2), (5, 3), (1e6, 11)])
def test_the_number_of_rates_follows_the_horizon(horizon, rates):
    bound = bounds.pass_(diameter=1, lipschitz=1, horizon=horizon, rounds=0)
    assert bound == pytest.approx(7.5 * (log(rates) + 0.04))


@pytest.mark.parametrize("best_loss", [0.0, 1.0, 1e4])
@pytest.mark.parametrize(
    ("bound", "keywords"),
    [
        (bounds.ufo, POOL | dict(horizon=10**9)),
        (bounds.ufo, POOL | dict(horizon=10**9, exp_concavity=0.1, dim=3)),
        (bounds.ufo, POOL | dict(horizon=10**9, strong_convexity=0.1)),
        (bounds.sogd, dict(diameter=2.0)),
        (bounds.s2ogd, dict(diameter=2.0, lipschitz=3.0, strong_convexity=0.1)),
    ],
)
def test_a_small_loss_bound_solves_the_self_bounding_inequality(bound, keywords, best_loss):
    def slack(regret):
        return bound(**keywords, squared_gradients=4 * 2.0 * (best_loss + regret)) - regret

    solved = bound(**keywords, best_loss=best_loss, smoothness=2.0)
    assert solved == pytest.approx(brentq(slack, 1e-9, 1e8), rel=1e-10)


@pytest.mark.parametrize("radius", [1e-6, 0.5, 10.0, 1e100])
def test_the_erfi_bound_matches_mpmath_and_implies_the_explicit_one(radius):
    def excess(z):
        return float(mpmath.log(mpmath.sqrt(mpmath.pi / 2) * 2 * mpmath.erfi(z) / radius))

    keywords = dict(radius=radius, rounds=400, lipschitz=3.0, scale=2.0)
    sharp = bounds.erfi_potential(**keywords)
    assert sharp == pytest.approx(120 * math.exp(brentq(excess, 1e-9, 20) ** 2), rel=1e-9)
    assert sharp <= bounds.erfi_potential(**keywords, sharp=False)


@pytest.mark.parametrize("n", [1, 7, 500, 10**14])
def test_the_baselines_bounds_are_the_conjugates_of_their_wealth(n):
    def exp_wealth(s):
        return mpmath.exp(s * s / (2 * n)) / mpmath.sqrt(n) - mpmath.sqrt(mpmath.e)

    def kt_wealth(s):
        return mpmath.mpf(2) ** n * mpmath.beta((n + 1 + s) / 2, (n + 1 - s) / 2) / mpmath.pi - 1

    with mpmath.workdps(30):
        sums = [mpmath.mpf(s) for s in np.linspace(0, min(n, 10 * sqrt(n)), 300)]
        for bound, wealth in [(bounds.exp_potential, exp_wealth), (bounds.kt, kt_wealth)]:
            on_grid = float(max(3 * (5 * s - 2 * wealth(s)) for s in sums))
            value = bound(radius=5, rounds=n, lipschitz=3, scale=2)
            assert on_grid * (1 - 1e-12) <= value <= on_grid * 1.001


@pytest.mark.parametrize("unit", [1e-170, 1e170])
def test_a_bound_scales_with_gradients_whose_squares_leave_float64(unit):
    scaled = bounds.pass_(**POOL | dict(lipschitz=3 * unit))
    assert scaled / unit == pytest.approx(bounds.pass_(**POOL))


@pytest.mark.parametrize(
    ("spoilt", "error", "message"),
    [
        (dict(diameter=-1), ValueError, "diameter must be finite and at least 0, got -1"),
        (dict(lipschitz=0), ValueError, "lipschitz must be finite and positive"),
        (dict(lipschitz=math.nan), ValueError, "lipschitz"),
        (dict(lipschitz="3"), TypeError, "lipschitz must be a real number, got str"),
        (dict(lipschitz=None), TypeError, "lipschitz must be a real number, got NoneType"),
        (dict(horizon=10.5), ValueError, "horizon must be a whole number"),
        (dict(rounds=1001), ValueError, "at most horizon"),
        (dict(squared_gradients=9001), ValueError, "squared_gradients must be at most"),
        (dict(best_loss=1.0), TypeError, "together"),
        (dict(exp_concavity=1.0), TypeError, "needs dim"),
        (dict(diameter=1e200, lipschitz=1e200, exp_concavity=1, dim=2), OverflowError, "float64"),
    ],
)
def test_a_bad_argument_is_named(spoilt, error, message):
    with pytest.raises(error, match=message):
        bounds.ufo(**POOL | spoilt)
