"""Both implementations replay the actions that a separate, literal implementation recorded."""

import json
from pathlib import Path

import numpy as np
import pytest

import ufo_fast as uf
from ufo_fast import reference

RECORDED = json.loads(Path(__file__).with_name("trajectories.json").read_text())
RUNS = [
    pytest.param(group, run, id=f"{run['learner']}-{group['domain'] or 'unconstrained'}")
    for group in RECORDED["groups"]
    for run in group["runs"]
]


@pytest.mark.parametrize("module", [uf, reference], ids=["rust", "reference"])
@pytest.mark.parametrize(("group", "run"), RUNS)
def test_actions_match_the_record(module, group, run):
    domain = [getattr(uf, group["domain"])(**group["arguments"])] if group["domain"] else []
    recorded_with = {"delta": 1.0} if run["learner"] == "SOGD" else {}
    learner = getattr(module, run["learner"])(*domain, **recorded_with | run["arguments"])
    actions = [learner.predict()]
    for gradient in group["gradients"]:
        learner.update(gradient)
        actions.append(learner.predict())

    assert learner.rounds == len(group["gradients"])
    # The unconstrained learners' actions grow far past 1, and there the error is relative.
    expected = np.array(run["actions"])
    scale = 1.0 if domain else np.maximum(1.0, np.abs(expected))
    error = (np.array(actions)[RECORDED["after_rounds"]] - expected) / scale
    assert np.abs(error).max() <= 1e-9
