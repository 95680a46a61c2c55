import json
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from eddyline import InputError
from eddyline.detect.feedback.verdict import Verdict
from eddyline.store import Store
from tests.report.states import CONTROLS, MARKUP, SPELLED, of_kind, run


def test_feedback_is_given_listed_replaced_and_undone(state, store):
    upload, feedback = of_kind(store, "Large upload"), ("feedback", "--state", state)
    run(*feedback, upload.id, "benign", "--reason", CONTROLS + MARKUP, "--expires", "2030-01-31")
    assert store.verdicts.all() == [
        Verdict.on(upload, "benign", False, CONTROLS + MARKUP, 1896048000)
    ]
    assert run(*feedback).stdout == (
        f"{upload.id}: benign from {upload.src[0]} to {upload.dst[0]}, "
        f"until 2030-01-31 00:00 UTC ({SPELLED}{MARKUP})\n"
    )
    run(*feedback, upload.id, "benign", "--all-hosts", "--expires", "2w")
    [verdict] = store.verdicts.all()
    assert (verdict.src, verdict.dst) == ([], [])
    assert verdict.expires == pytest.approx(time.time() + 14 * 86_400, abs=600)
    run(*feedback, "--relearn")
    assert (store.relearn_requests(), store.verdicts.all()) == (1, [verdict])
    run(*feedback, upload.id, "undo")
    assert run(*feedback).stdout == "No verdicts.\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("feedback ID", "say benign"),
        ("feedback ID undo", "no verdict"),
        ("feedback unknown benign --relearn", "no incident 'unknown'"),
        ("feedback ID benign --expires soon", "30d"),
        ("feedback ID benign --reason caf\udce9", "valid text"),
        ("feedback \udcff undo", "valid text"),
        ("feedback --all-hosts", "go with"),
        ("report -o conn.log", "must end in .html"),
        ("report -o missing/report.html", "folder that exists"),
        ("demo", "exists already"),
    ],
)
def test_wrong_usage_is_refused_and_changes_nothing(state, store, arguments, message):
    words = arguments.replace("ID", of_kind(store, "Port scan").id).split()
    with pytest.raises(InputError, match=message):
        run(*words, "--state", state)
    assert (store.verdicts.all(), store.relearn_requests()) == ([], 0)


def test_the_profile_is_printed_as_text_or_json(state):
    text = run("profile", "--state", state).stdout
    assert "dns udp/53" in text
    assert SPELLED + MARKUP in text
    assert text.replace("\n", "").isprintable()
    profile = json.loads(run("profile", "--state", state, "--json").stdout)
    assert 0.8 < profile["coverage"] <= 1


def test_a_state_with_no_model_has_no_profile(tmp_path):
    Store(tmp_path, create=True).close()
    with pytest.raises(InputError, match="no model"):
        run("profile", "--state", tmp_path)


def test_a_short_report_keeps_the_open_incidents(state, store, tmp_path):
    first, second, *rest = (stored.incident for stored in store.incidents.find())
    store.verdicts.put(Verdict.on(first, "benign"))
    said = run("report", "--state", state, "-o", tmp_path / "r.html", "--limit", 1).stderr
    page = (tmp_path / "r.html").read_text("utf-8")
    assert page.count("<article") == page.count(f'<article class="incident" id="{second.id}"') == 1
    assert f"1 incident of {len(rest) + 2}" in said


def test_the_demo_writes_a_report_even_of_less_than_a_warm_up(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("demo", "--hosts", 2, "--days", 0.02)
    assert [path.name for path in tmp_path.iterdir()] == ["eddyline-demo.html"]
    assert "What is taken as normal" in (tmp_path / "eddyline-demo.html").read_text("utf-8")


def test_serve_prints_a_link_that_works_and_stops_cleanly(tmp_path):
    Store(tmp_path, create=True).close()
    command = [sys.executable, "-m", "eddyline", "serve", "--state", tmp_path, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            link = urlsplit(server.stdout.readline().strip())
            token = link.fragment.removeprefix("token=")
            with closing(HTTPConnection(link.netloc)) as connection:
                connection.request(
                    "GET", "/parts/list", headers={"Authorization": f"Bearer {token}"}
                )
                assert b"No incidents" in connection.getresponse().read()
        finally:
            server.send_signal(signal.SIGINT)
    assert (link.hostname, server.returncode) == ("127.0.0.1", 0)
    assert len(token) >= 32


def test_serve_refuses_a_busy_port_and_a_weak_token(state, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        serve = ("serve", "--state", state, "--port", taken.getsockname()[1])
        with pytest.raises(InputError, match="cannot listen"):
            run(*serve)
        monkeypatch.setenv("EDDYLINE_TOKEN", "secret")
        with pytest.raises(InputError, match="16 or more"):
            run(*serve)
