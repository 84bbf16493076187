"""Saved files that every later release must open, each with the rounds that follow it.

    python tests/saved_fixtures.py [NAME ...]

writes `NAME.ufo` and `NAME.json` in the folder of the current format. Never rewrite a released
file. When AutoUFO or a model improves on purpose, cut its `outputs` down to the first one.
"""

import json
import subprocess
import sys
import tempfile
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np

import ufo_fast as uf
from learners import LEARNERS, SHAPES, make_domain, make_gradients

FIXTURES = Path(__file__).parent / "fixtures"
DIM, BEFORE, AFTER = 3, 137, 20

# A model's fixture: its name, and a function that builds it for DIM columns.
MODELS = {
    "Regressor": uf.Regressor,
    "Regressor-quantile": partial(uf.Regressor, quantile=0.8),
    "Classifier": uf.Classifier,
    "ForecastCombiner": uf.ForecastCombiner,
    "ForecastCombiner-quantile": partial(uf.ForecastCombiner, quantile=0.8),
}


def learner_cases():
    """Each learner on one domain, and those with most to save on every domain."""
    updates = [[gradient] for gradient in make_gradients(BEFORE + AFTER, DIM).tolist()]
    for kind, turn in zip(LEARNERS, cycle(SHAPES)):
        for shape in SHAPES if kind.name in ("UFO", "AutoUFO") else [turn]:
            name = f"{kind.name}-{shape}" if kind.constrained else kind.name
            yield name, kind.build(make_domain(shape, DIM)), updates


def model_cases():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(BEFORE + AFTER, DIM))
    labels = X[:, 0] + rng.normal(size=len(X)) > 0
    updates = [[x.tolist(), float(label)] for x, label in zip(X, labels, strict=True)]
    for name, build in MODELS.items():
        yield name, build(DIM), updates


def follow(subject, updates):
    """What a learner or a model serves before each update."""
    outputs = []
    for arguments in updates:
        if isinstance(subject, uf.Learner):
            outputs.append(subject.predict().tolist())
        else:
            outputs.append(getattr(subject, "predict_proba", subject.predict)(arguments[0]))
        subject.update(*arguments)
    return outputs


def write(name, subject, updates):
    follow(subject, updates[:BEFORE])
    write_bytes(name, subject.to_bytes(), subject, updates[BEFORE:])


def write_from_rust():
    """The one fixture that Python did not save."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "learner.ufo"
        example = ["cargo", "run", "-q", "-p", "ufo-core", "--example", "resume", path]
        subprocess.run(example, cwd=FIXTURES, check=True)
        updates = [[gradient] for gradient in make_gradients(AFTER, DIM).tolist()]
        write_bytes("from-rust", path.read_bytes(), uf.load(path), updates)


def write_bytes(name, data, subject, updates):
    path = FIXTURES / "format-1" / f"{name}.ufo"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    sequel = {"rounds": subject.rounds, "updates": updates, "outputs": follow(subject, updates)}
    path.with_suffix(".json").write_text(json.dumps(sequel) + "\n")


def check(path):
    subject, sequel = uf.load(path), json.loads(path.with_suffix(".json").read_text())
    assert subject.rounds == sequel["rounds"], path.name
    outputs = follow(subject, sequel["updates"])[: len(sequel["outputs"])]
    np.testing.assert_allclose(outputs, sequel["outputs"], 1e-9, 1e-12, err_msg=path.name)


if __name__ == "__main__":
    names = sys.argv[1:]
    for name, subject, updates in [*learner_cases(), *model_cases()]:
        if name in names or not names:
            write(name, subject, updates)
    if "from-rust" in names or not names:
        write_from_rust()
