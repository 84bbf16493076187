"""Labels that come late, and bands of quantiles."""

import sys

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import norm

import ufo_fast as uf
from learners import MODELS_AND_BAND

LEVELS = (0.1, 0.5, 0.9)


def sticky(rows=12_000, persistence=0.9):
    """Rows, their signal, and noise whose shocks have variance 1."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 3))
    return X, X @ [1, 2, 3], lfilter([1], [1, -persistence], rng.normal(size=rows))


@pytest.mark.parametrize(
    ("persistence", "delay", "slack"),
    [(0.9, 0, 1.1), (0.9, 3, 1.25), (0.9, 48, 1.05), (0.9, 500, 1.1), (1, 5, 1.15)],
)
def test_the_error_and_the_band_are_those_of_the_best_forecast_that_far_ahead(
    persistence, delay, slack
):
    X, signal, noise = sticky(persistence=persistence)
    y, spread = signal + noise, np.sqrt(np.sum(persistence ** (2 * np.arange(delay + 1))))
    errors = (y - uf.Regressor(3).run(X, y, delay=delay))[3000:]
    assert np.mean(errors**2) < slack * spread**2

    low, high = uf.Regressor(3, quantile=[0.1, 0.9]).run(X, y, delay=delay)[3000:].T
    assert 0.75 < np.mean((low <= y[3000:]) & (y[3000:] <= high)) < 0.85
    assert np.mean(high - low) < 1.25 * 2 * norm.ppf(0.9) * spread


def test_a_late_classifier_is_not_misled_by_runs_of_labels():
    X, signal, noise = sticky()
    y = signal + noise > 0
    best = norm.cdf(signal / noise.std())
    ours = uf.Classifier(3).run(X, y, delay=48)
    losses = [-np.log(np.where(y, p, 1 - p))[3000:].mean() for p in (ours, best)]
    assert losses[0] < 1.05 * losses[1]


def test_a_late_combiner_is_not_misled_by_runs_of_errors():
    errors = lfilter([1], [1, -0.95], np.random.default_rng(0).normal(size=(12_000, 3)), axis=0)
    forecasts, y = errors * [1, 1, 2], np.zeros(len(errors))
    ours = uf.ForecastCombiner(3).run(forecasts, y, delay=48)
    assert np.mean(ours[3000:] ** 2) < 1.1 * np.mean((forecasts @ [4, 4, 1] / 9)[3000:] ** 2)


def test_a_day_predicted_at_once_is_learnt_with_each_rows_own_delay():
    X, signal, noise = sticky(rows=4800)
    y, model, errors = signal + noise, uf.Regressor(3), []
    for day in np.arange(len(y)).reshape(-1, 48):
        errors.append(y[day] - model.predict(X[day]))
        for delay, t in enumerate(day):
            model.update(X[t], y[t], delay=delay)
    assert np.mean(np.square(errors[20:])) < 1.1 * np.mean(noise[960:] ** 2)


def test_a_band_covers_its_level_when_labels_come_out_of_order():
    X, signal, noise = sticky(rows=8000, persistence=0.95)
    y, due = signal + noise, np.arange(len(X)) + np.random.default_rng(1).geometric(1 / 20, len(X))
    model, inside, learnt = uf.Regressor(3, quantile=[0.1, 0.9]), [], []
    for t, x in enumerate(X):
        low, high = model.predict(x)
        inside.append(low <= y[t] <= high)
        learnt.append(model.rounds)
        for row in np.flatnonzero(due == t):
            model.update(X[row], y[row], delay=model.rounds - learnt[row])
    assert np.mean(inside[2000:]) == pytest.approx(0.8, abs=0.035)


@pytest.mark.parametrize("make", MODELS_AND_BAND.values(), ids=MODELS_AND_BAND)
def test_any_delays_survive_a_save_and_take_bounded_memory(make):
    X, signal, _ = sticky(rows=400)
    delays = np.random.default_rng(0).choice([0, 1, 7, 100, 10**18], len(X))
    model, resumed = make(3), make(3)
    for x, y, delay in zip(X, signal > 0, delays, strict=True):
        resumed = uf.from_bytes(resumed.to_bytes())
        model.update(x, y, delay=delay)
        resumed.update(x, y, delay=delay)
    assert resumed.to_bytes() == model.to_bytes()

    model = make(3)
    model.run(np.tile(X, (10, 1)), np.tile(signal > 0, 10), delay=1000)
    assert sys.getsizeof(make(3)) < sys.getsizeof(model) < 10 * sys.getsizeof(make(3))


@pytest.mark.parametrize("delay", [-1, 0.5, np.nan])
def test_a_bad_delay_is_refused(delay):
    with pytest.raises(ValueError, match="delay must"):
        uf.Regressor(1).update([0], 0, delay=delay)


@pytest.mark.parametrize("levels", [[0.5], (0.49, 0.5, 0.51), np.linspace(0.1, 0.9, 9)])
def test_a_band_has_a_column_for_each_level_and_never_crosses(levels):
    X, signal, noise = sticky(rows=300)
    model, k = uf.Regressor(3, quantile=levels), len(levels)
    band = model.run(X, signal + noise)
    far = model.predict(100 * X)
    assert band.shape == far.shape == (300, k)
    assert (np.diff([band, far]) >= 0).all()
    np.testing.assert_array_equal(model.predict(100 * X[0]), far[0])
    assert model.predict(X[:0]).shape == (0, k)

    lines = X[:9] / 2 @ model.coefficients.T + model.intercept
    np.testing.assert_allclose(model.predict(X[:9] / 2), np.sort(lines))
    copy = uf.from_bytes(model.to_bytes())
    assert copy.quantile == eval(repr(copy), vars(uf)).quantile == tuple(levels)


def test_a_band_is_its_quantiles_sorted():
    X, signal, noise = sticky(rows=500)
    alone = [uf.Regressor(3, quantile=level).run(X, signal + noise, delay=4) for level in LEVELS]
    band = uf.Regressor(3, quantile=LEVELS).run(X, signal + noise, delay=4)
    np.testing.assert_array_equal(band, np.sort(np.transpose(alone)))


@pytest.mark.parametrize(
    "levels",
    [
        [],
        [0.9, 0.1],
        [0.5, 0.5],
        [0, 0.5],
        [0.1, np.nan],
        [[0.1, 0.9]],
        np.linspace(0.1, 0.9, 1001),
    ],
)
def test_bad_levels_are_refused(levels):
    with pytest.raises(ValueError, match="quantile must"):
        uf.Regressor(3, quantile=levels)


def test_a_combiner_keeps_one_level():
    with pytest.raises(ValueError, match="quantile must"):
        uf.ForecastCombiner(3, quantile=LEVELS)


def test_the_band_plot_pairs_levels_from_the_outside_in():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    band = np.arange(5) + np.arange(20)[:, None]
    ax = uf.plot.band(band, band[:, 0], figure.subplots(), quantile=[0.05, 0.25, 0.5, 0.75, 0.95])
    legend = {text.get_text() for text in ax.get_legend().get_texts()}
    assert legend == {"5% to 95%", "25% to 75%", "50%", "target"}
    heights = [area.get_paths()[0].vertices[:, 1] for area in ax.collections]
    assert [(each.min(), each.max()) for each in heights] == [(0, 23), (1, 22)]
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), band[:, 2])
    with pytest.raises(ValueError, match=r"y must have shape \(20,\)"):
        uf.plot.band(band, [1, 2], ax)
