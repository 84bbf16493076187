"""A journal learns what a bare model would, each label once, and loses nothing."""

import os
import pickle
import signal
import sqlite3
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pandas as pd
import polars as pl
import pytest

import journal_fixtures
import ufo_fast as uf
from learners import MODELS, each_kind, make_domain, make_gradients
from processes import run_python
from saved_fixtures import FIXTURES
from ufo_fast.journal.members import Update
from ufo_fast.journal.transactions import REFUSALS


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a 'live' #1?.db"


@pytest.fixture(autouse=True)
def short_log(monkeypatch):
    monkeypatch.setattr("ufo_fast.journal.LOG_ROWS", 7)


def after_a_crash(journal):
    """A backup keeps the log as it is, where `close` would empty it."""
    journal.backup(copy := journal.path.with_name("crashed.db"))
    return uf.Journal(copy, max_pending=journal.max_pending)


def state(journal):
    return journal.model.to_bytes(), journal.pending, journal.learnt, journal.expired


def shuffled_events(count):
    """Each id twice: the first is its prediction, and the second its label."""
    return (
        np.argsort(
            np.r_[:count, np.r_[:count] + np.random.default_rng(0).integers(1, 9, count)],
            kind="stable",
        )
        % count
    )


@each_kind()
def test_a_learner_gets_each_gradient_at_the_action_that_it_served(kind, path):
    twin, gradients, served = kind.build(make_domain("simplex", 3)), make_gradients(30, 3), {}
    with uf.Journal(path, twin) as journal:
        with journal.batch():
            for t in shuffled_events(30):
                if t not in served:
                    served[t] = twin.predict()
                    assert np.array_equal(journal.predict(id=t), served[t])
                else:
                    assert journal.label(t, gradients[t]) is True
                    twin.update(gradients[t], at=served[t])
        with after_a_crash(journal) as reopened:
            assert state(reopened) == state(journal) == (twin.to_bytes(), 0, 30, 0)


@pytest.mark.parametrize("name", MODELS)
def test_a_model_learns_each_row_with_its_true_delay(name, path):
    twin, X, rounds = MODELS[name](3), make_gradients(40, 3), {}
    if "Combiner" in name:
        X[::3, 1] = np.nan
    with uf.Journal(path, twin) as journal:
        for t in shuffled_events(40):
            if t not in rounds:
                rounds[t] = twin.rounds
                for _ in range(2):
                    assert np.array_equal(journal.predict(X[t], id=t), twin.predict(X[t]))
            else:
                assert journal.label(t, X[t, 0] > 0, weight=t % 3)
                twin.update(X[t], X[t, 0] > 0, weight=t % 3, delay=twin.rounds - rounds[t])
        with after_a_crash(journal) as reopened:
            assert state(reopened) == state(journal)
    with uf.Journal(path, uf.KT(1)) as reopened:
        assert reopened.model.to_bytes() == twin.to_bytes()


def test_a_fleet_counts_each_keys_own_delay(path):
    twin, X, rounds = uf.Fleet(uf.Regressor(3)), make_gradients(60, 3), {}
    keys = [["b", 7, "7", "a"][t % 4] for t in range(60)]
    twin.update("a", X[0], 1)
    twin.update("idle", X[0], 1)
    with uf.Journal(path, twin) as journal:
        for t in shuffled_events(60):
            now = twin[keys[t]].rounds if keys[t] in twin else 0
            if t not in rounds:
                rounds[t] = now
                assert journal.predict(X[t], id=t, key=keys[t]) == twin.predict(keys[t], X[t])
            else:
                assert journal.label(t, X[t, 0])
                twin.update(keys[t], X[t], X[t, 0], delay=now - rounds[t])
        journal.predict(X[0], id="waits", key="unknown")
        with pytest.raises(ValueError, match="finite"):
            journal.label("waits", np.nan)
        with pytest.raises(ValueError, match="another row or key"):
            journal.predict(X[0], id=0, key="a")
        with pytest.raises(TypeError, match="key must be"):
            journal.predict(X[0])
        with after_a_crash(journal) as reopened:
            assert state(reopened) == state(journal) == (twin.to_bytes(), 1, 60, 0)


def test_named_rows_and_text_labels_are_logged_and_replayed(path):
    twin = uf.Classifier(classes="auto", categorical=["id"])
    forms = [dict, pd.Series, lambda row: pd.DataFrame([row]), lambda row: pl.DataFrame([row])]
    with uf.Journal(path, twin) as journal:
        for t in range(24):
            row = {
                "named": [0.1 * t, np.nan][t % 5 == 0],
                "a'\"": "é😀"[t % 2],
                "id": 2**53 + t % 2,
            }
            given, label = forms[t % 4](row), ["yes", 7, "7"][t % 3]
            assert journal.predict(given, id=t) == twin.predict(row)
            again = dict(reversed(row.items()))
            assert np.array_equal(journal.predict_proba(again, id=t), twin.predict_proba(row))
            assert journal.label(t, label)
            twin.update(row, label)
        with after_a_crash(journal) as reopened:
            assert reopened.model.to_bytes() == journal.model.to_bytes() == twin.to_bytes()


@pytest.mark.parametrize("model", [uf.Regressor(), uf.Classifier(classes="auto")], ids=repr)
def test_a_row_that_could_never_be_learnt_is_refused_before_it_is_kept(model, path):
    with uf.Journal(path, model) as journal:
        with pytest.raises(ValueError, match="looks like numbers"):
            journal.predict({"price": "1,5"}, id=1)
        journal.predict({"price": 1.5}, id=1)
        assert (journal.pending, journal.model.to_bytes()) == (1, model.to_bytes())
        assert journal.label(1, 1)


CATEGORY = pd.DataFrame({"c": pd.Categorical([3])})
A_B, B_A = pd.Series({"a": 1, "b": 2}), pd.Series({"b": 2, "a": 1})


@pytest.mark.parametrize(
    ("model", "first", "second"),
    [
        (uf.Regressor(), {"c": 1}, {"c": "x"}),
        (uf.Classifier(classes="auto"), {"c": "x"}, {"c": True}),
        (uf.Regressor(), CATEGORY, {"c": 3}),
        (uf.Regressor(2), A_B, B_A),
        (uf.ForecastCombiner(2), A_B, B_A),
    ],
)
def test_a_row_is_refused_while_one_that_it_contradicts_waits(model, first, second, path):
    with uf.Journal(path, uf.Fleet(model), max_pending=3) as journal:
        journal.predict(first, id=0, key="shop")
        journal.predict(first, id=1, key="shop")
        journal.predict(second, id=2, key="other")
        journal.label(0, 1, weight=0)
        with after_a_crash(journal) as reopened:
            before = state(reopened)
            with pytest.raises(ValueError, match="row that waits"):
                reopened.predict(second, id=3, key="shop")
            with pytest.raises(ValueError, match="row that waits"):
                reopened.update(second, 1, key="shop")
            assert state(reopened) == before
            assert reopened.label(1, 1) and reopened.label(2, 1)
        for id in 3, 4:  # The row that it contradicts expires.
            journal.predict(second, id=id, key="other")
        journal.predict(second, id=5, key="shop")
        assert journal.label(5, 1)


def test_rows_that_a_model_takes_in_any_order_wait_together(path):
    with uf.Journal(path, uf.Regressor(categorical=["id"])) as journal:
        rows = [{"id": 1, "c": "x"}, {"id": "x", "c": None}, CATEGORY]
        for id, row in enumerate(rows):
            journal.predict(row, id=id)
        assert all(journal.label(id, 1) for id in (2, 0, 1))
        assert not journal._execute("SELECT * FROM claims").fetchall()


def test_a_float32_id_that_may_have_merged_is_refused(path):
    with uf.Journal(path, uf.Regressor(categorical=["id"])) as journal:
        with pytest.raises(ValueError, match="merged two ids"):
            journal.predict({"id": np.float32(2**24 + 1)}, id=1)
        assert journal.pending == 0


def test_a_frames_categories_stay_categories(path):
    twin = uf.Regressor()
    with uf.Journal(path, twin) as journal:
        for t, level in enumerate([3, 5, "10", 3]):
            frame = pd.DataFrame({"shop": pd.Categorical([level]), "size": [t]})
            journal.predict(frame, id=t)
            journal.label(t, t)
            twin.update(frame, t)
        with after_a_crash(journal) as reopened:
            assert reopened.model.to_bytes() == twin.to_bytes()


def test_a_custom_domain_must_be_given_again(path):
    twin = uf.SOGD(uf.CustomDomain(lambda x: np.clip(x, -0.5, 0.5), 1, radius=1))
    for _ in range(2):
        with uf.Journal(path, uf.Fleet(twin)) as journal:
            journal.update([1.0], key="a")
            assert journal.model.predict("a") == journal.predict(key="a") == -0.5
    with pytest.raises(ValueError, match="domain"):
        uf.Journal(path)


def test_an_id_keeps_its_answer_and_is_learnt_once(path):
    with uf.Journal(path, uf.Classifier(1)) as journal:
        journal.update([1], True)
        label, chance = journal.predict([1], id="a"), journal.model.predict_proba([1])
        for repeat in range(2):
            for _ in range(20):
                journal.update([1], False)
            assert journal.predict(np.float32([1]), id="a") == label != journal.predict([1])
            assert journal.predict_proba([1], id="a") == chance
            with pytest.raises(ValueError, match="another row"):
                journal.predict([2], id="a")
            assert journal.label("a", 0) is (repeat == 0)
        assert (journal.model.rounds, journal.pending) == (42, 0)


def test_ids_stay_apart(path):
    ids = [1, "1", "01", 2**70, -1, "", "a\0b", "a\0c", "a", "A", "'); DROP TABLE log; --", "é😀"]
    with uf.Journal(path, uf.Regressor(1)) as journal:
        for t, id in enumerate(ids):
            journal.predict([t], id=id)
        assert journal.pending == len(ids)
        assert [journal.label(id, 1) for id in (np.int64(1), 1, 1.0)] == [True, False, False]
        assert all(journal.label(id, 1) for id in ids[1:])


def test_old_rows_expire_and_old_ids_are_forgotten(path):
    with uf.Journal(path, uf.Regressor(1), max_pending=3) as journal:
        for t in range(5):
            journal.predict([t], id=t)
        assert (journal.pending, journal.expired) == (3, 2)
        with pytest.raises(KeyError, match="expired"):
            journal.label(1, 0)
        assert all(journal.label(t, 0) for t in (4, 3, 2))
        journal.predict([5], id=5)
        assert journal.label(5, 0)
        assert [journal.label(t, 0) for t in (3, 2, 5)] == [False] * 3
        with pytest.raises(KeyError):
            journal.label(4, 0)
    with uf.Journal(path) as journal:
        assert (journal.pending, journal.expired, journal.learnt) == (0, 2, 4)


@pytest.mark.parametrize(
    "row",
    [
        pd.Series({"a": 1.0, "b c": 2.0}),
        pd.DataFrame({"_a": [1], "b": [2]}),
        namedtuple("Row", "a b")(1, 2),
        namedtuple("Row", ["a", "b c"], rename=True)(1, 2),
    ],
    ids=["series", "frame", "tuple", "renamed"],
)
def test_a_rows_labels_reach_the_model(row, path):
    twin = uf.Regressor(2)
    with uf.Journal(path, twin) as journal:
        journal.predict(row, id=0)
        journal.label(0, 3)
        twin.update(row, 3)
        with after_a_crash(journal) as reopened:
            assert reopened.model.to_bytes() == twin.to_bytes()


REFUSED = {
    "finite": lambda journal: journal.label("waits", np.nan),
    "weight": lambda journal: journal.label("waits", 1, weight=-1),
    "real numbers": lambda journal: journal.label("waits", "1"),
    "y must have shape": lambda journal: journal.label("waits", [1, 2]),
    "unknown": lambda journal: journal.label("other", 1),
    r"shape \(2,\)": lambda journal: journal.predict([1], id="new"),
    "at most 1e300": lambda journal: journal.predict([1, 1e305], id="new"),
    "single row": lambda journal: journal.predict([[1, 2]] * 2, id="new"),
    "needs a row": lambda journal: journal.predict(id="new"),
    "only a fleet": lambda journal: journal.predict([1, 2], id="new", key="a"),
    "whole number.*got 1.5": lambda journal: journal.predict([1, 2], id=1.5),
    "whole number.*got True": lambda journal: journal.predict([1, 2], id=True),
    "1000 bytes": lambda journal: journal.predict([1, 2], id="a" * 1001),
    "Unicode": lambda journal: journal.predict([1, 2], id="\ud800"),
    "classifier": lambda journal: journal.predict_proba([1, 2]),
    "one process": pickle.dumps,
}


def test_a_refusal_names_its_cause_and_changes_nothing(path):
    with uf.Journal(path, uf.Regressor(2)) as journal:
        journal.predict([1, 2], id="waits")
        before = state(journal)
        for cause, call in REFUSED.items():
            with pytest.raises(REFUSALS, match=cause):
                call(journal)
            with journal.batch(), pytest.raises(REFUSALS):
                call(journal)
        with after_a_crash(journal) as reopened:
            assert state(reopened) == state(journal) == before
        assert journal.label("waits", 1)
    with pytest.raises(ValueError, match="closed"):
        journal.predict([1, 2])


def test_it_refuses_what_it_could_not_keep(path):
    class Doubling(uf.SOGD):
        def update(self, gradient):
            super().update(2 * gradient)

    with pytest.raises(TypeError, match=r"Doubling\.update"):
        uf.Journal(path, Doubling(uf.Ball(1)))
    with pytest.raises(TypeError, match="learners or models"):
        uf.Journal(path, "model.ufo")
    with pytest.raises(ValueError, match="max_pending"):
        uf.Journal(path, uf.KT(1), max_pending=0)
    with pytest.raises(FileNotFoundError, match="needs a model"):
        uf.Journal(path)
    assert not list(path.parent.iterdir())


def test_an_exception_undoes_its_batch(path):
    with uf.Journal(path, uf.SOGD(uf.Ball(1))) as journal:
        journal.update([1.0])
        journal.predict(id=0)
        before = state(journal)
        with pytest.raises(KeyboardInterrupt), journal.batch():
            journal.label(0, [-1.0])
            for _ in range(20):
                journal.update([0.5])
            raise KeyboardInterrupt
        assert state(journal) == before


def test_ctrl_c_just_after_the_model_learnt_leaves_no_trace(path, monkeypatch):
    def interrupted(update, member, apply=Update.apply):
        apply(update, member)
        monkeypatch.undo()
        raise KeyboardInterrupt

    with uf.Journal(path, uf.SOGD(uf.Ball(1))) as journal:
        journal.update([1.0])
        before = state(journal)
        monkeypatch.setattr(Update, "apply", interrupted)
        spoilt = pytest.raises(OSError, match="nothing in the batch")
        with spoilt, journal.batch(), pytest.raises(KeyboardInterrupt):
            journal.update([-1.0])
        assert state(journal) == before


def test_threads_that_race_for_each_label_learn_it_once(path):
    def work(_):
        return sum(journal.predict([t], id=t) is None or journal.label(t, t) for t in range(40))

    with uf.Journal(path, uf.Regressor(1)) as journal, ThreadPoolExecutor(4) as pool:
        working = pool.map(work, range(4))
        for _ in range(3):
            with after_a_crash(journal) as copy:
                assert copy.model.rounds == copy.learnt
        assert sum(working) == journal.model.rounds == 40


def test_the_file_levels_off(path):
    sizes = []
    for turn in range(4):
        with uf.Journal(path, uf.SOGD(uf.Ball(2)), max_pending=100) as journal, journal.batch():
            for t in range(1000 * turn, 1000 * turn + 400):
                journal.predict(id=t)
                if t % 2:
                    journal.label(t, [1, 2])
        sizes.append(path.stat().st_size)
    assert sizes[-1] <= sizes[1] + 2 * 4096


def test_a_row_that_a_later_release_refuses_does_not_lock_the_rest_out(path):
    with uf.Journal(path, uf.SOGD(uf.Ball(1))) as journal:
        journal.update([1.0])
        journal.update([2.0])
        journal.backup(copy := path.with_name("copy.db"))
    with closing(sqlite3.connect(copy, isolation_level=None)) as connection:
        connection.execute("UPDATE log SET y = '[NaN]' WHERE number = 1")
    with pytest.warns(RuntimeWarning, match="left out"), uf.Journal(copy) as journal:
        assert journal.model.rounds == 1


@pytest.mark.parametrize(
    ("statement", "error", "cause"),
    [
        ("PRAGMA user_version = 99", uf.NewerFormatError, "upgrade"),
        ("PRAGMA application_id = 0", ValueError, "not a journal"),
        ("UPDATE template SET state = substr(state, 2)", ValueError, "damaged"),
        (None, ValueError, "not a journal"),
    ],
)
def test_a_file_that_it_cannot_open_is_left_alone(path, statement, error, cause):
    if statement:
        uf.Journal(path, uf.KT(1)).close()
        with closing(sqlite3.connect(path, isolation_level=None)) as connection:
            connection.execute(statement)
    else:
        uf.Regressor(3).save(path)
    before = path.read_bytes()
    for _ in range(2):
        with pytest.raises(error, match=cause):
            uf.Journal(path, uf.KT(1))
    assert path.read_bytes() == before


def test_a_journal_has_one_owner_by_any_name(path):
    with uf.Journal(path, uf.KT(1)) as journal:
        (link := path.with_name("link.db")).symlink_to(path)
        with pytest.raises(BlockingIOError, match="already open"):
            uf.Journal(link)
        with uf.Journal(path.with_name("other.db"), uf.KT(1)) as other:
            for target in link, f"{path}-wal", other.path:
                with pytest.raises(FileExistsError):
                    journal.backup(target)
        journal.update([1.0])
    with uf.Journal(link) as journal:
        assert journal.model.rounds == 1


def test_copies_readers_rivals_and_children_harm_nothing(path):
    source = """
        import os, shutil, subprocess
        journal = uf.Journal(path := sys.argv[1], uf.SOGD(uf.Ball(1)))
        journal.update([1.0])
        for suffix in "", "-wal", "-shm", "-lock":  # This drops every POSIX lock on them.
            shutil.copy(path + suffix, path + ".copy" + suffix)
        rival = '''if True:
            import sqlite3, sys, ufo_fast
            reader = sqlite3.connect(sys.argv[1])
            reader.execute("SELECT * FROM log").fetchall()
            reader.close()
            try: ufo_fast.Journal(sys.argv[1])
            except BlockingIOError: print("rival refused")
        '''
        subprocess.run([sys.executable, "-c", rival, path], check=True)
        if os.fork() == 0:
            for call in lambda: journal.update([1.0]), lambda: uf.Journal(path):
                try: call()
                except RuntimeError as error: print("forked" in str(error))
            journal.close()
            del journal, call
            sys.exit()
        os.wait()
        for _ in range(99):
            journal.update([1.0])
        os.kill(os.getpid(), 9)
    """
    assert run_python(source, path, status=-signal.SIGKILL).split() == [
        "rival",
        "refused",
        "True",
        "True",
    ]
    with uf.Journal(path) as journal:
        assert journal.model.rounds == 100


def test_a_child_does_not_keep_the_journal_from_its_next_owner(path):
    journal, (started, start), (ended, end) = uf.Journal(path, uf.KT(1)), os.pipe(), os.pipe()
    if (child := os.fork()) == 0:
        os.write(start, b".")
        os.read(ended, 1)
        os._exit(0)
    try:
        os.read(started, 1)
        journal.close()
        uf.Journal(path).close()
    finally:
        os.write(end, b".")
        os.waitpid(child, 0)
        for descriptor in started, start, ended, end:
            os.close(descriptor)


def test_on_a_full_disk_calls_fail_and_then_resume(path):
    source = """
        import os, resource
        twin = uf.SOGD(uf.Ball(2))
        journal, failures = uf.Journal(sys.argv[1], twin), 0
        actions = [journal.predict(id=t) for t in range(30)]
        _, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
        for t in range(30):
            room = os.path.getsize(sys.argv[1] + "-wal") + 2000 * t
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, hard))
            try:
                journal.label(t, [t, 1])
            except OSError as error:
                assert "nothing changed" in str(error)
                assert (journal.model.to_bytes(), journal.pending) == (twin.to_bytes(), 30 - t)
                failures += 1
                resource.setrlimit(resource.RLIMIT_FSIZE, (hard, hard))
                assert journal.label(t, [t, 1])
            twin.update([t, 1], at=actions[t])
        print(failures, twin.to_bytes().hex(), flush=True)
        os.kill(os.getpid(), 9)
    """
    failures, expected = run_python(source, path, status=-signal.SIGKILL).split()
    assert 5 <= int(failures) < 30
    with uf.Journal(path) as journal:
        assert journal.model.to_bytes().hex() == expected


@pytest.mark.parametrize(
    "file", sorted(FIXTURES.glob("journal-*/*.db")), ids=lambda file: file.stem
)
def test_a_journal_of_any_release_opens_whole_and_goes_on(file, tmp_path):
    journal_fixtures.check(file, tmp_path)


@pytest.mark.parametrize("name", journal_fixtures.CASES)
def test_a_fixture_written_today_passes_that_check(name, tmp_path):
    (folder := tmp_path / "fixtures").mkdir()
    journal_fixtures.write(folder / "new.db", *journal_fixtures.CASES[name])
    journal_fixtures.check(folder / "new.db", tmp_path)
