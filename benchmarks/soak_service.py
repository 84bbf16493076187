"""The service and its journal under harm.

    python benchmarks/soak_service.py [kills] [levels]
    python benchmarks/soak_service.py disk FOLDER    # It fills this small file system.

The tests make a few of the same kills.
"""

import http.client
import itertools
import os
import random
import signal
import sqlite3
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np

import ufo_fast as uf
from servers import PATIENCE, Client, service_command, serving

LABELLERS, RACERS = 4, 2


def gradient(t):
    return [float(np.sin(t)), float(np.cos(3 * t)), 0.25]


class Load:
    """Clients that retry until they are answered, on a fleet of learners.

    Each labeller has a key of its own, and the racers' gradient depends on the round alone. So the
    order of learning is known, and a lone twin shows a loss or a repeat of any one update.
    """

    def __init__(self):
        self.template = uf.SOGD(uf.Ball(3))
        self.port, self.is_over = None, False
        self.answered = self.retried = self.repeats = self.refused = 0
        self.won_rounds = []

    def ask(self, route, **body):
        for attempt in itertools.count():
            if (port := self.port) is None:
                assert not self.is_over
            else:
                with suppress(OSError, http.client.HTTPException), closing(Client(port)) as client:
                    status, answer = client(route, **body)
                    if status != 503:
                        self.answered += 1
                        self.retried += attempt > 0
                        return status, answer, attempt > 0
                    self.refused += 1
            time.sleep(0.02)

    def label(self, key):
        """Each gradient comes one prediction late."""
        twin, served = uf.from_bytes(self.template.to_bytes()), {}
        for t in itertools.count():
            served[t] = self.ask("/predict", id=f"{key} {t}", key=key)[1]["prediction"]
            assert served[t] == twin.predict().tolist()
            if t > 0:
                _, answer, is_retry = self.ask("/label", id=f"{key} {t - 1}", y=gradient(t + key))
                assert answer["learnt"] or is_retry
                self.repeats += not answer["learnt"]
                twin.update(gradient(t + key), at=served.pop(t - 1))
                if self.is_over:
                    return twin

    def race(self):
        while not self.is_over:
            least = max(self.won_rounds[-RACERS:], default=-1) + 1
            rounds = self.ask("/action?key=shared")[1]["rounds"]
            assert rounds >= least
            if (
                self.ask("/gradient", gradient=gradient(rounds), rounds=rounds, key="shared")[0]
                == 200
            ):
                self.won_rounds.append(rounds)

    def wait_for(self, count, more):
        target, deadline = getattr(self, count) + more, time.monotonic() + PATIENCE
        while getattr(self, count) < target:
            assert time.monotonic() < deadline
            for client in self.clients:
                assert not client.done(), client.result()
            time.sleep(0.002)

    def finish(self):
        self.is_over = True
        self.twins = [client.result(PATIENCE) for client in self.clients][:LABELLERS]

    @contextmanager
    def running(self, path):
        """The block starts servers, and calls `finish` on the last. Then the journal is checked."""
        uf.Journal(path, uf.Fleet(self.template)).close()
        with ThreadPoolExecutor(LABELLERS + RACERS) as pool:
            self.clients = [pool.submit(self.label, key) for key in range(LABELLERS)]
            self.clients += [pool.submit(self.race) for _ in range(RACERS)]
            try:
                yield self
            finally:
                self.port, self.is_over = None, True
        with uf.Journal(path) as journal:
            fleet, self.labels = journal.model, journal.learnt
        assert [fleet[key].to_bytes() for key in range(LABELLERS)] == [
            twin.to_bytes() for twin in self.twins
        ]
        assert len(set(self.won_rounds)) == len(self.won_rounds)
        assert fleet["shared"].rounds > max(self.won_rounds)
        for t in range(fleet["shared"].rounds):
            self.template.update(gradient(t))
        assert fleet["shared"].to_bytes() == self.template.to_bytes()


def back_up(path):
    """As another process would. Returns the number of labels in the copy."""
    (copy := path.with_name("copy.db")).unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as reader:
        reader.execute("VACUUM INTO ?", (str(copy),))
    with uf.Journal(copy) as journal:
        fleet = journal.model
        assert sum(fleet[key].rounds for key in fleet if key != "shared") == journal.learnt
        return journal.learnt


def kills(folder, stops=((signal.SIGKILL,),) * 100):
    """Each stop is the signals that one server gets."""
    path, chance, backed_up = folder / "live.db", random.Random(0), []
    with Load().running(path) as load:
        for signals in stops:
            with serving(service_command(path)) as (process, load.port):
                load.wait_for("answered", 30)
                backed_up.append(back_up(path))
                load.wait_for("answered", chance.randrange(10, 200))
                load.port = None
                for each in signals:
                    process.send_signal(each)
                process.wait(PATIENCE)
        with serving(service_command(path)) as (_, load.port):
            load.finish()
    assert backed_up == sorted(backed_up) and backed_up[-1] > 0
    print(
        f"{len(stops)} kills and backups: {load.labels} labels and {len(load.won_rounds)} gradients"
        f", each learnt once. {load.retried} requests were retried; {load.repeats} were labels "
        "that had been learnt but not acknowledged."
    )


def disk(folder):
    path, ballast = folder / "live.db", folder / "ballast"
    space = os.statvfs(folder)
    assert space.f_bavail * space.f_frsize < 2**28, "give it a file system of under 256 MB"
    with Load().running(path) as load, serving(service_command(path)) as (process, load.port):
        threading.Thread(target=process.stderr.read, daemon=True).start()
        for _ in range(5):
            load.wait_for("answered", 20)
            with ballast.open("wb", buffering=0) as file, suppress(OSError):
                while True:
                    file.write(bytes(4096))
            load.wait_for("refused", 30)
            ballast.unlink()
        load.wait_for("answered", 100)
        load.finish()
    print(
        f"5 full disks: {load.refused} answers of 503, and {load.labels} labels, each learnt once"
    )


def levels(folder):
    """A twentieth of the predictions never get a label."""
    path, rng, ids = folder / "levels.db", np.random.default_rng(0), itertools.count()
    print("   labels  pending    MB  reopening, ms: closed  crashed")
    sizes = []
    for _ in range(10):
        with uf.Journal(path, uf.Regressor(10), max_pending=10_000) as journal:
            for _ in range(100):
                with journal.batch():
                    rows = [(f"id {next(ids):08}", row) for row in rng.normal(size=(1050, 10))]
                    for id, row in rows:
                        journal.predict(row, id=id)
                    for id, row in rows[:1000]:
                        journal.label(id, row.sum())
            journal.backup(folder / "crashed.db")  # It keeps the log, which closing empties.
            counts = f"{journal.learnt:9} {journal.pending:8}"
        sizes.append(path.stat().st_size / 1e6)
        times = []
        for file in path, folder / "crashed.db":
            start = time.process_time()
            with uf.Journal(file):
                times.append(1e3 * (time.process_time() - start))
        print(f"{counts} {sizes[-1]:5.2f} {times[0]:22.1f} {times[1]:8.1f}", flush=True)
    assert sizes[-1] < 1.05 * sizes[4]


if __name__ == "__main__":
    if sys.argv[1:2] == ["disk"]:
        with tempfile.TemporaryDirectory(dir=sys.argv[2]) as folder:
            disk(Path(folder))
    else:
        for name in sys.argv[1:] or ["kills", "levels"]:
            with tempfile.TemporaryDirectory() as folder:
                {"kills": kills, "levels": levels}[name](Path(folder))
