"""True regret stays under `uf.bounds` and `regret_bound`, against opponents that adapt."""

import inspect

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import ufo_fast as uf
from adversaries import OPPONENTS, Game, games, total_loss
from learners import LEARNERS
from ufo_fast import reference

ANY = ("Linear", "Quadratic", "Squared")
KINDS = dict.fromkeys(["UFO", "PASS", "Maler", "MetaGrad", "OGD", "SOGD", "AOGD"], ANY) | {
    "S2OGD": ("Quadratic",),
    "ONS": ("Quadratic", "Squared"),
}
UNCONSTRAINED = [kind.name for kind in LEARNERS if kind.takes_lipschitz and not kind.constrained]


def accepted(function, facts):
    names = inspect.signature(function).parameters
    return {name: value for name, value in facts.items() if name in names}


def build(name, game, **more):
    facts = dict(lipschitz=game.lipschitz, horizon=game.rounds, **game.curvature)
    return getattr(uf, name)(game.domain, **accepted(getattr(reference, name), facts), **more)


def true_regret(losses, actions, domain):
    return total_loss(losses, actions) - uf.best_in_hindsight(losses, domain).total_loss


def rounding(game):
    return 1e-12 * game.lipschitz * game.domain.diameter * game.rounds


@pytest.mark.parametrize("name", KINDS)
@given(data=st.data())
def test_regret_is_under_every_bound_that_applies(name, data):
    assert_under_every_bound(name, data.draw(games(KINDS[name])))


@pytest.mark.parametrize("opponent", OPPONENTS)
@pytest.mark.parametrize("name", KINDS)
def test_every_opponent_has_its_turn_at_full_strength(name, opponent):
    """Drawn games seldom come near a bound. These use the least curvature that is allowed."""
    assert_under_every_bound(name, Game(KINDS[name][0], uf.Ball(2), opponent, rounds=200, seed=0))


def assert_under_every_bound(name, game):
    bound = getattr(uf.bounds, name)
    learner, modulus = build(name, game), game.curvature.get("strong_convexity", 0.0)
    told = dict(strong_convexity=modulus) if name == "AOGD" else {}
    losses, actions, gradients = game.play(learner, **told)
    best_loss = uf.best_in_hindsight(losses, game.domain).total_loss
    regret = total_loss(losses, actions) - best_loss - rounding(game)

    assert regret <= learner.regret_bound()
    assert regret <= learner.regret_bound(strong_convexity=modulus)

    facts = dict(diameter=game.domain.diameter, dim=game.domain.dim, lipschitz=game.lipschitz)
    facts |= dict(horizon=game.rounds, rounds=game.rounds)
    classes = [game.curvature]
    if hasattr(learner, "experts"):  # It was not told the class, so each class's bound holds.
        classes = [{}, *({key: value} for key, value in game.curvature.items())]
    refinements = [{}, dict(squared_gradients=np.sum(gradients**2))]
    if game.smoothness:
        refinements.append(dict(best_loss=max(best_loss, 0.0), smoothness=game.smoothness))
    for curvature in classes:
        for refinement in refinements:
            assert regret <= bound(**accepted(bound, facts | curvature | refinement))
    if name == "AOGD":
        norms = np.linalg.norm(gradients, axis=1)
        assert regret <= bound(diameter=game.domain.diameter, gradient_norms=norms, **told)


@pytest.mark.parametrize("name", [*KINDS, "AutoUFO"])
@settings(max_examples=8)
@given(game=games(["Linear", "Quadratic"], rounds=(1, 2, 60)), off_centre=st.booleans())
def test_the_certificate_is_exact_on_linear_and_quadratic_losses(name, game, off_centre):
    start = game.domain.project(game.domain.center + off_centre * np.arange(game.domain.dim))
    learner = build(name, game._replace(kind="Quadratic"), start=start, **clipping(name))
    losses, actions, _ = game.play(learner)
    certificate = learner.regret_bound(strong_convexity=losses.strong_convexity)
    assert certificate == pytest.approx(
        true_regret(losses, actions, game.domain), abs=rounding(game)
    )


def clipping(name):
    """Gradients may pass the learner's bound here: the certificate must see them whole."""
    return accepted(getattr(reference, name), dict(clip=True))


def test_the_certificate_sees_the_whole_of_a_gradient_that_autoufo_shortens():
    gradients = np.random.default_rng(0).normal(size=(200, 3))
    gradients[100] *= 1e6
    losses, learner = uf.losses.Linear(gradients), uf.AutoUFO(uf.Ball(3))
    regret = learner.run(losses).total_loss + np.linalg.norm(gradients.sum(axis=0))
    assert learner.regret_bound() == pytest.approx(regret, rel=1e-12)


@pytest.mark.parametrize("opponent", OPPONENTS)
@pytest.mark.parametrize("name", UNCONSTRAINED)
@settings(max_examples=3)
@example(dim=1, rounds=120, scale=1.0)
@given(dim=st.integers(1, 3), rounds=st.sampled_from([120, 7, 1]), scale=st.floats(0.1, 10))
def test_an_unconstrained_learner_is_under_its_bound_at_every_radius(
    name, opponent, dim, rounds, scale
):
    game = Game("Linear", uf.Ball(dim), opponent, rounds, seed=0)
    constants = dict(lipschitz=game.lipschitz, scale=scale)
    learner = getattr(uf, name)(dim, **constants)
    losses, actions, gradients = game.play(learner)
    # A turncoat lets KT win 1e12 and takes it all back, so any sum of its losses is rounded there.
    slack = 1e-9 + np.finfo(float).eps * np.abs(actions * gradients).sum()
    for radius in (1e-3, 1.0, 30.0, 1e6):
        regret = true_regret(losses, actions, uf.Ball(dim, radius=radius))
        bound = getattr(uf.bounds, name)(radius=radius, rounds=rounds, **constants)
        assert regret <= bound * (1 + 1e-9)
        assert learner.regret_bound(radius=radius) == pytest.approx(regret, rel=1e-9, abs=slack)
