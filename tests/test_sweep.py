"""A sweep gives the same rows wherever it runs, and one failure loses no other row."""

import itertools
import multiprocessing
import os
import signal
import threading
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import threadpoolctl

import sweep_tasks
import ufo_fast as uf
from processes import run_python
from sweep_tasks import auto, regression, stream
from ufo_fast.hindsight import blocks, interior


class Serial(Executor):
    def submit(self, function):
        future = Future()
        future.set_result(function())
        return future


class Subclass(uf.SOGD):
    pass


class Own:
    def __init__(self, losses):
        self.value, self.gradient, self.rounds = losses.value, losses.gradient, len(losses)

    def __len__(self):
        return self.rounds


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


def test_a_learner_with_no_regret_bound_has_no_certificate(serial_rows):
    assert (serial_rows[6]["error"], serial_rows[6]["certificate"]) == (None, None)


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
        assert sweep_tasks.sweep(client) == serial_rows
        for executor in client, client.get_executor():
            rows = uf.sweep({"auto": auto}, {"r": regression}, [None] * 4, executor=executor)
            assert len({row["total_loss"] for row in rows}) == 4


def test_a_bar_leaves_the_start_method_open_and_a_forked_child_can_sweep():
    program = """
import multiprocessing, os, signal, sweep_tasks
uf.SOGD(uf.Ball(1)).run(uf.losses.Linear([[1.0]]), progress=True)
multiprocessing.set_start_method("spawn")
rows = sweep_tasks.sweep()
if os.fork() == 0:
    signal.alarm(60)
    os._exit(sweep_tasks.sweep() != rows)
print(os.wait()[1])
"""
    assert run_python(program) == "0\n"


@pytest.fixture
def ctrl_c():
    """A function that presses it, even if the tests were started with it ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    signal.signal(signal.SIGINT, before)


def join_all_but(threads):
    for thread in set(threading.enumerate()) - threads:
        thread.join()


def test_ctrl_c_stops_a_running_task_and_keeps_the_finished_rows(monkeypatch, ctrl_c):
    monkeypatch.setattr("ufo_fast._sweep.usable_cores", lambda: 1)  # The short task ends first.

    def endless(seed):
        domain, losses = regression(seed)

        def chunks():
            yield from itertools.repeat(losses, 100)
            ctrl_c()
            yield from itertools.repeat(losses, 100_000)
            finished.append(seed)

        return domain, chunks()

    finished, threads = [], set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt) as failure:
        uf.sweep({"auto": auto}, {"short": regression, "endless": endless}, [0])
    join_all_but(threads)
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
    assert row["losses"].tolist() == [0.5] * 4


@pytest.mark.parametrize("every", [7, 25, "log"])
@pytest.mark.parametrize(
    "build", [auto, lambda domain, _: Subclass(domain), lambda domain, _: uf.KT(3, lipschitz=9)]
)
def test_the_certificate_is_the_running_regret_on_linear_losses(build, every):
    domain, losses = uf.Ball(3, 2.0), uf.losses.Linear(regression(0)[1].X)
    problems = {"whole": lambda seed: (domain, losses), "own": lambda seed: (domain, Own(losses))}
    whole, own = uf.sweep({"it": build}, problems, [0], every=every, running=True)
    least = -2 * np.linalg.norm(losses.gradients.cumsum(0), axis=1)[whole["ends"] - 1]
    for curve in whole["regret"], whole["certificate"], own["certificate"]:
        np.testing.assert_allclose(curve, whole["losses"].cumsum() - least, rtol=1e-9)


def test_a_stream_need_not_repeat_itself():
    class Draws:
        def __init__(self, seed):
            self.rng = np.random.default_rng(seed)

        def __iter__(self):
            return (uf.losses.Quadratic(self.rng.normal(size=(100, 2))) for _ in range(3))

    (row,) = uf.sweep({"auto": auto}, {"draws": lambda seed: (uf.Ball(2), Draws(seed))}, [0])
    best = uf.best_in_hindsight(Draws(0), uf.Ball(2))
    assert row["regret"][-1] == pytest.approx(row["total_loss"] - best.total_loss)


def test_a_generator_that_the_learners_function_used_up_is_an_error():
    def tuned(domain, chunks):
        return uf.OGD(domain, lipschitz=max(chunk.lipschitz(domain) for chunk in chunks))

    (row,) = uf.sweep({"tuned": tuned}, {"stream": stream}, [0])
    assert "used up" in row["error"] and row["total_loss"] is None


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


def true_regret(seed):
    domain, losses = regression(seed)
    return (
        uf.AutoUFO(domain).run(losses).total_loss - uf.best_in_hindsight(losses, domain).total_loss
    )


@pytest.mark.parametrize("problem", [regression, stream])
def test_learners_with_one_generator_meet_the_same_losses(problem):
    shared = np.random.default_rng(2)
    seeds = [np.random.default_rng(1), shared, shared]
    rows = uf.sweep({"a": auto, "b": auto}, {"p": problem}, seeds)
    regrets = [row["regret"][-1] for row in rows if row["error"] is None]
    assert regrets[:3] == regrets[3:] and len(set(regrets)) == 3
    assert regrets[:2] == pytest.approx([true_regret(1), true_regret(2)])


@pytest.mark.parametrize("problem", [regression, stream])
@pytest.mark.parametrize("seed", [None, 0])
def test_regret_is_of_the_losses_played_and_a_seed_that_is_ignored_is_reported(problem, seed):
    draws = itertools.count()
    rows = uf.sweep(dict.fromkeys("abc", auto), {"p": lambda _: problem(next(draws))}, [seed])
    truths = {
        uf.AutoUFO(uf.Ball(3)).run(regression(i)[1]).total_loss: i for i in range(next(draws))
    }
    for row in rows:
        assert row["regret"][-1] == pytest.approx(true_regret(truths[row["total_loss"]]))
        assert row["error"] is None if seed is None else "same losses" in row["error"]


def test_a_stream_on_the_global_random_state_gets_its_own_regret():
    def problem(seed):
        np.random.seed(seed)
        return uf.Ball(1), (uf.losses.Quadratic(np.random.rand(50, 1)) for _ in range(40))

    rows = uf.sweep({"a": auto, "b": auto}, {"p": problem}, range(3))
    assert all(0 < row["regret"][-1] < 5 for row in rows)
    for a, b in zip(rows[:3], rows[3:], strict=True):
        assert a["total_loss"] == b["total_loss"] or (a["error"] and b["error"])


@pytest.mark.parametrize("problem", [regression, stream])
@pytest.mark.parametrize("first", [auto, lambda domain, _: uf.OGD(domain, lipschitz=1e-9)])
def test_learners_on_one_problem_and_seed_share_one_solve(problem, first, monkeypatch):
    solves, solve = [], blocks.solve
    monkeypatch.setattr(blocks, "solve", lambda total: solves.append(total) or solve(total))
    rows = uf.sweep({"first": first} | dict.fromkeys("abcde", auto), {"p": problem}, [0])
    assert len(solves) == 1
    assert [row["regret"][-1] for row in rows[1:]] == pytest.approx([true_regret(0)] * 5)


def test_a_solve_that_fails_is_reported_in_each_row_that_needs_it():
    def problem(seed):
        return uf.Ball(2), regression(seed)[1]

    learners = dict.fromkeys("ab", lambda _, losses: uf.SOGD(uf.Ball(losses.dim)))
    for row in uf.sweep(learners, {"p": problem}, [0]):
        assert (row["rounds"], row["regret"]) == (250, None)
        assert "dimension 2, got 3" in row["error"]


def test_only_a_learner_with_no_domain_may_leave_it():
    class Unprojected:
        def __init__(self, domain=None):
            self.domain, self.x = domain, np.zeros(1)

        def predict(self):
            return self.x

        def update(self, gradient):
            self.x = self.x - 0.4 * gradient

    learners = {
        "leaves": lambda domain, _: Unprojected(domain),
        "has none": lambda domain, _: Unprojected(),
        "KT": lambda domain, _: uf.KT(1),
    }
    problem = uf.Ball(1), uf.losses.Linear(np.ones((50, 1)))
    leaves, *free = uf.sweep(learners, {"p": lambda seed: problem}, [0])
    assert "row 3: the learner left its domain" in leaves["error"] and leaves["regret"] is None
    assert all(row["error"] is None and row["regret"][-1] < 0 for row in free)


def test_shutting_the_executor_down_ends_the_sweep():
    pool = ThreadPoolExecutor(1)
    submitted = threading.Semaphore(0)

    class Counting:
        def submit(self, function):
            future = pool.submit(function)
            submitted.release()
            return future

    def endless(seed):
        domain, losses = regression(seed)
        submitted.acquire(), submitted.acquire(), submitted.acquire()
        pool.shutdown(wait=False, cancel_futures=True)
        return domain, itertools.repeat(losses, 10**5)

    problems = {"short": regression, "endless": endless, "waiting": regression}
    rows = uf.sweep({"auto": auto}, problems, [0], executor=Counting())
    pool.shutdown()
    assert rows[0]["error"] is None
    assert all("CancelledError" in row["error"] for row in rows[1:])


def test_ctrl_c_stops_a_solve(monkeypatch, ctrl_c):
    steps, returned, threads = [], threading.Event(), set(threading.enumerate())

    class Interrupted(interior.Newton):
        def __init__(self, *arguments):
            if not steps:
                ctrl_c()
                returned.wait(60)
            steps.append(self)
            super().__init__(*arguments)

    def kinks(seed):
        domain, losses = regression(seed)
        return domain, uf.losses.Absolute(losses.X, losses.y)

    monkeypatch.setattr(interior, "Newton", Interrupted)
    with pytest.raises(KeyboardInterrupt):
        uf.sweep({"auto": auto}, {"kinks": kinks}, [0])
    assert steps == []
    returned.set()
    join_all_but(threads)
    assert len(steps) == 1


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs an affinity mask")
def test_threads_keep_to_the_usable_cores_and_blas_to_one():
    def blas_threads():
        libraries = threadpoolctl.threadpool_info()
        return [each["num_threads"] for each in libraries if "numpy" in each["filepath"]]

    def problem(seed):
        seen.add((threading.get_ident(), *blas_threads()))
        return regression(seed)

    seen, cores = set(), os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        with threadpoolctl.threadpool_limits(2, "blas"):
            uf.sweep({"auto": auto}, {"p": problem}, range(4))
            assert blas_threads() == [2]
    finally:
        os.sched_setaffinity(0, cores)
    assert [blas for _, blas in seen] == [1]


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
