"""The three learners that take only a simplex."""

import pickle

import numpy as np
import pytest
from scipy.optimize import minimize

import ufo_fast as uf
from learners import PORTFOLIOS, make_gradients

each_portfolio = pytest.mark.parametrize("kind", PORTFOLIOS, ids=lambda kind: kind.name)


def market(rounds, dim, seed=0):
    rng = np.random.default_rng(seed)
    return np.exp(0.3 * rng.normal(size=(rounds, dim)) + np.linspace(-0.15, 0.15, dim))


def actions(learner, ratios):
    return learner.run(uf.losses.LogWealth(ratios), record_actions=True).actions


@each_portfolio
@pytest.mark.parametrize("dim", [1, 2, 5, 33])
@pytest.mark.parametrize("start", [None, "edge"])
def test_it_follows_its_twin_on_prices_and_on_any_gradients(kind, dim, start):
    domain = uf.Simplex(dim)
    start = start and domain.project(np.cos(np.arange(dim)))
    ours, twin = kind.build(domain, start=start), kind.twin(domain, start=start)
    ratios, others = market(60, dim), 5 * make_gradients(30, dim)
    for t in range(90):
        gradient = -ratios[t] / (ratios[t] @ ours.predict()) if t < 60 else others[t - 60]
        ours.update(gradient)
        twin.update(gradient)
        np.testing.assert_allclose(ours.predict(), twin.predict(), rtol=0, atol=1e-9)
        assert domain.contains(ours.predict())


def test_eg_and_soft_bayes_follow_their_rules_in_prices():
    ratios, x, w = market(500, 4), np.full(4, 0.25), np.full(4, 0.25)
    eg = actions(uf.EG(uf.Simplex(4), rate=0.05), ratios)
    bayes = actions(uf.SoftBayes(uf.Simplex(4)), ratios)
    rates = np.sqrt(np.log(4) / (8 * np.arange(1, 502)))
    for t, r in enumerate(ratios):
        np.testing.assert_allclose([eg[t], bayes[t]], [x, w], rtol=1e-11)
        x = x * np.exp(0.05 * r / (r @ x))
        x /= x.sum()
        kept = rates[t + 1] / rates[t]
        w = w * (1 - rates[t] + rates[t] * r / (r @ w)) * kept + (1 - kept) / 4


def test_portfolio_ons_solves_its_quadratic_programme():
    ratios, learner = market(3000, 5), uf.PortfolioONS(uf.Simplex(5), delta=0.4, beta=0.5)
    slopes = ratios / (ratios * actions(learner, ratios)).sum(1, keepdims=True)
    A, b = (np.eye(5) + slopes.T @ slopes) / 3000, 0.4 * 3 * slopes.sum(0) / 3000
    best = minimize(
        lambda x: (x @ A @ x / 2 - b @ x, A @ x - b),
        np.full(5, 0.2),
        jac=True,
        bounds=[(0, 1)] * 5,
        constraints={"type": "eq", "fun": lambda x: x.sum() - 1},
        tol=1e-15,
    )
    np.testing.assert_allclose(learner.predict(), best.x, atol=1e-6)
    assert learner.predict().min() == 0


@pytest.mark.parametrize("start", [None, [1.0, 0.0, 0.0]])
def test_prices_of_zero_cannot_ruin_soft_bayes(start):
    learner, rounds, winners = uf.SoftBayes(uf.Simplex(3), start=start), 5000, [0]
    loss = learner.run(uf.losses.LogWealth(np.eye(3)[[0] * 2500])).total_loss
    winners *= 2500
    for _ in range(rounds - 2500):  # All but the asset that it holds least of fall to zero.
        x = learner.predict()
        winners.append(x.argmin())
        loss -= np.log(x.min())
        learner.update(-np.eye(3)[x.argmin()] / x.min())
    counts = np.bincount(winners)
    assert loss + counts @ np.log(counts / rounds) <= 2 * np.sqrt(2 * rounds * 3 * np.log(3))


def test_a_share_of_eg_comes_back_from_below_the_least_float():
    learner = uf.EG(uf.Simplex(2), rate=1.0)
    learner.update([0.0, 5000.0])
    learner.update([5000.0, 0.0])
    assert learner.predict().tolist() == [0.5, 0.5]


@each_portfolio
def test_one_run_chunks_and_reloads_give_the_same_bits(kind):
    losses = uf.losses.LogWealth(market(70, 6))
    whole, pieces = kind.build(uf.Simplex(6)), kind.build(uf.Simplex(6))
    whole.run(losses)
    for first in range(0, 70, 7):
        pieces = pickle.loads(pickle.dumps(pieces))
        pieces.update(losses.gradient(first, pieces.predict()))
        pieces.run(losses[first + 1 : first + 7])
    assert pieces.to_bytes() == whole.to_bytes() and type(pieces) is type(whole)


@each_portfolio
def test_it_takes_only_a_simplex(kind):
    for domain in uf.Ball(2), uf.Box(0, 1, dim=2):
        with pytest.raises(ValueError, match="domain must be a Simplex"):
            kind.build(domain)


@each_portfolio
@pytest.mark.parametrize("size", [1e-300, 1e6, 1e17, 1e280, np.nan])
def test_any_gradient_leaves_a_portfolio_or_is_refused(kind, size):
    learner = kind.build(uf.Simplex(3))
    for gradient in size * (make_gradients(40, 3) + np.arange(40)[:, None] % 2 * 1e3):
        before = learner.to_bytes()
        try:
            learner.update(gradient)
        except (ValueError, OverflowError):
            assert np.isnan(size) or kind.name == "PortfolioONS"
            assert learner.to_bytes() == before
        assert learner.domain.contains(uf.from_bytes(learner.to_bytes()).predict())


@pytest.mark.parametrize("value", [0, -1, np.nan, np.inf])
def test_bad_settings_are_refused_by_name(value):
    cases = {"rate": uf.EG, "delta": uf.PortfolioONS, "beta": uf.PortfolioONS, "step": uf.FixedStep}
    for name, build in cases.items():
        with pytest.raises(ValueError, match=name):
            build(uf.Simplex(2), **{name: value})
