"""Defaults are right in any unit, and at the precision of any dtype."""

import numpy as np
import pandas as pd
import pytest

import ufo_fast as uf
from learners import each_kind


def test_sogd_learns_from_small_gradients():
    X, truth = np.random.default_rng(0).normal(0, 1e-3, (20_000, 3)), [0.5, -0.2, 0.1]
    learner = uf.SOGD(uf.Ball(3))
    learner.run(uf.losses.Squared(X, X @ truth))
    np.testing.assert_allclose(learner.predict(), truth, atol=1e-6)
    assert uf.bounds.sogd(diameter=2, squared_gradients=1e-12) == pytest.approx(3e-6)


@each_kind(lambda kind: kind.constrained)
def test_a_float32_point_of_the_simplex_is_one(kind):
    point = np.float32([0.1, 0.2, 0.7])
    learner = kind.build(uf.Simplex(3), start=point)
    np.testing.assert_allclose(learner.predict(), [0.1, 0.2, 0.7], atol=1e-7)
    learner.update([0.5, 0.0, 0.0], at=point)
    assert learner.regret_bound() == pytest.approx(0.05)


@each_kind(lambda kind: kind.takes_lipschitz)
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_rows_of_length_one_in_their_own_dtype_fit_a_bound_of_one(kind, dtype):
    rows = np.random.default_rng(0).normal(size=(30, 8)).astype(dtype)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    assert np.linalg.norm(rows.astype(float), axis=1).max() > 1 + 1e-8
    ran, looped, twin = kind.build(uf.Ball(8)), kind.build(uf.Ball(8)), kind.twin(uf.Ball(8))
    ran.run(uf.losses.Linear(rows))
    for row in rows:
        looped.update(row)
        twin.update(row)
    assert ran.to_bytes() == looped.to_bytes() and ran.clipped_rounds == twin.clipped_rounds == 0
    np.testing.assert_allclose(ran.predict(), twin.predict(), atol=1e-9)


def test_a_learner_holds_its_gradients_to_the_order_of_its_domains_labels():
    learner = uf.AutoUFO(uf.Box(pd.Series({"a": 0.0, "b": 0.0}), 1.0))
    learner.update(pd.Series({"a": 1.0, "b": 0.0}))
    with pytest.raises(ValueError, match="same order"):
        learner.update(pd.Series({"b": 0.0, "a": 1.0}))
    assert learner.rounds == 1
