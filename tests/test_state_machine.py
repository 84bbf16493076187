"""Whatever else happens to a learner, it equals a twin that saw only the accepted updates."""

import copy
import pickle
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import ufo_fast as uf
from learners import SHAPES, each_kind, make_domain, make_gradients, make_losses

seeds = st.integers(0, 1000)
row_counts = st.integers(0, 25)


def through_a_file(learner):
    with tempfile.TemporaryDirectory() as folder:
        learner.save(Path(folder) / "state")
        return uf.load(Path(folder) / "state")


COPIES = {
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "pickle": lambda learner: pickle.loads(pickle.dumps(learner)),
    "bytes": lambda learner: uf.from_bytes(learner.to_bytes()),
    "file": through_a_file,
}
REFUSALS = {
    "length": lambda learner: learner.update(np.zeros(learner.dim + 1)),
    "nan": lambda learner: learner.update([0.1] * (learner.dim - 1) + [np.nan]),
    "huge": lambda learner: learner.update(np.full(learner.dim, 1.7e308)),
    "text": lambda learner: learner.update(["0"] * learner.dim),
    "columns": lambda learner: learner.run(make_losses(5, learner.dim + 1)),
    "every": lambda learner: learner.run(make_losses(5, learner.dim), every=0),
    "bound": lambda learner: learner.regret_bound(-1.0),
}


class LearnerAndTwin(RuleBasedStateMachine):
    def __init__(self, kind):
        super().__init__()
        self.kind = kind

    @initialize(shape=st.sampled_from(SHAPES), dim=st.sampled_from([1, 2, 5, 17]))
    def build(self, shape, dim):
        self.learner, self.twin = (self.kind.build(make_domain(shape, dim)) for _ in range(2))
        self.dim, self.accepted = dim, 0

    def accept(self, gradient):
        self.twin.update(gradient)
        self.accepted += 1

    def accept_all(self, losses):
        for t in range(len(losses)):
            self.accept(losses.gradient(t, self.twin.predict()))

    @rule(seed=seeds, scale=st.sampled_from([1.0, 1e-3, 1e-170, 0.0]))
    def update(self, seed, scale):
        (gradient,) = scale * make_gradients(1, self.dim, seed)
        self.learner.update(gradient)
        self.accept(gradient)

    @rule(seed=seeds, rows=row_counts, cut=row_counts, record=st.booleans())
    def run(self, seed, rows, cut, record):
        losses = make_losses(rows, self.dim, seed)
        self.learner.run([losses[:cut], losses[cut:]], record_actions=record, every=cut + 1)
        self.accept_all(losses)

    @rule(seed=seeds, rows=row_counts)
    def run_until_the_generator_fails(self, seed, rows):
        def chunks():
            yield make_losses(rows, self.dim, seed)
            raise ConnectionError

        with pytest.raises(ConnectionError) as stop:
            self.learner.run(chunks())
        assert stop.value.partial.rounds == rows
        self.accept_all(make_losses(rows, self.dim, seed))

    @precondition(lambda self: self.kind.takes_lipschitz)
    @rule(seed=seeds, rows=row_counts)
    def run_into_a_long_gradient(self, seed, rows):
        gradients = make_gradients(rows + 3, self.dim, seed)
        gradients[rows] *= 10
        with pytest.raises(ValueError, match=f"row {rows}"):
            self.learner.run(uf.losses.Linear(gradients))
        self.accept_all(uf.losses.Linear(gradients[:rows]))

    @rule(call=st.sampled_from(list(REFUSALS)))
    def be_refused(self, call):
        with pytest.raises((ValueError, TypeError, OverflowError)):
            REFUSALS[call](self.learner)

    @rule(way=st.sampled_from(list(COPIES)), keep_the_copy=st.booleans())
    def duplicate(self, way, keep_the_copy):
        other = COPIES[way](self.learner)
        if keep_the_copy:
            self.learner, other = other, self.learner
        other.update(np.full(self.dim, 0.1))

    @rule()
    def read(self):
        self.learner.predict().fill(np.nan)
        self.learner.regret_bound(radius=None if self.kind.constrained else 1.0)
        for expert in self.learner.experts() if self.kind.has_experts else []:
            expert.point.fill(np.nan)

    @invariant()
    def plays_as_its_twin(self):
        assert self.learner.rounds == self.accepted
        assert self.learner.predict().tobytes() == self.twin.predict().tobytes()

    def teardown(self):
        # Only now is the twin saved, in case saving changes it.
        if hasattr(self, "twin"):
            assert self.learner.to_bytes() == self.twin.to_bytes()


@each_kind()
def test_a_learner_equals_a_twin_that_saw_only_the_accepted_updates(kind):
    effort = settings(max_examples=25 if kind.has_experts else 8, stateful_step_count=20)
    run_state_machine_as_test(lambda: LearnerAndTwin(kind), settings=effort)
