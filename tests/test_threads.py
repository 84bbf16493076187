"""One learner under threads, signals and fork. Latency is measured in benchmarks/soak.py."""

import copy
import os
import pickle
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import numpy as np
import pytest

import ufo_fast as uf
from learners import each_kind, make_gradients
from processes import PATIENCE, run_python

DIM, CHUNK = 32, 20_011  # A chunk takes many turns of the lock.


def fresh(dim=DIM):
    return uf.UFO(uf.Ball(dim), lipschitz=1.0, horizon=10**6)


@pytest.fixture(scope="module")
def chunk():
    return uf.losses.Linear(make_gradients(CHUNK, DIM, drift=0))


def repeat_until(done, item):
    deadline = time.monotonic() + PATIENCE
    while not done():
        assert time.monotonic() < deadline
        yield item


def state_after(rounds, chunk):
    twin = fresh()
    twin.run([chunk] * (rounds // len(chunk)) + [chunk[: rounds % len(chunk)]])
    return twin.to_bytes()


@contextmanager
def handling(number, handler):
    previous = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, previous)


def test_readers_get_their_turn_inside_a_chunk_and_see_whole_rounds(chunk):
    learner = fresh()

    def copy_inside_a_chunk(duplicate):
        for _ in repeat_until(lambda: False, None):
            assert learner.domain.contains(learner.predict()) and "UFO" in repr(learner)
            if (snapshot := duplicate(learner)).rounds % CHUNK:
                return snapshot

    with ThreadPoolExecutor() as pool:
        ways = [copy.copy, copy.deepcopy, lambda learner: pickle.loads(pickle.dumps(learner))]
        readers = [pool.submit(copy_inside_a_chunk, way) for way in ways]
        trace = learner.run(repeat_until(lambda: all(each.done() for each in readers), chunk))
    assert learner.to_bytes() == state_after(trace.rounds, chunk)
    for snapshot in (reader.result() for reader in readers):
        assert snapshot.to_bytes() == state_after(snapshot.rounds, chunk)


@each_kind()
def test_updates_and_runs_from_many_threads_all_count(kind):
    # With one gradient throughout, the order of the calls cannot matter.
    gradients = np.full((2000, 4), [1e-3, -2e-3, 0, 1e-3])
    walls = dict(lower=-1e280, upper=1e280) if kind.name == "AutoErfi" else {}
    learner, twin = kind.build(uf.Ball(4), **walls), kind.build(uf.Ball(4), **walls)
    losses, together = uf.losses.Linear(gradients), threading.Barrier(4)

    def feed(size):
        together.wait(PATIENCE)
        for t in range(0, len(losses), size):
            learner.update(gradients[t]) if size == 1 else learner.run(losses[t : t + size])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(feed, [1, 1, 20, 2000]))
    twin.run([losses] * 4)
    assert learner.rounds == 8000
    assert learner.to_bytes() == twin.to_bytes()


def test_updates_get_their_turn_during_a_run(chunk):
    learner = fresh()

    def update_inside_a_chunk():
        for made, _ in enumerate(repeat_until(lambda: False, None), 1):
            learner.update(np.zeros(DIM))
            if (learner.rounds - made) % CHUNK:
                return made

    with ThreadPoolExecutor() as pool:
        updates = pool.submit(update_inside_a_chunk)
        trace = learner.run(repeat_until(updates.done, chunk))
    assert learner.rounds == trace.rounds + updates.result()


def test_a_gradient_that_another_thread_spoils_is_learnt_whole_or_refused():
    learner, twin, gradient, done = fresh(), fresh(), np.full(DIM, 1e-3), threading.Event()

    def keep_spoiling():
        for _ in repeat_until(done.is_set, None):
            gradient[0] = np.nan
            gradient[0] = 1e-3

    with ThreadPoolExecutor() as pool:
        pool.submit(keep_spoiling)
        try:
            for _ in repeat_until(lambda: learner.rounds == 5000, None):
                with suppress(ValueError):
                    learner.update(gradient)
        finally:
            done.set()
    twin.run(uf.losses.Linear(np.full((5000, DIM), 1e-3)))
    assert learner.to_bytes() == twin.to_bytes()


def test_a_heavy_round_releases_the_gil():
    learner, gradient = fresh(300), np.full(300, 1e-3)
    go, interval = threading.Event(), sys.getswitchinterval()
    other = threading.Thread(target=go.wait)
    sys.setswitchinterval(10 * PATIENCE)  # Now another thread runs only if this one lets go.
    try:
        other.start()
        go.set()
        for _ in repeat_until(lambda: not other.is_alive(), None):
            learner.update(gradient)
    finally:
        sys.setswitchinterval(interval)
    assert learner.rounds > 0


def test_the_chunk_generator_may_read_save_and_update(chunk, tmp_path):
    learner, twin = fresh(), fresh()

    def chunks():
        yield chunk[:10]
        learner.update(learner.predict())
        learner.save(tmp_path / "state")
        yield chunk[10:20]

    assert learner.run(chunks()).rounds == 20
    twin.run(chunk[:10])
    twin.update(twin.predict())
    assert (tmp_path / "state").read_bytes() == twin.to_bytes()
    twin.run(chunk[10:20])
    assert learner.to_bytes() == twin.to_bytes()


def test_a_gradient_may_call_the_learner_while_it_is_converted():
    learner = fresh(2)

    class Lazy:
        def __array__(self, dtype=None, copy=None):
            return learner.predict() + 0.1

    learner.update(Lazy())
    assert learner.rounds == 1


def test_a_sigterm_handler_saves_whole_rounds_inside_a_chunk(chunk, tmp_path):
    learner, path = fresh(), tmp_path / "state"

    def save_inside_a_chunk(*_):
        if learner.rounds % CHUNK and not path.exists():
            learner.save(path)

    def keep_signalling():
        for _ in repeat_until(path.exists, None):
            signal.raise_signal(signal.SIGTERM)
            time.sleep(0.005)

    with handling(signal.SIGTERM, save_inside_a_chunk), ThreadPoolExecutor() as pool:
        pool.submit(keep_signalling)
        trace = learner.run(repeat_until(path.exists, chunk))
    assert path.read_bytes() == state_after(uf.load(path).rounds, chunk)
    assert learner.to_bytes() == state_after(trace.rounds, chunk)


LEARNER_AND_MODEL = [
    pytest.param(lambda: fresh(2), ([0.1, 0.2],), id="learner"),
    pytest.param(lambda: uf.Regressor(2), ([0.1, 0.2], 1.0), id="model"),
]


@pytest.mark.parametrize(("build", "row"), LEARNER_AND_MODEL)
def test_overlapping_saves_keep_every_update(build, row, tmp_path):
    shared, path = build(), tmp_path / "state"

    def update_and_save(_):
        shared.update(*row)
        rounds = shared.rounds
        shared.save(path)
        assert uf.load(path).rounds >= rounds

    with ThreadPoolExecutor(4) as pool:
        for _ in range(15):
            list(pool.map(update_and_save, range(8)))
            assert path.read_bytes() == shared.to_bytes()


@pytest.mark.parametrize(("build", "row"), LEARNER_AND_MODEL)
def test_a_handler_may_update_and_save_during_other_saves(build, row, tmp_path):
    shared, path, saved = build(), tmp_path / "state", [0]

    def update_and_save(*_):
        shared.update(*row)
        shared.save(path)
        saved.append(shared.rounds)

    def keep_saving():
        for _ in repeat_until(lambda: len(saved) > 20, None):
            shared.save(path)
            assert max(saved) <= uf.load(path).rounds

    def keep_signalling():
        # One at a time: on a slow disk, handlers would otherwise nest without end.
        for sent in range(1, 21):
            time.sleep(0.005)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGTERM)
            for _ in repeat_until(lambda sent=sent: len(saved) > sent, None):
                time.sleep(0.001)

    with handling(signal.SIGTERM, update_and_save), ThreadPoolExecutor() as pool:
        others = [pool.submit(keep_saving), pool.submit(keep_signalling)]
        keep_saving()
        for other in others:
            other.result()
    assert path.read_bytes() == shared.to_bytes()


@pytest.mark.parametrize(("size", "tries"), [(CHUNK, 2), (3, 100)])
def test_ctrl_c_stops_on_a_round_from_which_the_run_can_go_on(chunk, size, tries):
    # With tiny chunks, the interrupt lands on every step between them too.
    chunk = chunk[:size]

    def interrupt(learner):
        for _ in repeat_until(lambda: learner.rounds, None):
            time.sleep(0.001)
        signal.raise_signal(signal.SIGINT)

    with ThreadPoolExecutor(1) as pool:
        for _ in range(tries):
            learner = fresh()
            pool.submit(interrupt, learner)
            with pytest.raises(KeyboardInterrupt) as stop:
                learner.run(repeat_until(lambda: False, chunk))
            partial = stop.value.partial
            assert partial.rounds == learner.rounds == len(partial.losses)
            chunks, row = divmod(partial.rounds, size)
            learner.run(chunk[row:])
            assert learner.to_bytes() == state_after((chunks + 1) * size, chunk)


def holds_in_a_child(check):
    if (child := os.fork()) == 0:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(PATIENCE)
            os._exit(0 if check() else 1)
        finally:
            os._exit(2)
    return os.waitpid(child, 0)[1] == 0


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("busy_with", ["run", "save"])
def test_a_child_forked_during_a_call_has_whole_rounds_and_can_save(busy_with, chunk, tmp_path):
    learner, done = fresh(), threading.Event()
    calls = {"run": lambda: learner.run(chunk), "save": lambda: learner.save(tmp_path / "parent")}

    def keep_busy():
        for call in repeat_until(done.is_set, calls[busy_with]):
            call()

    def predict_and_save():
        learner.save(tmp_path / "child")
        return learner.domain.contains(learner.predict())

    with ThreadPoolExecutor() as pool:
        busy = pool.submit(keep_busy)
        try:
            for _ in repeat_until(lambda: learner.rounds or (tmp_path / "parent").exists(), None):
                time.sleep(0.001)
            assert all(holds_in_a_child(predict_and_save) for _ in range(3))
        finally:
            done.set()
        busy.result()
    rounds = uf.load(tmp_path / "child").rounds
    assert (tmp_path / "child").read_bytes() == state_after(rounds, chunk)


def test_a_child_forked_during_a_process_s_first_call_can_make_it_too():
    source = """
        import os, signal, threading

        def in_a_child(work):
            if os.fork() == 0:
                signal.alarm(20)
                os._exit(work() is True)
            return os.wait()[1] != 0

        def fork_during(call):
            threading.Thread(target=call).start()
            return in_a_child(call)

        learner, model = uf.AutoUFO(uf.Ball(2)), uf.Regressor(2)
        calls = [
            lambda: learner.predict(),
            lambda: learner.update([1, 2]),
            lambda: learner.run(uf.losses.Linear([[1, 2]])),
            lambda: model.update(np.float32([1, 2]), 1),
            lambda: model.predict(range(2)),
            lambda: model.run([[1, 2]], [1]),
        ]
        print(any(in_a_child(lambda: fork_during(call)) for call in calls * 3))
    """
    assert run_python(source).strip() == "False"


def test_a_forked_child_sweeps_and_goes_on_like_its_parent():
    source = """
        import os, pickle, signal
        from concurrent.futures import ThreadPoolExecutor
        from learners import make_losses

        def work():
            learners = {"auto": lambda domain, losses: uf.AutoUFO(domain)}
            problems = {"huber": lambda seed: (uf.Ball(3), make_losses(500, 3, seed))}
            with ThreadPoolExecutor(2) as pool:
                rows = uf.sweep(learners, problems, range(4), executor=pool)
            rows += uf.sweep(learners, problems, range(4))
            assert not any(row["error"] for row in rows)
            learner.run(make_losses(500, 3))
            return pickle.dumps(([row["total_loss"] for row in rows], learner.to_bytes()))

        learner = uf.AutoUFO(uf.Ball(3))
        work()
        reading, writing = os.pipe()
        if os.fork() == 0:
            signal.alarm(60)
            os.write(writing, work())
            os._exit(0)
        os.close(writing)
        print(os.fdopen(reading, "rb").read() == work(), os.wait()[1])
    """
    assert run_python(source).split() == ["True", "0"]
