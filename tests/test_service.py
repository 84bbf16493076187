"""The example service, as a real process on a port that it picks itself."""

import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
import pytest

import ufo_fast as uf

SERVICE = Path(__file__).parents[1] / "examples" / "service.py"
PATIENCE = 60
CLIENTS = 4


def command(path, seconds=3600, dim=3):
    options = {"state": path, "dim": dim, "port": 0, "checkpoint-seconds": seconds}
    return [sys.executable, SERVICE, *(f"--{name}={value}" for name, value in options.items())]


def connect(url):
    # No proxy from the environment, and no certificates to load for plain HTTP.
    return httpx.Client(base_url=url, timeout=PATIENCE, trust_env=False, verify=False)


@contextmanager
def serving(path, seconds=3600):
    with subprocess.Popen(command(path, seconds), stderr=subprocess.PIPE, text=True) as process:
        try:
            log = ""
            while not (address := re.search(r"http://127\.0\.0\.1:\d+", log)):
                line = process.stderr.readline()
                assert line, log
                log += line
            with connect(address[0]) as client:
                yield process, client
        finally:
            process.kill()


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def stop_under_load(process, client, stop_signal, ready):
    """Signal the service amid updates. Return the acknowledged gradients by their round."""
    acknowledged = {}

    def post_until_stopped(seed):
        rng = np.random.default_rng(seed)
        with connect(client.base_url) as own:
            while True:
                gradient = rng.normal(size=3).tolist()
                try:
                    answer = own.post("/gradient", json={"gradient": gradient})
                except httpx.TransportError:
                    return
                assert answer.json()["rounds"] not in acknowledged
                acknowledged[answer.json()["rounds"]] = gradient

    with ThreadPoolExecutor(CLIENTS) as pool:
        posting = pool.map(post_until_stopped, range(CLIENTS))
        try:
            wait_until(lambda: ready(acknowledged))
            process.send_signal(stop_signal)
            process.wait(PATIENCE)
        finally:
            process.kill()
        list(posting)
    return acknowledged


def replayed(acknowledged, rounds):
    learner = uf.AutoUFO(uf.Ball(3))
    for number in range(1, rounds + 1):
        learner.update(acknowledged[number])
    return learner


def test_sigterm_loses_no_acknowledged_update(tmp_path):
    path = tmp_path / "learner.ufo"
    with serving(path) as service:
        acknowledged = stop_under_load(*service, signal.SIGTERM, lambda seen: len(seen) >= 100)
    twin = replayed(acknowledged, len(acknowledged))
    assert path.read_bytes() == twin.to_bytes()
    assert list(tmp_path.iterdir()) == [path]
    with serving(path) as (_, client):
        action, certificate = client.get("/action").json(), client.get("/certificate").json()
    assert action == {"action": twin.predict().tolist(), "rounds": twin.rounds}
    assert certificate == {"regret_bound": twin.regret_bound(), "rounds": twin.rounds}


def test_after_sigkill_it_resumes_from_a_whole_checkpoint(tmp_path):
    path = tmp_path / "learner.ufo"
    with serving(path, seconds=0.001) as service:
        acknowledged = stop_under_load(
            *service, signal.SIGKILL, lambda _: uf.load(path).rounds >= 100
        )
    with serving(path) as (_, client):
        resumed = client.get("/action").json()
    assert 100 <= resumed["rounds"] <= len(acknowledged) + CLIENTS
    # A saved update whose answer died with the process cannot be replayed.
    if acknowledged.keys() >= set(range(1, resumed["rounds"] + 1)):
        assert resumed["action"] == replayed(acknowledged, resumed["rounds"]).predict().tolist()
    assert resumed["action"] == uf.load(path).predict().tolist()


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("service") / "learner.ufo") as (_, client):
        yield client


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"gradient": [1, 2]}', r"shape \(3,\)"),
        (b'{"gradient": [1, NaN, 3]}', "finite"),
        (b'{"gradient": [1, 1e999, 3]}', "finite"),
        (b'{"gradient": [1e308, 1e308, 1e308]}', "float64"),
        (b'{"gradient": [1, 2, 1%s]}' % (b"0" * 400), "number|finite"),
        (b'{"gradient": [1, "2", 3]}', "valid number"),
        (b'{"gradient": [1, null, 3]}', "valid number"),
        (b'{"gradient": NaN}', "valid list"),
        (b'{"gradient": [1, 2, 3], "round": 0}', "round.*not permitted"),
        (b'{"gradient": [1, 2, 3], "rounds": -1}', "rounds is now"),
        (b"{}", "gradient.*required"),
        (b'{"gradient": [1,', "JSON"),
        (b"\xff\xfe\xfd", "pars|JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_is_told_the_cause_and_changes_nothing(client, body, cause):
    before = client.get("/action").json()
    answer = client.post("/gradient", content=body, headers={"content-type": "application/json"})
    assert answer.is_client_error
    assert re.search(cause, answer.json()["detail"])
    assert client.get("/action").json() == before


@pytest.mark.parametrize("value", ["-1", "nan", "much"])
def test_a_bad_query_is_told_the_cause(client, value):
    answer = client.get("/certificate", params={"strong_convexity": value})
    assert answer.status_code == 422
    assert "strong_convexity" in answer.json()["detail"]


def test_a_gradient_that_names_its_round_counts_once(client):
    rounds = client.get("/action").json()["rounds"]
    feedback = {"gradient": [1, 2, 3], "rounds": rounds}
    assert [client.post("/gradient", json=feedback).status_code for _ in range(2)] == [200, 409]
    assert client.get("/action").json()["rounds"] == rounds + 1


@pytest.mark.parametrize(("dim", "end", "cause"), [(3, -1, "damaged"), (4, None, "dimension 3")])
def test_an_unfit_checkpoint_stops_the_start_and_is_kept(tmp_path, dim, end, cause):
    path, data = tmp_path / "learner.ufo", uf.AutoUFO(uf.Ball(dim)).to_bytes()[:end]
    path.write_bytes(data)
    result = subprocess.run(command(path), capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 1
    assert cause in result.stderr
    assert path.read_bytes() == data
