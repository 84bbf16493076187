"""The regressor and the classifier: their twins, their accuracy, and the data that breaks peers."""

import struct
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ufo_fast as uf
from ufo_fast.reference import linear as twins

KINDS = ["mean", 0.1, 0.5, 0.9, "label"]
each_kind = pytest.mark.parametrize("kind", KINDS)
WILD = [1e3, 1e6, 1e20]


def build(kind, columns, module=uf):
    if kind == "label":
        return module.Classifier(columns)
    return module.Regressor(columns, quantile=None if kind == "mean" else kind)


def predictions(kind, X, y, **options):
    return build(kind, X.shape[1]).run(X, y, **options)


def served(model, x):
    return getattr(model, "predict_proba", model.predict)(x)


def errors(kind, X, y):
    """Each row's progressive loss."""
    p = predictions(kind, X, y)
    if kind == "label":
        return -np.log(np.where(y == 1, p, 1 - p))
    return (y - p) ** 2 if kind == "mean" else np.maximum(kind * (y - p), (kind - 1) * (y - p))


def features(rows=2500, columns=8, seed=0):
    """Rows, and a linear signal in them."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, columns))
    return X, X @ (rng.uniform(0.5, 1.5, columns) * rng.choice([-1, 1], columns))


def targets(kind, signal, noise=0.3):
    rng = np.random.default_rng(len(signal))
    if kind == "label":
        return (signal + rng.logistic(size=len(signal)) > 0).astype(float)
    return signal + noise * rng.standard_normal(len(signal))


def stream(kind, **shape):
    X, signal = features(**shape)
    return X, targets(kind, signal)


def late(losses):
    return losses[-500:].mean()


def assert_twins_agree(kind, X, y, weights, widen_at=None, delays=(0,)):
    """Before row `widen_at`, both models lack the last column."""
    width = X.shape[1] - (widen_at is not None)
    model, twin = build(kind, width), build(kind, width, twins)
    ours, theirs = [], []
    for t, weight in enumerate(weights):
        if t == widen_at:
            width += 1
            model.add_column()
            twin.add_column()
        for each, seen in (model, ours), (twin, theirs):
            seen.append(served(each, X[t, :width]))
            each.update(X[t, :width], y[t], weight=weight, delay=delays[t % len(delays)])
    np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-6)
    np.testing.assert_allclose(model.coefficients, twin.coefficients, rtol=1e-6, atol=1e-6)
    assert model.intercept == pytest.approx(twin.intercept, rel=1e-6, abs=1e-6)
    assert (model.rounds, model.skipped_rows) == (twin.rounds, twin.skipped_rows)


@settings(max_examples=15)
@given(
    kind=st.sampled_from([*KINDS, (0.2, 0.5, 0.6)]),
    delays=st.sampled_from([(0,), (1,), (5,), (70,), (0, 9, 2, 30)]),
    columns=st.integers(1, 20),
    seed=st.integers(0, 1000),
    whole=st.booleans(),
    weighted=st.booleans(),
    wild_at=st.none() | st.integers(0, 149),
    widen_at=st.none() | st.integers(0, 149),
)
def test_rust_matches_the_twin(kind, delays, columns, seed, whole, weighted, wild_at, widen_at):
    X, y = stream(kind, rows=150, columns=columns + (widen_at is not None), seed=seed)
    if whole:
        X = X.round()
    if wild_at is not None:
        X[wild_at, 0] = 1e3
    weights = np.random.default_rng(seed).choice([0, 0.2, 1, 30] if weighted else [1], len(y))
    assert_twins_agree(kind, X, y, weights, widen_at, delays)


@pytest.mark.parametrize("kind", ["mean", "label"])
@pytest.mark.parametrize("columns", [31, 63, 98, 99, 130, 260])
def test_rust_matches_the_twin_where_the_bank_defers_its_writes(kind, columns):
    X, y = stream(kind, rows=30, columns=columns + 1)
    assert_twins_agree(kind, X, y, np.ones(len(X)), widen_at=20)


@pytest.mark.parametrize("kind", ["mean", 0.9, "label"])
def test_rust_matches_the_twin_through_changes(kind):
    X, signal = features(rows=900, columns=2)
    signal[500:] *= -3
    X[0, 0] = 1e4
    X[700:, 1] *= 1e3
    y = targets(kind, signal)
    y[1] *= 1 if kind == "label" else 1e3
    assert_twins_agree(kind, X, y, np.ones(len(X)))


@pytest.mark.parametrize("kind", ["mean", 0.9])
def test_rust_matches_the_twin_on_which_rows_are_wild(kind):
    X, y = stream(kind, rows=500, columns=2)
    flag = np.arange(len(y)) % 70 == 69
    y[[300, 320]] = -1000, 2500
    X[[250, 400, 401], 0] = 15
    assert_twins_agree(kind, np.c_[X, flag], y + 500 * flag, np.ones(len(y)))


@each_kind
@pytest.mark.parametrize("unit", [1e-200, 1e-6, 1e6, 1e200])
def test_units_and_offsets_change_no_prediction(kind, unit):
    X, y = stream(kind, columns=5)
    X = np.column_stack([X, X[:, 0].round(), X[:, 1] > 1, np.arange(len(X))])
    X[1001, 2] = np.nextafter(X[1000, 2], 9)  # An offset rounds this step away.
    moved = (X + np.array([*[1000] * 7, 1.7e9])) * [unit, -1 / unit, 3, 1, 1, 0.1, -7, 1]
    unit, origin = (1, 0) if kind == "label" else (unit, 500)
    after = predictions(kind, moved, (y + origin) * unit) / unit - origin
    assert np.abs(after - predictions(kind, X, y))[1:].max() < 1e-6 * y.std()


@each_kind
def test_only_the_ratios_of_weights_matter(kind):
    X, y = stream(kind, rows=500)
    weights = np.random.default_rng(0).uniform(0.1, 3, len(y))
    expected = predictions(kind, X, y, weights=weights)
    for unit in 1e-300, 1e300:
        actual = predictions(kind, X, y, weights=weights * unit)
        np.testing.assert_allclose(actual, expected, atol=1e-8)


@pytest.mark.parametrize(("kind", "expected"), [("mean", 0.75), ("label", 0.75), (0.5, 1.0)])
def test_a_heavier_row_counts_for_more(kind, expected):
    y = np.random.default_rng(0).integers(0, 2, 6000)
    p = predictions(kind, np.zeros((len(y), 1)), y, weights=1 + 2 * y)
    assert late(p) == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("kind", ["mean", 0.5, "label"])
def test_coefficients_are_the_true_ones_and_give_the_prediction(kind):
    X = features(rows=20_000, columns=3)[0] * [1e-3, 1, 50] + [0, 1, 100]
    truth = np.array([900, -1.5, 0.02])
    model = build(kind, 3)
    model.run(X, targets(kind, X @ truth - 1))
    np.testing.assert_allclose(model.coefficients, truth, rtol=0.07)
    assert model.intercept == pytest.approx(-1, abs=0.15)
    line = X[:50] @ model.coefficients + model.intercept
    expected = 1 / (1 + np.exp(-line)) if kind == "label" else line
    np.testing.assert_allclose(served(model, X[:50]), expected, atol=1e-12)


def test_untrained_models_are_neutral():
    assert uf.Regressor(2).predict([1e300, -5]) == 0
    assert uf.Classifier(2).predict_proba([1e300, -5]) == 0.5


@pytest.mark.parametrize(("rows", "tolerance"), [(300, 1e-3), (1000, 1e-9)])
def test_a_trained_regressor_extrapolates(rows, tolerance):
    X, signal = features(rows=rows, columns=1)
    model = uf.Regressor(1)
    model.run(X, signal)
    assert model.predict([1e7]) == pytest.approx(1e7 * signal[0] / X[0, 0], rel=tolerance)


def test_close_first_rows_give_no_wild_prediction():
    X = np.array([[0], [1e-6], [1], [-1]])
    assert np.abs(predictions("mean", X, [0, 1, 0.5, 0.2])).max() < 2


NOISES = {
    "normal": lambda rng, X: rng.standard_normal(len(X)),
    "faint": lambda rng, X: 0.01 * rng.standard_normal(len(X)),
    "skewed": lambda rng, X: rng.lognormal(size=len(X)),
    "heavy-tailed": lambda rng, X: rng.standard_t(2, len(X)),
    "uneven": lambda rng, X: np.exp(X[:, 0] / 2) * rng.standard_normal(len(X)),
    "wandering": lambda rng, X: 0.1 * rng.standard_normal(len(X)).cumsum(),
}


@pytest.mark.parametrize("level", [0.1, 0.5, 0.9])
@pytest.mark.parametrize("noise", NOISES)
def test_quantiles_cover_their_level(level, noise):
    X, signal = features()
    y = signal + NOISES[noise](np.random.default_rng(1), X)
    assert np.mean(y <= predictions(level, X, y)) == pytest.approx(level, abs=0.03)


@pytest.mark.parametrize("level", [0.1, 0.5, 0.9])
def test_quantiles_of_counts_cover_their_level_but_for_ties(level):
    X, signal = features()
    y = np.random.default_rng(1).poisson(np.exp(signal / 4))
    p = predictions(level, X, y)
    assert np.mean(y < p - 1e-9) - 0.03 < level < np.mean(y <= p + 1e-9) + 0.03


@pytest.mark.parametrize("level", [0.01, 0.1, 0.5, 0.9, 0.99])
@pytest.mark.parametrize("seed", range(6))
def test_quantiles_come_close_to_the_best_pinball_loss(level, seed):
    X, signal = features(rows=4000, seed=seed)
    y = targets(level, signal, noise=0.05)
    best = y - signal - np.quantile(y - signal, level)
    least = np.maximum(level * best, (level - 1) * best)
    assert errors(level, X, y)[2000:].mean() < 1.25 * least[2000:].mean()


@pytest.mark.parametrize("kind", ["mean", "label"])
def test_the_loss_comes_close_to_that_of_the_truth(kind):
    X, signal = features()
    y = targets(kind, signal)
    least = np.logaddexp(0, (1 - 2 * y) * signal) if kind == "label" else (y - signal) ** 2
    assert late(errors(kind, X, y)) < 1.03 * late(least)


@pytest.mark.parametrize("persistence", [0.6, 1])
@pytest.mark.parametrize("size", [0.1, 1])
def test_residuals_that_persist_are_used(persistence, size):
    X, signal = features()
    shocks = size * np.random.default_rng(1).standard_normal(len(X))
    noise = np.convolve(shocks, persistence ** np.arange(len(X)))[: len(X)]
    assert late(errors("mean", X, signal + noise)) < 1.1 * late(shocks**2)


@each_kind
def test_constant_equal_and_late_columns_do_no_harm(kind):
    X, signal = features()
    flag = np.arange(len(X)) >= 800
    wider, y = np.column_stack([X, np.full(len(X), 7), X[:, 0], flag]), signal + 3 * flag
    y = targets(kind, y)
    assert np.abs(predictions(kind, wider, y)).max() < 2 * np.abs(y).max()
    assert late(errors(kind, wider, y)) < 1.2 * late(errors(kind, X, targets(kind, signal + 3)))


@pytest.mark.parametrize(
    ("kind", "place"), [(k, p) for k in KINDS for p in ("x", "y") if (k, p) != ("label", "y")]
)
@pytest.mark.parametrize("row", [0, 1, 500])
@pytest.mark.parametrize("value", WILD)
def test_one_wild_value_does_no_lasting_harm(kind, place, row, value):
    X, y = stream(kind)
    clean = errors(kind, X, y)
    (X[:, 0] if place == "x" else y)[row] = value
    spoilt = errors(kind, X, y)
    assert late(spoilt) < 1.2 * late(clean)
    if row == 500:
        assert spoilt[501:601].mean() < 1.2 * clean[501:601].mean()


@pytest.mark.parametrize("kind", ["mean", 0.9])
@pytest.mark.parametrize("place", ["x", "y"])
@pytest.mark.parametrize("value", [300, 1e9])
def test_one_wild_value_in_the_first_rows_is_soon_forgotten(kind, place, value):
    clean = errors(kind, *stream(kind, rows=250))[50:].mean()
    for row in range(17):
        X, y = stream(kind, rows=250)
        (X[:, 0] if place == "x" else y)[row] = value
        assert errors(kind, X, y)[50:].mean() < 1.3 * clean, row


def test_rows_that_always_shrink_start_it_again_only_once():
    X, y = stream("mean", rows=60, columns=2)
    X = np.c_[X, 0.5 ** np.arange(60)]
    model = uf.Regressor(3)
    for x, target in zip(X, y, strict=True):
        model = uf.from_bytes(model.to_bytes())
        model.update(x, target)
    assert model.skipped_rows == 1
    assert_twins_agree("mean", X, y, np.ones(60))


@pytest.mark.parametrize("kind", KINDS[:-1])
@pytest.mark.parametrize(("place", "value"), [("x", 15), ("x", -40), ("y", 120)])
def test_a_wrong_value_inside_the_outer_fence_does_no_harm(kind, place, value):
    X, y = stream(kind)
    clean = errors(kind, X, y)
    (X[:, 0] if place == "x" else y)[500] = value
    assert errors(kind, X, y)[501:601].mean() < 1.2 * clean[501:601].mean()


@pytest.mark.parametrize("kind", KINDS[:-1])
def test_a_far_row_that_fits_the_line_is_learnt(kind):
    X, _ = features()
    X[500, 0] = 15
    model = build(kind, 8)
    model.run(X, targets(kind, X.sum(axis=1)))
    assert model.skipped_rows == 0


def test_a_heavy_tail_is_not_taken_for_wild():
    X, _ = features(rows=20_000, columns=2)
    model = uf.Regressor(2)
    model.run(X, np.random.default_rng(1).lognormal(sigma=1.5, size=len(X)))
    assert model.skipped_rows <= 2


@pytest.mark.parametrize(
    ("kind", "effect"), [("mean", 1e6), ("mean", -1e4), *((kind, 1e3) for kind in KINDS[:-1])]
)
def test_a_rare_flag_with_a_vast_effect_is_learnt(kind, effect):
    X, y = stream(kind, rows=9000, columns=3)
    flag = np.arange(len(y)) % 300 == 299
    model = build(kind, 4)
    model.run(np.c_[X, flag], y + effect * flag)
    assert model.skipped_rows <= 1
    assert model.coefficients[-1] == pytest.approx(effect, rel=0.05)


@each_kind
def test_wild_rows_are_counted(kind):
    X, y = stream(kind)
    X[[500, 900, 1300], [0, 3, 0]] = WILD
    model = build(kind, 8)
    model.run(X, y)
    assert (model.rounds, model.skipped_rows) == (2500, 3)


@each_kind
@pytest.mark.parametrize("factor", [1e-3, 1e3])
def test_a_column_that_changes_its_unit_for_good_is_followed(kind, factor):
    X, y = stream(kind)
    clean = errors(kind, X, y)
    X[1000:, 0] *= factor
    assert late(errors(kind, X, y)) < 1.2 * late(clean)


@pytest.mark.parametrize("kind", ["mean", 0.1, 0.9])
def test_a_column_that_shrinks_anywhere_in_a_block_is_followed(kind):
    for row in range(1040, 1110):
        X, signal = features(columns=3, seed=row)
        y = targets(kind, signal, noise=0.01)
        clean = errors(kind, X, y)
        X[row:, 0] *= 1e-3
        assert errors(kind, X, y)[1700:2000].mean() < 2 * clean[1700:2000].mean()


@pytest.mark.parametrize("kind", KINDS[:-1])
def test_a_target_that_jumps_for_good_is_followed(kind):
    X, y = stream(kind)
    clean = errors(kind, X, y)
    y[1000:] += 1e6
    assert late(errors(kind, X, y)) < 1.2 * late(clean)


@each_kind
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("noise", [0.01, 0.3])
def test_coefficients_that_change_sign_are_followed(kind, seed, noise):
    X, signal = features(seed=seed)
    # The clean run has the new coefficients throughout, so both meet the same rows.
    clean = errors(kind, X, targets(kind, signal, noise))
    signal[:1000] *= -1
    flipped = errors(kind, X, targets(kind, signal, noise))
    assert np.median(flipped[1500:1700]) < 1.75 * np.median(clean[1500:1700])


def test_a_classifier_of_sharp_classes_regains_its_confidence():
    losses = []
    for seed in range(20):
        X, signal = features(rows=2700, seed=seed)
        clean = errors("label", X, signal > 0)
        signal[: 2000 - 3 * seed] *= -1
        losses.append([errors("label", X, signal > 0)[2500:].mean(), clean[2500:].mean()])
    flipped, clean = np.mean(losses, axis=0)
    assert flipped < 1.6 * clean


@each_kind
@pytest.mark.parametrize("before", [0, 1000])
def test_real_data_is_learnt_after_100000_rows_of_zeros(kind, before):
    X, y = stream(kind)
    idle = np.zeros((100_000, 8))
    losses = errors(kind, np.r_[X[:before], idle, X], np.r_[y[:before], idle[:, 0], y])
    assert late(losses) < 1.2 * late(errors(kind, X, y))


@each_kind
def test_a_column_at_rest_leaves_no_subnormal_number(kind):
    X, y = stream(kind, rows=30_000, columns=2)
    X[50:, 1] = X[0, 1]
    model = build(kind, 2)
    model.run(X, y)
    sizes = np.abs(output_numbers(model))
    assert not np.any((sizes > 0) & (sizes < 1e-300))


@each_kind
def test_a_new_column_loses_nothing_and_is_learnt(kind):
    X, signal = features()
    new = features(seed=1)[0][:, 0] * (np.arange(len(X)) >= 1000)
    wider, y = np.column_stack([X, new]), targets(kind, signal + 2 * new)
    model = build(kind, 8)
    model.run(X[:1000], y[:1000])
    before = served(model, X[:20])
    model.add_column()
    np.testing.assert_array_equal(served(model, wider[:20]), before)
    expected = predictions(kind, wider, y)[1000:]
    np.testing.assert_allclose(model.run(wider[1000:], y[1000:]), expected, atol=1e-8)
    assert model.coefficients[-1] == pytest.approx(2, rel=0.25)


@each_kind
def test_a_value_too_large_to_subtract_is_refused(kind):
    model = build(kind, 1)
    model.update([-1e300], 1)
    before = model.to_bytes()
    with pytest.raises(OverflowError, match="at most 1e300"):
        model.update([1.7e308], 1)
    assert model.to_bytes() == before


def assert_plays_on(model, X, y, weights):
    """Every row is learnt, every answer is finite or refused, and the state still loads."""
    for x, target, weight in zip(X, y, weights, strict=True):
        model.update(x, target, weight=weight)
        try:
            assert np.isfinite(served(model, x))
        except OverflowError:
            assert isinstance(model, uf.Regressor)
    assert uf.from_bytes(model.to_bytes()).to_bytes() == model.to_bytes()


EXTREMES = np.array([0, 5e-324, 1e-300, 3e-300, 1e-150, 1, 1 + 2e-16, 1e20, 1e150, 1e300])


@pytest.mark.parametrize("kind", [*KINDS, 5e-324, 1 - 1e-16])
@given(seed=st.integers(0, 10**6), kinds=st.integers(1, 10), rising=st.booleans())
def test_any_finite_rows_leave_a_sound_state(kind, seed, kinds, rising):
    rng = np.random.default_rng(seed)
    table = rng.choice(rng.choice(EXTREMES, kinds), (300, 5))
    if rising:
        table[:, rng.integers(5)] = np.geomspace(1e-300, 1e300, 300) / 2
    table[:, :4] *= rng.choice([-1, 1], (300, 4))
    y = table[:, 3] > 0 if kind == "label" else table[:, 3]
    assert_plays_on(build(kind, 3), table[:, :3], y, table[:, 4])


def output_numbers(model):
    """The numbers before the mean loss, which ends the saved bytes: covariances, mixer, offsets."""
    dim = model.n_features + 1
    count = 8 * (dim * (dim + 1) // 2 + 7) + 11
    return np.frombuffer(model.to_bytes()[-20 - 8 * count : -20], "<f8")


def places_of_numbers(model):
    """Where the numbers start in the saved bytes, from the columns on."""
    size, dim = len(model.to_bytes()) - 4, model.n_features + 1
    tail = output_numbers(model).nbytes + 8 + 16
    head = 8 * (10 * (dim - 1) + 8 * (dim + 2))
    counts = 3  # The history's rows, and its number of snapshots.
    return [
        *range(size - tail, size, 8),
        *range(size - tail - counts - head, size - tail - counts, 8),
    ]


@pytest.mark.parametrize("kind", ["mean", 0.9, "label"])
def test_whatever_saved_numbers_load_play_on(kind):
    X, y = stream(kind, rows=200, columns=2)
    model = build(kind, 2)
    model.run(X, y)
    body, loaded = model.to_bytes()[:-4], 0
    for place in places_of_numbers(model):
        for value in 0, 5e-324, -1e7, 1e14, -1e100, 1e100, 1e300, np.inf, np.nan:
            altered = body[:place] + struct.pack("<d", value) + body[place + 8 :]
            try:
                other = uf.from_bytes(altered + struct.pack("<I", zlib.crc32(altered)))
            except ValueError:
                continue
            loaded += 1
            assert np.isfinite(value)
            assert_plays_on(other, X[:3] * 5, y[:3], [1, 1e9, 1])
            other.update(X[0], y[0])
            assert np.isfinite(other.run(X[:60], y[:60])).all()
            uf.from_bytes(other.to_bytes())
    assert loaded > 500
