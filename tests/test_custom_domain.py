"""A domain whose projection is the user's Python, which can fail, call back, or own the learner."""

import copy
import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ufo_fast as uf
from learners import (
    KINDS,
    OTHER_SHAPES,
    each_kind,
    make_domain,
    make_gradients,
    make_losses,
    takes_any_domain,
)

GRADIENTS = make_gradients(12, 3)


class Desk:
    """It owns a learner that projects with one of its own methods."""

    def __init__(self, build=uf.AutoUFO):
        self.cap, self.spoil = 0.5, None
        self.learner = build(uf.CustomDomain(self.project, 3, radius=1.0))

    def project(self, x):
        x = np.clip(x, -self.cap, self.cap)
        return self.spoil(x) if self.spoil else x


def raises(x):
    raise KeyError("no price")


@each_kind(takes_any_domain)
def test_a_failed_projection_refuses_the_round_and_loses_nothing(kind):
    desk, undisturbed = Desk(kind.build), Desk(kind.build)
    for gradient, (spoil, error, message) in zip(
        GRADIENTS,
        [
            (raises, KeyError, "no price"),
            (lambda x: x * np.nan, ValueError, r"project\(x\) must be finite"),
            (lambda x: x[:2], ValueError, r"project\(x\) must have shape \(3,\)"),
            (lambda x: x + 9, ValueError, "must lie within radius 1.0"),
            (lambda x: None, (TypeError, ValueError), r"project\(x\)"),
        ],
        strict=False,
    ):
        desk.spoil = spoil
        with pytest.raises(error, match=message):
            desk.learner.update(gradient)
        desk.spoil = None
        desk.learner.update(gradient)
        undisturbed.learner.update(gradient)
        assert desk.learner.to_bytes() == undisturbed.learner.to_bytes()


def test_a_run_names_the_round_whose_projection_failed():
    desk = Desk()
    desk.spoil = lambda x: x if desk.learner.rounds < 5 else x * np.nan
    with pytest.raises(ValueError, match="row 5") as caught:
        desk.learner.run(uf.losses.Linear(GRADIENTS))
    assert caught.value.partial.rounds == desk.learner.rounds == 5


def test_a_projection_may_use_the_learner_as_no_lock_is_held():
    desk = Desk()
    desk.spoil = lambda x: x + 0 * desk.learner.predict()
    desk.learner.run(uf.losses.Linear(GRADIENTS), delay=2, record_weights=True)
    desk.learner.update(GRADIENTS[0], at=np.zeros(3))
    assert desk.learner.regret_bound(1.0) <= desk.learner.regret_bound()
    assert all(desk.learner.domain.contains(expert.point) for expert in desk.learner.experts())


def test_an_update_that_comes_first_is_kept():
    desk, in_order = Desk(), Desk()

    def cut_in(x):
        desk.spoil = None
        desk.learner.update(GRADIENTS[0])
        return x

    desk.spoil = cut_in
    desk.learner.update(GRADIENTS[1])
    in_order.learner.run(uf.losses.Linear(GRADIENTS[:2]))
    assert desk.learner.to_bytes() == in_order.learner.to_bytes()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(desk.learner.run, [make_losses(300, 3)] * 3))
    assert desk.learner.rounds == 902


def test_saved_state_needs_the_domain_again(tmp_path):
    learner, path = uf.AutoUFO(make_domain("custom", 3)), tmp_path / "learner.ufo"
    learner.run(uf.losses.Linear(GRADIENTS))
    learner.save(path)
    assert uf.load(path, domain=make_domain("custom", 3)).to_bytes() == learner.to_bytes()
    center = np.full(3, 0.1 / 3)
    for domain, message in [
        (None, "saved state holds no code; give it back with domain="),
        (uf.Ball(3), "must be the CustomDomain that was saved, got a Ball"),
        (uf.CustomDomain(np.copy, 3, radius=2, center=center), "another radius"),
        (uf.CustomDomain(lambda x: center, 3, radius=1.2, center=center), "the saved action"),
    ]:
        with pytest.raises(ValueError, match=message):
            uf.load(path, domain=domain)
    with pytest.raises(ValueError, match="takes no domain"):
        uf.from_bytes(uf.Regressor(3).to_bytes(), domain=uf.Ball(3))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
def test_a_copy_of_its_owner_projects_with_its_own_method(clone):
    desk = Desk()
    desk.learner.update(GRADIENTS[0])
    other, shallow = clone(desk), copy.copy(desk.learner)
    assert other.learner.to_bytes() == shallow.to_bytes() == desk.learner.to_bytes()
    assert shallow.domain == desk.learner.domain != other.learner.domain
    desk.spoil = raises
    other.learner.update(GRADIENTS[1])
    assert (other.learner.rounds, desk.learner.rounds) == (2, 1)


def test_its_owner_is_freed_but_not_before_the_learner():
    desk = Desk()
    owner, learner = weakref.ref(desk), desk.learner
    del desk
    gc.collect()
    learner.update(GRADIENTS[0])
    del learner
    gc.collect()
    assert owner() is None


def test_a_sweep_gives_regret():
    def problem(seed):
        return make_domain(OTHER_SHAPES[seed], 3), make_losses(50, 3)

    rows = uf.sweep(
        {"auto": lambda domain, losses: uf.AutoUFO(domain)}, {"huber": problem}, range(4)
    )
    for seed, row in enumerate(rows):
        domain, losses = problem(seed)
        regret = uf.regret(uf.AutoUFO(domain).run(losses), losses, domain)[-1]
        assert row["regret"][-1] == pytest.approx(regret)


@pytest.mark.parametrize("name", ["AutoUFO", "Tracker", "UFO", "ONS"])
@pytest.mark.parametrize("target", [0.7, 1.5])
def test_the_error_of_a_projection_does_not_pass_for_a_wall(name, target):
    losses = uf.losses.Quadratic(np.tile([target, 0.7], (150, 1)))

    def regret(spoil):
        domain = uf.CustomDomain(lambda x: spoil(np.clip(x, -1, 1)), 2, radius=2**0.5)
        learner = KINDS[name].build(domain, losses.lipschitz(domain))
        found = learner.run(losses).total_loss - losses.values([min(target, 1), 0.7]).sum()
        assert name != "Tracker" or found <= learner.dynamic_regret_bound(0)
        return found

    exact = regret(lambda x: x)
    for spoil in np.float32, lambda x: x.round(6), lambda x: x * (1 - 1e-8):
        assert regret(spoil) == pytest.approx(exact, rel=0.05)
