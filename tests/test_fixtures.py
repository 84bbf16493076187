"""What a release saved opens in every later one."""

import hashlib
import json

import numpy as np
import pytest

import ufo_fast as uf
from learners import LEARNERS, MODELS, PORTFOLIOS
from processes import run_python
from saved_fixtures import FIXTURES, check, follow, is_migrated_model, opened, saved_files, write

# Add a folder's digest when its format is released, and never change one.
RELEASED = {"format-1": "905d2b5b5f456aa38dec18fa91955c504436453a4ae055db78d819af35673204"}


@pytest.mark.parametrize("folder", RELEASED)
def test_released_fixtures_are_as_they_were_released(folder):
    digest = hashlib.sha256()
    for path in sorted((FIXTURES / folder).iterdir()):
        digest.update(path.name.encode() + path.read_bytes())
    assert digest.hexdigest() == RELEASED[folder]


def test_the_script_cannot_replace_a_fixture(tmp_path):
    (path := tmp_path / "KT.ufo").write_bytes(b"released")
    with pytest.raises(FileExistsError):
        write(path, uf.KT(1).to_bytes(), uf.KT(1), [])
    assert path.read_bytes() == b"released"


@pytest.mark.parametrize("path", saved_files(), ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_fixture_opens_whole_and_goes_on(path):
    check(path)


def mean_loss(subject, served, y):
    served, level = np.asarray(served), getattr(subject, "quantile", None)
    if served.ndim == 2:
        return -np.log(served[np.arange(len(y)), np.searchsorted(subject.classes_, y)]).mean()
    if "Classifier" in type(subject).__name__:
        return -np.log(np.where(y, served, 1 - served)).mean()
    errors = y - served
    return np.mean(np.maximum(level * errors, (level - 1) * errors) if level else errors**2)


def test_migrated_models_go_on_as_well_as_they_would_have():
    ratios = []
    for path in filter(is_migrated_model, saved_files()):
        subject, sequel = opened(path), json.loads(path.with_suffix(".json").read_text())
        y = [target for _, target in sequel["updates"]]
        ours = follow(subject, sequel["updates"])
        ratios.append(mean_loss(subject, ours, y) / mean_loss(subject, sequel["outputs"], y))
        assert ratios[-1] < (1.03 if len(y) >= 200 else 1.15), path.name
    assert len(ratios) >= 35
    assert np.exp(np.mean(np.log(ratios))) < 1.03


@pytest.mark.parametrize("level", uf.simd_levels()[1:])
def test_fixtures_go_on_under_the_other_instruction_sets(level):
    source = """
        from saved_fixtures import check, saved_files
        for path in saved_files():
            if path.suffix == ".ufo":
                check(path)
        print(uf.simd_level())
    """
    assert run_python(source, UFO_FAST_SIMD=level).strip() == level


def test_every_learner_and_model_has_a_fixture():
    saved = {type(opened(path)) for path in saved_files()}
    assert saved >= {getattr(uf, kind.name) for kind in LEARNERS + PORTFOLIOS}
    assert saved >= {type(build(3)) for build in MODELS.values()}


def test_what_the_rust_example_saved_is_what_python_would_have():
    learner = uf.UFO(uf.Ball(3), lipschitz=2, horizon=10_000)
    learner.run(uf.losses.Quadratic(np.full((1000, 3), 0.25)))
    from_rust = uf.load(FIXTURES / "format-1" / "from-rust.ufo")
    assert (repr(from_rust), from_rust.rounds) == (repr(learner), 1000)
    np.testing.assert_allclose(from_rust.predict(), learner.predict(), rtol=1e-9)


AUTO = [path for path in saved_files("format-1") if path.name.startswith("AutoUFO")]


@pytest.mark.parametrize("path", AUTO, ids=lambda path: path.stem)
def test_a_migrated_auto_ufo_goes_on_learning(path):
    """Its past pushed it to the boundary, and now the best action is near the centre."""
    learner, rng = uf.load(path), np.random.default_rng(0)
    domain = learner.domain
    unit = np.ptp([domain.lower, domain.upper], axis=0) if isinstance(domain, uf.Box) else 1.0
    unit = np.where(unit > 0, unit, 1.0)
    scale = unit.max() / unit  # Along the widest side, gradients stay as long as they were.
    for noise in rng.normal(0, 0.05, (3000, 3)):
        learner.update(((learner.predict() - domain.center) / unit + noise) * scale)
    assert np.abs((learner.predict() - domain.center) / unit).max() < 0.1
    assert uf.from_bytes(learner.to_bytes()).to_bytes() == learner.to_bytes()


@pytest.mark.parametrize("name", ["AutoUFO-ball", "AutoUFO-no-newton-ball"])
def test_auto_ufo_on_a_ball_keeps_all_that_it_knew(name):
    path = FIXTURES / "format-1" / f"{name}.ufo"
    sequel = json.loads(path.with_suffix(".json").read_text())
    np.testing.assert_allclose(
        follow(uf.load(path), sequel["updates"]), sequel["outputs"], atol=0.01
    )
