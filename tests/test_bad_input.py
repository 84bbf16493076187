"""Awkward input gives the result of clean input, and bad input a clear error that loses nothing."""

import datetime
import decimal
import fractions

import numpy as np
import pandas as pd
import pytest

import ufo_fast as uf
from learners import KINDS, each_kind, each_kind_and_shape, make_domain, make_gradients


def packed_field(array):
    records = np.zeros(array.shape, dtype=[("flag", "u1"), ("value", "f8")])
    records["value"] = array
    return records["value"]


def misaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), offset=1).reshape(array.shape)


def labelled(array, dtype=None):
    index = np.arange(len(array))[::-1]
    return (pd.Series if array.ndim == 1 else pd.DataFrame)(array, index=index, dtype=dtype)


def objects(convert):
    return lambda array: np.frompyfunc(convert, 1, 1)(array)


# Each keeps the values of an array of small whole numbers.
DISGUISES = {
    "list": np.ndarray.tolist,
    "tuple": lambda array: tuple(array),
    "fortran": np.asfortranarray,
    "reversed": lambda array: np.flip(np.flip(array).copy()),
    "every other": lambda array: np.repeat(array, 2, axis=0)[::2],
    "big-endian": lambda array: array.astype(">f8"),
    "float16": lambda array: array.astype(np.float16),
    "float32": lambda array: array.astype(np.float32),
    "long double": lambda array: array.astype(np.longdouble),
    "int64": lambda array: array.astype(np.int64),
    "uint8": lambda array: array.astype(np.uint8),
    "packed record": packed_field,
    "misaligned": misaligned,
    "nothing masked": lambda array: np.ma.array(array, mask=False),
    "memoryview": memoryview,
    "decimals": objects(decimal.Decimal),
    "fractions": objects(fractions.Fraction),
    "pandas": labelled,
    "nullable pandas": lambda array: labelled(array, "Int64"),
}
VECTOR = np.array([1.0, 2.0, 4.0])
TARGETS = np.array([3.0, 0.0, 1.0, 7.0, 2.0])
MATRIX = np.arange(1.0, 16.0).reshape(5, 3) ** 2 % 11 + 1
METRIC = np.array([[4.0, 1.0, 0.0], [1.0, 3.0, 1.0], [0.0, 1.0, 2.0]])


def updated(gradient):
    learner = uf.UFO(uf.Ball(3), lipschitz=9.0, horizon=9)
    learner.update(gradient)
    return learner.predict()


def played(losses):
    return uf.SOGD(uf.Simplex(3)).run(losses).losses


# Every way in for an array: the argument's name, a clean value, and a call that uses it.
DOORS = {
    "update": ("gradient", VECTOR, updated),
    "start": ("start", VECTOR, lambda v: uf.SOGD(uf.Ball(3, 9.0), start=v).predict()),
    "unconstrained start": ("start", VECTOR, lambda v: uf.KT(3, start=v).predict()),
    "center": ("center", VECTOR, lambda v: uf.Ball(3, center=v).center),
    "lower": ("lower", VECTOR, lambda v: uf.Box(v, [9, 9, 9]).center),
    "upper": ("upper", VECTOR, lambda v: uf.Box([0, 0, 0], v).center),
    "project": ("x", VECTOR, lambda v: uf.Ball(3).project(v)),
    "metric": ("metric", METRIC, lambda m: uf.Ball(3).project(VECTOR, m)),
    "value": ("x", VECTOR, lambda v: uf.losses.Linear(MATRIX).value(1, v)),
    "gradient": ("x", VECTOR, lambda v: uf.losses.Quadratic(MATRIX).gradient(1, v)),
    "Linear": ("gradients", MATRIX, lambda m: played(uf.losses.Linear(m))),
    "Quadratic": ("centers", MATRIX, lambda m: played(uf.losses.Quadratic(m))),
    "LogWealth": ("price_ratios", MATRIX, lambda m: played(uf.losses.LogWealth(m))),
    "X": ("X", MATRIX, lambda m: played(uf.losses.Squared(m, TARGETS))),
    "y": ("y", TARGETS, lambda v: played(uf.losses.Squared(MATRIX, v))),
}
each_door = pytest.mark.parametrize(("name", "clean", "call"), DOORS.values(), ids=DOORS)


def with_last(array, value):
    spoilt = array.astype(object)
    spoilt.flat[-1] = value
    return spoilt


@each_door
def test_any_layout_or_dtype_gives_the_clean_result(name, clean, call, tmp_path):
    np.save(tmp_path / "array.npy", clean)
    assert np.array_equal(call(np.load(tmp_path / "array.npy", mmap_mode="r")), call(clean))
    for label, disguise in DISGUISES.items():
        assert np.array_equal(call(disguise(clean)), call(clean)), label


def test_broadcast_rows_and_frames_of_mixed_types():
    assert np.array_equal(updated(np.broadcast_to(2.0, 3)), updated([2.0, 2.0, 2.0]))
    mixed = pd.DataFrame({"flag": [True, False], "count": [3, 4], "size": [0.5, 0.25]})
    for rows in np.broadcast_to(VECTOR, (5, 3)), mixed, MATRIX > 4:
        clean = np.array(rows, dtype=float, order="C")
        assert np.array_equal(played(uf.losses.Linear(rows)), played(uf.losses.Linear(clean)))


@each_door
def test_infinite_and_missing_values_are_refused_by_name(name, clean, call):
    holes = [with_last(clean, hole) for hole in (np.nan, np.inf, -np.inf, None, pd.NA)]
    masked = np.ma.array(clean, mask=np.isnan(holes[0].astype(float)))
    frame = labelled(holes[0].astype(float), "Float64")
    for spoilt in *holes, *(hole.tolist() for hole in holes), masked, frame:
        with pytest.raises(ValueError, match=rf"\b{name}\b.*finite"):
            call(spoilt)


def test_masked_rows_in_a_list_are_missing_too():
    rows = [np.ma.array(VECTOR), np.ma.array(VECTOR, mask=[0, 1, 0])]
    with pytest.raises(ValueError, match="row 1"):
        uf.losses.Linear(rows)


@each_door
def test_wrong_shapes_are_refused_by_name(name, clean, call):
    for spoilt in clean[None], np.stack([clean, clean], axis=-1), [[1.0], [1.0, 2.0]]:
        with pytest.raises(ValueError, match=rf"\b{name}\b"):
            call(spoilt)
    with pytest.raises(ValueError, match=r"\d.*\d"):
        call(clean[..., :-1])


@each_door
def test_text_complex_numbers_and_dates_are_refused(name, clean, call):
    whole = clean.astype(int)
    arrays = [whole.astype(dtype) for dtype in (str, bytes, complex, "M8[D]", "m8[s]")]
    strays = ["02134", b"1", 1 + 0j, np.complex64(1), datetime.date(2020, 1, 1), pd.NaT]
    strays += [np.datetime64("NaT", "s"), np.timedelta64(1, "s")]
    for spoilt in *arrays, *(with_last(clean, stray) for stray in strays), labelled(arrays[0]):
        with pytest.raises(TypeError, match=rf"\b{name}\b"):
            call(spoilt)


def test_a_bad_row_is_named_before_the_first_round():
    X = np.ones((1000, 3))
    X[731, 2] = np.nan
    with pytest.raises(ValueError, match="row 731"):
        uf.losses.Squared(X, np.ones(1000))


BALL = uf.Ball(3)
POSITIVE = [0.0, -1.0, np.nan, np.inf]
NONNEGATIVE = POSITIVE[1:]
COUNT = [0, -1]
# A callable, arguments that it accepts, and the bad values of one of them.
SETTINGS = [
    (uf.Ball, {}, "dim", COUNT),
    (uf.Simplex, {}, "dim", COUNT),
    (uf.Box, {"lower": 0, "upper": 1}, "dim", [*COUNT, None]),
    (uf.Box, {"upper": [1, 1, 1], "dim": 3}, "lower", [[0, 0]]),
    (uf.Box, {"upper": 1, "dim": 2}, "lower", [2, np.nan, -np.inf]),
    (uf.Ball, {"dim": 3}, "radius", POSITIVE),
    (uf.KT, {}, "dim", COUNT),
    (uf.KT, {"dim": 3}, "scale", POSITIVE),
    (uf.ErfiPotential, {"dim": 3}, "scale", POSITIVE),
    (uf.UFO, {"domain": BALL, "lipschitz": 1}, "horizon", COUNT),
    (uf.Maler, {"domain": BALL, "lipschitz": 1}, "horizon", COUNT),
    (uf.OGD, {"domain": BALL, "lipschitz": 1}, "strong_convexity", POSITIVE),
    (uf.S2OGD, {"domain": BALL, "lipschitz": 1}, "strong_convexity", POSITIVE),
    (uf.ONS, {"domain": BALL, "lipschitz": 1}, "exp_concavity", POSITIVE),
    (uf.SOGD, {"domain": BALL}, "gamma", POSITIVE),
    (uf.SOGD, {"domain": BALL}, "delta", NONNEGATIVE),
    (uf.AOGD(BALL).update, {"gradient": VECTOR}, "strong_convexity", NONNEGATIVE),
    (uf.SOGD(BALL).regret_bound, {}, "strong_convexity", NONNEGATIVE),
    (uf.KT(3).regret_bound, {}, "radius", [*NONNEGATIVE, None]),
    (uf.losses.Linear, {"gradients": MATRIX}, "l2", NONNEGATIVE),
    (uf.losses.Huber, {"X": MATRIX, "y": TARGETS}, "delta", POSITIVE),
    (uf.losses.Quantile, {"X": MATRIX, "y": TARGETS}, "quantile", [-0.1, 1.5, np.nan]),
]


@pytest.mark.parametrize(
    ("call", "arguments", "name", "values"),
    SETTINGS,
    ids=[f"{call.__name__}-{name}" for call, _, name, _ in SETTINGS],
)
def test_a_bad_setting_is_refused_by_name(call, arguments, name, values):
    for value in values:
        with pytest.raises(ValueError, match=name):
            call(**arguments, **{name: value})
    for value in "1", 1j, np.complex128(1):
        with pytest.raises(TypeError):
            call(**arguments, **{name: value})


@each_kind(lambda kind: kind.takes_lipschitz)
def test_a_bad_gradient_bound_is_refused(kind):
    for value in POSITIVE:
        with pytest.raises(ValueError, match="lipschitz"):
            kind.build(BALL, value)


@each_kind_and_shape(lambda kind: kind.constrained)
def test_a_start_outside_the_domain_is_refused(kind, shape):
    with pytest.raises(ValueError, match="start"):
        kind.build(make_domain(shape, 3), start=[2.0, -1.0, 0.0])
    with pytest.raises(TypeError):
        kind.build([0.0, 1.0])


@each_kind(lambda kind: kind.takes_lipschitz)
def test_a_long_gradient_is_refused_or_clipped(kind):
    strict, clipping = kind.build(BALL, 2.5), kind.build(BALL, 2.5, clip=True)
    with pytest.raises(ValueError) as failure:
        strict.update([0.0, 21.0, 28.0])
    assert all(part in str(failure.value) for part in ("35", "2.5", "clip=True", "AutoUFO"))
    with pytest.raises(ValueError):
        strict.update([2.5001, 0.0, 0.0])

    for gradient in [0.0, 21.0, 28.0], [0.0, 3e200, 4e200], [0.0, 1.5, 2.0]:
        clipping.update(gradient)
        strict.update(np.array([0.0, 1.5, 2.0]) * (1 + 1e-15))
    assert (clipping.rounds, clipping.clipped_rounds, strict.clipped_rounds) == (3, 2, 0)
    np.testing.assert_allclose(clipping.predict(), strict.predict(), rtol=1e-12)


@each_kind_and_shape()
def test_a_first_gradient_of_zero_moves_nothing(kind, shape):
    learner = kind.build(make_domain(shape, 3), **{"delta": 0.0} if kind.name == "SOGD" else {})
    start = learner.predict()
    learner.update(np.zeros(3))
    np.testing.assert_allclose(learner.predict(), start, rtol=0, atol=1e-15)
    learner.update([0.5, -0.5, 0.0])
    assert learner.predict()[0] < start[0]


@each_kind_and_shape()
@pytest.mark.parametrize("unit", [1e-170, 1e170])
def test_gradients_whose_squares_leave_float64_give_the_usual_actions(kind, shape, unit):
    def actions(unit):
        settings = {
            "SOGD": {"delta": 0.0},
            "S2OGD": {"strong_convexity": unit},
            "ONS": {"exp_concavity": 1 / unit},
            "FixedStep": {"step": 0.1 / unit},
            "AutoErfi": {"scale": 1.0},
        }
        learner = kind.build(make_domain(shape, 3), unit, **settings.get(kind.name, {}))
        return learner.run(uf.losses.Linear(unit * gradients), record_actions=True).actions

    gradients = make_gradients(40, 3, drift=2.0)
    if kind.name == "UFO":  # Its convex experts have units, so it answers to its twin.
        twin, expected = kind.twin(make_domain(shape, 3), unit), []
        for gradient in unit * gradients:
            expected.append(twin.predict())
            twin.update(gradient)
    else:
        expected = actions(1.0)
    # Near a vertex, the direction from the action to AutoUFO's proposal magnifies rounding.
    tolerance = 1e-7 if (kind.name, shape) == ("AutoUFO", "simplex") else 1e-9
    np.testing.assert_allclose(actions(unit), expected, rtol=1e-9, atol=tolerance)


@each_kind_and_shape()
def test_wild_magnitudes_give_feasible_actions_or_a_clean_refusal(kind, shape):
    rng = np.random.default_rng(0)
    magnitudes = [0.0, 5e-324, 1e-310, 1e-170, 1e-20, 1.0, 1e20, 1e170, 1e287, 1e308]
    for size, bound in [(1.0, 1.0), (1e-150, 1e170), (1e150, 1e-170), (1e-280, 1e-280), (1e280, 1)]:
        domains = {"ball": uf.Ball(3, size), "box": uf.Box(-size, 2 * size, dim=3)}
        domain = domains.get(shape, uf.Simplex(3))
        settings = {"clip": True} if kind.takes_lipschitz else {}
        if kind.name == "S2OGD":  # Its step must be one that float64 can hold.
            settings["strong_convexity"] = bound
        learner = kind.build(domain, bound, **settings)
        for gradient in make_gradients(40, 3) * rng.choice(magnitudes, (40, 1)):
            saved = learner.to_bytes()
            try:
                learner.update(gradient)
            except OverflowError:
                assert learner.to_bytes() == saved
            action = learner.predict()
            assert domain.contains(action) if kind.constrained else np.isfinite(action).all()
        assert uf.from_bytes(learner.to_bytes()).to_bytes() == learner.to_bytes()


@each_kind(lambda kind: not kind.constrained)
def test_an_action_that_would_leave_float64_is_refused(kind):
    learner = kind.build(uf.Ball(1))
    with pytest.raises(OverflowError):
        for _ in range(5000):
            saved = learner.to_bytes()
            learner.update(1.0)
    assert learner.to_bytes() == saved
    assert -np.inf < learner.predict()[0] < -1e250


def test_a_loss_that_leaves_float64_is_refused():
    losses = uf.losses.Squared([[1e200, 1e200]], [0.0])
    for call in losses.value, losses.gradient:
        for x in [1.0, 1.0], [1e200, -1e199]:
            with pytest.raises(OverflowError):
                call(0, x)
    with pytest.raises(OverflowError):
        losses.lipschitz(uf.Ball(2))


@pytest.mark.parametrize("name", ["UFO", "Maler", "MetaGrad", "ONS", "AutoUFO"])
def test_matrices_past_the_memory_limit_are_refused_with_advice(name):
    with pytest.raises(ValueError, match=r"4 GiB.*(SOGD|AutoUFO|PASS|newton)"):
        KINDS[name].build(uf.Ball(10**5), **{"newton": True} if name == "AutoUFO" else {})


@pytest.mark.parametrize("dim", [2**29 + 1, 2**62, 10**30])
def test_a_point_past_the_memory_limit_is_refused(dim):
    for build in uf.Ball, uf.Simplex, uf.KT, lambda dim: uf.Box(0, 1, dim=dim):
        with pytest.raises(ValueError, match="dim"):
            build(dim)


@each_kind(lambda kind: kind.constrained)
def test_flat_boxes_and_single_points_work(kind):
    losses = uf.losses.Linear(np.tile([0.6, 0.6, -0.5], (400, 1)))
    actions = kind.build(uf.Box([0, 0.3, 0], [1, 0.3, 1])).run(losses, record_actions=True).actions
    assert (actions[:, 1] == 0.3).all()
    np.testing.assert_allclose(actions[-1], [0, 0.3, 1], atol=0.15)

    for point in uf.Simplex(1), uf.Box(0.3, 0.3, dim=3):
        learner = kind.build(point)
        learner.run(uf.losses.Linear(make_gradients(20, point.dim)))
        np.testing.assert_allclose(learner.predict(), point.center, rtol=1e-15)
        assert learner.regret_bound() == pytest.approx(0, abs=1e-12)


@each_kind(lambda kind: "horizon" in kind.settings)
def test_a_horizon_of_one_works_and_may_be_passed(kind):
    learner = kind.build(BALL, horizon=1)
    learner.run(uf.losses.Linear(np.tile([1.0, 0.0, 0.0], (500, 1))))
    np.testing.assert_allclose(learner.predict(), [-1, 0, 0], atol=0.05)


@each_kind()
def test_a_long_silence_leaves_it_able_to_learn(kind):
    learner = kind.build(BALL)
    learner.run(uf.losses.Linear(make_gradients(200, 3, drift=0.0)))
    learner.run([uf.losses.Linear(np.zeros((10_000, 3)))] * 10, every=10**6)
    before = learner.predict()
    learner.run(uf.losses.Linear(np.tile([1.0, 0.0, 0.0], (2000, 1))))
    assert learner.rounds == 102_200
    assert learner.predict()[0] < before[0] - 0.01


@each_kind(lambda kind: kind.constrained)
def test_a_portfolio_does_not_see_the_future(kind):
    ratios = np.array([[1.1, 0.9], [0.8, 1.2], [1.05, 1.0], [0.9, 1.3], [1.2, 0.7]])
    changed = ratios.copy()
    changed[3] = [1.4, 0.6]
    first, second = (
        kind.build(uf.Simplex(2), 3.0).run(uf.losses.LogWealth(prices), record_actions=True)
        for prices in (ratios, changed)
    )
    assert np.array_equal(first.actions[:4], second.actions[:4])
    assert first.actions[4, 0] < second.actions[4, 0]
    wealth = np.prod([a * r + b * s for (a, b), (r, s) in zip(first.actions, ratios, strict=True)])
    assert np.exp(-first.total_loss) == pytest.approx(wealth, rel=1e-14)
