"""AutoUFO has no units, shrugs off outliers, follows lasting changes, and stays small."""

import sys

import numpy as np
import pytest

import synthetic
import ufo_fast as uf
from adversaries import OPPONENTS, Game, total_loss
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
    for shape, unfelt in [("simplex", offsets), ("box", offsets * [0, 0, 1, 0])]:
        domain = DOMAINS[shape]()
        np.testing.assert_allclose(actions(domain, g + unfelt), actions(domain, g), atol=1e-8)


@pytest.fixture(scope="module", params=["quadratic", "least_squares"])
def problems(request):
    """Two seeds of 20,000 rounds. benchmarks/auto_regret.py plays all eight."""
    drawn = [getattr(synthetic, request.param)(20_000, seed) for seed in range(2)]
    return [(getattr(uf.losses, p.loss)(*p.arrays), p.best_total_loss) for p in drawn]


def regret_with_outlier(problems, round_number=1, factor=1.0):
    regret, t = 0.0, round_number - 1
    for losses, best_total_loss in problems:
        learner = uf.AutoUFO(uf.Ball(losses.dim))
        regret += learner.run(losses[:t]).total_loss + losses.value(t, learner.predict())
        learner.update(factor * losses.gradient(t, learner.predict()))
        regret += learner.run(losses[t + 1 :]).total_loss - best_total_loss
    return regret


def test_one_huge_gradient_costs_little(problems):
    clean = regret_with_outlier(problems)
    for round_number, allowed in [(1, 5), (3, 5), (100, 2), (5000, 2)]:
        for factor in (1e6, 1e12):
            spoilt = regret_with_outlier(problems, round_number, factor)
            assert spoilt <= allowed * clean, (round_number, factor)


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


@pytest.mark.parametrize(("dim", "newton"), [(256, True), (257, False)])
def test_newton_experts_are_the_default_up_to_256_dimensions(dim, newton):
    families = {expert.family for expert in uf.AutoUFO(uf.Ball(dim)).experts()}
    assert ("newton" in families) == newton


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
