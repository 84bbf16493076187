"""`play` with learners and losses of a user's own. `test_run.py` compares it with `run`."""

import numpy as np
import pytest

import ufo_fast as uf
from learners import each_kind, make_domain, make_losses


class InPlaceDescent:
    """It hands out its own array, and then changes it."""

    def __init__(self):
        self.x = np.zeros(1)

    def predict(self):
        return self.x

    def update(self, gradient):
        self.x -= 0.25 * np.asarray(gradient)


class DistanceTo:
    def __init__(self, *targets):
        self.targets = targets

    def __len__(self):
        return len(self.targets)

    def value(self, t, x):
        return (x - self.targets[t]) ** 2

    def gradient(self, t, x):
        return [2 * (x[0] - self.targets[t])]


def test_own_learner_and_own_losses():
    trace = uf.play(InPlaceDescent(), [DistanceTo(4, 4), DistanceTo(5)], record_actions=True)
    assert trace.actions.tolist() == [[0], [2], [3]]
    assert (trace.losses.tolist(), trace.total_loss) == ([16, 4, 4], 24)


@pytest.mark.parametrize("build", [uf.AutoUFO, uf.AOGD])
def test_own_losses_match_the_built_in_ones(build):
    targets, domain = [0.3, -0.2, 0.9, 0.4], uf.Ball(1)
    expected = build(domain).run(uf.losses.Squared(np.ones((4, 1)), targets))
    assert uf.play(build(domain), DistanceTo(*targets)).losses.tolist() == expected.losses.tolist()


@each_kind(lambda kind: kind.name in ("AOGD", "Maler"))
def test_a_twin_gives_the_trace_of_the_core(kind):
    domain, rows = make_domain("box", 3), make_losses(20, 3)
    losses = uf.losses.Huber(rows.X, rows.y, l2=0.5)
    options = {"every": 3, "record_weights": kind.has_experts}
    ours = kind.build(domain, 2.0).run(losses, **options)
    twins = uf.play(kind.twin(domain, 2.0), losses, **options)
    np.testing.assert_allclose(twins.losses, ours.losses, rtol=1e-9)
    assert twins.families == ours.families
    if kind.has_experts:
        np.testing.assert_allclose(twins.weights, ours.weights, rtol=1e-9)


def test_a_loss_that_is_not_finite_stops_before_the_update():
    learner = InPlaceDescent()
    with pytest.raises(ValueError, match=r"row 1: .*nan") as failure:
        uf.play(learner, DistanceTo(4, np.nan))
    assert (failure.value.partial.rounds, learner.x[0]) == (1, 2)


@pytest.mark.parametrize("update_was_made", [False, True])
def test_ctrl_c_beside_an_update_leaves_partial_at_the_learners_round(update_was_made):
    class Interrupted(InPlaceDescent):
        rounds = 10

        def update(self, gradient):
            if self.rounds == 12:
                self.rounds += update_was_made
                raise KeyboardInterrupt
            super().update(gradient)
            self.rounds += 1

    with pytest.raises(KeyboardInterrupt) as failure:
        uf.play(Interrupted(), DistanceTo(4, 4, 4, 4), every=2, record_actions=True)
    partial = failure.value.partial
    assert partial.rounds == 2 + update_was_made
    assert partial.losses.tolist() == [20, 1][: 1 + update_was_made]
    assert partial.actions.tolist() == [[0], [3]][: 1 + update_was_made]


def test_what_is_not_a_learner_is_refused():
    with pytest.raises(TypeError, match="learner must have predict, update; got str"):
        uf.play("UFO", DistanceTo(1))


def test_only_play_takes_losses_with_a_formula_of_their_own():
    class Shifted(uf.losses.Linear):
        def value(self, t, x):
            return super().value(t, x) + 5

    domain, losses = uf.Ball(1), Shifted([[1.0]])
    assert uf.play(uf.SOGD(domain), losses).total_loss == 5
    with pytest.raises(TypeError, match="override value"):
        uf.SOGD(domain).run(losses)
    assert uf.best_in_hindsight(losses, domain).total_loss == 4
