"""Each step of the proof in docs/auto-erfi.md, and the bound against opponents that adapt."""

import numpy as np
import pytest
from scipy.special import erfi

import ufo_fast as uf
from adversaries import OPPONENTS, View, unit

NODES, WEIGHTS = np.polynomial.legendre.leggauss(60)


def integrate(function, end):
    return WEIGHTS @ function(np.multiply.outer((NODES + 1) / 2, end)) * end / 2


def bet(A, s, h=1.0):
    return np.sqrt(np.pi) / 2 * erfi(s / np.sqrt(3 * (A + h * np.abs(s))))


def q(A, s):
    W = A + np.abs(s)
    return np.exp(s * s / (3 * W)) / np.sqrt(3 * W)


def psi(A, S, h=1.0):
    return integrate(lambda s: bet(A, s, h), np.abs(S))


@pytest.fixture(scope="module")
def states():
    """A, S and a gradient, in units of h. Half of the gradients have the full length."""
    rng = np.random.default_rng(0)
    A, S = 2 + 10 ** rng.uniform(-3, 4, 4000), 10 ** rng.uniform(-2, 2, 4000)
    return A, S * rng.choice([-1, 1], 4000), rng.uniform(-2, 2, 4000).clip(-1, 1)


def slope(function, at):
    return (function(at + 1e-5) - function(at - 1e-5)) / 2e-5


def test_q_bounds_the_slope_of_the_bet(states):
    A, S, _ = states
    assert (slope(lambda s: bet(A, s), S) <= q(A, S) * (1 + 1e-7)).all()


def test_the_potential_falls_with_A(states):
    A, S, _ = states
    fall = -slope(lambda a: psi(a, S) - np.sqrt(3 * a) / 2, A)
    assert (fall >= 0.75 * q(A, S) * (1 - 1e-4)).all()


def test_q_changes_slowly(states):
    A, S, _ = states
    assert np.abs(slope(lambda s: np.log(q(A, s)), S)).max() <= 1 / 3
    assert np.abs(slope(lambda a: np.log(q(a, S)), A)).max() <= 1 / 3
    rise = integrate(lambda u: u * np.exp(u / 3), 1.0)
    assert rise < 0.627 < 0.637 < 0.75 * integrate(lambda u: np.exp(-u / 3), 1.0)


def test_a_round_pays_for_the_rise_of_the_potential(states):
    A, S, g = states
    rise = psi(A + g * g, S - g) - psi(A, S) - np.sqrt(0.75) * (np.sqrt(A + g * g) - np.sqrt(A))
    assert (rise <= -g * bet(A, S) + 1e-11 * psi(A, S)).all()


def test_the_ends_of_the_proof(states):
    A, S, _ = states
    assert (psi(A + 2 * (1.1**2 - 1), S, h=1.1) <= psi(A, S)).all()
    assert psi(4.0, 2.0) <= np.sqrt(0.75 * 2)
    z = np.abs(S) / np.sqrt(3 * (A + np.abs(S)))
    assert (np.abs(S) <= z * np.sqrt(3 * A) + 3 * z * z).all()


def play(opponent, dim, lengths, **settings):
    """The offsets from the start, and the gradients. The opponent sees bets in their own unit."""
    learner, rng = uf.AutoErfi(dim, **settings), np.random.default_rng(0)
    axis, *noises = map(unit, rng.normal(size=(len(lengths) + 1, dim)))
    stake, pushed = settings.get("scale") or 1 / max(2, lengths[0]), np.zeros(dim)
    actions, gradients = np.zeros((2, len(lengths), dim))
    for t, noise in enumerate(noises):
        actions[t] = learner.predict()
        push = opponent(View(t / len(lengths), actions[t] / stake, pushed, axis, noise))
        pushed, gradients[t] = pushed + push, lengths[t] * push
        learner.update(gradients[t])
    return learner, actions, gradients


def reach(actions, gradients):
    """The farthest that a coordinate was when its gradient was one of its two longest so far."""
    farthest, two_longest = 0.0, np.zeros((2, actions.shape[1]))
    for action, lengths in zip(np.abs(actions), np.abs(gradients), strict=True):
        farthest = action[lengths > two_longest[0]].max(initial=farthest)
        two_longest = np.sort([*two_longest, lengths], axis=0)[1:]
    return farthest


def assert_under_the_bound(opponent, dim, lengths, scale):
    learner, actions, gradients = play(opponent, dim, lengths, scale=scale)
    facts = dict(lipschitz=np.abs(gradients).max() or 1.0, squared_gradients=np.sum(gradients**2))
    facts |= dict(reach=reach(actions, gradients), dim=dim, scale=scale)
    for radius in (0.0, 1e-3, 1.0, 30.0, 1e6):
        regret = np.sum(actions * gradients) + radius * np.linalg.norm(gradients.sum(0))
        rounding = 1e-13 * np.sum((np.abs(actions) + radius) * np.abs(gradients))
        assert regret <= uf.bounds.auto_erfi(radius=radius, **facts) + rounding
        assert learner.regret_bound(radius=radius) == pytest.approx(regret, rel=1e-9, abs=rounding)


@pytest.mark.parametrize("name", OPPONENTS)
@pytest.mark.parametrize(
    ("length", "dim", "scale"),
    [(1e-150, 1, None), (1.0, 3, None), (1e150, 1, None), (1e150, 2, 5.0)],
)
def test_regret_is_under_the_bound(name, length, dim, scale):
    assert_under_the_bound(OPPONENTS[name], dim, np.full(200, length), scale)


@pytest.mark.parametrize("name", OPPONENTS)
def test_it_holds_as_gradients_rise_by_300_powers_of_ten(name):
    assert_under_the_bound(OPPONENTS[name], 1, np.geomspace(1e-150, 1e150, 100), None)


def reverse(view):
    return view.axis * (1 if view.progress < 0.5 else -1)


@pytest.mark.parametrize("length", [1e-150, 1.0, 1e150])
def test_it_holds_against_a_reversal_after_a_long_run(length):
    assert_under_the_bound(reverse, 1, np.full(900, length), None)


def test_a_rule_that_bets_too_boldly_breaks_the_bound():
    def loss(divisor):
        """Each gradient has length 1, and the sign of the bet."""
        total = S = 0.0
        for V in range(400):
            x = np.sqrt(np.pi) / 4 * erfi(S / np.sqrt(divisor * (V + 2 + abs(S))))
            total, S = total + abs(x), S - np.copysign(1, x)
        return total

    assert loss(3) <= uf.bounds.auto_erfi(radius=0, reach=0.2, lipschitz=1, rounds=400) < loss(0.2)
