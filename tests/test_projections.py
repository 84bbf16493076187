"""Domains' projections against a 50-digit solution, a conic solver and awkward inputs."""

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import conic
import ufo_fast as uf
from learners import each_shape


def random_domain(shape, dim, rng):
    if shape == "ball":
        return uf.Ball(dim, radius=rng.uniform(0.5, 1), center=rng.uniform(-1, 1, dim))
    if shape == "box":
        lower = rng.uniform(-1, 0, dim)
        return uf.Box(lower, lower + rng.uniform(0.1, 1, dim) * (np.arange(dim) != 4))
    return uf.Simplex(dim)


def make_metric(dim, condition, rng):
    """Random axes, with eigenvalues that are spread evenly or gathered at both ends."""
    axes = np.linalg.qr(rng.normal(size=(dim, dim))).Q
    powers = np.linspace(0, 1, dim)
    metric = axes * condition ** (powers.round() if rng.random() < 0.5 else powers) @ axes.T
    return (metric + metric.T) / 2


def problems(shape, condition, dims=(1, 2, 3, 6, 11), reaches=(1e-7, 0.3, 30)):
    rng = np.random.default_rng(int(condition))
    for dim in dims:
        for reach in reaches:
            domain = random_domain(shape, dim, rng)
            edge = domain.project(domain.center + rng.normal(size=dim) / dim**0.25)
            yield domain, edge + reach * rng.normal(size=dim), make_metric(dim, condition, rng)


def walls(domain):
    if isinstance(domain, uf.Box):
        return domain.lower, domain.upper
    return np.zeros(domain.dim), np.full(domain.dim, np.inf)


def assert_feasible(domain, x):
    if isinstance(domain, uf.Ball):
        assert np.linalg.norm((x - domain.center) / domain.radius) <= 1 + 1e-14
        return
    lower, upper = walls(domain)
    assert np.all((lower <= x) & (x <= upper))
    assert isinstance(domain, uf.Box) or abs(x.sum() - 1) <= 1e-14


def precise_on_ball(domain, z, metric):
    """Bisect the multiplier's logarithm in the metric's eigenbasis."""
    center = mpmath.matrix(domain.center)
    if mpmath.norm(z - center) <= domain.radius:
        return z
    values, axes = mpmath.eigsy(metric)
    pairs = list(zip(values, axes.T * (z - center), strict=True))
    low, high = mpmath.mpf("1e-400"), mpmath.mpf("1e400")
    for _ in range(180):
        mu = mpmath.sqrt(low * high)
        x = [value * offset / (value + mu) for value, offset in pairs]
        low, high = (mu, high) if mpmath.norm(x) > domain.radius else (low, mu)
    return center + axes * mpmath.matrix(x)


def precise_on_walls(domain, z, metric, guess):
    """Murty's pivoting, which stops only at the optimality conditions. The guess saves time."""
    dim, (lower, upper) = domain.dim, walls(domain)
    held = {i: x for i, x in enumerate(guess) if x in (lower[i], upper[i])}
    while True:
        # The last unknown is the multiplier of the simplex's sum.
        system, right = mpmath.eye(dim + 1), mpmath.matrix([*(metric * z), 0])
        if isinstance(domain, uf.Simplex):
            system[dim, :], right[dim] = mpmath.matrix([[1] * dim + [0]]), 1
        for i in range(dim):
            if i in held:
                right[i] = held[i]
            else:
                system[i, :] = mpmath.matrix([[*metric[i, :], 1]])
        *x, price = mpmath.lu_solve(system, right)
        slope = metric * (mpmath.matrix(x) - z) + price
        for i in range(dim):
            if i not in held and not lower[i] - 1e-40 <= x[i] <= mpmath.mpf(upper[i]) + 1e-40:
                held[i] = lower[i] if x[i] < lower[i] else upper[i]
                break
            if i in held and held[i] != (lower[i] if slope[i] > 0 else upper[i]) and slope[i]:
                del held[i]
                break
        else:
            return x


def precise(domain, z, metric, guess, digits=50):
    with mpmath.workdps(digits):
        z, metric = mpmath.matrix(z), mpmath.matrix(metric)
        if isinstance(domain, uf.Ball):
            return np.array(list(precise_on_ball(domain, z, metric)), dtype=float)
        return np.array(precise_on_walls(domain, z, metric, guess), dtype=float)


@each_shape
@pytest.mark.parametrize("condition", [1, 1e2, 1e4, 1e6, 1e8, 1e10])
def test_matches_fifty_digits(shape, condition):
    for domain, z, metric in problems(shape, condition):
        x = domain.project(z, metric)
        assert_feasible(domain, x)
        assert np.linalg.norm(x - precise(domain, z, metric, x)) <= 1e-12


@each_shape
def test_euclidean_matches_fifty_digits(shape):
    for domain, z, _ in problems(shape, 1):
        x = domain.project(z)
        assert_feasible(domain, x)
        assert np.linalg.norm(x - precise(domain, z, np.eye(domain.dim), x)) <= 1e-14


@each_shape
@pytest.mark.parametrize("condition", [1, 1e3, 1e6])
def test_agrees_with_clarabel(shape, condition):
    """An interior-point solver blurs a wall that is barely crossed, so these points are far out."""
    for domain, z, metric in problems(shape, condition, dims=(2, 9, 40), reaches=(0.5, 3, 30)):
        expected = conic.project(domain, z, metric / condition**0.5)
        assert_allclose(domain.project(z, metric), expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("scale", [None, 1.0, 1e-300, 1e300])
@pytest.mark.parametrize(
    ("z", "expected"),
    [
        ([0.2, 0.9, 0.7], [0, 0.6, 0.4]),
        ([-3.0, -2.5, -9.0], [0.25, 0.75, 0]),
        ([-1e300, -1e300, -2e300], [0.5, 0.5, 0]),
        ([7.0, 7.0, 7.0, 7.0], [0.25] * 4),
        ([1.0, 0.0, 0.0], [1, 0, 0]),
        ([2.0, 1.0, 1.0], [1, 0, 0]),
        ([1e17, 1e17, 0], [0.5, 0.5, 0]),
        ([1e300, 0, 1e300], [0.5, 0, 0.5]),
        ([1e-170, 0], [0.5, 0.5]),
        ([-1e170], [1]),
    ],
)
def test_awkward_points_on_the_simplex(z, expected, scale):
    metric = None if scale is None else scale * np.eye(len(z))
    assert_allclose(uf.Simplex(len(z)).project(z, metric), expected, rtol=0, atol=3e-16)


@each_shape
@pytest.mark.parametrize(
    "z", [[-3, -2.5, -9], [7, 7, 7], [1e17, 1e17, 0], [1e170, -1e170, 3], [1e-170, 0, 0]]
)
def test_awkward_points_in_a_metric(shape, z):
    rng = np.random.default_rng(0)
    domain = random_domain(shape, 3, rng)
    for metric in (make_metric(3, 1e4, rng), np.eye(3) + 1, np.diag([1e-30, 1, 1e30])):
        x = domain.project(z, metric)
        assert_feasible(domain, x)
        assert_allclose(x, precise(domain, z, metric, x, digits=300), rtol=0, atol=1e-12)


@pytest.mark.parametrize("unit", [2.0**-900, 2.0**900])
@pytest.mark.parametrize("scale", [2.0**-900, 2.0**900])
def test_units_do_not_matter(unit, scale):
    rng = np.random.default_rng(1)
    z, metric = 2 * rng.normal(size=6), make_metric(6, 100, rng)
    for build in (lambda size: uf.Ball(6, radius=size), lambda size: uf.Box(-size, size, dim=6)):
        scaled = build(unit).project(unit * z, scale * metric)
        assert_allclose(scaled / unit, build(1.0).project(z, metric), rtol=0, atol=1e-14)


@each_shape
def test_a_point_inside_stays(shape):
    rng = np.random.default_rng(2)
    domain = random_domain(shape, 8, rng)
    assert_array_equal(domain.project(domain.center), domain.center)
    assert_array_equal(domain.project(domain.center, make_metric(8, 1e8, rng)), domain.center)


@each_shape
def test_a_large_problem_is_optimal(shape):
    """No point of the domain lies downhill of the result."""
    rng = np.random.default_rng(3)
    domain, metric = random_domain(shape, 200, rng), make_metric(200, 1e6, rng)
    z = domain.center + rng.normal(size=200) * (0.01 if shape == "simplex" else 0.3)
    x = domain.project(z, metric)
    slope = metric @ (x - z)
    downhill = domain.project(x - slope / np.linalg.norm(slope))
    assert_allclose(downhill, x, rtol=0, atol=1e-10)


def test_a_million_equal_shares_sum_to_one():
    domain = uf.Simplex(10**6)
    x = domain.project(np.full(10**6, 1.9))
    assert domain.contains(x)
    assert_allclose(x, 1e-6, rtol=1e-10)


def test_a_box_of_one_point():
    assert_array_equal(uf.Box([1, 2], [1, 2]).project([5, -5], [[2, 1], [1, 2]]), [1, 2])


def test_a_computed_inverse_counts_as_symmetric():
    metric = np.linalg.inv(make_metric(6, 1e8, np.random.default_rng(4)))
    assert not np.array_equal(metric, metric.T)
    project = uf.Ball(6).project
    assert_array_equal(project(np.ones(6), metric), project(np.ones(6), metric.T))


@each_shape
@pytest.mark.parametrize(
    ("metric", "complaint"),
    [
        (np.eye(3), "shape"),
        (np.ones(4), "shape|dimension"),
        ([[1, np.nan], [np.nan, 1]], "finite"),
        ([[np.inf, 0], [0, 1]], "finite"),
        ([[1, 0.5], [0, 1]], "symmetric"),
        ([[1, 2], [2, 1]], "positive definite"),
        ([[1, 1], [1, 1]], "positive definite"),
        (np.zeros((2, 2)), "positive definite"),
        (-np.eye(2), "positive definite"),
    ],
)
def test_a_bad_metric_is_refused(shape, metric, complaint):
    domain = random_domain(shape, 2, np.random.default_rng(5))
    with pytest.raises(ValueError, match=f"metric.*({complaint})"):
        domain.project(domain.center, metric)
