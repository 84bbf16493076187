"""`run` and `play`: chunks, blocks, recordings, failures and progress. Both must pass each test."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ufo_fast as uf
from learners import KINDS, each_kind, make_domain, make_gradients, make_losses

DOMAIN = make_domain("ball", 3)
LOSSES = make_losses(100, 3)


class Proxy:
    """One of our learners, which can be reached only through its methods."""

    def __init__(self, learner):
        self.learner = learner

    def __getattr__(self, name):
        return getattr(self.learner, name)


def play(learner, losses, **options):
    return uf.play(Proxy(learner), losses, **options)


@pytest.fixture(params=[uf.Learner.run, play], ids=["run", "play"])
def run(request):
    return request.param


def fresh(name="UFO"):
    return KINDS[name].build(DOMAIN)


def bits(trace):
    fields = vars(trace).values()
    return [(f.shape, f.dtype, f.tobytes()) if isinstance(f, np.ndarray) else f for f in fields]


def chunks(losses, size):
    return (losses[start : start + size] for start in range(0, len(losses), size))


RECORD = {"record_actions": True, "record_weights": True}


@each_kind()
@pytest.mark.parametrize(("every", "delay"), [(1, 0), (7, 0), ("log", 1), (7, 40), (7, 1000)])
def test_play_gives_the_bits_of_run(kind, every, delay):
    losses = uf.losses.Huber(LOSSES.X, LOSSES.y, l2=0.01)
    ran, played = kind.build(DOMAIN, 2.0), kind.build(DOMAIN, 2.0)
    options = {"every": every, "record_actions": True, "record_weights": kind.has_experts}
    options["delay"] = delay
    assert bits(play(played, chunks(losses, 30), **options)) == bits(ran.run(losses, **options))
    assert played.to_bytes() == ran.to_bytes()


def test_by_default_only_losses_are_recorded(run):
    trace = run(fresh(), LOSSES)
    assert (trace.rounds, trace.every, trace.actions, trace.weights) == (100, 1, None, None)
    assert type(trace.total_loss) is float
    assert trace.total_loss == pytest.approx(trace.losses.sum(), rel=1e-14)


@pytest.mark.parametrize("every", [2, 7, 50, 100, 101, 10**15])
@pytest.mark.parametrize("size", [1, 13, 50])
def test_blocks_span_chunks_and_the_last_may_be_short(run, every, size):
    each_round = fresh().run(LOSSES, **RECORD)
    trace = run(fresh(), chunks(LOSSES, size), every=float(every), **RECORD)
    sums = np.add.reduceat(each_round.losses, np.arange(0, 100, every))
    np.testing.assert_allclose(trace.losses, sums, rtol=1e-14)
    assert np.array_equal(trace.actions, each_round.actions[::every])
    assert np.array_equal(trace.weights, each_round.weights[::every])
    assert bits(trace) == bits(fresh().run(LOSSES, every=every, **RECORD))


def test_a_run_that_lets_go_of_the_lock_many_times_loses_no_row():
    losses = make_losses(60_000, 3)
    whole = fresh().run(losses, every=997, **RECORD)
    assert bits(whole) == bits(fresh().run(chunks(losses, 501), every=997, **RECORD))
    assert whole.actions.shape == (61, 3)


@each_kind(lambda kind: kind.has_experts)
def test_recorded_weights_are_each_familys_total(run, kind):
    trace = run(kind.build(DOMAIN), LOSSES, every=20, record_weights=True)
    stepped = kind.build(DOMAIN)
    assert trace.families == stepped.families
    for recorded, block in zip(trace.weights, chunks(LOSSES, 20), strict=True):
        experts = stepped.experts()
        totals = [sum(e.weight for e in experts if e.family == name) for name in trace.families]
        np.testing.assert_allclose(recorded, totals, rtol=1e-14)
        stepped.run(block)


def test_a_trace_covers_only_its_own_call(run):
    learner = fresh()
    run(learner, LOSSES[:33])
    action = learner.predict()
    trace = run(learner, LOSSES[33:], every=10, record_actions=True)
    assert (learner.rounds, trace.rounds, len(trace.losses)) == (100, 67, 7)
    assert np.array_equal(trace.actions[0], action)


@pytest.mark.parametrize("nothing", [LOSSES[:0], [], [LOSSES[:0]] * 2])
def test_no_rows_play_nothing(run, nothing):
    learner = fresh()
    trace = run(learner, nothing, **RECORD)
    assert (trace.rounds, trace.total_loss, trace.losses.shape) == (0, 0.0, (0,))
    assert (trace.actions.shape, trace.weights.shape) == ((0, 3), (0, 3))
    assert learner.to_bytes() == fresh().to_bytes()


def test_aogd_is_told_each_chunks_strong_convexity(run):
    rows = make_gradients(10, 3)
    stream = [uf.losses.Linear(rows), uf.losses.Quadratic(rows, l2=0.5), uf.losses.Linear(rows)]
    learner, by_hand = fresh("AOGD"), fresh("AOGD")
    run(learner, stream)
    for losses, modulus in zip(stream, [0.0, 1.5, 0.0], strict=True):
        for t in range(10):
            by_hand.update(losses.gradient(t, by_hand.predict()), strong_convexity=modulus)
    assert learner.to_bytes() == by_hand.to_bytes()


def test_a_generator_may_use_the_learner_and_reuse_its_buffer(run):
    learner, rows, seen = fresh(), make_gradients(30, 3), []

    def stream():
        buffer = np.empty((10, 3))
        for block in np.split(rows, 3):
            seen.append(uf.from_bytes(learner.to_bytes()).rounds)
            buffer[:] = block
            yield uf.losses.Linear(buffer)

    assert bits(run(learner, stream())) == bits(fresh().run(uf.losses.Linear(rows)))
    assert seen == [0, 10, 20]


@pytest.mark.parametrize("row", [0, 20, 23, 25])
def test_a_long_gradient_keeps_the_rounds_before_it(run, row):
    rows = make_gradients(40, 3)
    rows[row] = 5.0
    learner, expected = fresh(), fresh()
    for each in learner, expected:
        each.run(LOSSES)
    with pytest.raises(ValueError, match=rf"^row {row}: .*lipschitz") as failure:
        run(learner, chunks(uf.losses.Linear(rows), 10), every=5, **RECORD)
    partial = expected.run(uf.losses.Linear(rows[:row]), every=5, **RECORD)
    assert bits(failure.value.partial) == bits(partial)
    assert learner.to_bytes() == expected.to_bytes()


@pytest.mark.parametrize("error", [OSError("disk"), ValueError("parse"), KeyboardInterrupt()])
def test_a_failing_generator_keeps_its_exception_and_the_rounds(run, error):
    def stream():
        yield LOSSES[:17]
        raise type(error)(*error.args)

    learner = fresh()
    with pytest.raises(type(error), match="row 17") as failure:
        run(learner, stream(), every=5)
    assert failure.value.args == error.args
    assert bits(failure.value.partial) == bits(fresh().run(LOSSES[:17], every=5))
    assert learner.rounds == 17


@pytest.mark.parametrize(
    ("chunk", "error"),
    [
        (make_losses(5, 4), ValueError),
        (np.zeros((5, 3)), TypeError),
        (uf.losses.LogWealth([[0.0, 0.0, 0.0]]), ValueError),
        (uf.losses.Squared([[1.0, 1.0, 1.0]], [1e200]), OverflowError),
    ],
    ids=["dimension", "type", "ruin", "overflow"],
)
def test_a_bad_chunk_is_named_by_its_row_in_the_call(run, chunk, error):
    learner = fresh("SOGD")
    with pytest.raises(error, match="row 17") as failure:
        run(learner, iter([LOSSES[:17], chunk]))
    assert "row 0" not in str(failure.value)
    assert learner.rounds == failure.value.partial.rounds == 17


def test_a_total_beyond_float64_is_refused(run):
    learner = uf.SOGD(uf.Ball(1, radius=1e-9))
    with pytest.raises(OverflowError, match="row 1") as failure:
        run(learner, uf.losses.Squared(np.ones((3, 1)), [1e154] * 3))
    assert failure.value.partial.total_loss == pytest.approx(1e308)
    assert learner.rounds == 1


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"every": 0}, ValueError),
        ({"every": -1}, ValueError),
        ({"every": 2.5}, ValueError),
        ({"every": "2"}, TypeError),
        ({"delay": -1}, ValueError),
        ({"delay": 0.5}, ValueError),
        ({"record_weights": True}, ValueError),
    ],
)
def test_bad_options_are_refused_before_any_round(run, options, error):
    learner = fresh("SOGD")
    with pytest.raises(error, match=next(iter(options))):
        run(learner, LOSSES, **options)
    assert learner.rounds == 0


@pytest.mark.parametrize("losses", [None, 3, "abc", np.zeros((4, 3)), uf.losses.Linear])
def test_what_is_not_losses_is_refused(run, losses):
    with pytest.raises(TypeError, match="losses"):
        run(fresh(), losses)


def test_progress_is_shown_only_on_request(run, capsys):
    quiet = run(fresh(), LOSSES)
    assert capsys.readouterr() == ("", "")
    assert bits(run(fresh(), LOSSES, progress=True)) == bits(quiet)
    assert "100%" in capsys.readouterr().err
    run(fresh(), chunks(LOSSES, 30), progress=True)
    assert "100" in capsys.readouterr().err


def test_traces_and_failures_pickle(run):
    with pytest.raises(ValueError) as failure:
        run(fresh(), [LOSSES, uf.losses.Linear([[9.0, 0, 0]])], **RECORD)
    assert bits(pickle.loads(pickle.dumps(failure.value)).partial) == bits(failure.value.partial)


def test_geometric_blocks_grow_by_a_tenth(run):
    each_round = fresh().run(LOSSES, **RECORD)
    trace = run(fresh(), chunks(LOSSES, 13), every="log", **RECORD)
    ends = [
        *range(1, 11),
        12,
        14,
        16,
        18,
        20,
        23,
        26,
        29,
        32,
        36,
        40,
        45,
        50,
        56,
        62,
        69,
        76,
        84,
        93,
    ]
    assert (trace.every, trace.ends.tolist()) == ("log", [*ends, 100])
    np.testing.assert_allclose(trace.losses, np.add.reduceat(each_round.losses, [0, *ends]))
    assert np.array_equal(trace.actions, each_round.actions[[0, *ends]])
    assert run(fresh(), LOSSES, every=40).ends.tolist() == [40, 80, 100]


def test_late_gradients_arrive_when_a_run_is_stopped(run):
    def stream():
        yield LOSSES[:17]
        raise KeyboardInterrupt

    learner, expected = fresh(), fresh()
    with pytest.raises(KeyboardInterrupt) as failure:
        run(learner, stream(), delay=5)
    assert bits(failure.value.partial) == bits(expected.run(LOSSES[:17], delay=5))
    assert learner.to_bytes() == expected.to_bytes() and learner.rounds == 17


@pytest.mark.parametrize("row", [3, 18])
def test_a_late_gradient_that_is_refused_is_named_by_its_own_row(run, row):
    rows, learner = make_gradients(20, 3), fresh()
    rows[row] = 5.0
    with pytest.raises(ValueError, match=rf"^row {row}: .*lipschitz") as failure:
        run(learner, uf.losses.Linear(rows), delay=5)
    assert learner.rounds == failure.value.partial.rounds - (run is play)


@pytest.mark.parametrize("options", [{}, {"running": True}, {"comparator": DOMAIN.center}])
def test_regret_knows_the_losses_that_were_played(run, options):
    X, y, Huber = LOSSES.X, LOSSES.y, uf.losses.Huber
    trace = run(fresh("SOGD"), chunks(Huber(X, y), 7), every=50)
    uf.regret(trace, chunks(Huber(X.tolist(), y), 33), DOMAIN, **options)
    one_bit = X.copy()
    one_bit[99, 2] = np.nextafter(X[99, 2], 9)
    for other in (
        Huber(one_bit, y),
        Huber(X, y[::-1]),
        Huber(X, y, delta=2),
        Huber(X, y, l2=1e-3),
        [Huber(X, y)[:60], uf.losses.Absolute(X, y)[60:]],
    ):
        with pytest.raises(ValueError, match="that the trace played"):
            uf.regret(trace, other, DOMAIN, **options)


def test_labels_of_0_and_of_minus_1_are_the_same_losses(run):
    labels = LOSSES.y > 0
    ways = [uf.losses.Logistic(LOSSES.X, y) for y in (labels, 2.0 * labels - 1, ~labels)]
    first, same, other = (run(fresh("SOGD"), losses).fingerprint for losses in ways)
    assert first == same != other


def test_a_released_trace_has_ends_and_regret():
    trace = pickle.loads((Path(__file__).parent / "fixtures/format-1/trace.pickle").read_bytes())
    assert (trace.ends.tolist(), trace.fingerprint) == ([2, 4, 5], None)
    regret = uf.regret(trace, uf.losses.Linear(np.zeros((5, 3))), DOMAIN)
    assert regret.tolist() == trace.losses.cumsum().tolist()


def test_columns_keep_the_order_of_the_domain_and_of_earlier_calls(run):
    frame = pd.DataFrame({"a": [0.1], "b": [0.2]})
    labelled = uf.SOGD(uf.Box(pd.Series({"a": 0, "b": 0}), pd.Series({"a": 1, "b": 2})))
    with pytest.raises(ValueError, match="same order as the domain"):
        run(labelled, uf.losses.Linear(frame[["b", "a"]]))
    learner = uf.SOGD(uf.Ball(2))
    learner.run(uf.losses.Linear(frame))
    with pytest.raises(ValueError, match="same order"):
        learner.run(uf.losses.Linear(frame[["b", "a"]]))
    assert (labelled.rounds, learner.rounds) == (0, 1)
