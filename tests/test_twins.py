"""Each Rust learner follows its NumPy twin, under every instruction set that this machine has."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import strategies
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
half_the_examples = settings(max_examples=settings.default.max_examples // 2)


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


@each_kind()
@pytest.mark.parametrize("shape", SHAPES)
@half_the_examples
@given(data=st.data(), unit=strategies.powers_of_ten(-3, 3))
def test_actions_and_experts_agree(workers, kind, shape, data, unit):
    domain = data.draw(strategies.domains(shape))
    gradients = unit * data.draw(strategies.gradients(domain.dim))
    moduli = unit / (domain.diameter or 1.0) * data.draw(strategies.fractions(len(gradients), 0))
    options = data.draw(strategies.options(kind, domain, unit))
    assert_twins_agree(workers, kind, domain, options, gradients, moduli)


@each_kind(takes_any_domain)
@pytest.mark.parametrize("shape", OTHER_SHAPES)
@settings(max_examples=2)
@given(data=st.data(), dim=st.sampled_from([5, 2, 11]), unit=strategies.powers_of_ten(-3, 3))
def test_they_agree_on_the_other_domains(workers, kind, shape, data, dim, unit):
    domain, gradients = make_domain(shape, dim), unit * make_gradients(20, dim, drift=1.0)
    options = data.draw(strategies.options(kind, domain, unit))
    assert_twins_agree(workers, kind, domain, options, gradients)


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
