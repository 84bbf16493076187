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


@pytest.mark.parametrize("update_was_made", [False, True])
@pytest.mark.parametrize("call", [3, 9, 10])
def test_ctrl_c_beside_a_late_update_neither_loses_nor_repeats_it(call, update_was_made):
    class Interrupted(uf.SOGD):
        calls = 0

        def update(self, gradient, *, at):
            self.calls += 1
            if self.calls != call or update_was_made:
                super().update(gradient, at=at)
            if self.calls == call:
                raise KeyboardInterrupt

    learner, gradients = Interrupted(uf.Ball(1)), np.arange(1.0, 11)[:, None]
    with pytest.raises(KeyboardInterrupt) as failure:
        learner.run(uf.losses.Linear(gradients), delay=2)
    partial = failure.value.partial
    assert learner.rounds == partial.rounds == min(call + 2, 10)
    regret = partial.total_loss + gradients[: partial.rounds].sum()
    assert learner.regret_bound() == pytest.approx(regret)


def test_what_is_not_a_learner_is_refused():
    with pytest.raises(TypeError, match="learner must have predict, update; got str"):
        uf.play("UFO", DistanceTo(1))


def test_losses_with_a_formula_of_their_own_are_honoured():
    class Shifted(uf.losses.Linear):
        def value(self, t, x):
            return super().value(t, x) + 5

    domain, losses = uf.Ball(1), Shifted([[1.0]])
    assert uf.SOGD(domain).run(losses).total_loss == 5
    assert uf.best_in_hindsight(losses, domain).total_loss == 4


@pytest.mark.parametrize("delay", [0, 2])
def test_run_takes_own_losses_among_built_in_ones(delay):
    targets, domain = [0.3, -0.2, 0.9, 0.4, 0.1, 0.6], uf.Ball(1)
    losses = uf.losses.Squared(np.ones((6, 1)), targets)
    mixed, plain = uf.AutoUFO(domain), uf.AutoUFO(domain)
    options = {"delay": delay, "every": 2, "record_weights": True}
    trace = mixed.run([losses[:1], DistanceTo(*targets[1:4]), losses[4:]], **options)
    expected = plain.run(losses, **options)
    assert np.array_equal(trace.losses, expected.losses)
    assert np.array_equal(trace.weights, expected.weights)
    assert mixed.to_bytes() == plain.to_bytes()


def test_regret_on_own_losses_refuses_others():
    domain, losses = uf.Ball(1), DistanceTo(0.1, 0.5, 0.3)
    trace = uf.SOGD(domain).run(losses)
    for same in losses, uf.losses.Squared(np.ones((3, 1)), losses.targets):
        assert uf.regret(trace, same, domain)[-1] == pytest.approx(trace.total_loss - 0.08)
    with pytest.raises(ValueError, match="that the trace played"):
        uf.regret(trace, DistanceTo(0.2, 0.4, 0.7), domain)


@pytest.mark.parametrize("build", [InPlaceDescent, lambda: uf.SOGD(uf.Ball(1))])
@pytest.mark.parametrize("delay", [0, 5])
@pytest.mark.parametrize(
    ("method", "answer", "error"),
    [
        ("value", lambda: [1.0, 2.0], ValueError),
        ("value", lambda: None, ValueError),
        ("value", lambda: {}["key"], KeyError),
        ("gradient", lambda: [1.0, 2.0], ValueError),
        ("gradient", lambda: [np.inf], ValueError),
        ("gradient", lambda: None, ValueError),
        ("gradient", lambda: 1 / 0, ZeroDivisionError),
    ],
)
def test_a_bad_answer_refuses_its_round(build, delay, method, answer, error):
    losses, learner, expected = DistanceTo(4, 4), build(), build()
    right = getattr(losses, method)
    setattr(losses, method, lambda t, x: answer() if t else right(t, x))
    with pytest.raises(error, match="row 2") as failure:
        uf.play(learner, [DistanceTo(3), losses], delay=delay)
    before = uf.play(expected, DistanceTo(3, 4), delay=delay)
    assert failure.value.partial.losses.tolist() == before.losses.tolist()
    assert learner.predict() == expected.predict()


def test_an_action_that_is_not_finite_refuses_its_round():
    learner = InPlaceDescent()
    learner.x[0] = np.nan
    with pytest.raises(ValueError, match="row 0: the action must be finite"):
        uf.play(learner, DistanceTo(1))


def test_a_late_gradient_is_not_changed_by_losses_that_reuse_their_buffer():
    class Reusing(DistanceTo):
        buffer = np.zeros(1)

        def gradient(self, t, x):
            self.buffer[:] = super().gradient(t, x)
            return self.buffer

    learner = InPlaceDescent()
    trace = uf.play(learner, Reusing(4, 2, 6), delay=1, record_actions=True)
    assert (trace.actions.tolist(), learner.x[0]) == ([[0], [0], [2]], 5)


def test_run_honours_a_subclass_that_overrides_update_or_predict():
    class Idle(uf.SOGD):
        def update(self, gradient):
            pass

    class Fixed(uf.SOGD):
        def predict(self):
            return np.array([0.5])

    domain, losses = uf.Ball(1), uf.losses.Linear(np.ones((4, 1)))
    assert (Idle(domain).run(losses).total_loss, Fixed(domain).run(losses).total_loss) == (0, 2)
    with pytest.raises(TypeError, match="must take at="):
        Idle(domain).run(losses, delay=1)


def test_a_subclass_that_passes_its_keywords_on_gets_them_all():
    class Counting(uf.AOGD):
        calls = 0

        def update(self, gradient, **keywords):
            self.calls += 1
            super().update(gradient, **keywords)

    losses = uf.losses.Quadratic([[0.3], [-0.2], [0.9], [0.4]])
    counting, plain = Counting(uf.Ball(1)), uf.AOGD(uf.Ball(1))
    assert counting.run(losses, delay=1).total_loss == plain.run(losses, delay=1).total_loss
    assert (counting.calls, counting.regret_bound()) == (4, plain.regret_bound())
