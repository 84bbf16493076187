"""A late gradient leaves the certificate valid, and exact where it was exact."""

import numpy as np
import pytest

import ufo_fast as uf
from learners import (
    KINDS,
    OTHER_SHAPES,
    SHAPES,
    each_kind,
    each_kind_and_shape,
    make_domain,
    make_gradients,
)

ADAPTIVE = ["Tracker", "AutoErfi"]  # Their rules read `at`.


def play_late(learner, losses, delay):
    """The total loss, where each gradient arrives `delay` rounds late."""
    total, waiting = 0.0, []
    for t in range(len(losses)):
        action = learner.predict()
        total += losses.value(t, action)
        waiting.append((losses.gradient(t, action), action))
        while len(waiting) > (delay if t + 1 < len(losses) else 0):
            gradient, at = waiting.pop(0)
            learner.update(gradient, at=at)
    return total


@each_kind_and_shape(lambda kind: kind.constrained)
def test_the_certificate_is_the_regret_on_quadratic_losses(kind, shape):
    domain, centers = make_domain(shape, 3), make_gradients(100, 3)
    learner, losses = kind.build(domain, lipschitz=4.0), uf.losses.Quadratic(centers)
    regret = play_late(learner, losses, 30) - losses.values(domain.project(centers.mean(0))).sum()
    assert learner.regret_bound(strong_convexity=1.0) == pytest.approx(regret, rel=1e-9)


@each_kind(lambda kind: not kind.constrained)
def test_the_certificate_without_a_domain_is_the_regret_on_a_ball(kind):
    start, g = np.array([5.0, -1.0, 2.0]), make_gradients(60, 3, drift=0.1)
    learner = kind.build(uf.Ball(3), start=start)
    best = g.sum(0) @ start - 2 * np.linalg.norm(g.sum(0))
    regret = play_late(learner, uf.losses.Linear(g), 7) - best
    assert learner.regret_bound(radius=2.0) == pytest.approx(regret, rel=1e-9)


@each_kind(lambda kind: kind.name not in ADAPTIVE)
def test_the_step_starts_from_the_current_action(kind):
    late, prompt = (kind.build(make_domain("ball", 3)) for _ in range(2))
    first = late.predict()
    for gradient in make_gradients(20, 3):
        late.update(gradient, at=first)
        prompt.update(gradient)
    assert late.predict().tobytes() == prompt.predict().tobytes()


@pytest.mark.parametrize(
    ("name", "shape"), [("AutoErfi", "ball"), *(("Tracker", s) for s in SHAPES + OTHER_SHAPES)]
)
def test_a_twin_reads_at_as_the_core_does(name, shape):
    domain, losses = make_domain(shape, 3), uf.losses.Quadratic(make_gradients(60, 3))
    ours, twin = KINDS[name].build(domain), KINDS[name].twin(domain)
    assert play_late(ours, losses, 4) == pytest.approx(play_late(twin, losses, 4), rel=1e-9)
    assert ours.predict() == pytest.approx(twin.predict(), abs=1e-9)


def regression(loss, rounds, jumps):
    """Losses, and their total along the path that made them."""
    rng = np.random.default_rng(0)
    path = np.repeat(rng.uniform(-0.4, 0.4, (jumps, 4)), rounds // jumps, axis=0)
    X, noise = rng.normal(size=path.shape), rng.normal(0, 0.1, rounds)
    return loss(X, (X * path).sum(1) + noise), loss(X, noise).values(np.zeros(4)).sum()


@pytest.mark.parametrize("domain", [uf.Ball(4), uf.Box(-1, 1, dim=4), uf.L1Ball(4, 2)], ids=repr)
@pytest.mark.parametrize("loss", [uf.losses.Squared, uf.losses.Absolute])
@pytest.mark.parametrize(("delay", "jumps"), [(10, 1), (10, 8), (100, 1), (100, 8)])
def test_tracker_is_not_misled_by_late_gradients(domain, loss, delay, jumps):
    losses, least = regression(loss, 20_000, jumps)
    tracker, still = (
        make(domain).run(losses, delay=delay).total_loss - least
        for make in (uf.Tracker, uf.AutoUFO)
    )
    assert tracker < 3 * still


@pytest.mark.parametrize("loss", [uf.losses.Squared, uf.losses.Absolute])
@pytest.mark.parametrize("delay", [300, 1000, 5000])
def test_autoerfi_does_not_raise_its_bet_on_gradients_that_only_repeat(loss, delay):
    losses, _ = regression(loss, 10 * delay, 1)
    actions = uf.AutoErfi(4).run(losses, delay=delay, record_actions=True).actions
    assert np.abs(actions).max() < 3


@pytest.mark.parametrize(
    ("at", "message"),
    [([2, 0], "at must lie in the domain"), ([0, np.nan], "at must be finite"), ([0], "shape")],
)
def test_an_action_that_was_never_played_is_refused(at, message):
    learner = uf.AutoUFO(uf.Ball(2))
    before = learner.to_bytes()
    with pytest.raises(ValueError, match=message):
        learner.update([1.0, 0.0], at=at)
    assert learner.to_bytes() == before


@each_kind(lambda kind: kind.constrained)
@pytest.mark.parametrize("delay", [1, 30, 1000])
def test_a_delayed_run_is_that_loop_and_its_certificate_is_the_regret(kind, delay):
    losses = uf.losses.Linear(make_gradients(delay + 100, 3))
    for shape in SHAPES:
        domain = make_domain(shape, 3)
        ran, looped = kind.build(domain), kind.build(domain)
        trace = ran.run([losses[:20], losses[20:]], delay=delay)
        assert trace.total_loss == pytest.approx(play_late(looped, losses, delay))
        assert ran.to_bytes() == looped.to_bytes()
        assert ran.regret_bound() == pytest.approx(uf.regret(trace, losses, domain)[-1], rel=1e-9)
