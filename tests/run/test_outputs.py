import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from eddyline import Incident, InputError
from eddyline.run.config import Output
from eddyline.run.outputs.courier import Courier
from eddyline.run.outputs.ecs import to_ecs
from eddyline.run.outputs.sinks import File
from eddyline.store import Store


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if (status := self.server.answer(body)) == 200:
            self.server.received.append((body, self.headers["Authorization"]))
        self.send_response(status)
        self.send_header("Location", "/login")
        self.end_headers()

    def do_GET(self):
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.received, server.url = [], f"http://127.0.0.1:{server.server_port}/hook?key=hush"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def incidents(unbroken):
    return list(map(Incident.from_json, unbroken[1].splitlines()))


@pytest.mark.parametrize("status", [503, 302])
def test_an_output_that_is_down_loses_nothing(log, detect, unbroken, server, status, monkeypatch):
    monkeypatch.setattr("eddyline.run.outputs.courier._LAST_PAUSES", [])
    Path("conn.log").write_bytes(log.text())
    Path("c.toml").write_text(
        f'[outputs.siem]\nto = "{server.url}"\nheaders.Authorization = "hush"\n'
        '[outputs.archive]\nto = "events.jsonl"'
    )
    command = "conn.log", "--state", "state", "--config", "c.toml", "--scores", "s.csv"
    server.answer = lambda body: status
    said = detect(*command)
    assert f"output siem is down (HTTP status {status})" in said
    assert Path("s.csv").read_text() == unbroken[0]
    assert set(Path("events.jsonl").read_text().splitlines()) >= set(unbroken[1].splitlines())
    server.answer = lambda body: 200
    said += detect(*command) + detect(*command)
    assert sorted(server.received) == sorted((line, "hush") for line in unbroken[1].splitlines())
    assert b"hush" not in said.encode() + Path("state/state.sqlite").read_bytes()


def test_with_no_state_a_slow_output_gets_all_and_a_dead_one_is_an_error(
    log, detect, unbroken, server, monkeypatch
):
    monkeypatch.setattr("eddyline.run.outputs.courier._LAST_PAUSES", [])
    monkeypatch.setattr("eddyline.run.loop._LAST_DELIVERIES", 2)
    Path("conn.log").write_bytes(log.text())
    Path("c.toml").write_text(f'[outputs.siem]\nto = "{server.url}"')
    incidents = unbroken[1].splitlines()
    server.answer = lambda body: time.sleep(3 / len(incidents)) or 200
    detect("conn.log", "--config", "c.toml")
    assert {body for body, _ in server.received} >= set(incidents)
    server.answer = lambda body: 503
    with pytest.raises(InputError, match="deliveries are lost"):
        detect("conn.log", "--config", "c.toml", "--incidents", "found.jsonl")
    assert Path("found.jsonl").read_text() == unbroken[1]


def test_an_incident_that_is_refused_holds_up_no_other(incidents, server, eventually):
    server.answer = lambda body: 400 if incidents[0].id in body else 200
    with Store("state", create=True) as store:
        store.outbox.put("siem", incidents)
        (courier := Courier(Output("siem", server.url), store.folder, print)).start()
        eventually(lambda: store.outbox.waiting() == {"siem": 1})
        server.answer = lambda body: 200
        eventually(lambda: not store.outbox.waiting())
    courier.dismiss()
    assert len(server.received) == len(incidents)


def test_one_failure_at_the_end_of_a_run_loses_nothing(incidents, server):
    statuses = [503]
    server.answer = lambda body: statuses.pop() if statuses else 200
    with Store("state", create=True) as store:
        store.outbox.put("siem", incidents)
        (courier := Courier(Output("siem", server.url), store.folder, print)).dismiss()
        courier.run()
    assert len(server.received) == len(incidents)


@pytest.mark.parametrize("path", ["-", "/dev/null"])
def test_a_file_that_could_never_confirm_is_refused(path):
    with pytest.raises(InputError, match="regular file"):
        File(Path(path))


def test_a_torn_line_does_not_spoil_the_next():
    (path := Path("events.jsonl")).write_text('{"id": "to')
    File(path).send("a", '{"id": "a"}')
    assert path.read_text() == '{"id": "to\n{"id": "a"}\n'


def test_the_common_schema(incidents):
    fields = {"src": ["10.0.0.1"], "dst": ["::1", "printer", "10.0.0.2"], "first_seen": 86_400.5}
    incident = Incident(**vars(incidents[0]) | fields)
    document = json.loads(to_ecs(incident))
    assert document["@timestamp"] == document["event"]["start"] == "1970-01-02T00:00:00.500Z"
    assert (document["event"]["id"], document["event"]["kind"]) == (incident.id, "alert")
    assert document["source"] == {"ip": "10.0.0.1"}
    assert "destination" not in document
    assert document["related"] == {"ip": ["10.0.0.1", "::1", "10.0.0.2"]}
    assert "start" not in json.loads(to_ecs(Incident(**vars(incident) | {"timed": False})))["event"]
