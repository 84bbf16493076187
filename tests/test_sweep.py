"""A sweep gives the same rows wherever it runs, and one failure loses no other row."""

import itertools
import multiprocessing
import signal
import threading
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import sweep_tasks
import ufo_fast as uf
from processes import run_python
from sweep_tasks import auto, regression, stream


class Serial(Executor):
    def submit(self, function):
        future = Future()
        future.set_result(function())
        return future


@pytest.fixture(scope="module")
def serial_rows():
    return sweep_tasks.sweep(Serial())


def test_a_row_is_a_run_and_its_regret(serial_rows):
    names = itertools.product(["auto", "twin"], ["regression", "stream", "fragile"], [0, 1])
    assert [(row["learner"], row["problem"], row["seed"]) for row in serial_rows] == list(names)
    domain, losses = regression(1)
    trace = uf.AutoUFO(domain).run(losses, every=100)
    for row in serial_rows[1], serial_rows[3]:
        assert (row["total_loss"], row["error"]) == (trace.total_loss, None)
        assert (row["rounds"], row["every"]) == (250, 100)
        np.testing.assert_allclose(row["regret"], uf.regret(trace, losses, domain), rtol=1e-10)


def test_a_failed_task_is_reported_in_its_row(serial_rows):
    failed = [row for row in serial_rows if row["error"]]
    assert [(row["problem"], row["seed"], row["total_loss"]) for row in failed] == [
        ("fragile", 1, None)
    ] * 2
    assert failed[0]["error"].endswith("Unpicklable: seed 1 has no data")


def test_threads_give_equal_rows_and_do_not_outlive_the_call(serial_rows):
    before = threading.enumerate()
    assert sweep_tasks.sweep() == serial_rows
    assert threading.enumerate() == before
    with ThreadPoolExecutor(5) as pool:
        assert sweep_tasks.sweep(pool) == sweep_tasks.sweep(pool) == serial_rows


def test_a_process_pool_gives_equal_rows(serial_rows):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert sweep_tasks.sweep(pool) == serial_rows
        learners = {"lambda": lambda domain, _: uf.SOGD(domain), "auto": auto}
        unsent, sent = uf.sweep(learners, {"regression": regression}, [0], executor=pool)
    assert "pickle" in unsent["error"].lower() or "local object" in unsent["error"]
    assert sent["total_loss"] == serial_rows[0]["total_loss"]


def test_a_dask_cluster_gives_equal_rows(serial_rows):
    from distributed import Client, LocalCluster

    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, processes=True, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client:
        assert sweep_tasks.sweep(client.get_executor()) == serial_rows


def test_a_forked_child_can_sweep_after_its_parent():
    program = """
import os, signal, sweep_tasks
rows = sweep_tasks.sweep()
if os.fork() == 0:
    signal.alarm(60)
    os._exit(sweep_tasks.sweep() != rows)
print(os.wait()[1])
"""
    assert run_python(program) == "0\n"


def test_ctrl_c_stops_a_running_task_and_keeps_the_finished_rows(monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 1)  # One thread, so the short task ends first.

    def endless(seed):
        domain, losses = regression(seed)

        def chunks():
            yield from itertools.repeat(losses, 100)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            yield from itertools.repeat(losses, 100_000)
            finished.append(seed)

        return domain, chunks()

    finished = []
    with pytest.raises(KeyboardInterrupt) as failure:
        uf.sweep({"auto": auto}, {"short": regression, "endless": endless}, [0])
    assert finished == []
    assert [row["problem"] for row in failure.value.partial] == ["short"]


def test_rows_go_into_a_frame_and_progress_counts_tasks(capsys):
    def long(seed):
        return uf.Ball(1), uf.losses.Linear(np.ones((70_001, 1)))

    problems = {"short": regression, "long": long, "stream": stream}
    frame = pd.DataFrame(uf.sweep({"auto": auto}, problems, iter([0]), progress=True))
    assert "100%" in capsys.readouterr().err
    assert frame.error.isna().all() and (frame.seconds > 0).all()
    assert frame.rounds.tolist() == [250, 70_001, 250]
    assert frame.regret.map(len).tolist() == [250, 986, 1]


def test_own_losses_have_a_total_but_no_regret():
    class Constant:
        def __len__(self):
            return 4

        def value(self, t, x):
            return 0.5

        def gradient(self, t, x):
            return [0.0]

    (row,) = uf.sweep({"auto": auto}, {"own": lambda seed: (uf.Ball(1), Constant())}, [0])
    assert (row["total_loss"], row["regret"], row["error"]) == (2.0, None, None)


def test_a_stream_that_does_not_repeat_itself_is_made_again_for_the_regret():
    class Draws:
        def __init__(self, seed):
            self.rng = np.random.default_rng(seed)

        def __iter__(self):
            return (uf.losses.Quadratic(self.rng.normal(size=(100, 2))) for _ in range(3))

    (row,) = uf.sweep({"auto": auto}, {"draws": lambda seed: (uf.Ball(2), Draws(seed))}, [0])
    best = uf.best_in_hindsight(Draws(0), uf.Ball(2))
    assert row["regret"][-1] == pytest.approx(row["total_loss"] - best.total_loss)


def test_a_list_of_chunks_gives_the_curve_of_the_whole():
    domain, losses = regression(0)
    chunks = [losses[:60], uf.losses.Linear([]), losses[60:]]
    problems = {"whole": regression, "chunks": lambda seed: (domain, chunks)}
    whole, chunked = uf.sweep({"auto": auto}, problems, [0])
    assert chunked["error"] is None
    np.testing.assert_allclose(chunked["regret"], whole["regret"], rtol=1e-9)


def test_a_subclass_is_played_through_its_own_methods():
    class Idle(uf.SOGD):
        def update(self, gradient):
            pass

    (row,) = uf.sweep({"idle": lambda domain, _: Idle(domain)}, {"regression": regression}, [0])
    assert row["total_loss"] == pytest.approx((regression(0)[1].y ** 2).sum())


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"learners": [auto]}, TypeError),
        ({"learners": {"built": uf.KT(3)}}, TypeError),
        ({"problems": {"built": regression(0)}}, TypeError),
        ({"seeds": 3}, TypeError),
        ({"every": 0}, ValueError),
        ({"executor": 4}, TypeError),
    ],
)
def test_bad_arguments_are_refused_at_once(arguments, error):
    good = {"learners": {"auto": auto}, "problems": {"regression": regression}, "seeds": [0]}
    with pytest.raises(error, match=next(iter(arguments))):
        uf.sweep(**good | arguments)
