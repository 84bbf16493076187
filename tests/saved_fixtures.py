"""Saved files that every later release must open, each with the rounds that follow it.

    python tests/saved_fixtures.py

adds the files that the folder of the current format lacks, and never replaces one. Beside each,
`NAME.facts.json` has what it showed, and `NAME.json` more updates and what it served for them.
"""

import json
import pickle
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import ufo_fast as uf
from fixture_cases import CASES, COLUMNS, DIM, gradients

FIXTURES = Path(__file__).parent / "fixtures"

SHOWN = [
    "rounds",
    "clipped_rounds",
    "skipped_rows",
    "columns",
    "start",
    "clip",
    "newton",
    "lipschitz",
    "horizon",
    "gamma",
    "delta",
    "scale",
    "strong_convexity",
    "exp_concavity",
    "quantile",
    "n_features",
    "n_experts",
    "coefficients",
    "intercept",
    "weights",
    "owner",
    "dim",
    "center",
    "radius",
    "lower",
    "upper",
    "l2",
    "X",
    "y",
    "total_loss",
    "every",
    "losses",
    "actions",
    "families",
    "action",
    "gap",
    "family",
    "rate",
    "weight",
    "point",
    "classes_",
    "coef_",
    "intercept_",
    "feature_names_in_",
]


def facts(subject):
    """What a subject shows, as JSON holds it."""
    members = {name: getattr(subject, name) for name in SHOWN if hasattr(subject, name)}
    shown = {name: value for name, value in members.items() if not callable(value)}
    if isinstance(subject, uf.Learner) and hasattr(subject, "domain"):
        shown["domain"] = repr(subject.domain)
        shown["certificate"] = subject.regret_bound()
        shown["curved_certificate"] = subject.regret_bound(strong_convexity=0.01)
    elif isinstance(subject, uf.Learner):
        shown["certificate"] = subject.regret_bound(radius=2.0)
    elif isinstance(subject, uf.losses.Loss):
        shown["values"] = subject.values(np.full(DIM, 0.4))
    return json.loads(
        json.dumps(shown | {"type": type(subject).__name__}, default=np.ndarray.tolist)
    )


def serve_and_learn(subject, x, *target):
    if isinstance(subject, uf.Learner):
        served = subject.predict().tolist()
        subject.update(x)
    elif isinstance(subject, uf.Model):
        served = np.asarray(getattr(subject, "predict_proba", subject.predict)(x)).tolist()
        subject.update(x, *target)
    elif isinstance(subject, uf.Fleet):
        served = subject.predict(x).tolist()
        subject.update(x, *target)
    elif hasattr(subject, "learn_one"):
        row, is_classifier = (
            dict(zip(COLUMNS, x, strict=True)),
            hasattr(subject, "predict_proba_one"),
        )
        served = subject.predict_proba_one(row)[True] if is_classifier else subject.predict_one(row)
        subject.learn_one(row, *target)
    else:
        frame = pd.DataFrame([x], columns=COLUMNS)
        served = getattr(subject, "predict_proba", subject.predict)(frame)[0].tolist()
        subject.partial_fit(frame, list(target))
    return served


def follow(subject, updates):
    """What a subject serves before each update."""
    return [serve_and_learn(subject, *arguments) for arguments in updates]


def opened(path):
    return uf.load(path) if path.suffix == ".ufo" else pickle.loads(path.read_bytes())


def saved_files(folder="*"):
    return sorted(path for path in FIXTURES.glob(f"{folder}/*") if path.suffix in CASES)


def assert_same(got, expected, label):
    if isinstance(expected, dict):
        assert list(got) == list(expected), label
        got, expected = list(got.values()), list(expected.values())
    if np.asarray(expected).dtype.kind == "f":
        np.testing.assert_allclose(got, expected, 1e-9, 1e-12, err_msg=label)
    else:
        assert got == expected, label


def is_migrated_model(path):
    """A model of format 1, alone or in an adapter. It learns by today's rule."""
    kinds = ("Regressor", "Classifier", "ForecastCombiner", "model", "river", "sklearn")
    return path.parent.name == "format-1" and path.stem.startswith(kinds)


def check(path):
    """It shows what it showed and serves what it served: a migrated model, for the next row."""
    subject, sequel = opened(path), json.loads(path.with_suffix(".json").read_text())
    shown = facts(subject)
    for name, expected in json.loads(path.with_suffix(".facts.json").read_text()).items():
        assert_same(shown[name], expected, f"{path.name}: {name}")
    outputs = follow(subject, sequel["updates"])
    may_improve = isinstance(subject, uf.AutoUFO) or is_migrated_model(path)
    fixed = 1 if may_improve else None
    assert_same(outputs[:fixed], sequel["outputs"][:fixed], path.name)


def create(path, data):
    """Mode "x" fails if the file is there, so nothing that was released can be replaced."""
    with path.open("xb") as file:
        file.write(data if isinstance(data, bytes) else f"{json.dumps(data)}\n".encode())


def write(path, data, subject, updates):
    create(path, data)
    create(path.with_suffix(".facts.json"), facts(subject))
    create(path.with_suffix(".json"), {"updates": updates, "outputs": follow(subject, updates)})


def saved_by_rust():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "learner.ufo"
        example = ["cargo", "run", "-q", "--profile", "checks", "--example", "resume", path]
        subprocess.run(example, cwd=FIXTURES, check=True)
        return path.read_bytes()


def write_missing(root):
    folder = root / f"format-{int.from_bytes(uf.KT(1).to_bytes()[8:12], 'little')}"
    folder.mkdir(exist_ok=True)
    for suffix, groups in CASES.items():
        for name, subject, past, future in (case for group in groups for case in group()):
            if not (path := folder / f"{name}{suffix}").exists():
                follow(subject, past)
                data = subject.to_bytes() if suffix == ".ufo" else pickle.dumps(subject)
                write(path, data, subject, future)
    if not (path := folder / "from-rust.ufo").exists():
        data = saved_by_rust()
        write(path, data, uf.from_bytes(data), gradients()[1])


if __name__ == "__main__":
    write_missing(FIXTURES)
