"""`save` replaces a file whole, or not at all."""

import errno
import os
import signal

import pytest

import ufo_fast as uf
from learners import make_losses
from processes import run_python


def trained(rounds=37):
    learner = uf.UFO(uf.Ball(3), lipschitz=1, horizon=1000)
    learner.run(make_losses(rounds, 3))
    return learner


class Place:
    def __init__(self, path):
        self.path = path

    def __fspath__(self):
        return self.path


@pytest.mark.parametrize("name", ["state", "état 1.ufo", "n" * 255])
@pytest.mark.parametrize("form", [str, os.fsencode, Place, lambda name: Place(os.fsencode(name))])
def test_any_path_like_object_works_and_leaves_one_file(form, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for rounds in (1, 2):
        trained(rounds=rounds).save(form(name))
        assert uf.load(form(name)).rounds == rounds
    assert os.listdir() == [name]


def test_saving_keeps_a_link_and_the_permissions(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    link.symlink_to(target)
    for rounds in (1, 2):
        trained(rounds=rounds).save(link)
        assert link.is_symlink() and uf.load(target).rounds == rounds
    target.chmod(0o600)
    trained().save(link)
    assert target.stat().st_mode & 0o777 == 0o600


def test_a_bad_path_gives_the_usual_error_and_leaves_nothing(tmp_path):
    (folder := tmp_path / "folder").mkdir()
    for call in (trained().save, uf.load):
        with pytest.raises(FileNotFoundError, match="missing"):
            call(tmp_path / "missing" / "state")
        with pytest.raises(IsADirectoryError):
            call(folder)
    assert list(tmp_path.rglob("*")) == [folder]


SAVE_PAST_A_LIMIT = """
    import resource, signal
    signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[2]))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
    try:
        uf.UFO(uf.Ball(20), lipschitz=1, horizon=1000).save(sys.argv[1])
    except OSError as error:
        print(error.errno)
"""


def test_a_write_that_fails_halfway_leaves_only_the_old_file(tmp_path):
    trained().save(path := tmp_path / "state")
    assert int(run_python(SAVE_PAST_A_LIMIT, path, "SIG_IGN")) == errno.EFBIG
    assert path.read_bytes() == trained().to_bytes()
    assert list(tmp_path.iterdir()) == [path]


def test_a_process_killed_halfway_through_a_write_leaves_the_old_file(tmp_path):
    trained().save(path := tmp_path / "state")
    run_python(SAVE_PAST_A_LIMIT, path, "SIG_DFL", status=-signal.SIGXFSZ)
    assert path.read_bytes() == trained().to_bytes()
