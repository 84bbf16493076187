"""Heavy tails, rare events, row weights and extrapolation, checked against batch solutions."""

import sys

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, QuantileRegressor, Ridge

import ufo_fast as uf

ROWS = 300_000


def noise_columns(rows=ROWS):
    rng = np.random.default_rng(0)
    return rng, rng.normal(size=(rows, 5))


def later(values):
    return values[len(values) // 2 :]


def running_mean(y):
    return np.append(0, y.cumsum()[:-1] / np.arange(1, len(y)))


def pinball(errors, level):
    return np.maximum(level * errors, (level - 1) * errors).mean()


def still_rows(rows=6000):
    """Correlated columns in their own units, and a line through them."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 4)) @ rng.normal(size=(4, 4)) * [1, 100, 0.01, 5] + [0, 500, 1, -3]
    return rng, X, X @ [1, 0.01, -50, 0.1]


def test_on_still_data_the_mean_is_that_of_batch_ridge():
    rng, X, signal = still_rows()
    y, weights = signal + rng.normal(size=len(X)), rng.uniform(0.2, 3, len(X))
    model = uf.Regressor(4)
    model.run(X, y, weights=weights)
    ridge = Ridge(alpha=1e-9).fit(X, y, weights)
    assert np.std(model.predict(X) - ridge.predict(X)) < 0.02


@pytest.mark.parametrize("level", [0.1, 0.5, 0.9])
def test_on_still_data_a_quantile_is_that_of_quantile_regression(level):
    rng, X, _ = still_rows(3000)
    X[:, 0] = rng.random(len(X))
    y = X @ [1, 0.01, -50, 0.1] + (0.2 + 2 * X[:, 0]) * rng.normal(size=len(X))
    model = uf.Regressor(4, quantile=level)
    model.run(X, y)
    batch = QuantileRegressor(quantile=level, alpha=0, solver="highs-ipm").fit(X, y)
    assert model.coefficients[0] == pytest.approx(batch.coef_[0], abs=0.25)
    assert pinball(y - model.predict(X), level) < 1.01 * pinball(y - batch.predict(X), level)


@pytest.mark.parametrize("weight", [0.5, 50])
def test_on_still_data_a_classifier_is_weighted_logistic_regression(weight):
    rng = np.random.default_rng(0)
    y = rng.random(30_000) < 0.01
    X, weights = rng.normal(size=(30_000, 3)) + y[:, None], np.where(y, weight, 0.5)
    model = uf.Classifier(3)
    model.run(X, y, weights=weights)
    batch = LogisticRegression().fit(X, y, 1e6 * weights)  # Too heavy for the penalty to count.
    np.testing.assert_allclose(model.coefficients, batch.coef_[0], atol=0.08)
    assert model.intercept == pytest.approx(batch.intercept_[0], abs=0.25)


@pytest.mark.parametrize(
    ("draw", "tolerance"),
    [
        (lambda r: (r.random(ROWS) < 0.01) * r.lognormal(6, 1.5, ROWS), 0.15),
        (lambda r: r.lognormal(0, 2, ROWS), 0.05),
        (lambda r: (r.random(ROWS) < 0.001) * r.gamma(2, 500, ROWS), 0.15),
    ],
    ids=["claims", "lognormal", "rare"],
)
def test_a_tail_that_keeps_coming_is_data(draw, tolerance):
    rng, X = noise_columns()
    y = draw(rng)
    ours, peer = later(uf.Regressor(5).run(X, y)), later(running_mean(y))
    assert ours.mean() == pytest.approx(peer.mean(), rel=tolerance)
    assert np.mean((ours - later(y)) ** 2) < 1.02 * np.mean((peer - later(y)) ** 2)


def test_far_quantiles_have_their_rates_in_both_tails():
    rng, X = noise_columns(150_000)
    y, levels = rng.exponential(size=len(X)), [0.001, 0.005, 0.01, 0.99, 0.995, 0.999]
    band, y = later(uf.Regressor(5, quantile=levels).run(X, y)), later(y)
    for level, predictions in zip(levels, band.T, strict=True):
        beyond = y > predictions if level > 0.5 else y < predictions
        assert 0.7 < beyond.mean() / min(level, 1 - level) < 1.4
        assert pinball(y - predictions, level) < 1.1 * pinball(y - np.quantile(y, level), level)


@pytest.mark.parametrize(("quantile", "first"), [(0.9, 0), (0.9, 1999), (0.1, 100), (None, 1999)])
def test_a_rare_event_seen_twice_is_never_forgotten(quantile, first):
    rng, X = noise_columns(80_000)
    flag = np.arange(len(X)) % 2000 == first
    y = X.sum(axis=1) + rng.normal(size=len(X)) + 1e5 * flag
    errors = np.abs(y - uf.Regressor(6, quantile=quantile).run(np.c_[X, flag], y))
    assert errors[flag][2:].max() < 10
    assert errors[~flag][200:].max() < 10


def test_a_small_change_is_followed_long_after_the_noise_has_fallen():
    rng, X = noise_columns(12_000)
    t = np.arange(len(X))
    y = X[:, 0] * np.where(t < 10_000, 1, 1.02) + rng.normal(0, np.where(t < 2000, 1, 1e-3))
    assert np.std((y - uf.Regressor(5).run(X, y))[10_500:]) < 1.1e-3


def test_rows_of_tiny_weight_change_nothing():
    x, light = np.random.default_rng(0).normal(size=1200), np.arange(1200) >= 1000
    model = uf.Regressor(1)
    model.run(x[:, None], np.where(light, -2, 2) * x, weights=np.where(light, 1e-12, 1))
    assert model.coefficients[0] == pytest.approx(2, abs=1e-3)


@pytest.mark.parametrize("row", [0, 999])
def test_one_vast_weight_does_not_stop_learning(row):
    x, t = np.random.default_rng(0).normal(size=1200), np.arange(1200)
    model = uf.Regressor(1)
    model.run(x[:, None], np.where(t < 1000, 2, -2) * x, weights=np.where(t == row, 1e9, 1))
    assert model.coefficients[0] == pytest.approx(-2, abs=0.01)


@pytest.mark.parametrize("held", [lambda s: s, lambda s: s - 1, lambda s: 1 + 1e9 * (s - 1)])
def test_rounding_noise_is_no_unit(held):
    rng = np.random.default_rng(0)
    s, x = held(rng.dirichlet([1, 1, 1], 2000).sum(1)), rng.normal(size=2000)
    model = uf.Regressor(2)
    model.run(np.c_[x, s], 2 * x)
    assert model.predict([1, 0.999]) == pytest.approx(2, abs=0.01)


def test_a_column_that_starts_as_rounding_noise_is_learnt():
    s = np.sin(2 * np.pi * np.repeat([6, 12, 1, 2, 3], 200) / 12)
    y = 10 + 3 * s + np.random.default_rng(0).normal(size=1000)
    errors = uf.Regressor(1).run(s[:, None], y) - y
    assert np.abs(errors[1:]).max() < 6
    assert np.mean(errors[700:] ** 2) < 1.1


def test_a_well_determined_slope_extrapolates():
    line = uf.Regressor(1)
    line.run(np.arange(10)[:, None], 2 * np.arange(10) + 1)
    assert line.predict([100]) == pytest.approx(201, rel=0.02)

    X, classifier = np.random.default_rng(0).random((5000, 2)), uf.Classifier(2)
    classifier.run(X, X[:, 0] > X[:, 1])
    np.testing.assert_allclose(classifier.predict_proba([[5, 2], [2, 5]]), [1, 0], atol=1e-6)


def test_a_small_difference_of_large_columns_is_learnt():
    rng = np.random.default_rng(0)
    start, duration = 1.7e9 + 600 * np.arange(6000), rng.exponential(60, 6000)
    y = 0.2 * duration + rng.normal(size=6000)
    errors = uf.Regressor(2).run(np.c_[start, start + duration], y) - y
    assert np.mean(later(errors) ** 2) < 1.1


def test_as_many_rows_as_coefficients_throw_no_prediction_far():
    rng = np.random.default_rng(0)
    for X in rng.normal(size=(1000, 10, 3)):
        assert np.abs(uf.Regressor(3).run(X, X[:, 0] + rng.normal(size=10))).max() < 25


@pytest.mark.parametrize("seed", range(8))
def test_heavy_tailed_parts_and_their_total_extrapolate_together(seed):
    rng = np.random.default_rng(seed)
    parts = rng.lognormal(0, 2, (4000, 2))
    y = parts @ [30, 20] + rng.normal(size=4000) + 1000 * (np.arange(4000) > 500)
    errors = uf.Regressor(3).run(np.c_[parts, parts.sum(axis=1)], y) - y
    assert np.mean(errors[700:] ** 2) < 2


@pytest.mark.parametrize("delay", [1000, 5000])
def test_a_rare_class_keeps_its_rate_when_labels_are_late(delay):
    rng, X = noise_columns(60_000)
    y = rng.logistic(size=len(X)) < X[:, 0] - 5
    assert later(uf.Classifier(5).run(X, y, delay=delay)).mean() == pytest.approx(y.mean(), rel=0.1)


def test_a_small_regressor_is_small():
    assert sys.getsizeof(uf.Regressor(2)) <= 4000
