"""The forecast combiner: accuracy, drift, sleeping experts, wild values, and its NumPy twin."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import nnls

import ufo_fast as uf
from ufo_fast import reference

NAN = np.nan
QUANTILES = pytest.mark.parametrize("quantile", [None, 0.5, 0.9])


def panel(rows, spreads=(1, 1.5, 2, 3, 5), seed=0):
    """Forecasts of a random walk, each with independent noise of its own spread."""
    rng = np.random.default_rng(seed)
    y = rng.standard_normal(rows).cumsum()
    return y[:, None] + rng.standard_normal((rows, len(spreads))) * spreads, y


def combine(forecasts, y, quantile=None, **options):
    model = uf.ForecastCombiner(forecasts.shape[1], quantile=quantile)
    return model, model.run(forecasts, y, **options)


def mse(predictions, y):
    return np.mean((predictions - y) ** 2)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    n=st.integers(1, 12),
    quantile=st.sampled_from([None, 0.1, 0.5]),
    asleep=st.sampled_from([0, 0.3]),
    wild_row=st.none() | st.integers(0, 10),
    weighted=st.booleans(),
    delay=st.sampled_from([0, 3]),
    seed=st.integers(0, 2**32 - 1),
)
def test_it_agrees_with_its_twin(n, quantile, asleep, wild_row, weighted, delay, seed):
    rng = np.random.default_rng(seed)
    forecasts, y = panel(50, rng.uniform(0.1, 3, n), seed)
    forecasts[25:] = forecasts[25:, ::-1] + rng.standard_normal(n)
    forecasts[:, 1:][rng.random((50, n - 1)) < asleep] = NAN
    if wild_row is not None:
        y[wild_row] = 1e6
    weights = rng.choice([0, 0.5, 3], 50) if weighted else np.ones(50)
    model = uf.ForecastCombiner(n, quantile=quantile)
    twin = reference.ForecastCombiner(n, quantile=quantile)
    for x, target, weight in zip(forecasts, y, weights, strict=True):
        # A projection that stops at its last step amplifies rounding.
        assert model.predict(x) == pytest.approx(twin.predict(x), abs=1e-5)
        model.update(x, target, weight=weight, delay=delay)
        twin.update(x, target, weight=weight, delay=delay)
    np.testing.assert_allclose(model.weights, twin.weights, atol=1e-5)
    assert (model.rounds, model.skipped_rows) == (twin.rounds, twin.skipped_rows)


def test_it_agrees_with_its_twin_where_the_bank_defers_its_writes():
    forecasts, y = panel(8, np.linspace(1, 4, 110))
    twin = reference.ForecastCombiner(110)
    for x, target in zip(forecasts, y, strict=True):
        twin.update(x, target)
    np.testing.assert_allclose(combine(forecasts, y)[0].weights, twin.weights, atol=1e-9)


def test_it_agrees_with_its_twin_while_filters_are_replaced_and_renewed():
    rng = np.random.default_rng(0)
    forecasts, y = panel(900, (0.1, 2, 2))
    forecasts[200:] = forecasts[200:, ::-1]
    # From here on only the fastest filter keeps up, so it lives long enough to be renewed.
    forecasts[400:] = y[400:, None] + np.sin(np.arange(500) / 3)[:, None] + [-2, 2, 3]
    forecasts[400:] += 0.01 * rng.standard_normal((500, 3))
    twin = reference.ForecastCombiner(3)
    expected = []
    for x, target in zip(forecasts, y, strict=True):
        expected.append(twin.predict(x))
        twin.update(x, target)
    np.testing.assert_allclose(combine(forecasts, y)[1], expected, atol=1e-6)


def test_five_pollsters_combine_well():
    datasets = pytest.importorskip("river.datasets")
    rows, y = zip(*datasets.TrumpApproval(), strict=True)
    polls = np.array([[v for name, v in row.items() if name != "ordinal_date"] for row in rows])
    assert mse(combine(polls, y)[1], y) < 0.22


@pytest.mark.parametrize("spreads", [(1, 1), (1, 1.5, 2, 3, 5), (1, 2, 1e3), np.linspace(1, 6, 30)])
def test_it_nears_the_best_mixture_of_independent_experts(spreads):
    forecasts, y = panel(4000, spreads)
    precisions = np.power(spreads, -2.0)
    model, predictions = combine(forecasts, y)
    best = forecasts @ precisions / precisions.sum()
    assert mse(predictions[1000:], y[1000:]) < 1.05 * mse(best[1000:], y[1000:])
    assert model.weights.min() >= 0
    assert model.weights.sum() == pytest.approx(1, abs=1e-14)


@QUANTILES
@pytest.mark.parametrize("seed", range(3))
def test_the_weight_follows_a_change_of_best_expert(quantile, seed):
    forecasts, y = panel(10_500, (0.5, 2, 2, 2, 2), seed)
    forecasts[10_000:] = forecasts[10_000:, ::-1]
    model, _ = combine(forecasts[:10_000], y[:10_000], quantile)
    assert model.weights[0] > 0.7
    model.run(forecasts[10_000:], y[10_000:])
    assert model.weights[4] > 0.6


@pytest.mark.parametrize("quantile", [0.1, 0.5, 0.9])
def test_quantiles_cover_their_level(quantile):
    forecasts, y = panel(5000, (1, 1, 2))
    _, predictions = combine(forecasts + np.array([-5, 5, 0]), y, quantile)
    assert np.mean(y <= predictions) == pytest.approx(quantile, abs=0.02)


@QUANTILES
def test_constant_forecasts_converge_on_a_target_between_them(quantile):
    _, predictions = combine(np.tile([950, 1060], (200, 1)), np.full(200, 1000), quantile)
    assert predictions[0] == pytest.approx(1005, abs=1e-10)
    assert predictions[-1] == pytest.approx(1000, abs=1e-4)


@QUANTILES
@pytest.mark.parametrize(("unit", "offset"), [(1e-6, 0), (1e6, 1e9), (1e-170, 0), (1e170, 0)])
def test_units_and_offsets_do_not_matter(quantile, unit, offset):
    forecasts, y = panel(2000)
    _, moved = combine(forecasts * unit + offset, y * unit + offset, quantile)
    _, expected = combine(forecasts, y, quantile)
    np.testing.assert_allclose((moved - offset) / unit, expected, atol=1e-6)


@QUANTILES
@pytest.mark.parametrize("value", [1e3, 1e6, 1e20, -1.7e308])
@pytest.mark.parametrize("row", [0, 1, 500])
@pytest.mark.parametrize("place", ["forecast", "target"])
def test_one_wild_value_is_set_aside(quantile, value, row, place):
    forecasts, y = panel(2500)
    _, clean = combine(forecasts, y, quantile)
    (forecasts[:, 0] if place == "forecast" else y)[row] = value
    model, predictions = combine(forecasts, y, quantile)
    assert model.skipped_rows == 1
    for rows in (slice(501, 601), slice(2000, None)):
        assert mse(predictions[rows], y[rows]) < 1.1 * mse(clean[rows], y[rows])


@pytest.mark.parametrize("unit", [1e-3, 1e3])
def test_it_follows_a_lasting_change_of_scale(unit):
    forecasts, y = panel(3000, (0.5, 2, 2))
    forecasts[1500:] = forecasts[1500:, ::-1] * unit
    y[1500:] *= unit
    model, predictions = combine(forecasts, y)
    assert model.weights[2] > 0.8
    assert mse(predictions[2000:], y[2000:]) < 1.1 * unit**2 / 4.5  # The best mixture's error.
    assert model.skipped_rows < 75  # Until their mean errors catch up, poor experts stray at times.


@pytest.mark.parametrize(("value", "allowed"), [(-999, 1.1), (1e20, 2)])
def test_an_expert_that_sticks_at_a_wild_value_is_dropped(value, allowed):
    forecasts, y = panel(3000)
    _, without = combine(forecasts[:, 1:], y)
    forecasts[1000:, 0] = value
    _, predictions = combine(forecasts, y)
    assert mse(predictions[2000:], y[2000:]) < allowed * mse(without[2000:], y[2000:])


def test_the_awake_experts_share_a_sleepers_weight():
    model, _ = combine(*panel(300, (1, 1, 2)))
    _, second, third = model.weights
    assert model.predict([NAN, 10, 20]) == pytest.approx(10 + 10 * third / (second + third))
    assert model.predict([None, 10, 20]) == model.predict([NAN, 10, 20])
    masked = np.ma.masked_array([5, 10, 20], [True, False, False])
    assert model.predict(masked) == model.predict([NAN, 10, 20])


def test_experts_without_weight_share_by_their_precisions_when_the_others_sleep():
    model, _ = combine(np.tile([1, 2, 3], (200, 1)), np.zeros(200))
    assert model.weights.tolist() == [1, 0, 0]
    assert model.predict([NAN, 10, 20]) == pytest.approx(
        (10 / 2**2 + 20 / 3**2) / (1 / 2**2 + 1 / 3**2)
    )


def test_it_learns_whom_to_trust_while_the_best_expert_sleeps():
    forecasts, y = panel(4000, (0.01, 1, 5))
    forecasts[::2, 0] = NAN
    _, predictions = combine(forecasts, y)
    assert mse(predictions[2000::2], y[2000::2]) < 1.2
    assert mse(predictions[2001::2], y[2001::2]) < 0.02


def test_a_row_with_every_expert_asleep_is_refused():
    model = uf.ForecastCombiner(2)
    with pytest.raises(ValueError, match="asleep"):
        model.predict([NAN, NAN])
    with pytest.raises(ValueError, match="asleep"):
        model.update([NAN, NAN], 1)
    with pytest.raises(ValueError, match=r"row 1\b.*asleep"):
        model.run([[1, 2], [NAN, NAN]], [1, 1])
    assert model.rounds == 0


@QUANTILES
def test_an_expert_that_never_wakes_gains_nothing(quantile):
    forecasts, y = panel(3000)
    model, predictions = combine(np.c_[forecasts, np.full(3000, NAN)], y, quantile)
    assert model.weights[-1] == pytest.approx(1 / 6, abs=1e-12)
    assert mse(predictions, y) < 1.03 * mse(combine(forecasts, y, quantile)[1], y)


@QUANTILES
def test_identical_experts_share_equally(quantile):
    forecasts, y = panel(3000)
    weights = combine(forecasts[:, [0, 1, 0, 4, 4]], y, quantile)[0].weights
    np.testing.assert_allclose(weights[[0, 3]], weights[[2, 4]], atol=1e-8)


@pytest.mark.parametrize("copies", [1, 3])
def test_forecasts_that_agree_are_passed_through(copies):
    forecasts, y = panel(50)
    model, predictions = combine(forecasts[:, [0] * copies], y)
    np.testing.assert_array_equal(predictions, forecasts[:, 0])
    np.testing.assert_allclose(model.weights, 1 / copies, rtol=1e-15)


def test_it_learns_after_a_long_run_of_zeros():
    forecasts, y = panel(500)
    model, _ = combine(np.zeros((100_000, 5)), np.zeros(100_000))
    np.testing.assert_array_equal(model.run(forecasts, y), combine(forecasts, y)[1])


def test_heavy_rows_count_for_more_whatever_the_unit_of_weight():
    forecasts, y = panel(4000, (0.3, 3))
    forecasts[::2] = forecasts[::2, ::-1]
    weights = np.tile([1.0, 20.0], 2000)
    model, predictions = combine(forecasts, y, weights=weights)
    assert model.weights[0] > 0.8
    assert combine(forecasts, y, weights=weights[::-1])[0].weights[0] < 0.2
    np.testing.assert_allclose(combine(forecasts, y, weights=1e9 * weights)[1], predictions)


def test_rows_that_grow_lighter_for_good_are_still_learnt():
    forecasts, y = panel(20_000, (0.3, 3))
    forecasts[19_000:] = forecasts[19_000:, ::-1]
    model, _ = combine(forecasts, y, weights=np.where(np.arange(len(y)) < 1000, 1e7, 1))
    assert model.weights[1] > 0.95


def test_late_feedback_costs_little():
    forecasts, y = panel(5000)
    late, prompt = (combine(forecasts, y, delay=delay)[1] for delay in (50, 0))
    assert mse(late[1000:], y[1000:]) < 1.05 * mse(prompt[1000:], y[1000:])


def test_it_stays_accurate_with_duplicated_and_rarely_awake_experts():
    forecasts, y = panel(200_000, (1, 2, 1))
    forecasts[np.arange(len(y)) % 5000 > 0, 2] = NAN
    _, predictions = combine(forecasts[:, [0, 0, 1, 2]], y)
    assert mse(predictions[-50_000:], y[-50_000:]) < 1.03 * 0.8


@pytest.mark.parametrize("quantile", [None, 0.01])
@pytest.mark.parametrize("seed", range(10))
def test_values_of_any_size_leave_the_weights_on_the_simplex(quantile, seed):
    rng = np.random.default_rng(seed)
    sizes = rng.choice([0, 5e-324, 1e-300, 1, 1e300, 1.7e308], rng.integers(1, 4))
    values = rng.choice(sizes, (2000, 5)) * rng.uniform(-1, 1, (2000, 5))
    weights = rng.choice([5e-324, 1, 1e308], 2000) if seed % 2 else None
    model, predictions = combine(values[:, :4], values[:, 4], quantile, weights=weights)
    assert np.isfinite(predictions).all()
    assert uf.Simplex(4).contains(model.weights)
    assert uf.from_bytes(model.to_bytes()).to_bytes() == model.to_bytes()


def walk(rows, spreads):
    """As `panel`, around 100."""
    forecasts, y = panel(rows, spreads)
    return forecasts + 100, y + 100


def late_error(forecasts, y, **options):
    return mse(combine(forecasts, y, **options)[1][len(y) // 2 :], y[len(y) // 2 :])


def test_an_expert_in_the_wrong_unit_costs_nothing():
    forecasts, y = walk(4000, (1, 10, 1))
    assert late_error(forecasts * [1, 1, 1e6], y) < 1.02 * late_error(forecasts[:, :2], y)


@pytest.mark.parametrize("spreads", [(1, 2, 4), (2, 1)])
def test_an_expert_that_is_often_wild_still_helps_when_it_is_not(spreads):
    forecasts, y = walk(20_000, spreads)
    forecasts[np.random.default_rng(1).random(len(y)) < 0.02, -1] = 1e6
    precisions = np.power(spreads, -2.0)
    assert late_error(forecasts, y) < 1.05 * (
        0.98 / precisions.sum() + 0.02 / precisions[:-1].sum()
    )


@pytest.mark.parametrize("spreads", [(1, 2, 4), (1, 2), (1, 1, 1, 2, 3)])
@pytest.mark.parametrize("failure", ["0 now and then", "0 for a while", "any size"])
def test_the_best_expert_is_asleep_whenever_it_fails(spreads, failure):
    forecasts, y = panel(6000, spreads)
    forecasts, y = forecasts + 150, y + 150
    rng = np.random.default_rng(1)
    fails = np.arange(len(y)) % 1000 > 950 if "while" in failure else rng.random(len(y)) < 0.02
    missing = forecasts.copy()
    missing[fails, 0] = NAN
    forecasts[fails, 0] += 40 + rng.lognormal(3, 2, fails.sum()) if "size" in failure else -y[fails]
    assert late_error(forecasts, y) < 1.05 * late_error(missing, y)


@pytest.mark.parametrize("spreads", [(1, 2, 4), (1, 2), (1, 1, 1, 2, 3)])
@pytest.mark.parametrize(("glitch", "rate"), [(30, 0.02), (30, 0.2), (-300, 0.2), (1e6, 0.4)])
def test_glitches_from_the_first_row_on_cost_no_more_than_gaps(spreads, glitch, rate):
    forecasts, y = panel(4000, spreads)
    fails = np.random.default_rng(1).random(len(y)) < rate
    fails[0], missing = True, forecasts.copy()
    missing[fails, 0] = NAN
    forecasts[fails, 0] += glitch
    assert late_error(forecasts, y) < 1.1 * late_error(missing, y)


def test_an_expert_that_foresaw_an_event_is_no_longer_believed_once_it_fails():
    forecasts, y = walk(4000, (1, 2, 4))
    forecasts[500, 0] += 1000
    y[500] += 1000
    forecasts[1000::50, 0] -= 500
    assert late_error(forecasts, y) < 1


@pytest.mark.parametrize("value", [-9999, 0, 1e300])
@pytest.mark.parametrize("experts", [2, 3])
def test_a_forecast_far_from_its_peers_and_its_record_is_asleep(value, experts):
    forecasts, y = panel(2000, (5, 10, 20)[:experts])
    model, _ = combine(forecasts + 1000, y + 1000)
    others = forecasts[-1, 1:] + 1000
    assert model.predict([value, *others]) == model.predict([NAN, *others])


def test_an_expert_that_alone_foresees_rare_events_is_believed():
    forecasts, y = walk(4000, (0.2, 2, 2))
    event = np.arange(len(y)) % 200 == 199
    forecasts[event, 0] += 1000
    assert late_error(forecasts, y + 1000 * event) < 10


def test_a_redundant_expert_stands_in_for_a_sleeper():
    forecasts, y = walk(3200, (1, 1, 50))
    forecasts[:, 1] = y + 1.5 * (forecasts[:, 0] - y)
    forecasts[3000:, 0] = NAN
    assert mse(combine(forecasts, y)[1][3000:], y[3000:]) < 1.05 * mse(
        forecasts[3000:, 1], y[3000:]
    )


def test_the_others_learn_to_cancel_their_biases_once_the_best_expert_is_gone():
    forecasts, y = walk(4000, (1e-3, 0.1, 0.1))
    forecasts += [0, 3, 1]
    forecasts[1000:, 0], forecasts[1000:, 2] = NAN, forecasts[1000:, 2] - 2
    assert late_error(forecasts, y) < 0.01


@pytest.mark.parametrize("row", [0, 1999])
def test_one_vast_weight_does_not_stop_learning(row):
    forecasts, y = walk(4000, (1, 5, 5))
    forecasts[2000:] = forecasts[2000:, ::-1]
    weights = np.where(np.arange(len(y)) == row, 1e9, 1)
    assert late_error(forecasts, y, weights=weights) < 1.05 * late_error(forecasts, y)


def test_many_biased_experts_come_close_to_the_best_mixture():
    biases = np.random.default_rng(1).normal(5, 5, 100)
    forecasts, y = panel(2000, np.ones(100))
    errors = forecasts + biases - y[:, None]
    best, _ = nnls(np.vstack([errors, np.full(100, 1e6)]), np.append(np.zeros(len(y)), 1e6))
    assert late_error(forecasts + biases, y) < 1.4 * np.mean((errors @ best)[1000:] ** 2)
