"""Each key of a fleet is a lone copy, wherever its batch is played."""

import copy
import multiprocessing
import os
import pickle
import signal
import threading
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from distributed import Client
from scipy.sparse import csr_array

import ufo_fast as uf
from fleet_tasks import Pickling, clipped, dies_once
from learners import MODELS, each_kind, make_domain, make_gradients, make_losses
from processes import run_python

ROWS, NAMES = 120, [7, "7", "", -(2**100), "é\0", 2**64 - 1]
KEYS = [NAMES[at] for at in np.random.default_rng(0).integers(len(NAMES), size=ROWS)]
X = make_gradients(ROWS, 3)
Y = X[:, 0] > X[:, 1]


def spoilt(values, *places):
    values = np.array(values, float)
    values[list(places)] = np.nan
    return values


def rows_of(key, keys=KEYS):
    return [t for t, each in enumerate(keys) if each == key]


def assert_lone_copies(fleet, outputs, play, keys=KEYS):
    """`play(model, rows)` gives a lone copy's outputs."""
    assert list(fleet) == list(dict.fromkeys(keys))
    for key in fleet:
        expected = play(lone := fleet.template, rows := rows_of(key, keys))
        assert outputs[rows].tobytes() == expected.tobytes()
        assert outputs[rows].shape == expected.shape
        assert fleet[key].to_bytes() == lone.to_bytes()


def played_losses(losses, delay=0):
    return lambda lone, rows: lone.run([losses[t : t + 1] for t in rows], delay=delay).losses


@pytest.fixture(scope="module")
def threads():
    with ThreadPoolExecutor(3) as pool:
        yield pool


@pytest.fixture(params=["default", "threads", "pickling"])
def executor(request, threads):
    return {"default": None, "threads": threads, "pickling": Pickling()}[request.param]


@each_kind()
def test_learners_are_lone_copies(kind, executor):
    template, losses = kind.build(make_domain("simplex", 3)), make_losses(ROWS, 3)
    template.update(X[0])
    for delay in 0, 2:
        fleet = uf.Fleet(template)
        outputs = fleet.run(KEYS, losses, delay=delay, executor=executor)
        assert_lone_copies(fleet, outputs, played_losses(losses, delay))
    assert fleet.template.to_bytes() == template.to_bytes()


@pytest.mark.parametrize("name", MODELS)
def test_models_are_lone_copies_over_two_batches(name, executor):
    fleet, weights = uf.Fleet(MODELS[name](3)), np.arange(ROWS) % 3
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    options = {"weights": weights, "delay": 3, "executor": executor}
    outputs = [fleet.run(KEYS, frame, Y, **options) for _ in range(2)][1]

    def play(lone, rows):
        for _ in range(2):
            predictions = lone.run(frame.iloc[rows], Y[rows], weights=weights[rows], delay=3)
        return predictions

    assert_lone_copies(fleet, outputs, play)
    assert fleet.run([], X[:0], Y[:0], executor=executor).shape == outputs[:0].shape


TOWNS = [["Leeds", None, "York"][t % 3] for t in range(ROWS)]
TABLE = {"size": spoilt(X[:, 0], 5, 50), "town": TOWNS, "id": 2**53 + np.arange(ROWS) % 2}
RECORDS = pd.DataFrame(TABLE).to_dict("records")


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame(TABLE).astype({"town": "category"}),
        pl.DataFrame(TABLE),
        pa.table(TABLE),
        RECORDS,
    ],
    ids=lambda table: type(table).__module__,
)
def test_models_of_named_rows_are_lone_copies(table, executor):
    fleet = uf.Fleet(uf.Regressor(categorical=["id", "town"]))
    outputs = fleet.run(KEYS, table, X[:, 1], delay=2, executor=executor)
    assert_lone_copies(
        fleet, outputs, lambda lone, rows: lone.run([RECORDS[t] for t in rows], X[rows, 1], delay=2)
    )


def test_sparse_rows_a_targets_name_and_a_bad_cell(executor):
    fleet, sparse = uf.Fleet(uf.Regressor()), csr_array(X * (X > 0))
    outputs = fleet.run(KEYS, sparse.tocoo(), X[:, 1], executor=executor)
    assert_lone_copies(fleet, outputs, lambda lone, rows: lone.run(sparse[rows], X[rows, 1]))
    fleet, frame = uf.Fleet(uf.Regressor()), pd.DataFrame(X, columns=["a", "b", "y"])
    outputs = fleet.run(KEYS, frame, "y", executor=executor)
    assert_lone_copies(fleet, outputs, lambda lone, rows: lone.run(frame.iloc[rows], "y"))
    before = fleet.to_bytes()
    with pytest.raises(ValueError, match='row 119: column "a"'):
        fleet.run(KEYS, [{"a": 1}] * 119 + [{"a": "one"}], X[:, 1], executor=executor)
    assert fleet.to_bytes() == before


@pytest.mark.parametrize("n_features", [None, 3])
def test_each_key_has_its_own_classes(n_features, executor):
    labels = np.array([["b", "a", "c"][t % (3 if key == 7 else 2)] for t, key in enumerate(KEYS)])
    fleet = uf.Fleet(uf.Classifier(n_features, classes="auto"))
    outputs = fleet.run(KEYS, X, labels, executor=executor)

    def play(lone, rows):
        chances = lone.run(X[rows], labels[rows])
        return np.pad(chances, [(0, 0), (0, 3 - len(lone.classes))])

    assert_lone_copies(fleet, outputs, play)
    assert fleet.predict(7, X[0]) == fleet[7].predict(X[0])


def test_every_core_gives_the_bits_of_one_thread():
    keys, rows = np.arange(20_000) % 97, make_gradients(20_000, 3)
    fleets = [uf.Fleet(uf.Regressor(3)) for _ in range(2)]
    with ThreadPoolExecutor(1) as one:
        alone = fleets[0].run(keys, rows, rows[:, 0], executor=one)
    assert fleets[1].run(keys, rows, rows[:, 0]).tobytes() == alone.tobytes()
    assert fleets[0].to_bytes() == fleets[1].to_bytes()


def test_calls_for_one_key_are_the_templates():
    template = uf.AOGD(uf.Ball(3))
    fleet, lone = uf.Fleet(template), copy.copy(template)
    template.update(X[5])
    assert np.array_equal(fleet.predict("a"), lone.predict()) and "a" not in fleet
    for each in partial(fleet.update, "a"), lone.update:
        each(X[0], 0.5)
        each(X[1], at=[0, 0, 0.1])
    fleet["a"].update(X[2])
    fleet.template.update(X[2])
    assert (type(fleet["a"]), fleet["a"].to_bytes()) == (uf.AOGD, lone.to_bytes())
    assert np.array_equal(fleet.predict("a"), lone.predict())
    with pytest.raises(ValueError, match="finite"):
        fleet.update("b", [np.nan] * 3)
    assert (len(fleet), "b" in fleet, None in fleet) == (1, False, False)
    del fleet["a"]
    for missing in fleet.__getitem__, fleet.__delitem__:
        with pytest.raises(KeyError):
            missing("a")
    fleet.update("a", X[0])
    assert fleet["a"].rounds == 1


NUMBERS, TEXTS = [3, 2**53 + 1, 3], ["b", "a", "b"]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (np.array(NUMBERS, ">i8")[::-1], NUMBERS),
        (np.uint64([3, 2**64 - 1, 3]), [3, 2**64 - 1]),
        ([np.int8(3), 4.0, 3], [3, 4]),
        (np.array([3.0, 4.0, 3.0]), [3, 4]),
        (range(3), [0, 1, 2]),
        (np.array(TEXTS), TEXTS),
        (pd.Series(NUMBERS, dtype="Int64"), NUMBERS),
        (pd.Series(TEXTS, dtype="category"), TEXTS),
        (pd.DataFrame({"shop": NUMBERS}), NUMBERS),
        (pl.Series(TEXTS, dtype=pl.Categorical), TEXTS),
        (pl.DataFrame({"shop": NUMBERS}), NUMBERS),
        (pa.array(TEXTS).dictionary_encode(), TEXTS),
        (pa.chunked_array([NUMBERS]), NUMBERS),
    ],
    ids=lambda value: type(value).__name__,
)
def test_keys_as_users_hold_them(keys, expected):
    fleet = uf.Fleet(uf.Regressor(3))
    fleet.run(keys, X[:3], Y[:3])
    assert list(map(repr, fleet)) == list(map(repr, dict.fromkeys(expected)))


REFUSED = [
    ("row 1: the key.*None", {"keys": [1, None, *KEYS[2:]]}),
    ("row 1: the key.*True", {"keys": [1, True, *KEYS[2:]]}),
    ("row 0: the key.*1.5", {"keys": np.full(ROWS, 1.5)}),
    ("row 0: the key", {"keys": np.full(ROWS, 2.0**53)}),
    ("row 0: the key.*1000 bytes", {"keys": ["a" * 1001] * ROWS}),
    *(
        ("row 1: .*null", {"keys": column([1, None] * 60)})
        for column in (pa.array, pl.Series, pd.Series, pd.Categorical, pd.array)
    ),
    ("row 1: .*null", {"keys": np.ma.masked_equal(range(ROWS), 1)}),
    ("dtype datetime", {"keys": np.zeros(ROWS, "M8[ns]")}),
    ("dtype float32", {"keys": np.zeros(ROWS, "f4")}),
    ("a sequence", {"keys": "a" * ROWS}),
    ("each of the 120 rows, got 119", {"keys": KEYS[1:]}),
    ("same order", {"keys": pd.Series(KEYS)[::-1], "y": pd.Series(Y)}),
    (r"shape \(n, 3\)", {"X": X[:, :2]}),
    ("row 117", {"X": spoilt(X, 117)}),
    ("row 117, column 'a'", {"X": pd.DataFrame(spoilt(X, 117), columns=["a", "b", "c"])}),
    ("columns must be", {"X": pd.DataFrame(X, columns=["b", "a", "c"])}),
    ("row 118", {"y": spoilt(Y, 118)}),
    ("row 119: weights", {"weights": np.r_[np.ones(ROWS - 1), -1]}),
    ("delay", {"delay": -1}),
    (r"run\(keys, X, y\)", {"y": None}),
]


def test_a_refused_batch_names_its_cause_and_changes_nothing(executor):
    fleet = uf.Fleet(uf.Regressor(3))
    fleet.update(KEYS[0], pd.Series(X[0], ["a", "b", "c"]), 1)
    before = fleet.to_bytes()
    for cause, arguments in REFUSED:
        with pytest.raises((ValueError, TypeError), match=cause):
            fleet.run(**{"keys": KEYS, "X": X, "y": Y, "executor": executor} | arguments)
        assert fleet.to_bytes() == before


def test_a_refusal_in_play_is_the_first_and_changes_nothing(threads):
    fleet, gradients = uf.Fleet(uf.OGD(uf.Ball(3), lipschitz=1)), X.copy()
    gradients[60:] *= 100
    for executor in None, threads:
        with pytest.raises(ValueError, match=r"row 60: .*lipschitz") as raised:
            fleet.run(KEYS, uf.losses.Linear(gradients), executor=executor)
        assert (raised.value.row, len(fleet)) == (60, 0)


def test_a_custom_domain_and_a_custom_loss(executor):
    domain = uf.CustomDomain(clipped, 3, radius=1)
    fleet = uf.Fleet(uf.AutoUFO(domain))
    losses = uf.losses.Custom(partial(dies_once, None), X, dim=3)
    outputs = fleet.run(KEYS, losses=losses, executor=executor)
    assert_lone_copies(fleet, outputs, played_losses(losses))
    with pytest.raises(ValueError, match="domain"):
        uf.from_bytes(fleet.to_bytes())
    for restored in uf.from_bytes(fleet.to_bytes(), domain=domain), copy.deepcopy(fleet):
        assert restored.to_bytes() == fleet.to_bytes()
        restored.update(7, X[0])


def test_losses_of_ones_own():
    class Own(uf.losses.Quadratic):
        def value(self, t, x):
            return 2 * super().value(t, x)

    fleet = uf.Fleet(uf.AOGD(uf.Ball(3)))
    assert_lone_copies(fleet, fleet.run(KEYS, Own(X)), played_losses(Own(X)))


def test_it_refuses_a_template_that_it_would_not_honour():
    class Doubling(uf.Regressor):
        def update(self, x, y):
            super().update(x, 2 * y)

    for template in Doubling(1), uf.Fleet(uf.KT(1)), uf.Regressor:
        with pytest.raises(TypeError):
            uf.Fleet(template)


def test_one_file_holds_it_all(tmp_path):
    fleet = uf.Fleet(uf.Classifier(3))
    fleet.run(KEYS, X, Y)
    del fleet[7]
    fleet.save(tmp_path / "fleet.ufo")
    restored = [
        uf.load(tmp_path / "fleet.ufo"),
        pickle.loads(pickle.dumps(fleet)),
        copy.copy(fleet),
    ]
    expected = fleet.run(KEYS, X, Y)
    for other in restored:
        assert other.run(KEYS, X, Y).tobytes() == expected.tobytes()
        assert (other.to_bytes(), list(other)) == (fleet.to_bytes(), list(fleet))
        assert other.predict_proba("7", X[0]) == fleet["7"].predict_proba(X[0])
    with pytest.raises(ValueError, match="damaged"):
        uf.from_bytes(fleet.to_bytes()[:-1])


def test_updates_beside_batches_are_not_lost():
    fleet, keys = uf.Fleet(uf.Regressor(3)), np.arange(3000) % 4
    rows = np.tile(X, (25, 1))

    def work(turn):
        if turn % 2:
            fleet.run(keys, rows, rows[:, 0])
        for key in range(200):
            fleet.update(key % 8, X[0], 1)
        assert len(uf.from_bytes(fleet.to_bytes())) == 8

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(8)))
    assert [fleet[key].rounds for key in range(8)] == [3200] * 4 + [200] * 4


def test_in_mid_batch_a_handler_sees_the_old_fleet_and_ctrl_c_keeps_it():
    fleet, seen = uf.Fleet(uf.ONS(uf.Ball(300), lipschitz=1, exp_concavity=1)), []
    losses = uf.losses.Linear(np.eye(300)[np.arange(30_000) % 300])
    fleet.update(0, losses.gradients[0])
    before = fleet.to_bytes()

    def handler(*_):
        seen.append(fleet.to_bytes())
        with pytest.raises(RuntimeError, match="signal handler"):
            fleet.update(0, losses.gradients[0])
        raise KeyboardInterrupt

    class Interrupting(ThreadPoolExecutor):
        def submit(self, work):
            future = super().submit(work)
            if not future.running():
                threading.Event().wait(0.01)
            signal.raise_signal(signal.SIGUSR1)

    previous = signal.signal(signal.SIGUSR1, handler)
    try:
        with pytest.raises(KeyboardInterrupt), Interrupting(1) as executor:
            fleet.run(np.arange(30_000) % 2, losses, executor=executor)
    finally:
        signal.signal(signal.SIGUSR1, previous)
    assert seen == [before] and fleet.to_bytes() == before
    fleet.update(1, losses.gradients[0])


def test_a_child_forked_in_mid_batch_can_run_its_own():
    source = """
        import os, threading
        fleet, inside, forked = uf.Fleet(uf.SOGD(uf.Ball(1))), threading.Event(), threading.Event()
        keys, losses = np.arange(50_000) % 9, uf.losses.Linear(np.ones((50_000, 1)))
        fleet.run(keys, losses)

        def wait(x, row, gradient):
            inside.set()
            forked.wait()
            return 0.0

        slow = threading.Thread(target=fleet.run, args=([99], uf.losses.Custom(wait, [[0]], dim=1)))
        slow.start()
        inside.wait()
        if os.fork() == 0:
            fleet.run(keys, losses)
            print(len(fleet), fleet[8].rounds, flush=True)
            os._exit(0)
        forked.set()
        os.wait()
    """
    assert run_python(source).split() == ["9", "11110"]


def test_a_broken_pool_changes_nothing(tmp_path):
    fleet = uf.Fleet(uf.SOGD(uf.Ball(3)))
    losses = uf.losses.Custom(partial(dies_once, tmp_path / "died"), X, dim=3)
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    with pool, pytest.raises(BrokenExecutor):
        fleet.run(KEYS, losses, executor=pool)
    assert len(fleet) == 0


def test_a_dask_cluster_loses_no_key_with_a_worker(tmp_path):
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    with Client(n_workers=1, threads_per_worker=1, local_directory=tmp_path, **options) as client:
        fleet = uf.Fleet(uf.AutoUFO(uf.Ball(3)))
        losses = uf.losses.Custom(partial(dies_once, tmp_path / "died"), X, dim=3)
        outputs = fleet.run(KEYS, losses, executor=client)
        assert int((tmp_path / "died").read_text()) != os.getpid()
        assert_lone_copies(fleet, outputs, played_losses(losses))

        fleet = uf.Fleet(uf.Regressor(3))
        outputs = fleet.run(KEYS, X, Y, executor=client.get_executor())
        assert_lone_copies(fleet, outputs, lambda lone, rows: lone.run(X[rows], Y[rows]))
