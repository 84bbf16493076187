"""The unconstrained learners against their authors' figures, mpmath and the heat equation."""

import decimal
import math
from decimal import Decimal

import mpmath
import numpy as np
import pytest

import ufo_fast as uf
from ufo_fast import _core, reference

POTENTIALS = {"erfi": "ErfiPotential", "exp": "ExpPotential"}

# The total of |x - u| over 500 rounds, by the authors' code, for erfi, exp and KT.
AUTHORS_TOTALS = {
    0.1: ["21.7909", "5.7533", "5.9660"],
    1: ["31.8797", "63.1790", "63.6240"],
    10: ["421.9615", "763.4351", "771.2046"],
    100: ["6513.9659", "8861.2789", "8975.3278"],
    1000: ["82001.0614", "99379.3109", "101144.9966"],
    10000: ["951782.8644", "1091716.5182", "1113568.3888"],
}


def potential(kind, t, s):
    z = mpmath.mpf(s) / mpmath.sqrt(2 * t)
    if kind == "exp":
        return mpmath.exp(z**2) / mpmath.sqrt(t)
    return mpmath.sqrt(t) * (mpmath.sqrt(mpmath.pi) * z * mpmath.erfi(z) - mpmath.exp(z**2))


@mpmath.workdps(90)
def exact_bet(kind, t, s):
    s = mpmath.mpf(s)
    return float((potential(kind, t, s + 1) - potential(kind, t, s - 1)) / 2)


@pytest.mark.parametrize("target", AUTHORS_TOTALS)
def test_the_authors_totals_are_reproduced_to_their_printed_digits(target):
    losses = uf.losses.Absolute(np.ones((500, 1)), np.full(500, target))
    learners = [uf.ErfiPotential(1), uf.ExpPotential(1), uf.KT(1, scale=math.sqrt(math.e))]
    totals = [f"{learner.run(losses).total_loss:.4f}" for learner in learners]
    assert totals == AUTHORS_TOTALS[target]


@pytest.mark.parametrize("t", [2, 3, 10, 1000, 1428, 10**6, 10**9, 10**12])
@pytest.mark.parametrize("kind", POTENTIALS)
def test_a_bet_is_within_1e_12_of_mpmath(kind, t):
    # z = s/sqrt(2t) runs up to where exp(z^2) leaves float64, and s is below t.
    sums = [1e-30, 1e-6, 0.5, 1.0, *(np.geomspace(1e-3, 26.5, 40) * math.sqrt(2 * t))]
    for s in {min(s, t - 1.0) for s in sums}:
        bet = _core.potential_bet(kind, t, s)
        assert bet == pytest.approx(exact_bet(kind, t, s), rel=1e-12, abs=0), s


@pytest.mark.parametrize("kind", POTENTIALS)
def test_the_action_after_a_long_run_is_that_bet(kind):
    learner = getattr(uf, POTENTIALS[kind])(2, lipschitz=4.0, scale=3.0)
    gradients = np.random.default_rng(0).integers(-2, 3, (100_000, 2)) + np.array([1 / 16, 0])
    learner.run(uf.losses.Linear(gradients))
    S = -gradients.sum(axis=0) / 4  # Exact, as every term is a multiple of 1/64.
    s = math.hypot(*S)
    expected = 3 * exact_bet(kind, 100_001, s) * S / s
    np.testing.assert_allclose(learner.predict(), expected, rtol=1e-12)


@pytest.mark.parametrize("name", [*POTENTIALS.values(), "KT"])
def test_leaving_float64_is_refused_and_changes_nothing(name):
    learner = getattr(uf, name)(1)
    with pytest.raises(OverflowError):
        for _ in range(2000):
            before = learner.to_bytes()
            learner.update(-1.0)
    assert learner.to_bytes() == before
    assert 1e307 < learner.predict()[0] < math.inf
    learner.update(1.0)


@pytest.mark.parametrize("kind", POTENTIALS)
def test_the_refusal_comes_no_sooner_than_it_must(kind):
    learner = getattr(uf, POTENTIALS[kind])(1)
    with pytest.raises(OverflowError):
        for _ in range(2000):
            learner.update(-1.0)
    n = learner.rounds
    assert learner.predict()[0] == pytest.approx(exact_bet(kind, n + 1, n), rel=1e-12)
    assert exact_bet(kind, n + 2, n + 1) == math.inf


@pytest.mark.parametrize(("t", "s"), [(1, 0), (2, 1), (50, -20), (1000, 3), (10**6, 5000)])
@pytest.mark.parametrize("kind", POTENTIALS)
def test_a_potential_solves_the_backward_heat_equation(kind, t, s):
    V, h = getattr(reference, POTENTIALS[kind])(1).potential, Decimal("1e-15")
    assert float(V(Decimal(t), Decimal(s))) == pytest.approx(float(potential(kind, t, s)))
    with decimal.localcontext(prec=80):
        t, s = Decimal(t), Decimal(s)
        V_t = (V(t + h, s) - V(t - h, s)) / (2 * h)
        V_ss = (V(t, s + h) - 2 * V(t, s) + V(t, s - h)) / h**2
        assert V_ss > 0
        assert abs(V_t + V_ss / 2) < Decimal("1e-25") * V_ss
