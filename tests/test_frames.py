"""Frames, labels and dtypes: data as users hold it is read rightly, or refused by name."""

import collections
import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import ufo_fast as uf
from ufo_fast import river, sklearn

L = uf.losses
AB = pd.DataFrame({"a": [3.0, 1.0, 2.0], "b": [0.5, 0.25, 4.0]})
BA = AB[["b", "a"]]
Y = pd.Series([1.0, 2.0, 5.0])
FRAMES = [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch]
each_frame = pytest.mark.parametrize("frame", FRAMES)


def trained(model=uf.Regressor):
    model = model(2)
    model.run(AB, Y)
    return model


def frames_with_a_null():
    codes = pa.array([10, None, 20]).dictionary_encode()
    columns = [pd.Categorical([10, None, 20]), pd.array([10, None, 20], "Int64")]
    for column in *columns, pd.arrays.ArrowExtensionArray(codes):
        yield pd.DataFrame({"a": [2, 2, 2], "b": column})
    for column in codes, pa.chunked_array([codes[:2], codes[2:]]), pa.array([10, None, 20]):
        yield pa.table({"a": [2, 2, 2], "b": column})
    yield pa.record_batch({"a": [2, 2, 2], "b": codes})
    for dtype in pl.Int8, pl.Int128, pl.Float32, pl.Decimal(9, 2):
        yield pl.DataFrame({"a": [2, 2, 2], "b": pl.Series([10, None, 20]).cast(dtype)})


@pytest.mark.parametrize("frame", list(frames_with_a_null()))
def test_a_null_is_missing_in_any_kind_of_column(frame):
    assert uf.ForecastCombiner(2).predict(frame).tolist() == [6, 2, 11]
    learners = [L.Squared, uf.Regressor(2).run]
    learners += [sklearn.OnlineRegressor().fit, sklearn.OnlineClassifier().fit]
    for learn in learners:
        with pytest.raises(ValueError, match="NaN in row 1, column 'b'"):
            learn(frame, Y)
        with pytest.raises(ValueError, match="NaN"):
            learn(AB, frame["b"])


@each_frame
@pytest.mark.parametrize(
    "cell",
    [
        datetime.date(2020, 1, 1),
        datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC),
        datetime.time(1),
        datetime.timedelta(1),
        [1.0, 2.0],
        {"x": 1.0},
    ],
)
def test_dates_and_nested_values_are_refused_by_column(frame, cell):
    rows = frame({"a": [1.0], "when": [cell]})
    for read in L.Linear, uf.Regressor(2).predict, uf.Ball(2).project:
        with pytest.raises(TypeError, match="column 'when'"):
            read(rows)


@each_frame
def test_a_bad_cell_is_named_by_column_row_and_value(frame):
    model, combiner = uf.Regressor(2), uf.ForecastCombiner(2)
    for read in L.Linear, model.predict, lambda X: model.run(X, Y), combiner.predict:
        with pytest.raises(TypeError, match="'n/a' in row 2, column 'b'"):
            read(frame({"a": [1, 2, 3], "b": ["1", "2.5", "n/a"]}))
        with pytest.raises(ValueError, match="-inf in row 1, column 'b'"):
            read(frame({"a": [1.0, 2.0, np.nan], "b": [1.0, -np.inf, 3.0]}))
    with pytest.raises(ValueError, match=r"NaN.*'b'"):
        model.update(pd.Series({"a": 1, "b": np.nan}), 1)
    assert model.rounds == 0


@each_frame
def test_frames_of_one_column_or_one_row_are_vectors(frame):
    y, weights = frame({"y": Y.tolist()}), frame({"w": [1, 1, 1]})
    assert L.Squared(AB, y)[1:].y.tolist() == [2, 5]
    whole, by_rows = uf.Regressor(2), uf.Regressor(2)
    whole.run(AB, y, weights=weights)
    for t in range(3):
        by_rows.update(frame(AB[t : t + 1].to_dict("list")), frame({"y": [Y[t]]}))
    assert whole.to_bytes() == by_rows.to_bytes() == trained().to_bytes()
    with pytest.raises(ValueError, match="shape"):
        whole.update(frame({"a": [1, 2]}), 1)


def labelled_box():
    return pickle.loads(pickle.dumps(uf.Box(0, AB.max())))


def chunks(frame):
    return iter([L.Linear(AB), L.Linear(np.ones((1, 2))), copied(L.Linear(frame)[1:])])


def copied(value):
    return pickle.loads(pickle.dumps(value))


def played():
    (learner := uf.SOGD(uf.Ball(2))).run(L.Linear(AB))
    return learner


def as_series(frame):
    return [row for _, row in frame.iterrows()]


def as_tuples(frame):
    return list(frame.itertuples(index=False))


# Each takes a frame whose columns must be (a, b).
COLUMN_READERS = {
    "corners": lambda frame: uf.Box(AB.min(), frame.max()),
    "contains": lambda frame: labelled_box().contains(frame.min()),
    "project": lambda frame: uf.Ball(2, center=AB.min()).project(frame.max()),
    "metric": lambda frame: uf.Ball(2).project(AB.max(), frame.cov()),
    "value": lambda frame: L.Linear(AB).value(0, frame.min()),
    "lipschitz": lambda frame: L.Linear(frame).lipschitz(labelled_box()),
    "run": lambda frame: uf.SOGD(uf.Ball(2)).run(chunks(frame)),
    "run after loading": lambda frame: copied(played()).run(L.Linear(frame)),
    "run within bounds": lambda frame: uf.AutoErfi(2, upper=AB.max()).run(L.Linear(frame)),
    "gradient within bounds": lambda frame: uf.AutoErfi(2, upper=AB.max()).update(frame.min()),
    "gradient after losses": lambda frame: played().update(frame.min()),
    "play": lambda frame: uf.play(uf.SOGD(uf.Ball(2)), chunks(frame)),
    "hindsight": lambda frame: uf.best_in_hindsight(chunks(frame), uf.Ball(2)),
    "hindsight's domain": lambda frame: uf.best_in_hindsight(L.Linear(frame), labelled_box()),
    "mixed rows": lambda frame: L.Linear(as_series(AB) + as_series(frame)),
    "named tuple": lambda frame: trained().predict(as_tuples(frame)[0]),
    "named tuples": lambda frame: trained().run(as_tuples(frame), Y),
    "list of Series": lambda frame: trained(uf.ForecastCombiner).predict(as_series(frame)),
    "frame of one row": lambda frame: trained().update(frame[:1], Y[:1]),
}


@pytest.mark.parametrize("read", COLUMN_READERS.values(), ids=COLUMN_READERS)
def test_columns_in_another_order_are_refused(read):
    read(AB)
    with pytest.raises(ValueError, match="order"):
        read(BA)


def test_fields_that_lost_their_names_go_by_position():
    spaced = AB.rename(columns={"a": "a 1"})
    model = uf.Regressor(2)
    model.update(as_tuples(spaced)[0], 1)
    assert model.columns is None
    model.run(spaced, Y)
    assert model.predict(as_tuples(spaced)).tolist() == model.predict(spaced).tolist()
    with pytest.raises(ValueError, match="order"):
        model.predict(as_tuples(spaced[["b", "a 1"]]))
    with pytest.raises(ValueError, match="columns"):
        model.predict(collections.namedtuple("Row", "c d")(1, 2))


@pytest.mark.parametrize(
    "index",
    [
        [0, 1, 2],
        ["x", "y", "x"],
        pd.date_range("2020", periods=3),
        pd.MultiIndex.from_arrays([[1, 1, 2], ["x", "y", "x"]]),
    ],
)
def test_rows_in_another_order_are_refused(index):
    X, y = AB.set_axis(index), Y.set_axis(index)
    for learn in (
        L.Squared,
        uf.Regressor(2).run,
        lambda X, y: uf.Regressor(2).run(X, np.ones(3), weights=y),
        river.OnlineRegressor().learn_many,
    ):
        learn(X, y)
        learn(X, y.set_axis([1, 2, 3]))  # Other labels, as a shifted target has.
        with pytest.raises(ValueError, match="index in the same order"):
            learn(X.sort_values("a"), y)


def test_a_name_in_use_and_a_word_for_a_flag_are_refused():
    model = trained()
    with pytest.raises(ValueError, match="in use"):
        model.add_column("a")
    assert model.to_bytes() == trained().to_bytes()
    for estimator in sklearn.OnlineRegressor, sklearn.OnlineClassifier:
        with pytest.raises(ValueError, match="shuffle"):
            estimator(shuffle="no").fit(AB, [0, 1, 0])


def test_attributes_that_are_copies_are_read_only():
    box, learner = uf.Box(0, 1, dim=2), uf.SOGD(uf.Ball(2), start=[0, 0])
    classifier = sklearn.OnlineClassifier().fit(AB, [0, 1, 0])
    shown = [box.lower, box.upper, box.center, learner.start, trained().coefficients]
    for array in *shown, trained(uf.ForecastCombiner).weights, classifier.coef_:
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 5
    for result in learner.predict(), box.project([2, 2]), trained().predict(AB):
        assert result.flags.writeable


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("dim", [3, 200])
def test_a_point_may_be_outside_by_its_own_rounding(dtype, dim):
    far = 1 + 20 * np.finfo(dtype).eps
    for x in np.random.default_rng(0).random((20, dim)).astype(dtype):
        for domain, point in [
            (uf.Simplex(dim), x / x.sum()),
            (uf.Ball(dim), x / np.linalg.norm(x)),
            (uf.Box(0, 0.3, dim=dim), np.full(dim, 0.3, dtype)),
        ]:
            assert all(domain.contains(hold(point)) for hold in (np.array, list, pd.Series))
            assert not domain.contains(point * far * 2)
        assert not uf.Ball(dim).contains(x / np.linalg.norm(x) * far)
    assert not uf.Simplex(3).contains(np.array([0.1, 0.2, 0.7], dtype).astype(float))
    assert not uf.Box(0, [1e4, 1e-3]).contains(np.array([1e4, 1.1e-3], dtype))


@pytest.mark.parametrize("method", ["update", "predict", "predict_proba"])
def test_run_refuses_to_pass_over_an_override(method):
    model = type("Mine", (uf.Classifier,), {method: lambda *_: None})(2)
    with pytest.raises(TypeError, match=f"Mine.{method}"):
        model.run(AB, [0, 1, 0])
    assert model.rounds == 0
    assert len(type("Plain", (uf.Classifier,), {})(2).run(AB, [0, 1, 0])) == 3
