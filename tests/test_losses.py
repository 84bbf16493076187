"""Each loss against its formula in NumPy."""

import pickle
import weakref

import numpy as np
import pytest
from scipy.special import expit

import ufo_fast as uf
from learners import SHAPES, make_domain
from loss_table import LOSS_KINDS, each_loss, labels

ROUNDS = 12


def arrays_for(name, dim, rounds=ROUNDS):
    rng = np.random.default_rng(dim)
    return LOSS_KINDS[name].arrays(2 * rng.normal(size=(rounds, dim)), rng.normal(size=rounds))


def build(name, arrays, l2=0.0, **options):
    return LOSS_KINDS[name].build(*arrays, l2=l2, **options)


def table(losses, x):
    return [(losses.value(t, x), *losses.gradient(t, x)) for t in range(len(losses))]


def test_the_table_has_every_loss():
    assert set(LOSS_KINDS) == set(uf.losses.__all__) - {"Loss", "Custom"}


@each_loss()
@pytest.mark.parametrize("l2", [0.0, 0.3])
@pytest.mark.parametrize("dim", [1, 3, 8, 21])
def test_values_and_gradients(name, l2, dim):
    arrays, x = arrays_for(name, dim), np.linspace(0.2, 0.9, dim)
    losses = build(name, arrays, l2)
    values, gradients = LOSS_KINDS[name].by_formula(arrays, l2, x)
    assert (len(losses), losses.dim, losses.l2) == (ROUNDS, dim, l2)
    assert losses.strong_convexity == l2 + (name == "Quadratic")
    np.testing.assert_allclose(table(losses, x), np.c_[values, gradients], rtol=1e-12, atol=1e-14)
    assert losses.values(x).tolist() == [losses.value(t, x) for t in range(ROUNDS)]


def test_at_a_kink_the_derivative_is_from_the_right():
    X, x = [[2.0], [-2.0]], [0.5]

    def slopes(losses):
        return [losses.gradient(t, x)[0] / X[t][0] for t in range(2)]

    assert slopes(uf.losses.Absolute(X, [1, -1])) == [1, 1]
    assert slopes(uf.losses.Quantile(X, [1, -1], 0.75)) == [0.25, 0.25]
    assert slopes(uf.losses.Hinge(X, [1, -1])) == [0, 1]


@pytest.mark.parametrize("margin", [-1e200, -800.0, -40.0, -1e-9, 0.0, 40.0, 700.0, 1e200])
def test_logistic_loss_keeps_its_digits_at_any_margin(margin):
    losses = uf.losses.Logistic([[margin]], [1])
    expected = np.logaddexp(0, -margin), -margin * expit(-margin)
    np.testing.assert_allclose(table(losses, [1.0])[0], expected, rtol=1e-14)


@each_loss(lambda kind: kind.arrays is labels)
def test_labels_may_be_signs_bits_or_booleans(name):
    (X, signs), x = arrays_for(name, 3), [0.1, -0.2, 0.3]
    for y in signs > 0, (signs > 0).astype(int), (signs > 0).tolist():
        assert table(build(name, [X, y]), x) == table(build(name, [X, signs]), x)
    assert table(build(name, [X[:2], [0, 0]]), x) == table(build(name, [X[:2], [-1, -1]]), x)
    for y in [0, 1, 2], [0.5, 1, 1], [-1, 0, 1]:
        with pytest.raises(ValueError, match="y"):
            build(name, [X[:3], y])


@each_loss()
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("l2", [0.0, 5.0])
def test_lipschitz_bounds_every_gradient_without_much_slack(name, shape, l2):
    domain = make_domain(shape, 3)
    if name == "LogWealth" and shape != "simplex":
        domain = uf.Ball(3, 0.7, [1, 2, 1]) if shape == "ball" else uf.Box([0.1, 0, 1], [1, 2, 3])
    arrays = arrays_for(name, 3)
    points = map(domain.project, 30 * np.random.default_rng(0).normal(size=(200, 3)))
    gradients = [LOSS_KINDS[name].by_formula(arrays, l2, x)[1] for x in points]
    longest = np.linalg.norm(gradients, axis=-1).max()
    assert longest * (1 - 1e-12) <= build(name, arrays, l2).lipschitz(domain) <= 2 * longest


@each_loss()
def test_lipschitz_is_always_one_that_a_learner_accepts(name):
    domain, arrays = uf.Simplex(2), arrays_for(name, 2)
    flat = [np.ones_like(arrays[0]) * (name == "LogWealth"), *arrays[1:]]
    for losses in build(name, flat), build(name, arrays)[:0]:
        learner = uf.OGD(domain, lipschitz=losses.lipschitz(domain))
        assert learner.run(losses).rounds == len(losses)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("offset", [1e6, 1e9, 1e12])
def test_lipschitz_allows_for_the_rounding_of_large_numbers(shape, offset):
    rng, signs = np.random.default_rng(0), (-1.0) ** np.arange(30)
    for _ in range(20):
        far, X = offset * rng.normal(size=3), np.tile(rng.normal(size=3), (30, 1))
        domain = uf.Ball(3, center=far) if shape == "ball" else uf.Box(far, far + 1)
        if shape == "simplex":
            domain, X = uf.Simplex(3), 1e-9 * X + offset
        y, centers = X @ domain.center + 0.3 * signs, domain.center + X * signs[:, None]
        for losses in uf.losses.Squared(X, y), uf.losses.Huber(X, y), uf.losses.Quadratic(centers):
            assert uf.OGD(domain, lipschitz=losses.lipschitz(domain)).run(losses).rounds == 30


def test_log_wealth_refuses_ruin():
    losses = uf.losses.LogWealth([[1.0, 0.0], [1.0, 2.0]])
    for x in [0.0, 1.0], [-1.0, 2.0]:
        for call in losses.value, losses.gradient:
            with pytest.raises(ValueError):
                call(0, x)
    for domain in uf.Simplex(2), uf.Ball(2):
        with pytest.raises(ValueError):
            losses.lipschitz(domain)


@each_loss()
def test_slices_and_pickles_keep_the_rows_and_settings(name):
    losses, x = build(name, arrays_for(name, 3), l2=0.3), [0.3, 0.2, 0.5]
    whole = table(losses, x)
    for rows in np.s_[:], np.s_[3:7], np.s_[-4:], np.s_[5:99], np.s_[7:3], np.s_[::2], np.s_[::-3]:
        assert type(losses[rows]) is type(losses)
        assert table(losses[rows], x) == whole[rows]
        assert table(pickle.loads(pickle.dumps(losses[rows])), x) == whole[rows]
    assert table(losses[2:][1:4], x) == whole[3:6]


def test_one_row_with_a_scalar_target_can_be_sliced():
    assert uf.losses.Squared([[1.0, 2.0]], 3.0)[:1].y.tolist() == [3.0]


def test_a_reused_buffer_does_not_change_earlier_losses():
    buffer, chunks = np.empty((1000, 1)), []
    for center in -0.5, 0.1, 0.7:
        buffer[:] = center
        chunks.append(uf.losses.Quadratic(buffer))
    buffer.resize(1, refcheck=False)
    best = uf.best_in_hindsight(chunks, uf.Ball(1))
    assert (*best.action, best.total_loss) == pytest.approx((0.1, 360))


@each_loss()
@pytest.mark.parametrize("hold", [np.asarray, memoryview, np.ma.array])
def test_a_loss_owns_its_arrays_and_lends_them_to_its_slices(name, hold):
    arrays, x = arrays_for(name, 3), [0.3, 0.2, 0.5]
    losses = build(name, map(hold, arrays))
    before = table(losses, x)
    for array in arrays:
        array[:] = np.nan
    assert table(losses, x) == before
    assert all(map(np.shares_memory, losses[2:5]._arrays(), losses._arrays()))


@each_loss()
@pytest.mark.parametrize("copy", [True, False])
def test_the_arrays_that_a_loss_shows_are_read_only(name, copy):
    whole = build(name, arrays_for(name, 3), copy=copy)
    for losses in whole, whole[1:], whole[::2], pickle.loads(pickle.dumps(whole)):
        names = {"X", "y", "gradients", "centers", "price_ratios"}.intersection(dir(losses))
        assert {getattr(losses, shown).flags.writeable for shown in names} == {False}


@pytest.mark.parametrize("part", [np.asarray, lambda X: X[2:], memoryview])
def test_a_borrowed_array_cannot_be_resized_under_a_loss(part):
    X = np.ones((1000, 3))
    losses = uf.losses.Linear(part(X), copy=False)[1:]
    with pytest.raises(ValueError, match="resize"):
        X.resize(1, refcheck=False)
    assert losses.value(-1, [1, 1, 1]) == 3
    del losses
    X.resize(1, refcheck=False)


def test_on_request_clean_arrays_are_borrowed_and_kept_alive():
    X, y = arrays_for("Squared", 3)
    part = uf.losses.Squared(X, y, copy=False)[2:5]
    assert np.shares_memory(part.X, X) and np.shares_memory(part.y, y)
    assert X.flags.writeable
    watched = weakref.ref(X)
    del X
    assert watched() is not None
    del part
    assert watched() is None


@each_loss()
def test_an_array_spoilt_after_the_check_cannot_spoil_a_learner(name):
    arrays = arrays_for(name, 3)
    losses, learner = build(name, arrays, copy=False), uf.SOGD(uf.Simplex(3))
    arrays[0][4, 1] = np.nan
    with pytest.raises((ValueError, OverflowError), match="row 4"):
        learner.run(losses)
    assert learner.rounds == 4 and np.isfinite(learner.predict()).all()


@each_loss()
def test_a_row_or_a_point_that_does_not_exist_is_refused(name):
    losses = build(name, arrays_for(name, 3))
    for call in losses.value, losses.gradient:
        for t in ROUNDS, -ROUNDS - 1:
            with pytest.raises(IndexError):
                call(t, [0.3, 0.2, 0.5])
        for x in [0.5, 0.5], [0.3, np.nan, 0.5], [[0.3, 0.2, 0.5]]:
            with pytest.raises(ValueError, match="x must"):
                call(0, x)
    with pytest.raises(ValueError, match="dim"):
        losses.lipschitz(uf.Simplex(4))
