"""One detector that follows a log in another process, and all that goes on around it."""

import json
import re
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

from eddyline import InputError
from eddyline.detect.feedback.verdict import Verdict
from eddyline.store import Store

CONFIG = """
silence_seconds = 0.5
checkpoint_seconds = 0.1
metrics = 0
outputs.archive.to = "events.jsonl"
"""


def read(name):
    return Path(name).read_text() if Path(name).exists() else ""


def test_a_life(log, detect, spawn, eventually, unbroken):
    (live := Path("conn.log")).write_bytes(log.text(0, 1000))
    Path("c.toml").write_text(CONFIG)
    outputs = ["--scores", "s.csv", "--incidents", "i.jsonl"]
    run = spawn(live, "--follow", "--state", "state", "--config", "c.toml", *outputs)
    url = eventually(lambda: re.search(r"http://127\.0\.0\.1:\d+/metrics", read("stderr")))[0]

    def metric(name):
        with build_opener(ProxyHandler({})).open(url) as page:
            return float(re.search(rf"\neddyline_{name} (.+)", page.read().decode())[1])

    eventually(lambda: metric("warmup_ratio") == 0.2 and metric("sensor_silent"))
    assert "the sensor may be silent" in read("stderr")
    with pytest.raises(InputError, match="another detector"):
        detect(live, "--state", "state")

    with live.open("ab", 0) as file:
        file.write(log.body(1000, -1) + b"not a record\n")
        eventually(lambda: metric("records_total") == len(log.lines) - 1)
        file.write(log.lines[-1])
    eventually(lambda: (read("s.csv"), read("i.jsonl")) == unbroken)
    eventually(lambda: set(read("events.jsonl").splitlines()) >= set(unbroken[1].splitlines()))
    assert json.loads(unbroken[1].splitlines()[0])["id"] in read("stdout")
    assert "conn.log:" in read("stderr")  # the rejected line, without waiting for the end
    assert (metric("rejected_total"), metric("warmup_ratio")) == (1, 1)
    assert metric("lag_seconds") > metric("checkpoint_age_seconds") >= 0
    assert metric('evictions_total{table="incidents"}') == 0

    with Store("state") as store:
        store.verdicts.put(verdict := Verdict.on(store.incidents.find()[0].incident, "benign"))
        store.ask_to_relearn()
        eventually(lambda: metric("warmup_ratio") == 0)
        run.terminate()
        assert run.wait() == 0
        assert store.detector().verdicts == [verdict]
        assert (store.status().threshold, store.status().records) == (None, len(log.lines))
