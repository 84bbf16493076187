"""Each Rust learner follows its NumPy twin, under every instruction set that this machine has."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ufo_fast as uf
from learners import (
    KINDS,
    OTHER_SHAPES,
    SHAPES,
    build_and_replay,
    each_kind,
    each_kind_and_shape,
    make_domain,
    make_gradients,
    replay,
    takes_any_domain,
)

TOLERANCE = 1e-9
# A twin is slow, and each example runs on three shapes.
few_examples = settings(max_examples=settings.default.max_examples // 3)


@pytest.fixture(scope="module")
def workers():
    """One process for each instruction set, since the choice is made at import."""
    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        pools = {}
        for level in uf.simd_levels():
            patch.setenv("UFO_FAST_SIMD", level)
            pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
            pools[level] = stack.enter_context(pool)
            assert pool.submit(uf.simd_level).result() == level
        patch.undo()
        yield pools


def assert_twins_agree(workers, kind, domain, options, gradients, moduli=None):
    """Returns the twin's actions and experts."""
    moduli = np.zeros(len(gradients)) if moduli is None else moduli
    actions, experts = replay(kind.twin(domain, **options), gradients, moduli)
    size = domain.diameter or 1.0 if kind.constrained else np.abs(actions).max(1, keepdims=True) + 1
    for level, pool in workers.items():
        task = pool.submit(build_and_replay, kind, domain, options, gradients, moduli)
        our_actions, our_experts = task.result()
        assert (np.abs(our_actions - actions) / size).max() <= TOLERANCE, level
        for ours, (family, rate, weight, point) in zip(our_experts, experts, strict=True):
            assert ours[:2] == (family, pytest.approx(rate, rel=1e-12, abs=0)), level
            assert ours[2] == pytest.approx(weight, rel=1e-8, abs=1e-200), level
            assert np.abs(ours[3] - point).max() <= TOLERANCE * size, level
    return actions, experts


def random_domain(shape, dim, rng):
    size = 10 ** rng.uniform(-2, 2)
    middle = size * rng.normal(size=dim)
    if shape == "ball":
        return uf.Ball(dim, radius=size, center=middle if rng.random() < 0.5 else None)
    if shape == "box":
        return uf.Box(middle, middle + size * rng.random(dim) * (rng.random(dim) < 0.9))
    return uf.Simplex(dim)


def random_options(kind, domain, unit, rng):
    """Settings on the scale of gradients of length `unit`, where each of them matters."""
    D = domain.diameter or 1.0

    def near(value):
        return value * 10 ** rng.uniform(-1.5, 1)

    horizon = {"horizon": int(rng.choice([1, 4, 5, 60, 1025]))}
    scale = {"scale": near(1.0)}
    options = {
        "AutoUFO": {"newton": [None, True, False][rng.integers(3)]},
        "OGD": {"strong_convexity": near(unit / D) if rng.random() < 0.5 else None},
        "SOGD": {"gamma": near(D), "delta": near(unit**2) * rng.integers(2)},
        "S2OGD": {"strong_convexity": near(unit / D)},
        "ONS": {"exp_concavity": near(0.25 / (unit * D))},
        "AOGD": {},
        "Tracker": {},
        "FixedStep": {"step": near(0.3 * D / unit)},
    }.get(kind.name, horizon if kind.constrained else scale)
    if kind.takes_lipschitz:
        clip = bool(rng.random() < 0.3)
        options |= {"lipschitz": unit * (0.6 if clip else 1.0), "clip": clip}
    if rng.random() < 0.6:  # Often on the boundary, so that the constraint binds from round 1.
        options["start"] = domain.project(domain.center + near(D) * rng.normal(size=domain.dim))
    return options


@each_kind()
@pytest.mark.parametrize("shape", SHAPES)
@few_examples
@given(seed=st.integers(0, 2**32), drift=st.sampled_from([0.0, 1.0, 30.0]))
def test_actions_and_experts_agree(workers, kind, shape, seed, drift):
    # Hypothesis favours small numbers, which would leave most vector lengths untried.
    rng = np.random.default_rng([seed, *kind.name.encode(), len(shape)])
    dim, rounds, unit = int(rng.integers(1, 41)), 20, 10 ** rng.uniform(-3, 3)
    domain = random_domain(shape, dim, rng)
    gradients = unit * make_gradients(rounds, dim, seed, drift)
    gradients[rng.random(rounds) < 0.1] = 0.0
    gradients[rng.integers(rounds) :] *= rng.choice([1.0, -1.0, 1e-3])
    moduli = unit / (domain.diameter or 1.0) * rng.random(rounds) * (rng.random(rounds) < 0.3)
    options = random_options(kind, domain, unit, rng)
    assert_twins_agree(workers, kind, domain, options, gradients, moduli)


@each_kind(takes_any_domain)
@pytest.mark.parametrize("shape", OTHER_SHAPES)
def test_they_agree_on_the_other_domains(workers, kind, shape):
    rng = np.random.default_rng([*kind.name.encode(), len(shape)])
    domain, unit = make_domain(shape, int(rng.integers(2, 12))), 10 ** rng.uniform(-3, 3)
    gradients = unit * make_gradients(20, domain.dim, drift=1.0)
    assert_twins_agree(workers, kind, domain, random_options(kind, domain, unit, rng), gradients)


@pytest.mark.parametrize("dim", [*range(1, 41), 63, 64, 65, 130])
def test_every_vector_length(workers, dim):
    domain = make_domain(SHAPES[dim % 3], dim)
    options = {"horizon": 16, "start": domain.project(np.cos(np.arange(dim)))}
    assert_twins_agree(workers, KINDS["UFO"], domain, options, make_gradients(12, dim, seed=dim))


@pytest.mark.parametrize("horizon", [4**7, 4**8, 4**16, 2**62])
def test_many_rates(workers, horizon):
    options, gradients = {"horizon": horizon}, make_gradients(12, 5)
    assert_twins_agree(workers, KINDS["UFO"], make_domain("ball", 5), options, gradients)


@pytest.mark.parametrize("dim", [1, 2, 7, 8, 20, 21])
@pytest.mark.parametrize("shape", SHAPES)
def test_twelve_lanes_as_one_group_or_two(workers, shape, dim):
    domain = make_domain(shape, dim)
    options = {"horizon": 10**6, "start": domain.project(9 * np.cos(np.arange(dim)))}
    assert_twins_agree(workers, KINDS["UFO"], domain, options, make_gradients(10, dim, seed=dim))


@each_kind_and_shape(lambda kind: kind.constrained)
def test_a_long_push_against_the_boundary_and_back(workers, kind, shape):
    domain, push = make_domain(shape, 6), make_gradients(90, 6, seed=3, drift=2.0)
    options = {"horizon": 4} if "horizon" in kind.settings and kind.has_experts else {}
    for gradients in push, np.vstack([push, -push[:40]]):
        actions, experts = assert_twins_agree(workers, kind, domain, options, gradients)
        if gradients is push and kind.name not in ("Ader", "Tracker"):  # A mean is inside.
            points = [point for *_, point in experts] or actions[-10:]
            nudge = 1e-5 if shape == "custom" else 1e-6  # It forgives an inexact projection.
            beyond = [point + nudge * (point - domain.center) for point in points]
            assert not all(map(domain.contains, beyond)), "the constraint never bound"


def test_a_twin_takes_a_horizon_such_as_1e3():
    kind, domain = KINDS["UFO"], uf.Ball(2)
    ours, twin = kind.build(domain, horizon=1e3), kind.twin(domain, horizon=1e3)
    assert len(twin.experts()) == len(ours.experts())
