"""The sums in docs/tracker.md give Tracker's bound, and the opponents break them with a fault."""

import numpy as np
import pytest

import ufo_fast as uf
from adversaries import OPPONENTS, Game, bad_paths
from learners import SHAPES, make_domain

FAULTS = {"no spills", "no last carry", "no path", "the last carry's length for the longest"}


def least(domain, slopes):
    if isinstance(domain, uf.Ball):
        return slopes @ domain.center - domain.radius * np.linalg.norm(slopes, axis=1)
    if isinstance(domain, uf.Box):
        return np.minimum(slopes * domain.lower, slopes * domain.upper).sum(1)
    return slopes.min(1)


def limits(gradients):
    lengths = np.linalg.norm(gradients, axis=1)
    before = np.linalg.norm(np.cumsum(gradients, axis=0) - gradients, axis=1)
    highest = np.e * lengths[lengths > 0][0]
    while highest < (before + lengths).max():
        highest *= 4
    return np.append(highest / 4.0 ** np.arange(15), 0)


def documented_bound(domain, actions, gradients):
    """A function of the path's length and of a fault. Losses are taken from the centre."""
    if isinstance(domain, uf.Simplex):
        gradients = gradients - gradients.mean(1, keepdims=True)

    def best_gain(slopes):
        return slopes @ domain.center - least(domain, slopes)

    limit, carried = limits(gradients), np.zeros((16, domain.dim))
    spills, longest = np.zeros(16), np.zeros(16)
    for gradient in gradients:
        sums = carried + gradient
        lengths = np.linalg.norm(sums, axis=1)
        last = np.minimum(lengths, limit)
        carried = sums * (last / np.maximum(lengths, 1e-300))[:, None]
        spills, longest = spills + best_gain(sums - carried), np.maximum(longest, last)
    paid = (gradients * (actions - domain.center)).sum()

    def bound(path_length, fault=None):
        held = last if fault == "the last carry's length for the longest" else longest
        terms = {
            "no spills": spills,
            "no last carry": best_gain(carried),
            "no path": path_length * held,
        }
        return paid + sum(term for name, term in terms.items() if name != fault).min()

    return bound


@pytest.mark.parametrize("shape", SHAPES)
def test_the_core_keeps_the_documented_sums_and_each_fault_breaks_them(shape):
    domain, broken = make_domain(shape, 3), set()
    for opponent in OPPONENTS:
        learner = uf.Tracker(domain)
        _, actions, gradients = Game("Linear", domain, opponent, 100, seed=0).play(learner)
        bound = documented_bound(domain, actions, gradients)
        for path in bad_paths(domain, gradients):
            length = np.linalg.norm(np.diff(path, axis=0), axis=1).sum()
            regret = (gradients * (actions - path)).sum()
            assert learner.dynamic_regret_bound(length) == pytest.approx(bound(length), abs=1e-9)
            assert regret <= bound(length) + 1e-9
            broken |= {fault for fault in FAULTS if regret > bound(length, fault) + 1e-3}
    assert broken == FAULTS
