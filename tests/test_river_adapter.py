"""The river estimators: river's own checks, keys that come and go, and river's tools."""

import pickle
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from types import MappingProxyType

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from river import (
    checks,
    compose,
    datasets,
    evaluate,
    linear_model,
    metrics,
    multiclass,
    preprocessing,
)

import ufo_fast as uf
from ufo_fast.river import OnlineClassifier, OnlineRegressor

BOTH = pytest.mark.parametrize("make", [OnlineRegressor, OnlineClassifier])


def table(rows=400):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((rows, 3)), columns=["a", "b", "c"])
    return X, X.a - 2 * X.c + rng.standard_normal(rows) > 0


def served(model, x):
    if isinstance(model, OnlineClassifier):
        return model.predict_proba_one(x)[True]
    return model.predict_one(x)


def trained(make):
    model = make()
    model.learn_many(*table())
    return model


@pytest.mark.parametrize(
    "model", [OnlineRegressor(), OnlineRegressor(quantile=0.9), OnlineClassifier()], ids=str
)
def test_rivers_checks_all_pass(model):
    assert not model._unit_test_skips()
    checks.check_estimator(model)


@pytest.mark.parametrize(
    ("model", "plain"),
    [
        (OnlineRegressor(), uf.Regressor()),
        (OnlineRegressor(quantile=0.9), uf.Regressor(quantile=0.9)),
        (OnlineClassifier(), uf.Classifier()),
    ],
    ids=str,
)
def test_dicts_in_any_order_give_the_results_of_the_plain_model(model, plain):
    X, y = table()
    weights = 1 + np.arange(len(y)) % 3
    predictions = []
    for x, label, w in zip(X[["c", "a", "b"]].to_dict("records"), y, weights, strict=True):
        predictions.append(served(model, x))
        model.learn_one(x, label, w=w)
    # Until it has met both labels, the classifier goes by their count.
    np.testing.assert_allclose(predictions[5:], plain.run(X, y, weights=weights)[5:], rtol=1e-9)
    assert model.weights == pytest.approx(
        {it["column"]: it["coefficient"] for it in plain.summary()}
    )
    assert model.intercept == pytest.approx(plain.intercept)


@BOTH
def test_predicting_ignores_an_unseen_key_and_does_not_register_it(make):
    model = trained(make)
    before = pickle.dumps(model)
    assert served(model, {"a": 1, "new": 1e9}) == served(model, {"a": 1})
    assert pickle.dumps(model) == before


@BOTH
def test_a_missing_key_is_unknown_in_any_mapping(make):
    model = trained(make)
    expected = served(model, {"a": 1.0, "b": None, "c": np.nan})
    lazy = defaultdict(lambda: 5.0, a=1)
    for x in ({"a": True}, {"a": np.float32(1)}, lazy, MappingProxyType({"a": 1})):
        assert served(model, x) == expected
    assert lazy == {"a": 1}


@BOTH
def test_any_mapping_of_any_numbers_is_learnt_like_a_plain_dict(make):
    model, plain = trained(make), trained(make)
    model.learn_one(MappingProxyType({"c": 2, "a": 0.5}), np.True_, w=np.int8(2))
    model.learn_one({"b": np.float32(1)}, 0)
    plain.learn_one({"a": 0.5, "c": 2.0}, True, w=2.0)
    plain.learn_one({"b": 1.0}, False)
    assert pickle.dumps(model) == pickle.dumps(plain)


@BOTH
def test_a_row_of_a_frame_is_learnt_by_its_labels(make):
    X, y = table()
    model = make()
    for t, row in X.iterrows():
        model.learn_one(row, y[t])
    assert model.weights == trained(make).weights


@BOTH
def test_a_refused_prediction_names_the_key(make):
    with pytest.raises(ValueError, match=r'"b".*inf'):
        trained(make).predict_one({"a": 1, "b": np.inf})


def test_rows_without_keys_teach_the_intercept():
    model = OnlineRegressor()
    for _ in range(20):
        model.learn_one({}, 7.0)
    assert model.predict_one({}) == pytest.approx(7)
    assert model.weights == {}
    for x in np.random.default_rng(0).standard_normal(300):
        model.learn_one({("a", 1): x, 2: -x}, 7 + 3 * x)
    assert model.predict_one({("a", 1): 1, 2: -1}) == pytest.approx(10, abs=0.05)


def test_a_new_key_is_learnt_and_the_old_ones_are_not_lost():
    X, _ = table(800)
    model = OnlineRegressor()
    model.learn_many(X[:400][["a", "b"]], (3 * X.a - X.b)[:400])
    for t, x in enumerate(X[400:].to_dict("records")):
        model.learn_one(x, 3 * x["a"] - x["b"] + 2 * x["c"])
        if t == 0:
            assert model.weights["a"] == pytest.approx(3, abs=0.3)
    assert model.weights == pytest.approx({"a": 3, "b": -1, "c": 2}, abs=0.05)


@BOTH
def test_a_refused_or_weightless_row_registers_no_key(make):
    model = trained(make)
    before = pickle.dumps(model)
    model.learn_one({"new": 1.0}, True, w=0)
    for x in ({"new": np.inf}, {"a": np.inf, "new": 1.0}):
        with pytest.raises(ValueError, match="finite"):
            model.learn_one(x, True)
    with pytest.raises(ValueError, match="new"):
        model.learn_one({"new": "02134"}, True)
    with pytest.raises(ValueError, match="row 1"):
        model.learn_many(pd.DataFrame({"new": [1, np.inf]}), pd.Series([True, False]))
    assert pickle.dumps(model) == before


@BOTH
def test_frames_are_matched_by_name(make):
    X, _ = table(5)
    X.index += 10
    model = trained(make)
    predictions = model.predict_many(X[["c", "b", "a"]].assign(note="unseen"))
    assert predictions.index.equals(X.index)
    assert predictions.tolist() == [model.predict_one(x) for x in X.to_dict("records")]


@pytest.mark.parametrize(
    ("data", "metric", "ours", "theirs"),
    [
        (datasets.TrumpApproval(), metrics.MAE, OnlineRegressor, linear_model.LinearRegression),
        (datasets.Phishing(), metrics.LogLoss, OnlineClassifier, linear_model.LogisticRegression),
    ],
    ids=["regressor", "classifier"],
)
def test_it_beats_rivers_default_in_rivers_evaluation(data, metric, ours, theirs):
    def loss(model):
        return evaluate.progressive_val_score(data, model, metric(), delay=3).get()

    assert loss(ours()) < loss(preprocessing.StandardScaler() | theirs())


def test_it_ends_a_pipeline_that_makes_keys_as_it_goes():
    effects = {"red": 1.0, "green": 5.0, "blue": -2.0}
    model = compose.Select("colour") | preprocessing.OneHotEncoder() | OnlineRegressor()
    for colour in np.random.default_rng(0).choice(list(effects), 300):
        model.learn_one({"colour": colour}, effects[colour])
    assert {c: model.predict_one({"colour": c}) for c in effects} == pytest.approx(effects, abs=0.1)


@pytest.mark.parametrize(
    "model", [OnlineClassifier(), multiclass.OneVsRestClassifier(OnlineClassifier())], ids=str
)
def test_it_handles_many_classes(model):
    data = datasets.ImageSegments().take(600)
    assert evaluate.progressive_val_score(data, model, metrics.Accuracy()).get() > 0.75


def test_threads_that_bring_new_keys_lose_nothing():
    model = OnlineRegressor()

    def teach(thread):
        for t in range(200):
            model.learn_one({f"{thread}.{t // 4}": t % 4}, t % 4)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(teach, range(4)))
    assert model._model.rounds == 800
    assert len(model._model.columns) == 200


def test_an_absent_key_that_was_always_there_is_typical():
    model = OnlineRegressor()
    for level in np.random.default_rng(0).normal(50, 1, 500):
        model.learn_one({"level": level}, 50 + 10 * (level - 50))
    assert model.predict_one({}) == pytest.approx(50, abs=3)


@BOTH
@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_any_frame_is_learnt_and_answered_in_kind(make, convert):
    X, y = table()
    model, frame = make(), convert(X.assign(y=y))
    model.learn_many(frame.select(list("abc")), frame["y"])
    predictions = model.predict_many(frame)
    assert type(predictions) is type(frame["y"])
    np.testing.assert_array_equal(predictions, trained(make).predict_many(X))


def test_300_new_keys_take_room_in_proportion():
    model = OnlineRegressor()
    for key in range(300):
        model.learn_one({key: 1.5}, key % 3)
    assert len(model.weights) == 300
    assert len(pickle.dumps(model)) < 300 * 200  # A full covariance would take 3 MB.


def test_classes_that_are_alike_as_text_do_not_share_a_column():
    model = OnlineClassifier()
    model.learn_many(pl.DataFrame({"a": [0, 1]}), [7, "7"])
    with pytest.raises(ValueError, match="must differ as text"):
        model.predict_proba_many(pl.DataFrame({"a": [1]}))


@pytest.mark.parametrize("labels", [[False, True], [1, 0], [1, 0, 2], [5], ["a", "b"]], ids=str)
def test_the_predicted_label_is_the_likeliest_key(labels):
    model = OnlineClassifier()
    for t in range(30):
        x = {"a": t % len(labels)}
        each = model.predict_proba_one(x)
        assert repr(model.predict_one(x)) == repr(max(each, key=each.get))
        model.learn_one(x, labels[x["a"]])
