"""Journals that every later release must open.

    python tests/journal_fixtures.py

adds those that the folder of the current schema lacks, and never replaces one. Each is as a crash
leaves it: with a snapshot, rows in the log, and ids that wait, are learnt and have expired. To add
one, add a row to `CASES`.
"""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np

import ufo_fast as uf
from saved_fixtures import FIXTURES, assert_same, create
from ufo_fast.journal.database import VERSION

MAX_PENDING, IDS = 8, [*range(10), *map(str, range(10)), "'; --\0é"]


def gradient(t):
    return None, [np.sin(t), np.cos(3 * t)]


def dense_row(t):
    return [np.sin(t), t % 3], 2.5 * t


def named_row(t):
    return {"size": None if t % 4 == 0 else t / 7, "town": "é😀"[t % 2]}, ["yes", "no", 7][t % 3]


# A name, and then: what starts it, its keys, and a function from t to a row and its feedback.
CASES = {
    "SOGD": (lambda: uf.SOGD(uf.Ball(2)), [None], gradient),
    "Fleet": (lambda: uf.Fleet(uf.SOGD(uf.Ball(2))), [7, "7", "é"], gradient),
    "Regressor": (lambda: uf.Regressor(2, quantile=[0.1, 0.9]), [None], dense_row),
    "Classifier": (lambda: uf.Fleet(uf.Classifier(classes="auto")), ["a", "b"], named_row),
}


def members(model, keys):
    return [model if key is None else model[key] for key in keys]


def write(path, build, keys, example):
    def predict(t):
        call = {"row": example(t)[0], "id": IDS[t], "key": keys[t % len(keys)]}
        return call | {"y": example(t)[1], "answer": journal.predict(**call)}

    with tempfile.TemporaryDirectory() as folder:
        with uf.Journal(Path(folder, "live.db"), build(), max_pending=MAX_PENDING) as journal:
            for t in range(9):
                journal.label(predict(t)["id"], example(t)[1])
        with uf.Journal(Path(folder, "live.db"), max_pending=MAX_PENDING) as journal:
            calls = [predict(t) for t in range(9, len(IDS))]
            expired, learnt, pending = calls[:4], calls[4:9], calls[9:]
            for call in reversed(learnt):
                journal.label(call["id"], call["y"])
            journal.backup(Path(folder, "copy.db"))
            for call in pending:
                journal.label(call["id"], call["y"])
            final = members(journal.model, keys)
        create(path, Path(folder, "copy.db").read_bytes())
    facts = {"expired": expired, "learnt": learnt, "pending": pending, "keys": keys}
    facts |= {"rounds": [each.rounds for each in final]}
    if type(final[0]) is uf.SOGD:  # The others may improve.
        facts |= {"actions": [each.predict() for each in final]}
        facts |= {"certificates": [each.regret_bound() for each in final]}
    create(path.with_suffix(".json"), json.loads(json.dumps(facts, default=np.ndarray.tolist)))


def check(path, folder):
    facts = json.loads(path.with_suffix(".json").read_text())
    with uf.Journal(shutil.copy(path, folder), max_pending=MAX_PENDING) as journal:
        assert (journal.pending, journal.expired, journal.learnt) == (3, 4, 14)
        for call in facts["learnt"] + facts["pending"]:
            answer = journal.predict(call["row"], id=call["id"], key=call["key"])
            assert np.array_equal(answer, call["answer"])
        assert not any(journal.label(call["id"], call["y"]) for call in facts["learnt"])
        assert all(journal.label(call["id"], call["y"]) for call in facts["pending"])
        final = members(journal.model, facts["keys"])
    assert [each.rounds for each in final] == facts["rounds"]
    if "actions" in facts:
        assert_same([each.predict() for each in final], facts["actions"], path.name)
        assert_same([each.regret_bound() for each in final], facts["certificates"], path.name)


if __name__ == "__main__":
    (folder := FIXTURES / f"journal-{VERSION}").mkdir(exist_ok=True)
    for name, case in CASES.items():
        if not (path := folder / f"{name}.db").exists():
            write(path, *case)
