"""What every model promises, whatever its mathematics."""

import copy
import os
import pickle
import signal
import sys
import threading

import numpy as np
import pandas as pd
import pytest

import ufo_fast as uf
from learners import MODELS

NAMES = ["load", "temp", "wind"]


@pytest.fixture(params=MODELS)
def make(request):
    return MODELS[request.param]


def stream(rows=300, columns=3):
    """Small whole numbers and labels, which every model and dtype takes. It drifts halfway."""
    rng = np.random.default_rng(0)
    X = rng.integers(-5, 6, (rows, columns)).astype(float)
    signal = np.where(np.arange(rows) < rows // 2, X[:, 0], X[:, -1])
    return X, (signal + rng.standard_normal(rows) > 0).astype(float)


def trained(make):
    model = make(3)
    model.run(*stream())
    return model


def served(model, x):
    """What `run` reports."""
    return model.predict_proba(x) if isinstance(model, uf.Classifier) else model.predict(x)


@pytest.mark.parametrize("delay", [0, 1, 7, 299, 300, 10**12])
@pytest.mark.parametrize("columns", [1, 3, 120])
def test_run_gives_the_bits_of_the_update_loop(make, delay, columns):
    X, y = stream(columns=columns)
    weights = np.random.default_rng(1).choice([0, 0.5, 2], len(y))
    model, looped = make(columns), make(columns)
    expected = []
    for t, x in enumerate(X):
        expected.append(served(looped, x))
        if t >= delay:
            looped.update(X[t - delay], y[t - delay], weight=weights[t - delay], delay=delay)
    for t in range(max(len(y) - delay, 0), len(y)):
        looped.update(X[t], y[t], weight=weights[t], delay=delay)
    np.testing.assert_array_equal(model.run(X, y, weights=weights, delay=delay), expected)
    assert model.to_bytes() == looped.to_bytes()
    assert model.rounds == np.count_nonzero(weights)


@pytest.mark.parametrize(("size", "columns"), [(1, 3), (7, 3), (128, 3), (37, 120)])
def test_chunks_with_a_save_and_load_between_them_give_the_same_bits(make, size, columns):
    X, y = stream(columns=columns)
    whole, model = make(columns), make(columns)
    parts = []
    for start in range(0, len(y), size):
        model = uf.from_bytes(model.to_bytes())
        parts.append(model.run(X[start : start + size], y[start : start + size]))
    np.testing.assert_array_equal(np.concatenate(parts), whole.run(X, y))
    assert model.to_bytes() == whole.to_bytes()


def test_a_row_gives_a_scalar_and_a_matrix_one_value_for_each_row(make):
    model, (X, _) = trained(make), stream(5)
    assert type(model.predict(X[0])) is (int if isinstance(model, uf.Classifier) else float)
    assert model.predict(X).tolist() == [model.predict(x) for x in X]
    assert model.predict(X[:1]).shape == (1,)
    assert model.predict(X[:0]).shape == model.run(X[:0], []).shape == (0,)


def test_predicting_changes_nothing(make):
    model = trained(make)
    before = model.to_bytes()
    model.predict([1e7, -1e7, 0])
    model.predict(pd.DataFrame(stream()[0], columns=NAMES))
    assert model.to_bytes() == before


def test_inputs_are_neither_changed_nor_kept(make):
    X, y = stream()
    model = make(3)
    model.run(X, y)
    model.update(X[0], y[0])
    np.testing.assert_array_equal(X, stream()[0])
    before = model.to_bytes()
    X[:], y[:] = 1e9, 0
    assert model.to_bytes() == before


def test_rows_of_weight_zero_leave_no_trace(make):
    X, y = stream()
    weights = np.arange(len(y)) % 3 > 0
    X[~weights] *= 1e200
    model, without = make(3), make(3)
    model.run(X, y, weights=weights)
    model.update(pd.Series([1e200, 0, 0], NAMES), 1, weight=0)
    without.run(X[weights], y[weights])
    assert model.to_bytes() == without.to_bytes()


def packed(X):
    records = np.zeros(X.shape, [("flag", "u1"), ("value", "f8")])
    records["value"] = X
    return records["value"]


LAYOUTS = {
    "list": lambda X: X.tolist(),
    "list of ints": lambda X: X.astype(int).tolist(),
    "tuple": lambda X: tuple(X.tolist()),
    "fortran": np.asfortranarray,
    "reversed": lambda X: X[::-1].copy()[::-1],
    "strided": lambda X: np.repeat(X, 2, axis=-1)[..., ::2],
    "big-endian": lambda X: X.astype(">f8"),
    "float32": lambda X: X.astype("f4"),
    "int8": lambda X: X.astype("i1"),
    "objects": lambda X: X.astype(object),
    "read-only": lambda X: np.broadcast_to(X, X.shape),
    "packed": packed,
    "pandas": lambda X: pd.DataFrame(X) if X.ndim == 2 else pd.Series(X),
    "nullable": lambda X: (pd.DataFrame(X) if X.ndim == 2 else pd.Series(X)).astype("Int64"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_gives_the_bits_of_a_clean_array(make, layout):
    held = LAYOUTS[layout]
    X, y = stream(60)
    model, clean = make(3), make(3)
    np.testing.assert_array_equal(
        model.run(held(X), held(y), weights=held(y + 1)), clean.run(X, y, weights=y + 1)
    )
    model.update(held(X[0]), np.float32(1), weight=np.int8(2))
    clean.update(X[0], 1.0, weight=2.0)
    assert model.predict(held(X[1])) == clean.predict(X[1])
    np.testing.assert_array_equal(served(model, held(X)), served(clean, X))


def test_a_frame_may_mix_booleans_and_numbers(make):
    X, y = stream()
    X[:, 2] = X[:, 2] > 0
    frame = pd.DataFrame(X, columns=NAMES).astype({"load": int, "wind": bool})
    np.testing.assert_array_equal(make(3).run(frame, y > 0), make(3).run(X, y))


def spoilt(values, value):
    values = values.astype(object)
    values[200] = value
    return values


X, Y = stream()
REFUSALS = [
    (ValueError, r"x must have shape \(3,\)", lambda m: m.update([1, 2], 1)),
    (ValueError, r"x must have shape \(3,\)", lambda m: m.update(X, 1)),
    (ValueError, r"x must have shape", lambda m: m.predict([1, 2])),
    (ValueError, r"x must have shape", lambda m: m.predict((1, 2, 3, 4, 5))),
    (ValueError, r"x must have shape", lambda m: m.predict(X[:, :2])),
    (ValueError, r"x must have shape", lambda m: m.predict(X[None])),
    (ValueError, "x must.*inf", lambda m: m.update([1, np.inf, 3], 1)),
    (ValueError, "x must.*inf", lambda m: m.predict([1, np.inf, 3])),
    (ValueError, "row 200", lambda m: m.predict(spoilt(X, np.nan))),
    (ValueError, "y must", lambda m: m.update(X[0], np.nan)),
    (ValueError, "y must", lambda m: m.update(X[0], None)),
    (ValueError, "y must", lambda m: m.update(X[0], pd.NA)),
    (ValueError, "y must", lambda m: m.update(X[0], [1, 1])),
    (ValueError, "weight must", lambda m: m.update(X[0], 1, weight=-1)),
    (ValueError, "weight must", lambda m: m.update(X[0], 1, weight=np.inf)),
    (ValueError, "y must", lambda m: m.update(X[0], np.nan, weight=0)),
    (ValueError, "row 200", lambda m: m.run(spoilt(X, np.nan), Y)),
    (ValueError, "row 200", lambda m: m.run(spoilt(X, -np.inf), Y)),
    (ValueError, "row 200", lambda m: m.run(X, spoilt(Y, None))),
    (ValueError, "row 200", lambda m: m.run(X, Y, weights=spoilt(Y, -1))),
    (ValueError, r"X must have shape \(n, 3\)", lambda m: m.run(X[:, :2], Y)),
    (ValueError, r"X must have shape \(n, 3\)", lambda m: m.run(X[0], Y[:1])),
    (ValueError, r"y must have shape \(300,\)", lambda m: m.run(X, Y[1:])),
    (ValueError, r"y must have shape \(300,\)", lambda m: m.run(X, Y[:, None])),
    (ValueError, r"weights must have shape \(300,\)", lambda m: m.run(X, Y, weights=[1])),
    (ValueError, "delay must", lambda m: m.run(X, Y, delay=-1)),
    (ValueError, "delay must", lambda m: m.run(X, Y, delay=1.5)),
    (TypeError, "x must", lambda m: m.update(["1", "2", "3"], 1)),
    (TypeError, "x must", lambda m: m.update([1.0, 2.0, 3j], 1)),
    (TypeError, "x must", lambda m: m.predict({"load": 1, "temp": 2, "wind": 3})),
    (TypeError, "y must", lambda m: m.update(X[0], "1")),
    (TypeError, "X must", lambda m: m.run(X.astype("M8[D]"), Y)),
]


@pytest.mark.parametrize(("error", "message", "call"), REFUSALS)
def test_a_refusal_says_why_and_changes_nothing(make, error, message, call):
    model = trained(make)
    before = model.to_bytes()
    with pytest.raises(error, match=message):
        call(model)
    assert model.to_bytes() == before


@pytest.mark.parametrize(("size", "message"), [(0, "at least 1"), (-1, "n_"), (10**6, "4 GiB")])
def test_a_bad_size_is_refused(make, size, message):
    with pytest.raises(ValueError, match=message):
        make(size)


@pytest.mark.parametrize("model", [uf.Regressor, uf.ForecastCombiner])
@pytest.mark.parametrize("quantile", [0, 1, -0.5, np.nan])
def test_a_bad_quantile_is_refused(model, quantile):
    with pytest.raises(ValueError, match="quantile"):
        model(3, quantile=quantile)


@pytest.mark.parametrize("first", ["run", "update"])
@pytest.mark.parametrize("other", [["temp", "load", "wind"], ["load", "temp", "rain"], [2, 1, 0]])
def test_column_names_are_kept_and_others_refused(make, first, other):
    frame = pd.DataFrame(X, columns=NAMES)
    model = make(3)
    assert model.columns is None
    model.run(frame, Y) if first == "run" else model.update(frame.iloc[0], Y[0])
    model = pickle.loads(pickle.dumps(model))
    assert model.columns == tuple(NAMES)
    np.testing.assert_array_equal(model.predict(frame), model.predict(X))

    before = model.to_bytes()
    wrong = pd.DataFrame(X, columns=other)
    for call in (
        lambda: model.predict(wrong),
        lambda: model.predict(wrong.iloc[0]),
        lambda: model.update(wrong.iloc[0], 1),
        lambda: model.run(wrong, Y),
    ):
        with pytest.raises(ValueError, match=r"columns.*load.*temp.*wind"):
            call()
    assert model.to_bytes() == before


def test_numbered_columns_are_no_names_but_keep_their_order(make):
    frame = pd.DataFrame(X)
    model, shuffled = make(3), make(3)
    model.run(frame, Y)
    shuffled.run(frame[[2, 0, 1]], Y)
    assert model.to_bytes() == trained(make).to_bytes()
    with pytest.raises(ValueError, match="order"):
        model.predict(frame[[2, 0, 1]])
    with pytest.raises(ValueError, match="order"):
        shuffled.predict(frame)


def test_a_label_may_be_called_like_an_attribute_of_a_frame(make):
    model, names = make(3), ("columns", "axes", "column_names")
    model.update(pd.Series(X[0], names), 1)
    assert model.columns == names


@pytest.mark.parametrize("model", [uf.Regressor, uf.Classifier])
def test_an_added_column_needs_a_name_if_the_others_have_one(model):
    model, frame = model(2), pd.DataFrame(X, columns=NAMES)
    with pytest.raises(ValueError, match="name must"):
        model.add_column("wind")
    model.run(frame[NAMES[:2]], Y)
    with pytest.raises(ValueError, match="name must"):
        model.add_column()
    model.add_column("wind")
    model.run(frame, Y)
    model = copy.copy(model)
    assert (model.n_features, model.columns, model.rounds) == (3, tuple(NAMES), 600)


def test_an_overflow_names_its_row_and_keeps_those_before():
    model, expected = uf.Regressor(3), uf.Regressor(3)
    with pytest.raises(OverflowError, match="row 200") as caught:
        model.run(X, spoilt(Y, 1e308))
    np.testing.assert_array_equal(caught.value.partial, expected.run(X[:200], Y[:200]))
    assert model.to_bytes() == expected.to_bytes()


def test_a_refused_frame_leaves_no_names(make):
    model = make(3)
    with pytest.raises(ValueError, match="row 200"):
        model.run(pd.DataFrame(X, columns=NAMES), spoilt(Y, np.nan))
    assert model.columns is None


def test_every_way_of_copying_gives_an_independent_equal(make, tmp_path):
    model = trained(make)
    model.save(tmp_path / "model")
    before = model.to_bytes()
    for twin in (
        copy.copy(model),
        copy.deepcopy(model),
        pickle.loads(pickle.dumps(model)),
        uf.load(tmp_path / "model"),
    ):
        assert (type(twin), repr(twin), twin.to_bytes()) == (type(model), repr(model), before)
        twin.run(X, Y)
    assert model.to_bytes() == before


def test_cut_or_altered_bytes_are_refused(make):
    data = trained(make).to_bytes()
    for i in range(0, len(data), 7):
        for damaged in (data[:i], data[:i] + bytes([data[i] ^ 1]) + data[i + 1 :]):
            with pytest.raises(ValueError, match="damaged"):
                uf.from_bytes(damaged)


def test_repr_rebuilds_a_fresh_model(make):
    assert eval(repr(trained(make)), vars(uf)).to_bytes() == make(3).to_bytes()


def test_sizeof_counts_the_matrices_and_does_not_grow(make):
    assert sys.getsizeof(make(100)) > 8 * 100 * 100 / 2
    assert sys.getsizeof(trained(make)) == sys.getsizeof(make(3))


def test_threads_lose_no_update(make):
    model = make(3)
    long = stream(20_000)

    def loop():
        for x, y in zip(X, Y, strict=True):
            model.update(x, y)
            uf.from_bytes(model.to_bytes()).predict(x)

    threads = [threading.Thread(target=work) for work in (loop, loop, lambda: model.run(*long))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert model.rounds == 20_600


@pytest.mark.skipif(os.name != "posix", reason="needs an interval timer")
@pytest.mark.parametrize("delay", [0, 5])
def test_an_interrupted_run_keeps_its_rows_so_far(make, delay):
    X, y = stream(60_000, 40)
    model = make(40)

    def interrupt(*_):
        if model.rounds:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    previous = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, 0.005, 0.005)
    try:
        with pytest.raises(KeyboardInterrupt) as caught:
            model.run(X, y, delay=delay)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    done = len(caught.value.partial)
    assert 0 < done < len(y)
    expected = make(40).run(X[:done], y[:done], delay=delay)
    np.testing.assert_array_equal(caught.value.partial, expected)
    assert model.rounds == done - delay
