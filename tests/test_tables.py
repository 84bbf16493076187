"""Rows by name: every form of a table, gaps, classes, `by`, bounded memory and bad input."""

import datetime
import decimal
import json
import pickle
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import ufo_fast as uf
from ufo_fast._tables import plain_row
from ufo_fast.reference import tables as twins

TOWNS = {"Ames": 30.0, "Boone": -10.0, "Clive": -20.0}
MODELS = {
    "mean": lambda: uf.Regressor(categorical=["agent"]),
    "band": lambda: uf.Regressor(quantile=[0.1, 0.9], categorical=["agent"], by="town"),
    "binary": lambda: uf.Classifier(categorical=["agent"], max_features=12),
    "classes": lambda: uf.Classifier(classes="auto", categorical=["agent"]),
}
EACH_MODEL = pytest.mark.parametrize("kind", MODELS)


def flats(rows=300, kind="mean", seed=0):
    """Dicts with gaps in every column, and their targets."""
    rng = np.random.default_rng(seed)
    area, rooms = rng.normal(50, 5, rows), rng.integers(1, 5, rows)
    town, agent, lift = rng.choice(list(TOWNS), rows), rng.integers(8, size=rows), rooms > 2
    y = 10 * area + 20 * rooms + [TOWNS[name] for name in town] + rng.normal(0, 5, rows)
    columns = {"area": area, "rooms": rooms, "town": town, "agent": 2**60 + agent, "lift": lift}
    records = [
        {
            name: None if rng.random() < 0.05 else values[t].item()
            for name, values in columns.items()
        }
        for t in range(rows)
    ]
    labels = {
        "binary": y > 550,
        "classes": np.array(["a", "b", "c", "d"])[np.digitize(y, [500, 550, 620])],
    }
    return records, labels.get(kind, y)


def nullable(records):
    return pd.DataFrame({name: pd.array([row[name] for row in records]) for name in records[0]})


def chunked(records):
    parts = [pa.Table.from_pylist(part) for part in (records[:100], records[100:])]
    return pa.concat_tables(
        it.set_column(2, "town", it["town"].dictionary_encode()) for it in parts
    )


FORMS = {
    "objects": lambda records: pd.DataFrame(records, dtype=object),
    "plain": lambda records: pd.DataFrame(records).assign(agent=nullable(records).agent),
    "sparse-columns": lambda records: FORMS["plain"](records).astype({"area": "Sparse[float]"}),
    "nullable": nullable,
    "categorical": lambda records: nullable(records).astype(
        {"town": "category", "agent": "category"}
    ),
    "arrow-backed": lambda records: pa.Table.from_pylist(records).to_pandas(
        types_mapper=pd.ArrowDtype
    ),
    "reversed": lambda records: nullable(records).iloc[:, ::-1],
    "polars": pl.DataFrame,
    "polars-categorical": lambda records: pl.DataFrame(records).cast({"town": pl.Categorical}),
    "polars-enum": lambda records: pl.DataFrame(records).cast(
        {"town": pl.Enum(list(TOWNS)), "agent": pl.UInt64}
    ),
    "pyarrow": pa.Table.from_pylist,
    "pyarrow-chunks": chunked,
    "pyarrow-views": lambda records: pa.table(pl.DataFrame(records)),
    "pyarrow-coded-views": lambda records: pa.table(FORMS["polars-categorical"](records)),
    "pyarrow-index": lambda records: pa.Table.from_pandas(nullable(records), preserve_index=True),
    "decimal-ids": lambda records: pl.DataFrame(records).cast({"agent": pl.Decimal(38, 0)}),
    "batch": pa.RecordBatch.from_pylist,
    "tuples": lambda records: list(nullable(records).itertuples()),
    "series": lambda records: [pd.Series(row, dtype=object) for row in records],
    "absent": lambda records: [
        {k: v for k, v in reversed(row.items()) if v is not None} for row in records
    ],
    "json": lambda records: json.loads(
        json.dumps([plain_row(row) for row in nullable(records).itertuples()])
    ),
}


def served(model, x):
    return model.predict_proba(x) if isinstance(model, uf.Classifier) else model.predict(x)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_table_gives_the_same_bits(form):
    records, y = flats()
    model, expected = MODELS["mean"](), MODELS["mean"]()
    assert_array_equal(model.run(FORMS[form](records), y), expected.run(records, y))
    assert_array_equal(model.predict(FORMS[form](records)), expected.predict(records))
    assert len([row for row in model.summary() if row["column"] == "agent"]) == 8 + 1


@EACH_MODEL
@pytest.mark.parametrize("delay", [0, 7, 130])
def test_a_loop_with_restarts_and_any_chunks_give_the_bits_of_a_run(kind, delay):
    records, y = flats(kind=kind)
    weights = np.arange(1, 301) % 4
    whole, looped, pieces = (MODELS[kind]() for _ in range(3))
    expected = whole.run(records, y, weights=weights, delay=delay)
    for t in range(300 + delay):
        if t < 300:
            prediction = np.atleast_1d(served(looped, records[t]))
            padding = (0, expected[t].size - len(prediction))
            assert_array_equal(np.pad(prediction, padding), expected[t])
        if t >= delay:
            looped.update(records[t - delay], y[t - delay], weight=weights[t - delay], delay=delay)
        if t % 50 == 0:
            looped = pickle.loads(pickle.dumps(looped))
    frame = pl.DataFrame(records).with_columns(y=y, w=weights)
    frames = (frame[start:end] for start, end in [(0, 1), (1, 90), (90, 90), (90, 95), (95, 300)])
    assert_array_equal(pieces.run(frames, "y", weights="w", delay=delay), expected)
    assert whole.to_bytes() == looped.to_bytes() == pieces.to_bytes()


@EACH_MODEL
def test_predicting_ignores_what_it_has_not_learnt(kind):
    records, y = flats(kind=kind)
    model = MODELS[kind]()
    model.run(records, y)
    before, row = model.to_bytes(), {"area": 52, "town": "Ames"}
    assert_array_equal(served(model, row | {"new": 1e9, "note": "x"}), served(model, row))
    assert model.to_bytes() == before


def test_a_gap_is_typical_unless_it_predicts_and_a_word_counts_when_present():
    rng = np.random.default_rng(0)
    model = uf.Regressor()
    for level, income, says, shouts in rng.normal([50, 0, 0, 0], 1, (4000, 4)):
        row = {"level": level, "income": income if says < 1.3 else None}
        row |= {"urgent": 1} if shouts > 1.5 else {}
        model.update(row, 10 * level + (income if says < 1.3 else 7) + 4 * (shouts > 1.5))
    usual = {"level": 50, "income": 0}
    rows = [usual, {"income": 0}, {"level": 50}, usual | {"urgent": 1}]
    assert_allclose(model.predict(rows)[[0, 2, 3]], [500, 507, 504], atol=0.3)
    assert model.predict(rows[1]) == pytest.approx(500, abs=4)


def test_a_gap_that_means_none_is_learnt_exactly():
    rng = np.random.default_rng(0)
    garage = np.where(rng.random(6000) < 0.2, np.nan, rng.normal(30, 10, 6000))
    y = 20 * np.nan_to_num(garage) + rng.normal(size=6000)
    errors = uf.Regressor().run(pd.DataFrame({"garage": garage}), y) - y
    assert np.mean(errors[3000:] ** 2) < 1.2


def test_a_gap_in_a_rising_column_is_a_recent_value():
    model, t = uf.Regressor(), np.arange(5000.0)
    model.run(pd.DataFrame({"t": t}), t)
    assert model.predict({}) == pytest.approx(5000, abs=100)


RARE_EVENTS = {
    "level": lambda flag, days: np.where(flag, "sale", days),
    "seldom-text": lambda flag, _: np.where(flag, "sale", None),
    "word": lambda flag, _: np.where(flag, 1, np.nan),
    "gap": lambda flag, days: np.where(flag, None, days),
}


def rare_events(form, effects, every=200):
    """A frame, its targets, and which rows have the event."""
    rng, rows = np.random.default_rng(0), every * len(effects)
    flag, x = np.arange(rows) % every == every - 1, rng.normal(size=rows)
    y = x + rng.normal(size=rows) + flag * np.repeat(effects, every)
    event = RARE_EVENTS[form](flag, rng.choice(list("MTWFS"), rows))
    return pd.DataFrame({"x": x, "event": event}), y, flag


@pytest.mark.parametrize("form", RARE_EVENTS)
@pytest.mark.parametrize(("quantile", "effect"), [(None, 1e5), (None, -30), (0.9, 1e5), (0.5, 30)])
def test_a_rare_event_by_name_is_known_once_seen_twice(form, quantile, effect):
    frame, y, flag = rare_events(form, [effect] * 12)
    model = uf.Regressor(quantile=quantile)
    errors = model.run(frame, y) - y
    assert np.abs(errors[flag][2:]).max() < 6
    assert np.abs(errors[~flag][100:]).max() < 6
    assert quantile or model.mean_loss == pytest.approx(np.mean(errors**2))
    parts = model.explain(frame.iloc[-1])
    assert parts["event"] == pytest.approx(effect, abs=4)
    assert sum(parts.values()) == pytest.approx(model.predict(frame.iloc[-1]))
    largest = max((row["coefficient"] for row in model.summary()), key=abs)
    assert largest == pytest.approx(effect, abs=4)


@pytest.mark.parametrize("form", RARE_EVENTS)
def test_an_event_that_was_chance_is_undone_alike_in_a_run_a_loop_and_the_twin(form):
    frame, y, flag = rare_events(form, [1000, 1000, 0, 0, 0], every=50)
    model, looped, twin = uf.Regressor(), uf.Regressor(), twins.Regressor()
    predictions = model.run(frame, y)
    assert np.abs(predictions - y)[flag][3:].max() < 6
    for row, target, expected in zip(frame.itertuples(), y, predictions, strict=True):
        assert twin.predict(plain_row(row)) == pytest.approx(expected, abs=1e-5)
        twin.update(plain_row(row), target)
        looped.update(row, target)
        looped = pickle.loads(pickle.dumps(looped))
    assert looped.to_bytes() == model.to_bytes()


def test_an_absent_entry_of_a_sparse_matrix_is_zero():
    rng = np.random.default_rng(0)
    X = rng.normal(5, 1, (6000, 3)) * (rng.random((6000, 3)) < [0.95, 0.2, 0.05])
    model = uf.Regressor()
    model.run(sparse.coo_array(X), X @ [3, -2, 1] + rng.normal(0, 0.1, 6000))
    rows = np.array([[0, 0, 0], [5, 0, 0], [5, 6, 0], [4, 0, 4]])
    assert_allclose(model.predict(sparse.csr_matrix(rows)), rows @ [3, -2, 1], atol=0.3)


@pytest.mark.parametrize("learnt", [sparse.csr_array, np.asarray])
def test_a_sparse_matrix_and_its_dense_copy_get_the_same_predictions(learnt):
    rng = np.random.default_rng(0)
    shares = np.resize([0.95, 0.95, 0.3, 0.3, 0.05], 140)  # More columns than can be regular.
    X = rng.integers(1, 4, (60, 140)) * (rng.random((60, 140)) < shares)
    model = uf.Regressor(categorical=[1, 2], by=0)
    X[0] = 1  # A sparse matrix would not show a column of zeros.
    model.run(learnt(X), X.sum(1))
    X[::2, :2] = 0
    assert_array_equal(model.predict(sparse.csr_array(X)), model.predict(X))
    copy = pickle.loads(pickle.dumps(model))
    assert_array_equal(model.run(sparse.csr_array(X), X.sum(1)), copy.run(X, X.sum(1)))


@pytest.mark.parametrize(("delay", "most"), [(0, 40), (3, 40), (0, 2000)])
def test_a_frame_follows_its_levels_as_they_lose_their_places(delay, most):
    rng = np.random.default_rng(0)
    ids = rng.zipf(1.3, (1500, 2)) % 600
    texts = np.array([f"t{each}" if each % 7 else " " for each in ids[:, 1]], object)
    frame = pd.DataFrame({"id": ids[:, 0], "text": pd.Series(texts, dtype=object)})
    frame["kind"] = pd.Categorical(ids.sum(1).astype(str), list(map(str, range(2000))))
    frame["x"] = np.where(np.arange(1500) < 150, ids[:, 0] / 7, np.nan)  # It becomes rare.
    frame["z"] = np.cos(ids[:, 1])
    y = np.sin(ids).sum(1)
    whole, rowwise = (uf.Regressor(categorical=["id", "kind"], max_features=most) for _ in "ab")
    records = frame.to_dict("records")
    assert_array_equal(whole.run(frame, y, delay=delay), rowwise.run(records, y, delay=delay))
    assert_array_equal(whole.predict(frame), rowwise.predict(records))
    frame, records = frame.drop(columns="x"), frame.drop(columns="x").to_dict("records")
    assert_array_equal(whole.run(frame, y), rowwise.run(records, y))
    assert whole.to_bytes() == rowwise.to_bytes()


def test_a_matrix_is_named_by_position_and_is_as_good_as_dense_rows():
    X = np.random.default_rng(0).normal(size=(500, 12))
    y, model = X @ np.arange(12) + np.sin(np.arange(500)), uf.Regressor()
    assert_allclose(model.run(X, y)[100:], uf.Regressor(12).run(X, y)[100:], atol=0.2)
    assert (
        model.predict(dict(enumerate(X[0]))) == model.predict(X[0]) == model.predict(X.tolist())[0]
    )


def test_one_and_one_point_zero_are_one_level():
    model = uf.Regressor(categorical="id")
    model.run(
        [{"id": 1}, {"id": 2.0}, {"id": np.float32(1)}, {"id": decimal.Decimal(2)}], [1, 2, 1, 2]
    )
    assert [(row["level"], row["rows"]) for row in model.summary()] == [("1", 2), ("2", 2)]


@pytest.mark.parametrize("n_features", [None, 2])
def test_classes_are_those_given_and_then_those_met(n_features):
    rng = np.random.default_rng(0)
    centres = {"north": [0, 4], 7: [4, 0], True: [-4, 0], "late": [0, -4]}
    y = [list(centres)[k] for k in [*rng.integers(3, size=300), *rng.integers(4, size=300)]]
    X = rng.normal([centres[label] for label in y])
    model = uf.Classifier(n_features, classes=[True, 7])
    p = model.run(X, y)
    assert repr(model.classes) == "[True, 7, 'north', 'late']"
    assert_allclose(p.sum(axis=1), 1)
    assert not p[: y.index("late") + 1, 3].any()
    assert model.predict(list(centres.values())).tolist() == list(centres)
    assert model.predict([4, 0]) == 7
    assert uf.Classifier(n_features, classes="auto").predict([4, 0]) is None


def test_a_third_class_keeps_what_two_have_learnt():
    records, y = flats(kind="binary")
    model = uf.Classifier(classes="auto")
    model.run(records, y)
    before = model.predict_proba(records)
    model.update({}, "other")
    after = model.predict_proba(records)[:, :2]
    assert_allclose(after / after.sum(axis=1, keepdims=True), before, atol=0.1)


def test_by_gives_each_key_its_own_line():
    rng = np.random.default_rng(0)
    key, x = rng.integers(100, size=5000), rng.normal(20, 3, 5000)
    y = (
        rng.normal(2, 0.5, 100)[key] * (x - 20)
        + rng.normal(size=100)[key]
        + rng.normal(0, 0.3, 5000)
    )
    frame = pd.DataFrame({"key": key, "x": x})
    errors = uf.Regressor(by="key").run(frame, y) - y
    assert np.mean(errors[2500:] ** 2) < 1.3 * 0.3**2


def test_new_ids_take_flat_memory_and_spare_the_useful_features():
    records, y = flats(4000)
    frame = nullable(records).drop(columns="agent")
    model, sizes, predictions = uf.Regressor(categorical=["id"], max_features=256), [], []
    for rows in np.split(np.arange(4000), 4):
        predictions.extend(model.run(frame.iloc[rows].assign(id=rows), y[rows]))
        sizes.append(sys.getsizeof(model))
    assert sizes[-1] < 1.1 * sizes[0]
    assert len(model.summary()) <= 256 + 5
    without = uf.Regressor().run(frame, y)
    assert np.mean((predictions - y)[200:] ** 2) < 1.05 * np.mean((without - y)[200:] ** 2)


def test_columns_that_die_make_room_for_new_ones():
    rng = np.random.default_rng(0)
    model = uf.Regressor(max_features=64)
    for era in range(30):
        x = rng.normal(size=100)
        model.run([{f"x{era}": value, f"word{era}.{t}": 1} for t, value in enumerate(x)], 3 * x)
        model = uf.from_bytes(model.to_bytes())
    assert len(model.columns) <= 64
    assert model.predict({"x29": 1}) - model.predict({"x29": 0}) == pytest.approx(3, abs=0.1)


def test_most_true_coefficients_lie_within_two_standard_errors():
    inside = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X, level = rng.normal(3, [1, 10, 0.1, 1, 1], (1000, 5)), rng.integers(10, size=1000)
        slopes, effects = rng.normal(size=5), rng.normal(size=10)
        model = uf.Regressor(categorical=["level"])
        model.run(
            pd.DataFrame(X).assign(level=level), X @ slopes + effects[level] + rng.normal(size=1000)
        )
        rows = zip(model.summary(), [*slopes, *effects], strict=True)
        inside.append(
            [abs(row["coefficient"] - true) < 2 * row["standard_error"] for row, true in rows]
        )
    for kind in np.split(np.array(inside), [5], axis=1):
        assert 0.9 <= kind.mean() <= 0.99


@EACH_MODEL
def test_an_explanation_sums_to_the_prediction_and_the_mean_loss_is_the_runs(kind):
    records, y = flats(kind=kind)
    model = uf.Classifier(classes=list("abcd")) if kind == "classes" else MODELS[kind]()
    assert np.isnan(model.mean_loss)
    p, row = model.run(records, y), {"area": 60, "town": "Ames", "rooms": 4}
    parts = model.explain(row)
    assert np.all(parts["area"] > np.abs(parts["town"]))
    if kind == "mean":
        losses = (p - y) ** 2
    elif kind == "band":
        losses = np.maximum((y[:, None] - p) * [0.1, 0.9], (p - y[:, None]) * [0.9, 0.1])
    else:
        p = np.column_stack([1 - p, p]) if kind == "binary" else p
        losses = -np.log(p[np.arange(300), np.unique(y, return_inverse=True)[1]])
    assert model.mean_loss == pytest.approx(losses.mean(), rel=0.02)
    if kind != "classes":
        total = sum(parts.values())
        assert_allclose(1 / (1 + np.exp(-total)) if kind == "binary" else total, served(model, row))


def test_dense_rows_are_explained_too():
    X = np.random.default_rng(0).normal(size=(400, 2))
    y, model = X @ [2, -1] + np.sin(np.arange(400) ** 2), uf.Regressor(2)
    predictions = model.run(X, y)
    assert model.mean_loss == pytest.approx(np.mean((predictions - y) ** 2))
    assert [row["coefficient"] for row in model.summary()] == model.coefficients.tolist()
    assert_allclose(
        [row["standard_error"] for row in model.summary()], (0.5 / 400) ** 0.5, rtol=0.3
    )
    assert model.explain([1, 0])[0] - model.explain([0, 0])[0] == pytest.approx(
        model.coefficients[0]
    )


DAY = datetime.date(2024, 1, 2)
BAD_CELLS = [
    ("area", "n/a", "'n/a'|\"n/a\""),
    ("area", np.inf, "inf"),
    ("area", -(10**400), "-inf"),
    ("town", 3, "got 3"),
    ("town", "x" * 2000, "2000"),
    ("day", DAY, "2024"),
    ("day", np.timedelta64(3, "D"), "timedelta64"),
    ("tags", ["a"], r"\['a'\]"),
    ("tags", {"a": 1}, "dict"),
]


@pytest.mark.parametrize(("column", "value", "shown"), BAD_CELLS, ids=range(len(BAD_CELLS)))
def test_a_bad_cell_is_named_and_changes_nothing(column, value, shown):
    records, y = flats(20)
    model = MODELS["mean"]()
    model.run(records, y)
    before, rows = model.to_bytes(), [records[0] | {"new": 1}, records[1] | {column: value}]
    for X in rows, pd.DataFrame(rows, dtype=object):
        with pytest.raises((TypeError, ValueError), match=f"row 1: column .{column}.*({shown})"):
            model.run(X, [1, 2])
    with pytest.raises((TypeError, ValueError), match=f"{column}.*({shown})"):
        model.update(rows[1], 1)
    assert model.to_bytes() == before


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (pd.DataFrame({"a": ["1", "2", "?", "4"]}), range(4), r'row 2.*"a".*"\?".*categorical='),
        (pl.DataFrame({"a": ["1,5", "-2,25"]}), range(2), '"a".*categorical='),
        (pa.table({"a": ["$1 200", "5%", "1e-3"]}), range(3), '"a".*categorical='),
        ([{"a": "-"}, {"a": "n/a"}, {"a": "3"}], range(3), '"a".*categorical='),
        (pd.DataFrame({"a": pd.to_datetime([DAY])}), [1], "row 0: column 'a'.*Timestamp"),
        (pl.DataFrame({"a": [DAY]}), [1], "row 0: column 'a'.*2024"),
        (pl.LazyFrame({"a": [1]}), [1], "collect"),
        (pa.table({"a": [[1]]}), [1], "row 0: column 'a'.*list"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), [1], "'a' must not come twice"),
        ([{1: 1, "1": 2}], [1], '"1" must not come twice'),
        (list(pd.DataFrame({"a b": [1]}).itertuples()), [1], "_1"),
        ([{"a": 1}, {"a": 2}], [1, None], "row 1: y must be finite and not missing"),
        (pd.DataFrame({"a": [1]}), "price", "the column 'price'"),
        (pd.DataFrame({"a": [2**60, None]}).astype("category"), [1, 2], "'a'.*merged two ids"),
        ([{"a" * 2000: 1}], [1], "at most 1024 bytes"),
        ([dict.fromkeys(range(70_000), 1)], [1], "at most 65536 entries"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_table_is_refused_whole(X, y, message):
    model = uf.Regressor()
    with pytest.raises((TypeError, ValueError), match=message):
        model.run(X, y)
    assert model.to_bytes() == uf.Regressor().to_bytes()


@pytest.mark.parametrize(
    "y", [["a", None], ["a", np.nan], [1, 0.5], [1, 2.0**53], ["a", ["b"]], range(1001)], ids=str
)
def test_bad_labels_add_no_class(y):
    model = uf.Classifier(classes="auto")
    with pytest.raises(ValueError, match=f"row {len(y) - 1}: .*(label|classes)"):
        model.run([{"a": 1}] * len(y), y)
    assert model.classes == []


@pytest.mark.parametrize("y", [{0: "a", 1: "b"}, {"a", "b"}], ids=["dict", "set"])
def test_labels_must_be_a_sequence(y):
    with pytest.raises(TypeError, match="one label for each row"):
        uf.Classifier(classes="auto").run([{"a": 1}] * 2, y)


def test_digits_are_categories_when_a_type_or_a_setting_says_so():
    frame = pd.DataFrame({"zip": ["02134", "10001"]})
    for model, X in (
        (uf.Regressor(categorical=["zip"]), frame),
        (uf.Regressor(), frame.astype("category")),
    ):
        model.run(X, [1, 2])
        model.update(X[:1], pd.Series([1]))
        assert [row["level"] for row in model.summary()] == ["02134", "10001"]


@pytest.mark.parametrize("n_features", [None, 1])
def test_a_bar_counts_the_rows_and_changes_nothing(n_features, capsys):
    frame = pd.DataFrame({"x": np.arange(50) % 7, "y": np.arange(50) % 7 * 2.0})
    predictions = uf.Regressor(n_features).run(frame, "y", progress=True)
    assert_array_equal(predictions, uf.Regressor(n_features).run(frame[["x"]], frame.y))
    assert "50/50" in capsys.readouterr().err


@pytest.mark.parametrize("kind", ["mean", "band", "classes"])
def test_the_core_agrees_with_its_twin(kind):
    records, y = flats(400, kind)
    y[200:] = y[:199:-1]  # A change, after which filters copy each other.
    for t, row in enumerate(records):
        row |= {f"word{t % 7}": 1 + t % 3, "early" if t < 20 else "late": np.sin(t)}
    model = MODELS[kind]()
    settings = {"categorical": model.categorical, "by": model.by}
    twin = (
        twins.Classifier(**settings)
        if kind == "classes"
        else twins.Regressor(quantile=model.quantile, **settings)
    )
    for t, (row, target) in enumerate(zip(records, y, strict=True)):
        expected = twin.predict_proba(row) if kind == "classes" else twin.predict(row)
        assert_allclose(served(model, row), expected, rtol=1e-6, err_msg=f"row {t}")
        for each in model, twin:
            each.update(row, target, weight=1 + t % 2, delay=3 * (t > 300))


def test_the_plot_shows_the_surest_coefficients_with_names_as_typed():
    records, y = flats()
    model = uf.Regressor()
    model.run([{r"$\bad$": row["area"], "town": row["town"]} for row in records], y)
    ax = uf.plot.coefficients(model, Figure().subplots(), top=3)
    ax.figure.draw_without_rendering()
    assert ax.get_yticklabels()[-1].get_text() == r"$\bad$"
    surest = model.summary()[0]
    ends = ax.collections[0].get_segments()[-1][:, 0]
    assert_allclose(ends, surest["coefficient"] + np.array([-2, 2]) * surest["standard_error"])


def test_the_example_explains_a_rent(capsys):
    path = Path(__file__).parents[1] / "examples" / "rents.py"
    runpy.run_path(str(path))["main"](path.with_suffix(".csv"))
    rent = float(capsys.readouterr().out.split("A rent of ")[1].split()[0])
    assert rent == pytest.approx(1240, abs=30)  # The file was drawn from a line that gives this.


def test_a_wild_early_value_in_a_seldom_seen_column_is_forgotten():
    x = np.random.default_rng(0).normal(size=3000)
    rows = [{"x": 1e9 if t == 33 else x[t]} if t % 3 == 0 and t > 20 else {} for t in range(3000)]
    model = uf.Regressor()
    model.run(rows, [3 * x[t] * bool(row) for t, row in enumerate(rows)])
    assert model.predict({"x": 1}) - model.predict({"x": 0}) == pytest.approx(3, abs=0.3)


def test_float_ids_that_may_have_merged_are_refused():
    frame = pd.DataFrame({"id": [2**60, 2**60 + 1, None]})  # The gap makes floats of them.
    for model in uf.Regressor(categorical=["id"]), uf.Regressor(by="id"):
        with pytest.raises(ValueError, match=r'row 0: .*"id".*merged two ids'):
            model.run(frame, [1, 2, 3])


NARROW_FORMS = {
    "pandas": lambda ids: pd.DataFrame({"0": ids}),
    "nullable": lambda ids: pd.DataFrame({"0": ids}, dtype="Float32"),
    "categorical": lambda ids: pd.DataFrame({"0": ids}, dtype="category"),
    "polars": lambda ids: pl.DataFrame({"0": ids}),
    "pyarrow": lambda ids: pa.table({"0": ids}),
    "coded": lambda ids: pa.table({"0": pa.array(ids).dictionary_encode()}),
    "matrix": lambda ids: ids[:, None],
    "sparse": lambda ids: sparse.csr_array(ids[:, None]),
    "dicts": lambda ids: [{"0": each} for each in ids],
    "series": lambda ids: [pd.Series({"0": each}) for each in ids],
}


@pytest.mark.parametrize("form", NARROW_FORMS)
def test_float32_ids_that_may_have_merged_are_refused(form):
    exact, merged = (NARROW_FORMS[form](np.float32([3, 2**24 + step])) for step in (-1, 1))
    model = uf.Regressor(categorical=["0"])
    with pytest.raises(ValueError, match=r"column .0.*float32 of 2\*\*24.*merged two ids"):
        model.run(merged, [1, 2])
    assert model.rounds == 0
    model.run(exact, [1, 2])
    assert {row["level"] for row in model.summary()} == {"3", str(2**24 - 1)}
    if form not in ("categorical", "coded"):  # As a number, it is as good as any.
        numbers = uf.Regressor()
        numbers.run(merged, [1, 2])
        assert numbers.predict({"0": 2**24}) == numbers.predict(merged)[1] > 1


def test_float16_ids_and_narrow_labels_that_may_have_merged_are_refused():
    for rows in np.float16([[3], [2049]]), pd.DataFrame(np.float16([3, 2049])):
        with pytest.raises(ValueError, match=r"row 1: .*float16 of 2\*\*11"):
            uf.Regressor(categorical=[0]).run(rows, [1, 2])
    for form in np.asarray, pd.Series, pl.Series:
        with pytest.raises(ValueError, match=r"row 1: a label .*float32 of 2\*\*24"):
            uf.Classifier(classes="auto").run([{}, {}], form(np.float32([3, 2**24 + 1])))


def test_a_word_for_a_gap_does_not_settle_a_new_column():
    model = uf.Regressor()
    model.update({"area": "n/a"}, 1)
    with pytest.raises(ValueError, match="looks like numbers"):
        model.update({"area": "1.5"}, 1)
    model.update({"area": 1.5}, 1)
    assert model.rounds == 2


def test_a_bare_matrix_is_refused_by_a_model_that_has_learnt_names():
    frame, model = pd.DataFrame({"area": [1.0, 2.0, 3.0]}), uf.Regressor()
    model.run(frame, [2, 4, 6])
    for call in model.predict, lambda matrix: model.run(matrix, [2, 4, 6]):
        with pytest.raises(ValueError, match=r'name its columns.*"area"'):
            call(frame.to_numpy())
    assert model.rounds == 3


@pytest.mark.parametrize(
    "column",
    [
        {"area": ["", "big"]},
        {"area": pd.Categorical([None, "big"])},
        {"area": [1.0, np.inf]},
        {"new": [1.0, 1e301]},
        {"town": [np.nan, 3.0]},
        {"town": pd.array([None, 3])},
        {"town": ["Ames", "x" * 2000]},
    ],
)
def test_a_typed_column_is_checked_before_any_row_is_learnt(column):
    model = uf.Regressor()
    model.update({"area": 1.0, "town": "Ames"}, 1)
    before = model.to_bytes()
    with pytest.raises(ValueError, match=f"row 1: column .{next(iter(column))}"):
        model.run(pd.DataFrame(column), [1, 2])
    assert model.to_bytes() == before


def test_the_last_rows_names_and_their_order_do_not_reach_the_next():
    rng = np.random.default_rng(0)
    rows = [{str(name): rng.normal() for name in rng.permutation(4)[:3]} for _ in range(200)]
    shuffled, ordered = uf.Regressor(), uf.Regressor()
    for row in rows:
        shuffled.update(row, sum(row.values()))
    ordered.run(pd.DataFrame(rows), [sum(row.values()) for row in rows])
    assert shuffled.to_bytes() == ordered.to_bytes()
    with pytest.raises(ValueError, match="twice"):
        shuffled.predict({2: 1, 1: 1, "1": 2})


def test_a_whole_float_is_the_level_of_its_integer():
    model, ids = uf.Regressor(categorical="id"), [-0.0, -3.0, 2.0**31 - 1, 2.0**31, -(2.0**52)]
    model.run([{"id": value} for value in ids], ids)
    assert {row["level"] for row in model.summary()} == {str(int(value)) for value in ids}
