"""The service: its routes in this process, and its life as a real one on loopback."""

import asyncio
import re
import signal
import subprocess
from contextlib import closing

import httpx
import numpy as np
import pytest
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

import soak_service
import ufo_fast as uf
from servers import PATIENCE, Client, service_command, serving
from ufo_fast.service import create_app
from ufo_fast.service.__main__ import allowed_hosts, open_journal, parse_options

JSON = {"content-type": "application/json"}


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """From a model to its journal, and a client that calls the app with no socket."""
    monkeypatch.delenv("UFO_FAST_TOKEN", raising=False)
    journals = []

    def serve(model, **options):
        journals.append(journal := uf.Journal(tmp_path / f"{len(journals)}.db", model))
        return journal, TestClient(create_app(journal, **options), "http://localhost")

    yield serve
    for journal in journals:
        journal.close()


def test_a_model_predicts_and_learns_each_label_once(serve):
    _, client = serve(twin := uf.Classifier(2))
    for t in range(5):
        question = {"row": [t, t % 2], "id": t}
        for route in "predict", "predict_proba":
            expected = {"prediction": getattr(twin, route)(question["row"])}
            assert client.post(route, json=question).json() == expected
        label = {"id": t, "y": t % 2 == 1, "weight": 2}
        answers = [client.post("/label", json=label).json() for _ in range(2)]
        assert answers == [{"learnt": True}, {"learnt": False}]
        twin.update(question["row"], t % 2, weight=2)
    assert client.post("/label", json={"id": "0", "y": 1}).status_code == 404
    assert client.get("/action").status_code == 404
    assert client.get("/health").json() == {"status": "ok", "pending": 0}


def test_a_new_journal_takes_raw_rows(tmp_path):
    with open_journal(tmp_path / "live.db", None, 10) as journal:
        client, twin = TestClient(create_app(journal), "http://localhost"), uf.Regressor()
        for t, row in enumerate([{"town": "Leeds", "items": 3}, {"items": None, "');--": True}]):
            assert client.post("/predict", json={"id": t, "row": row}).is_success
            assert client.post("/label", json={"id": t, "y": 4}).json() == {"learnt": True}
            twin.update(row, 4)
        for items in "three", [3]:
            answer = client.post("/predict", json={"id": 2, "row": {"items": items}})
            assert (answer.status_code, "items" in answer.json()["detail"]) == (422, True)
        assert (journal.model.to_bytes(), journal.pending) == (twin.to_bytes(), 0)


def test_probabilities_come_with_their_classes(serve):
    _, client = serve(uf.Classifier(classes=["no", "yes"]))
    question = {"id": 1, "row": {"a": 1}}
    first = client.post("/predict_proba", json=question).json()
    assert first == {"prediction": [0.5, 0.5], "classes": ["no", "yes"]}
    assert client.post("/label", json={"id": 1, "y": "maybe"}).is_success
    assert client.post("/predict_proba", json=question).json() == first
    assert client.post("/predict", json={"row": {"a": 1}}).json() == {"prediction": "maybe"}
    many = client.post("/predict_proba", json={"row": [{"a": 1}]}).json()
    assert many["classes"] == ["no", "yes", "maybe"]


def test_a_learner_takes_one_gradient_for_each_action(serve):
    journal, client = serve(twin := uf.AutoUFO(uf.Ball(3)))
    for t in range(3):
        assert client.get("/action").json() == {"action": twin.predict().tolist(), "rounds": t}
        feedback = {"gradient": [1, t, -2.5], "rounds": t}
        assert client.post("/gradient", json=feedback).json() == {"rounds": t + 1}
        assert client.post("/gradient", json=feedback).status_code == 409
        twin.update(feedback["gradient"])
    certificate = client.get("/certificate", params={"strong_convexity": 0.5}).json()
    assert certificate == {"regret_bound": twin.regret_bound(0.5), "rounds": 3}
    assert journal.model.to_bytes() == twin.to_bytes()


def test_a_fleet_keeps_a_number_apart_from_its_text(serve):
    journal, client = serve(uf.Fleet(uf.KT(1)))
    client.post("/gradient", json={"gradient": [1], "rounds": 0, "key_number": 7})
    client.post("/predict", json={"id": 1, "key": 7})
    client.post("/label", json={"id": 1, "y": [1]})
    assert client.get("/certificate?key_number=7&radius=1").json()["rounds"] == 2
    assert client.get("/action?key=7").json() == {"action": [0], "rounds": 0}
    assert client.get("/action").status_code == 422
    assert list(journal.model) == [7]


def test_late_gradients_get_a_true_certificate(serve):
    _, client = serve(uf.AutoUFO(uf.Ball(2)))
    actions = [client.post("/predict", json={"id": t}).json()["prediction"] for t in range(20)]
    for t in range(20):
        client.post("/label", json={"id": t, "y": [3, 4]})
    regret = np.sum(actions, axis=0) @ [3, 4] + 20 * 5
    assert client.get("/certificate").json()["regret_bound"] == pytest.approx(regret)


NULLS = b"[%snull]" % (b"null," * 200_000)
FOR_A_LEARNER = [
    ("/gradient", b'{"gradient": [1, 2, 3]}', "rounds.*required"),
    ("/gradient", b'{"gradient": [1, 2, 3], "rounds": -1}', "rounds is now"),
    ("/gradient", b'{"gradient": [1, 2, 3], "rounds": false}', "valid integer"),
    ("/gradient", b'{"gradient": [1, 2, 3], "rounds": 0, "round": 0}', "round.*not permitted"),
    ("/gradient", b'{"gradient": [1, 2, 3], "rounds": 0, "key": "a"}', "only a fleet"),
    *(
        ("/gradient", b'{"rounds": 0, "gradient": %s}' % gradient, cause)
        for gradient, cause in [
            (b"[1, 2]", r"shape \(3,\)"),
            (b"[1, NaN, 3]", "finite"),
            (b"[1, 1e999, 3]", "finite"),
            (b"[1e308, 1e308, 1e308]", "float64"),
            (b"[1, 2, 1%s]" % (b"0" * 400), "number|finite"),
            (b'[1, "2", 3]', "valid number"),
            (b"[1, true, 3]", "valid number"),
            (b"NaN", "valid list"),
            (NULLS, "valid number"),
            (b"[%s]" % b",".join([NULLS] * 5), "Too Large"),
        ]
    ),
    ("/gradient", b'{"gradient": [1,', "JSON"),
    ("/gradient", b"\xff\xfe\xfd", "pars|JSON"),
    ("/label", b'{"id": "waits", "y": [1, true, 3]}', "boolean"),
    ("/label", b'{"id": "waits", "y": [1, 2, 3], "weight": 2}', "no weight"),
    ("/predict", b'{"row": [1, 2, 3]}', "no row"),
    ("/certificate?strong_convexity=-1", None, "strong_convexity"),
    ("/certificate?strong_convexity=nan", None, "strong_convexity"),
    ("/certificate?strong_convexity=much", None, "strong_convexity"),
]
FOR_A_MODEL = [
    ("/predict", b"{}", "needs a row"),
    ("/predict", b"[]", "dictionary"),
    ("/predict", b'{"row": [1], "id": 1}', "shape"),
    ("/predict", b'{"row": [1, null], "id": 1}', "finite"),
    ("/predict", b'{"row": [1, "%s"], "id": 1}' % (b"x" * 9999), "real numbers"),
    ("/predict", b'{"row": [1, 1%s], "id": 1}' % (b"0" * 400), "too large"),
    ("/predict", b'{"row": %s, "id": 1}' % NULLS, "shape"),
    ("/predict", b'{"row": %s}' % (b"[" * 99_999), "pars"),
    ("/predict", b'{"row": [1, 3], "id": "waits"}', "another row"),
    ("/predict", b'{"row": [1, 2], "id": [1]}', "id must be text"),
    ("/predict", b'{"row": [1, 2], "id": "\\ud800"}', "Unicode"),
    ("/predict", b'{"row": [1, 2], "%s": 1}' % (b"x" * 9999), "not permitted"),
    ("/predict", b'{"row": [1, 2], "\\ud800": 1}', "unicode|not permitted"),
    ("/label", b'{"id": "waits"}', "y.*required"),
    ("/label", b'{"id": "waits", "y": NaN}', "finite"),
    ("/label", b'{"id": "waits", "y": null}', "finite"),
    ("/label", b'{"id": "waits", "y": true}', "boolean"),
    ("/label", b'{"id": "waits", "y": {}}', "real numbers"),
    ("/label", b'{"id": "waits", "y": 1, "weight": true}', "weight"),
    ("/label", b'{"id": "waits", "y": 1, "weight": 1e999}', "weight"),
    ("/label", b'{"id": "other", "y": 1}', "unknown"),
]


@pytest.mark.parametrize(
    ("model", "row", "requests"),
    [(uf.AutoUFO(uf.Ball(3)), None, FOR_A_LEARNER), (uf.Regressor(2), [1, 2], FOR_A_MODEL)],
    ids=["learner", "model"],
)
def test_a_bad_request_is_told_the_cause_and_changes_nothing(serve, model, row, requests):
    journal, client = serve(model)
    journal.predict(row, id="waits")
    for route, body, cause in requests:
        answer = client.request("POST" if body else "GET", route, content=body, headers=JSON)
        assert answer.is_client_error, cause
        assert re.search(cause, answer.text), answer.text
        assert len(answer.text) < 500
    assert (journal.model.to_bytes(), journal.pending) == (model.to_bytes(), 1)


def test_a_web_page_cannot_use_it(serve):
    journal, client = serve(uf.KT(1))
    assert client.post("/predict", json={"id": 1}, headers={"host": "a.test"}).status_code == 400
    for headers in {}, {"content-type": "text/plain"}:
        assert client.post("/predict", content=b'{"id": 1}', headers=headers).status_code == 415
    assert journal.pending == 0
    assert client.get("/health", headers={"host": "[::1]:8000"}).is_success


def test_a_token_is_checked_before_the_body(serve, monkeypatch):
    monkeypatch.setenv("UFO_FAST_TOKEN", "made-up")
    _, client = serve(uf.KT(1))
    for wrong in b"", b"Bearer", b"Bearer made-u", b"Basic made-up", b"Bearer \xe9":
        headers = JSON | {"authorization": wrong}
        assert client.post("/predict", content=b"{", headers=headers).status_code == 401
    assert client.get("/metrics").status_code == 401
    assert client.get("/action", headers={"authorization": "bearer made-up"}).is_success


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.test"])
def test_only_loopback_needs_no_token(host, monkeypatch, capsys):
    """Only the options are read. Nothing is bound."""
    monkeypatch.setenv("UFO_FAST_TOKEN", "")
    with pytest.raises(SystemExit):
        parse_options(["--journal=a.db", f"--host={host}"])
    assert "set a bearer token" in capsys.readouterr().err
    assert "*" not in allowed_hosts(parse_options(["--journal=a.db"]).host, [])
    monkeypatch.setenv("UFO_FAST_TOKEN", "made-up")
    assert parse_options(["--journal=a.db", f"--host={host}"]).host == host


def test_metrics_count_and_hold_nothing_that_a_client_wrote(serve):
    serve(uf.KT(1))[1].get("/health")
    _, client = serve(uf.KT(1))
    for t in range(3):
        client.post("/predict", json={"id": f'typed"}} {t}\n'})
    client.post("/label", json={"id": 'typed"} 0\n', "y": [1]})
    client.get("/typed")
    text = client.get("/metrics", follow_redirects=False).text
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert samples["ufo_requests_total", "/predict", "200"] == 3
    assert samples["ufo_requests_total", "other", "404"] == 1
    assert (samples["ufo_pending",], samples["ufo_learnt_total",]) == (2, 1)
    assert "typed" not in text and "/health" not in text


def test_requests_share_a_commit_and_its_failure_but_not_a_refusal(serve):
    journal, client = serve(uf.SOGD(uf.Ball(200)))
    statements, connection = [], journal._database.connection
    connection.set_trace_callback(statements.append)

    async def statuses(ids):
        transport = httpx.ASGITransport(client.app)
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as own:
            answers = await asyncio.gather(*(own.post("/predict", json={"id": id}) for id in ids))
        return [answer.status_code for answer in answers]

    assert asyncio.run(statuses([1, 1.5, 2])) == [200, 422, 200]
    assert statements.count("COMMIT") == 1
    connection.execute("PRAGMA max_page_count = 1")  # No more than it has.
    assert asyncio.run(statuses(range(3, 30))) == [503] * 27
    assert journal.pending == 2
    connection.execute("PRAGMA max_page_count = 10000")
    assert asyncio.run(statuses(range(3, 30))) == [200] * 27


def test_a_second_instance_refuses_to_start_and_sigterm_closes_the_first(tmp_path):
    uf.KT(1).save(model := tmp_path / "model.ufo")
    command = service_command(path := tmp_path / "live.db", "--model", model)
    with serving(command) as (process, port), closing(Client(port)) as client:
        second = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
        assert (second.returncode, "already open" in second.stderr) == (1, True)
        assert client("/gradient", gradient=[1], rounds=0) == (200, {"rounds": 1})
        process.send_signal(signal.SIGTERM)
        assert process.wait(PATIENCE) == 0
    assert not path.with_name("live.db-wal").exists()
    with uf.Journal(path) as journal:
        assert journal.model.rounds == 1


def test_however_it_is_stopped_each_acknowledged_update_is_learnt_once(tmp_path):
    stops = [signal.SIGKILL], [signal.SIGHUP], [signal.SIGTERM, signal.SIGINT], [signal.SIGKILL]
    soak_service.kills(tmp_path, stops)
