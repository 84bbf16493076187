"""`save` replaces a file whole, or not at all."""

import errno
import os
import signal
import struct
import tempfile
import zlib
from contextlib import contextmanager
from pathlib import Path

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


def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    with pytest.raises(OSError, match="pipe or socket"):
        trained().save(path)
    assert path.is_fifo()


def test_a_later_release_s_file_is_not_replaced_unless_it_is_damaged(tmp_path):
    content = b"UFOFAST\0" + (1000).to_bytes(4, "little") + b"to come"
    whole = content + zlib.crc32(content).to_bytes(4, "little")
    (path := tmp_path / "state").write_bytes(whole)
    with pytest.raises(uf.NewerFormatError):
        trained().save(path)
    assert path.read_bytes() == whole
    path.write_bytes(whole[:-1])
    trained().save(path)
    assert path.read_bytes() == trained().to_bytes()


ROOT, OWNER, COLLEAGUE, TEAM = 0, 4001, 4002, 4100
ACL, DEFAULT_ACL = "system.posix_acl_access", "system.posix_acl_default"
# As Linux stores user::rw- user:COLLEAGUE:rw- group::--- mask::rw- other::---
ENTRIES = [(1, 6, -1), (2, 6, COLLEAGUE), (4, 0, -1), (16, 6, -1), (32, 0, -1)]
COLLEAGUE_ONLY = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *each) for each in ENTRIES)


@pytest.fixture
def owned():
    """A saved file of OWNER and TEAM, in a folder that is open to all."""
    if os.geteuid() != ROOT or not hasattr(os, "setxattr"):
        pytest.skip("acting as other users needs root on Linux")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        trained(rounds=1).save(path := Path(folder, "state"))
        os.chown(path, OWNER, TEAM)
        yield path


@contextmanager
def acting_as(user, *groups):
    group_before, groups_before = os.getegid(), os.getgroups()
    try:
        os.setgroups(groups)
        os.setegid(user)
        os.seteuid(user)
        yield
    finally:
        os.seteuid(ROOT)
        os.setegid(group_before)
        os.setgroups(groups_before)


def access(path):
    found, attributes = path.stat(), {name: os.getxattr(path, name) for name in os.listxattr(path)}
    return found.st_uid, found.st_gid, found.st_mode, attributes


@pytest.mark.parametrize("user", [ROOT, OWNER])
@pytest.mark.parametrize("acl_on", [None, "file", "folder"])
@pytest.mark.parametrize("mode", [0o600, 0o660])
def test_saving_leaves_access_as_it_was(owned, user, acl_on, mode):
    owned.chmod(mode)
    os.setxattr(owned, "user.origin", b"nightly")
    if acl_on == "file":
        os.setxattr(owned, ACL, COLLEAGUE_ONLY)
    if acl_on == "folder":
        os.setxattr(owned.parent, DEFAULT_ACL, COLLEAGUE_ONLY)
    before, learner = access(owned), trained()
    with acting_as(user, TEAM):
        learner.save(owned)
    assert access(owned) == before
    assert owned.read_bytes() == learner.to_bytes()


@pytest.mark.parametrize(
    ("who", "mode", "folder_mode", "group_after"),
    [
        ((COLLEAGUE, TEAM), 0o660, 0o777, TEAM),
        ((COLLEAGUE,), 0o666, 0o777, COLLEAGUE),
        ((OWNER,), 0o644, 0o777, OWNER),
        ((OWNER, TEAM), 0o640, 0o333, TEAM),
    ],
    ids=["shared in a team", "shared by all", "group with no rights", "unlistable folder"],
)
def test_whoever_may_write_can_save(owned, who, mode, folder_mode, group_after):
    owned.chmod(mode)
    owned.parent.chmod(folder_mode)
    learner = trained()
    with acting_as(*who):
        learner.save(owned)
    assert (owned.stat().st_gid, owned.stat().st_mode & 0o777) == (group_after, mode)
    assert owned.read_bytes() == learner.to_bytes()


@pytest.mark.parametrize(
    ("who", "mode", "folder_mode"),
    [
        pytest.param((ROOT,), 0o444, 0o777, id="read-only, by root"),
        pytest.param((OWNER, TEAM), 0o444, 0o777, id="read-only"),
        pytest.param((COLLEAGUE, TEAM), 0o644, 0o777, id="another user's"),
        pytest.param((OWNER, TEAM), 0o644, 0o555, id="read-only folder"),
        pytest.param((COLLEAGUE, TEAM), 0o666, 0o1777, id="sticky folder"),
        pytest.param((OWNER,), 0o640, 0o777, id="the group would lose access"),
        pytest.param((COLLEAGUE, TEAM), "acl", 0o777, id="the owner would lose access"),
    ],
)
def test_a_refused_save_changes_nothing(owned, who, mode, folder_mode):
    os.setxattr(owned, ACL, COLLEAGUE_ONLY) if mode == "acl" else owned.chmod(mode)
    owned.parent.chmod(folder_mode)
    before, learner = (access(owned), owned.read_bytes()), trained()
    with acting_as(*who), pytest.raises(PermissionError) as refusal:
        learner.save(owned)
    assert refusal.value.filename == str(owned)
    assert (access(owned), owned.read_bytes()) == before
    assert list(owned.parent.iterdir()) == [owned]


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
