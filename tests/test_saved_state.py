"""Saved bytes: exact, lasting, and safe when damaged."""

import copy
import pickle
import struct
import sys

import numpy as np
import pandas as pd
import pytest

import ufo_fast as uf
from fuzzing import sealed
from learners import (
    LEARNERS,
    SHAPES,
    each_kind,
    each_kind_and_shape,
    make_domain,
    make_gradients,
    make_losses,
)
from processes import run_python

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
ROUNDS = 120


def trained(kind=LEARNERS[0], shape="ball", dim=3, rounds=37):
    learner = kind.build(make_domain(shape, dim))
    learner.run(make_losses(ROUNDS, dim)[:rounds])
    return learner


@each_kind_and_shape()
@pytest.mark.parametrize("dim", [1, 5, 33])
def test_a_reload_at_every_round_changes_no_bit(kind, shape, dim):
    learner, reloaded = (kind.build(make_domain(shape, dim)) for _ in range(2))
    for gradient in make_gradients(70, dim, drift=1.0):
        reloaded = uf.from_bytes(
            reloaded.to_bytes(), domain=reloaded.domain if shape == "custom" else None
        )
        assert reloaded.predict().tobytes() == learner.predict().tobytes()
        learner.update(gradient)
        reloaded.update(gradient)
    assert reloaded.to_bytes() == learner.to_bytes()


def rounds_around_a_waking(shape):
    learner, losses = uf.AutoUFO(make_domain(shape, 3)), make_losses(ROUNDS, 3)
    lowest_rates = []
    for t in range(ROUNDS):
        learner.run(losses[t : t + 1])
        lowest_rates.append(min(expert.rate for expert in learner.experts()))
    woke = np.flatnonzero(np.diff(lowest_rates) < 0)[-1] + 2
    return [woke - 1, woke, woke + 1]


def test_a_new_process_goes_on_with_the_same_bits(tmp_path):
    expected = {}
    for shape in SHAPES:
        stops = [0, 1, 37, *rounds_around_a_waking(shape)]
        for kind in LEARNERS:
            for rounds in stops:
                path = tmp_path / f"{kind.name}-{shape}-{rounds}"
                path.write_bytes(trained(kind, shape, rounds=rounds).to_bytes())
                expected[path] = trained(kind, shape, rounds=ROUNDS).to_bytes()
    source = f"""
        from pathlib import Path
        from learners import make_losses
        for path in Path(sys.argv[1]).iterdir():
            learner = uf.load(path)
            learner.run(make_losses({ROUNDS}, 3)[learner.rounds :])
            path.write_bytes(learner.to_bytes())
    """
    run_python(source, tmp_path)
    assert [path.name for path, data in expected.items() if path.read_bytes() != data] == []


@each_kind()
def test_every_way_of_copying_gives_an_independent_equal(kind, tmp_path):
    learner = trained(kind)
    data = learner.to_bytes()
    learner.save(tmp_path / "state")
    copies = [copy.copy(learner), copy.deepcopy(learner), uf.load(tmp_path / "state")]
    copies += [uf.from_bytes(holder(data)) for holder in (bytes, bytearray, memoryview)]
    for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
        copies.append(pickle.loads(pickle.dumps(learner, protocol)))
    for other in copies:
        assert (type(other), repr(other), other.rounds) == (type(learner), repr(learner), 37)
        assert other.to_bytes() == data
        other.update([0.1, 0.2, 0.3])
    assert learner.to_bytes() == data == (tmp_path / "state").read_bytes()


@pytest.mark.parametrize(("base", "argument"), [(uf.SOGD, uf.Ball(1)), (uf.Regressor, 1)])
def test_a_copy_is_a_clone_with_a_subclasss_attributes(base, argument):
    class Noted(base):
        def to_bytes(self):
            raise AssertionError("a copy serialises nothing")

    original = Noted(argument)
    original.notes = [original]
    shallow, deep = copy.copy(original), copy.deepcopy(original)
    assert type(shallow) is type(deep) is Noted
    assert shallow.notes is original.notes and deep.notes[0] is deep is not original


@pytest.mark.parametrize(
    ("known", "unknown"),
    [
        (b"\3UFO\1", b"\3UFX\1"),
        (b"\3UFO\1", b"\3UFO\2"),
        (b"Ball\1", b"Bell\1"),
        (b"Ball\1", b"Ball\2"),
    ],
)
def test_a_sound_file_of_an_unknown_kind_or_version_is_from_a_later_release(known, unknown):
    with pytest.raises(uf.NewerFormatError, match="upgrade"):
        uf.from_bytes(sealed(trained().to_bytes()[:-4].replace(known, unknown, 1)))


@each_kind(lambda kind: kind.takes_lipschitz and kind.constrained)
def test_the_start_the_clipping_and_the_certificate_are_saved(kind):
    learner = kind.build(uf.Ball(2), start=[0.3, -0.4], clip=True)
    learner.run(uf.losses.Linear([[3, 4], [0.1, 0], [0, -7]]))
    loaded = uf.from_bytes(learner.to_bytes())
    for each in (learner, loaded):
        each.update([5, 5])
    assert (repr(loaded), loaded.clipped_rounds) == (repr(learner), 3)
    assert loaded.regret_bound(0.5) == learner.regret_bound(0.5)


@each_kind(lambda kind: kind.constrained)
@pytest.mark.parametrize("size", [1e-150, 1e-9, 1e9, 1e120])
@pytest.mark.parametrize("length", [1e-150, 1, 1e120])
def test_whatever_is_saved_can_be_loaded_at_any_scale(kind, size, length):
    try:
        learner = kind.build(uf.Box(-size, 2 * size, dim=3), lipschitz=length)
        learner.run(uf.losses.Linear(length * make_gradients(200, 3)))
    except (ValueError, OverflowError):
        pytest.skip("this learner refuses the scale")
    assert uf.from_bytes(learner.to_bytes()).to_bytes() == learner.to_bytes()


@each_kind()
def test_every_prefix_and_every_flipped_byte_is_damage(kind):
    data = trained(kind, dim=2).to_bytes()
    for at in range(len(data)):
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 0xFF]) + data[at + 1 :]):
            with pytest.raises(ValueError) as refusal:
                uf.from_bytes(damaged)
            assert refusal.type is ValueError


@each_kind()
def test_a_right_checksum_does_not_excuse_a_wrong_length(kind):
    content = trained(kind, dim=2).to_bytes()[:-4]
    for damaged in [content + b"\0", *(content[:at] for at in range(len(content)))]:
        with pytest.raises(ValueError, match="damaged"):
            uf.from_bytes(sealed(damaged))


def test_a_later_format_is_told_from_damage():
    data = trained().to_bytes()
    assert data[:16] == b"UFOFAST\0\2\0\0\0\3UFO" and sealed(data[:-4]) == data
    with pytest.raises(uf.NewerFormatError, match=r"format 3.*upgrade"):
        uf.from_bytes(sealed(data[:8] + struct.pack("<I", 3) + b"anything"))
    assert issubclass(uf.NewerFormatError, ValueError)


def test_a_pickle_is_not_loaded():
    with pytest.raises(ValueError, match="magic"):
        uf.from_bytes(pickle.dumps(trained()))


@pytest.mark.parametrize("data", ["UFOFAST", 10**12, None])
def test_only_bytes_are_read(data):
    with pytest.raises(TypeError):
        uf.from_bytes(data)


@linux_only
def test_a_large_foreign_file_is_refused_without_reading_it(tmp_path):
    with open(tmp_path / "large", "wb") as file:
        file.truncate(1 << 30)
    source = """
        import processes, pytest
        processes.cap_memory(64 << 20)
        with pytest.raises(ValueError, match="magic"):
            uf.load(sys.argv[1])
    """
    run_python(source, tmp_path / "large")


@linux_only
def test_mutated_bytes_are_refused_or_harmless(tmp_path):
    source = """
        from fuzzing import fuzz
        print(fuzz(0, sys.argv[1], cases=20_000)["accepted"])
    """
    assert 2_000 < int(run_python(source, tmp_path / "last.ufo")) < 18_000


IN_ORDER, REORDERED = pd.Series({"a": 1, "b": 2}), pd.Series({"b": 2, "a": 1})


def reopened(learner, folder):
    uf.Journal(folder / "live.db", learner).close()
    with uf.Journal(folder / "live.db") as journal:
        with pytest.raises(ValueError, match="order"):
            journal.update(REORDERED)
        return journal.model


@pytest.mark.parametrize(
    "restore",
    [
        lambda learner, _: uf.from_bytes(learner.to_bytes()),
        lambda learner, _: uf.from_bytes(learner.to_bytes(), domain=uf.Box(0, [1, 2])),
        lambda learner, _: pickle.loads(pickle.dumps(learner)),
        lambda learner, _: uf.from_bytes(uf.Fleet(learner).to_bytes()).template,
        reopened,
    ],
    ids=["bytes", "bare domain", "pickle", "fleet", "journal"],
)
def test_a_domains_labels_are_saved(restore, tmp_path):
    saved = uf.SOGD(uf.Box(0, IN_ORDER))
    learner = restore(saved, tmp_path)
    with pytest.raises(ValueError, match="order"):
        learner.update(REORDERED)
    assert learner.to_bytes() == saved.to_bytes()
    learner.update(IN_ORDER)


def test_a_domain_that_reorders_the_saved_labels_is_refused():
    data = uf.SOGD(uf.Ball(2, center=0 * IN_ORDER)).to_bytes()
    with pytest.raises(ValueError, match="order"):
        uf.from_bytes(data, domain=uf.Ball(2, center=0 * REORDERED))
