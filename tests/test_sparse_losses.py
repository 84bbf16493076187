"""Sparse rows give what the same rows give in full."""

import pickle

import numpy as np
import pytest
from scipy import sparse

import ufo_fast as uf
from learners import SHAPES, each_kind, make_domain
from loss_table import LOSS_KINDS, each_loss

each_sparse_loss = each_loss(lambda kind: kind.name not in ("Quadratic", "LogWealth"))
L = uf.losses


def table(rounds=60, dim=7, density=0.3):
    rng = np.random.default_rng(dim)
    X = rng.normal(size=(rounds, dim)) * (rng.random((rounds, dim)) < density) / np.sqrt(dim)
    X[3] = 0
    return X, X @ rng.normal(size=dim) + 0.1 * rng.normal(size=rounds)


def both(name, X, y, **options):
    kind = LOSS_KINDS[name]
    rows, *targets = kind.arrays(X, y)
    return [kind.build(each, *targets, **options) for each in (rows, sparse.csr_array(rows))]


def assert_same_runs(learners, losses, **options):
    traces = [
        a.run(b, record_actions=True, **options) for a, b in zip(learners, losses, strict=True)
    ]
    assert np.array_equal(traces[0].actions, traces[1].actions)
    assert np.array_equal(traces[0].losses, traces[1].losses)
    assert len({learner.regret_bound(radius=radius(learner)) for learner in learners}) == 1


def radius(learner):
    return None if hasattr(learner, "domain") else 1.0


@each_loss(lambda kind: kind.name != "Quadratic")
@pytest.mark.parametrize("l2", [0.0, 0.3])
def test_values_and_gradients_have_the_same_bits(name, l2):
    for dim in (1, 2, 7, 31, 32, 33, 47, 70, 301):
        dense, thin = both(name, *table(8, dim, 0.6), l2=l2)
        x = np.random.default_rng(0).random(dim)
        assert (len(thin), thin.dim, thin.strong_convexity) == (8, dim, l2)
        assert np.array_equal(dense.values(x), thin.values(x))
        assert dense.value(-1, x) == thin.value(-1, x)
        assert np.array_equal(dense.gradient(5, x), thin.gradient(5, x))


@each_kind()
@pytest.mark.parametrize("delay", [0, 5])
def test_every_learner_plays_them_as_it_plays_dense_rows(kind, delay):
    learners = [kind.build(make_domain("box", 41), 10.0) for _ in range(2)]
    assert_same_runs(learners, both("Huber", *table(dim=41)), delay=delay)


@each_sparse_loss
@pytest.mark.parametrize(("l2", "delay"), [(0.0, 0), (0.0, 7), (0.0, 100), (0.1, 3)])
def test_autoerfi_plays_dense_and_sparse_chunks_in_any_mix(name, l2, delay):
    dense, thin = both(name, *table(), l2=l2)
    learners = [uf.AutoErfi(7, lower=-0.4) for _ in range(2)]
    assert_same_runs(learners, [dense, [thin[:20], dense[20:23], thin[23:]]], delay=delay)


def test_autoerfis_delayed_run_is_the_loop_with_at():
    X, y = table()
    losses, ran, looped = L.Squared(sparse.csr_array(X), y), uf.AutoErfi(7), uf.AutoErfi(7)
    actions = ran.run(losses, delay=4, record_actions=True).actions
    for t, action in enumerate(actions):
        assert t + 4 >= len(X) or np.array_equal(looped.predict(), actions[t + 4])
        looped.update(losses.gradient(t, action), at=action)
    assert ran.to_bytes() == looped.to_bytes()


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
@pytest.mark.parametrize("family", ["array", "matrix"])
@pytest.mark.parametrize("dtype", [np.float32, np.int8, bool])
def test_any_format_and_dtype(form, family, dtype):
    X = (9 * table()[0]).astype(dtype)
    kept = L.Linear(getattr(sparse, f"{form}_{family}")(X)).gradients
    assert (type(kept), kept.dtype) == (sparse.csr_array, np.float64)
    assert np.array_equal(kept.toarray(), X)


def test_repeats_are_summed_and_the_matrix_is_neither_changed_nor_kept():
    X = sparse.csr_array(([1.0, 2.0, 4.0, 0.0], [2, 0, 2, 1], [0, 4]), shape=(1, 3))
    losses = L.Linear(X)
    assert (X.data.tolist(), X.indices.tolist()) == ([1, 2, 4, 0], [2, 0, 2, 1])
    X.data[:] = 9
    losses.gradients.data = np.zeros(2)
    with pytest.raises(ValueError, match="read-only"):
        losses.gradients.data[0] = 0
    assert losses[:].gradient(0, np.zeros(3)).tolist() == [2, 0, 5]


@each_sparse_loss
def test_slices_pickles_and_lipschitz(name):
    dense, thin = both(name, *table(), l2=0.1)
    x = np.linspace(-1, 1, 7)
    for rows in slice(5, 20), slice(None, None, -3), slice(4, 4):
        assert np.array_equal(
            pickle.loads(pickle.dumps(thin[rows])).values(x), dense[rows].values(x)
        )
    for domain in (make_domain(shape, 7) for shape in SHAPES):
        assert thin.lipschitz(domain) == pytest.approx(dense.lipschitz(domain), rel=1e-13)


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda: L.Linear(sparse.csr_array([[1, 0, 0], [0, 0, np.nan]])), ValueError, "row 1.*2"),
        (lambda: L.Linear(sparse.csr_array([[1j]])), TypeError, "real numbers"),
        (lambda: L.Linear(sparse.coo_array([1.0, 0.0])), ValueError, "shape"),
        (lambda: L.Linear(sparse.csr_array(([1.0], [5], [0, 1]), (1, 2))), ValueError, "< 2"),
        (lambda: L.Squared(sparse.eye_array(3), [1, 2]), ValueError, "y must have shape"),
        (lambda: L.Quadratic(sparse.eye_array(3)), ValueError, "must be dense"),
    ],
)
def test_bad_matrices_are_refused(build, error, message):
    with pytest.raises(error, match=message):
        build()


@each_sparse_loss
@pytest.mark.parametrize("dim", [7, 260])
def test_the_best_action_and_regret(name, dim):
    (dense, thin), domain = both(name, *table(30, dim)), uf.Ball(dim, 0.5)
    trace = uf.AutoErfi(dim).run([thin[:11], thin[11:]])
    best = uf.best_in_hindsight(dense, domain).total_loss
    regret = uf.regret(trace, iter([thin[:20], thin[20:]]), domain)
    assert regret[-1] == pytest.approx(trace.total_loss - best, abs=1e-7)


def test_regret_notices_entries_in_other_columns():
    X = sparse.eye_array(3, format="csr")
    trace = uf.AutoErfi(3).run(L.Linear(X))
    with pytest.raises(ValueError, match="differ"):
        uf.regret(trace, L.Linear(X[::-1]), uf.Ball(3))


def test_rows_too_wide_to_make_dense():
    (X, y), dim = table(200), 2**14
    thin = sparse.hstack([sparse.csr_array((len(X), dim - 7)), sparse.csr_array(X)])
    best = uf.best_in_hindsight(L.Logistic(X, y > 0), uf.Ball(7)).total_loss

    problems = {"wide": lambda seed: (uf.Ball(dim), L.Logistic(thin, y > 0))}
    [row] = uf.sweep({"AutoErfi": lambda domain, losses: uf.AutoErfi(dim)}, problems, [0])
    assert row["error"] is None
    assert row["regret"][-1] == pytest.approx(row["total_loss"] - best)
    with pytest.raises(ValueError, match="kink"):
        uf.best_in_hindsight(L.Hinge(thin, y > 0), uf.Ball(dim))
