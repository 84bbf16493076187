"""AutoUFO has no units, tells outliers from rare events, and follows lasting changes."""

import base64
import copy
import sys
import zlib

import numpy as np
import pytest

import synthetic
import ufo_fast as uf
import walls
from adversaries import OPPONENTS, Game, total_loss
from correlated import correlated
from processes import run_python

DOMAINS = {
    "ball": lambda size=1.0: uf.Ball(4, radius=size, center=size * np.arange(4)),
    "box": lambda size=1.0: uf.Box(size * np.array([-1, 0, 2, 2]), size * np.array([1, 3, 2, 4])),
    "simplex": lambda: uf.Simplex(4),
}


def gradients(kind):
    rng = np.random.default_rng(1)
    noise = rng.normal(0.2, 1, (400, 4))
    return {
        "noise": noise,
        "equal lengths": np.sign(noise),
        "whole numbers and zeros": np.round(noise) * (rng.random((400, 1)) < 0.7),
        "heavy tails": noise * rng.pareto(0.7, (400, 1)),
        "a fall, then a rise": noise * np.repeat([1e6, 1.0, 1e9], [3, 197, 200])[:, None],
    }[kind]


def actions(domain, gradients, **settings):
    learner = uf.AutoUFO(domain, **settings)
    return learner.run(uf.losses.Linear(gradients), record_actions=True).actions


KINDS = ["noise", "equal lengths", "whole numbers and zeros", "heavy tails", "a fall, then a rise"]


@pytest.mark.parametrize("newton", [True, False])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", DOMAINS)
def test_the_gradients_units_change_no_action(shape, kind, newton):
    domain, g = DOMAINS[shape](), gradients(kind)
    expected = actions(domain, g, newton=newton)
    assert np.ptp(expected, axis=0).max() > 0.05
    for unit in (1e-90, 3.0, 1e90):
        scaled = actions(domain, unit * g, newton=newton)
        np.testing.assert_allclose(scaled, expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", ["ball", "box"])
def test_scaling_the_domain_scales_the_actions(shape, kind):
    expected = actions(DOMAINS[shape](), gradients(kind))
    for size in (1e-90, 7.0, 1e90):
        scaled = actions(DOMAINS[shape](size), gradients(kind))
        np.testing.assert_allclose(scaled / size, expected, rtol=0, atol=1e-8)


def test_what_every_action_pays_alike_changes_nothing():
    g, offsets = gradients("noise"), 1e3 * gradients("heavy tails")[:, :1].clip(-9, 9)
    for shape, shared in [("simplex", offsets), ("box", offsets * [0, 0, 1, 0])]:
        domain = DOMAINS[shape]()
        np.testing.assert_allclose(actions(domain, g + shared), actions(domain, g), atol=1e-8)


@pytest.fixture(scope="module", params=["quadratic", "least_squares"])
def problems(request):
    """Two seeds of 20,000 rounds. benchmarks/auto_regret.py plays all eight."""
    drawn = [getattr(synthetic, request.param)(20_000, seed) for seed in range(2)]
    return [(getattr(uf.losses, p.loss)(*p.arrays), p.best_total_loss) for p in drawn]


def regret_with_outliers(problems, round_numbers=(), factor=1.0):
    regret = 0.0
    for losses, best_total_loss in problems:
        learner = uf.AutoUFO(uf.Ball(losses.dim))
        for t in np.array(round_numbers, dtype=int) - 1:
            regret += learner.run(losses[learner.rounds : t]).total_loss
            regret += losses.value(t, learner.predict())
            learner.update(factor * losses.gradient(t, learner.predict()))
        regret += learner.run(losses[learner.rounds :]).total_loss - best_total_loss
    return regret


def test_a_lone_outlier_or_two_vast_ones_cost_little(problems):
    clean = regret_with_outliers(problems)
    cases = [([t], factor) for t in (1, 3, 100, 5000) for factor in (40, 1e6)]
    cases += [(pair, 1e6) for pair in ([1, 2], [3, 5], [20, 40], [3000, 3010])]
    for case in cases:
        assert regret_with_outliers(problems, *case) <= 1.3 * clean, case


def test_two_vast_outliers_cost_little_even_where_they_multiply_short_gradients():
    for seed in range(8):
        drawn = synthetic.least_squares(2000, seed)
        problem = [(uf.losses.Squared(*drawn.arrays), drawn.best_total_loss)]
        assert regret_with_outliers(problem, [3, 5], 1e6) <= 2 * regret_with_outliers(problem)


def stock(days, quantile, seed):
    """Each day's stock level and demand, and the cost over that of the best constant."""
    demand = np.random.default_rng(seed).gamma(4, 5, days)
    losses = uf.losses.Quantile(np.ones((days, 1)), demand, quantile)
    trace = uf.AutoUFO(uf.Box(0, 200, dim=1)).run(losses, record_actions=True)
    best = losses.values([np.quantile(demand, quantile, method="inverted_cdf")]).sum()
    return trace.actions[:, 0], demand, trace.total_loss / best


def test_rare_events_are_data_in_a_year_of_stock():
    years = [stock(365, 0.995, seed) for seed in range(6)]
    assert np.mean([np.sum(demand > level) for level, demand, _ in years]) <= 6
    assert np.mean([cost for *_, cost in years]) <= 1.6


@pytest.mark.parametrize("quantile", [0.005, 0.995])
def test_an_extreme_quantile_is_passed_as_often_as_it_should_be(quantile):
    for seed in range(6):
        level, demand, _ = stock(6000, quantile, seed)
        passed = demand > level if quantile > 0.5 else demand < level
        assert 0.7 <= passed[1000:].mean() / 0.005 <= 1.4


def first_purchases(build, offers, budget):
    """Buy each offer above the price, which every other offer lowers by the budget's share."""
    learner, bought = build(uf.Box(0, 100, dim=1)), []
    calm = uf.losses.Linear(np.full((2000, 1), budget / len(offers)))
    while len(bought) < budget and len(ahead := offers[learner.rounds :][: len(calm)]):
        prices = copy.copy(learner).run(calm[: len(ahead)], record_actions=True).actions[:, 0]
        passed = np.append(ahead > prices, True).argmax()
        learner.run(calm[:passed])
        if passed < len(ahead):
            bought.append(ahead[passed])
            learner.update([budget / len(offers) - 1])
    return bought


@pytest.mark.parametrize(
    ("build", "count", "least"),
    [
        (uf.AutoUFO, 5000, 0.6),
        (uf.AutoUFO, 50_000, 0.6),
        (uf.AutoUFO, 300_000, 0.5),
        (uf.Tracker, 50_000, 0.5),
    ],
)
def test_a_small_budget_is_kept_for_the_best_offers(build, count, least):
    draws = (np.random.default_rng(seed).lognormal(0, 1, count) for seed in range(8))
    shares = [sum(first_purchases(build, v, 10)) / np.sort(v)[-10:].sum() for v in draws]
    assert np.mean(shares) >= least


@pytest.mark.parametrize("name", ["AutoUFO", "Tracker"])
@pytest.mark.parametrize("fourth", [22, 45], ids=["on trial", "after it"])
def test_only_a_vast_gradient_soon_after_a_fall_undoes_it(name, fourth):
    """Three lift G in round 8. It falls in round 16, and is on trial until round 24."""
    domain = DOMAINS["ball"]()
    ours, twin = getattr(uf, name)(domain), getattr(uf.reference, name)(domain)
    for t, g in enumerate(np.sign(gradients("noise")[:60]), 1):
        for each in ours, twin:
            each.update(g * (5000 if t in (4, 6, 8, fourth) else 1))
        ours = uf.from_bytes(ours.to_bytes())
        np.testing.assert_allclose(ours.predict(), twin.predict(), rtol=0, atol=1e-8)
    assert getattr(twin, "still", twin).scale.bound == (10_000 if fourth == 22 else 2)


def test_it_recovers_from_three_vast_outliers_and_a_later_one(problems):
    clean = regret_with_outliers(problems)
    assert regret_with_outliers(problems, [20, 40, 60, 2000], 1e6) <= 3 * clean


def test_a_box_states_each_coordinates_unit():
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(20_000, 2))
    y = Z @ [0.2, 0.9] + 0.1 * rng.normal(size=len(Z))
    best = np.linalg.lstsq(Z, y)[1][0]
    regrets = [
        uf.AutoUFO(uf.Box(0 * W, W)).run(uf.losses.Squared(Z / W, y)).total_loss - best
        for W in np.array([[1, 1], [1000, 1], [1e-9, 1e9]])
    ]
    assert regrets == pytest.approx([regrets[0]] * 3, rel=1e-6) and regrets[0] < 2


def test_a_learner_that_has_converged_is_left_alone():
    learner, target = uf.AutoUFO(uf.Ball(3)), np.array([0.3, -0.2, 0.1])
    trace = learner.run(uf.losses.Quadratic([target] * 20_000), record_actions=True)
    assert np.abs(trace.actions[500:] - target).max() < 1e-3


@pytest.mark.parametrize("problem", list(walls.problems(48, 5000)), ids=lambda problem: problem[0])
def test_it_beats_sogd_where_many_constraints_bind(problem):
    _, domain, losses, best = problem
    auto, sogd = (build(domain).run(losses).total_loss - best for build in (uf.AutoUFO, uf.SOGD))
    assert auto <= 0.8 * sogd


@pytest.mark.parametrize(("factor", "change"), [(1e6, 10), (1e6, 2000), (1e-6, 10), (1e-6, 300)])
def test_gradients_that_change_their_size_for_good_are_followed(factor, change):
    """The best action moves at the same time, so a learner that froze would be left behind."""
    rng, learner = np.random.default_rng(0), uf.AutoUFO(uf.Ball(3))
    before, after = np.array([0.5, 0, 0]), np.array([-0.3, 0.4, 0])
    learner.run(uf.losses.Quadratic(before + rng.normal(0, 0.2, (change, 3))))
    for center in after + rng.normal(0, 0.2, (3000, 3)):
        learner.update(factor * (learner.predict() - center))
    assert np.linalg.norm(learner.predict() - after) < 0.1


@pytest.mark.parametrize("opponent", OPPONENTS)
@pytest.mark.parametrize("shape", DOMAINS)
def test_no_opponent_here_pushes_it_past_the_bound_of_sogd(shape, opponent):
    game = Game("Linear", DOMAINS[shape](), opponent, rounds=500, seed=0)
    losses, played, g = game.play(uf.AutoUFO(game.domain))
    regret = total_loss(losses, played) - uf.best_in_hindsight(losses, game.domain).total_loss
    D = game.domain.diameter
    assert regret <= uf.bounds.sogd(diameter=D, delta=0, squared_gradients=np.sum(g**2))


@pytest.mark.parametrize(("dim", "newton"), [(1024, True), (1025, False)])
def test_newton_experts_are_the_default_up_to_1024_dimensions(dim, newton):
    families = {expert.family for expert in uf.AutoUFO(uf.Ball(dim)).experts()}
    assert ("newton" in families) == newton


# AutoUFO(Ball(257)) in format 1, after the gradient (1, 0, ..., 0).
WIDE_IN_FORMAT_1 = (
    "eNrt2a9rQlEYxvFzRWZWGFhXBLGIjoHJY7mYVJgOBIPGBbU4i8noFiZYBMEoGISJoGLYtcnAFWEYNKwsCIYblhaG+AsE"
    "g3/A+X7CeV44cPLDexJ6VA/dx4UmhLCFngr5hB61irJF7JjB7amJSbex/v0bGAIAAOCkJQAAAAAAADVox+G4EjhfDViv"
    "unnj5/pWXnrroxjIfP7X+XMAAEBBzS9naZXs0QMAAFDQyJy+9CZv9AAAABSUibQ6qXmNHgAAgIJex9WHZb8iw+mwJ9eI"
    "SYdz9rxw+WX5pjPM+rxyd3/nHu9zZeyzfcjHQ3/4pkcAAKAsMzh6H9o35ttMaQ=="
)


def test_a_learner_saved_without_newton_experts_goes_on_without():
    learner = uf.from_bytes(zlib.decompress(base64.b64decode(WIDE_IN_FORMAT_1)))
    assert (learner.rounds, learner.newton) == (1, False)
    assert learner.predict()[0] == pytest.approx(-0.18734609177717074, rel=1e-12)
    fresh = uf.AutoUFO(uf.Ball(257), newton=False)
    fresh.update(np.eye(257)[0])
    for each in learner, fresh:
        each.update(np.eye(257)[1])
    np.testing.assert_allclose(learner.predict(), fresh.predict(), rtol=1e-9)


@pytest.mark.parametrize(
    ("radius", "own_matrices"), [(1.0, [1.425, 1.888, 2.112]), (0.15, [1.89, 2.071, 1.8])]
)
def test_one_matrix_learns_correlated_columns_as_one_for_each_rate_does(radius, own_matrices):
    """The regrets given are version 0.1's, with exact projections. The smaller ball binds."""
    ball, ratios = uf.Ball(64, radius), []
    for seed, regret in enumerate(own_matrices):
        losses = uf.losses.Squared(*correlated(5000, seed).arrays)
        best = uf.best_in_hindsight(losses, ball).total_loss
        ratios.append((uf.AutoUFO(ball).run(losses).total_loss - best) / regret)
    assert np.median(ratios) <= 1.15


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_a_process_that_learns_in_100_000_dimensions_stays_under_200_mb():
    script = """
        learner, target = uf.AutoUFO(uf.Ball(100_000)), np.full(100_000, 0.002)
        for _ in range(100):
            learner.update(learner.predict() - target)
        assert np.linalg.norm(learner.predict() - target) < 0.05
        print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
    """
    assert 1024 * int(run_python(script)) < 200e6
