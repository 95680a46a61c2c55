import gzip
import json
import random
import resource
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from benchmarks import logs
from benchmarks.running import kills
from eddyline import InputError, read_flows
from eddyline.store import Store

KEPT = "--state", "state", "--scores", "s.csv", "--incidents", "i.jsonl"
LIVE = Path("conn.log")


def outputs():
    return Path("s.csv").read_text(), Path("i.jsonl").read_text()


def test_a_growing_log_read_in_several_runs_equals_one_pass(log, detect, unbroken):
    whole = log.text()
    for share in 0.1, 0.1, 0.75, 0.9, 1, 1:  # in the warm-up and after it, and within lines
        LIVE.write_bytes(whole[: int(share * len(whole))])
        detect(LIVE, *KEPT)
    assert outputs() == unbroken
    with Store("state") as store:
        stretches, status = store.timeline().stretches, store.status()
    assert sum(stretch.records for stretch in stretches) == status.records == len(log.lines)
    assert sum(s.alerts for s in stretches) == status.alerts == pl.read_csv("s.csv")["alert"].sum()


def test_a_log_is_known_under_any_name(log, detect, unbroken):
    LIVE.write_bytes(log.text(0, 6000))
    detect(LIVE, *KEPT)
    Path("old.gz").write_bytes(gzip.compress(log.text(0, 7000)))
    LIVE.write_bytes(log.text(7000))
    detect(".", *KEPT)  # which also holds the state and the outputs
    assert outputs() == unbroken


@pytest.mark.parametrize("name", [*logs.WRITERS, "parquet"])
def test_every_format_resumes(log, detect, name):
    LIVE.write_bytes(log.text(0, 1500))
    flows, write = read_flows(LIVE), logs.WRITERS.get(name, pl.DataFrame.write_parquet)
    for part, file in (flows[:700], "a"), (flows[700:], "b"):
        write(part, Path(file))
    for inputs in "a", "ab", "ba":
        detect(*inputs, "--state", "state", "--warmup", 100_000)
    with Store("state") as store:
        assert store.status().held == len(read_flows("a", "b"))


def test_tables_that_begin_alike_are_not_mistaken_for_each_other(detect):
    rows = np.random.default_rng(0).poisson(50, (3000, 3))
    rows[:5] = rows[2000:2005] = 0
    table = pl.DataFrame(rows, list("xyz"))
    for name, part in ("a.csv", table[:1200]), ("a.csv", table[:2000]), ("b.csv", table[2000:]):
        Path(name).write_text(part.write_csv().rstrip())
        detect(name, *KEPT, "--warmup", 500)
    table.write_csv("whole.csv")
    detect("whole.csv", "--scores", "whole-scores.csv", "--warmup", 500)
    assert outputs()[0] == Path("whole-scores.csv").read_text()


def test_kills_change_nothing(log, unbroken, tmp_path):
    LIVE.write_bytes(log.text())
    assert kills.killed_round(LIVE, tmp_path, random.Random(2), most=3)
    assert kills.results(tmp_path) == [text.encode() for text in unbroken]


@pytest.mark.parametrize("rotated", [False, True])
def test_scores_past_the_commit_are_cut_off(log, detect, unbroken, rotated):
    LIVE.write_bytes(log.text(0, 6000))
    detect(LIVE, *KEPT)
    header, *rows = unbroken[0].splitlines(keepends=True)
    first = 5900 if rotated else 0
    Path("s.csv").write_text(header + "".join(rows[first:6100]) + "61")
    LIVE.write_bytes(log.text())
    detect(LIVE, *KEPT)
    assert outputs()[0] == header + "".join(rows[first:])


def test_a_full_disk_stops_the_run_and_harms_nothing(log, detect, spawn, unbroken):
    LIVE.write_bytes(log.text(0, 100))
    detect(LIVE, *KEPT)
    LIVE.write_bytes(log.text())
    run = spawn(LIVE, *KEPT)
    resource.prlimit(run.pid, resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
    assert run.wait() == 2
    assert "the last commit stands" in Path("stderr").read_text()
    detect(LIVE, *KEPT)
    assert outputs() == unbroken


def test_a_damaged_model_is_refused_before_any_output_is_touched(log, detect):
    LIVE.write_bytes(log.text(0, 100))
    detect(LIVE, *KEPT)
    with closing(sqlite3.connect(file := Path("state/state.sqlite"))) as database, database:
        database.execute("UPDATE detector SET bytes = zeroblob(length(bytes)) WHERE piece = 2")
    Path("s.csv").write_text("mine")
    before = file.read_bytes()
    with pytest.raises(InputError, match="damaged"):
        detect(LIVE, *KEPT)
    assert (file.read_bytes(), Path("s.csv").read_text()) == (before, "mine")


def test_only_the_budget_and_allow_rules_may_change(log, detect):
    LIVE.write_bytes(log.text(0, 6000))
    detect(LIVE, *KEPT, "--warmup", 3000)
    with pytest.raises(InputError, match="warmup = 3000, which cannot change to 10"):
        detect(LIVE, *KEPT, "--warmup", 10)
    LIVE.write_bytes(log.text())
    Path("c.toml").write_text('budget = 5\n[[allow]]\naddress = "0.0.0.0/0"')
    said = detect(LIVE, *KEPT, "--config", "c.toml")
    assert not pl.read_csv("s.csv")[6000:]["alert"].any()
    with Store("state") as store:
        detector = store.detector()
    assert (detector.settings.warmup, detector.settings.budget) == (3000, 5)
    assert f"{sum(detector.allowed.values()):,} alerts hidden by the allow rule" in said


def test_a_baseline_is_learnt_once(log, detect):
    Path("base.log").write_bytes(log.text(0, 3000))
    for end in 4000, 5000:
        LIVE.write_bytes(log.text(3000, end))
        detect(LIVE, *KEPT, "--baseline", "base.log")
    detect(LIVE, "--scores", "whole.csv", "--baseline", "base.log")
    assert outputs()[0] == Path("whole.csv").read_text()


def test_incidents_expire(log, detect, monkeypatch):
    LIVE.write_bytes(log.text())
    detect(LIVE, *KEPT)
    for days, expected in (89, True), (2, False):
        monkeypatch.setattr(time, "time", lambda now=time.time() + days * 86_400: now)  # noqa: B008
        detect(LIVE, *KEPT)
        assert bool(outputs()[1]) == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("notes.txt --state state", "not a known log"),
        ("conn.log --state state --scores s.parquet", "must end in .csv"),
        ("conn.log --state state --incidents conn.log", "overwrite an input"),
        (". --state state --incidents conn.log", "overwrite an input"),
        ("conn.log - --state state", "only input"),
        ("conn.log --metrics everywhere", "PORT or HOST:PORT"),
    ],
)
def test_refusals(log, detect, arguments, message):
    LIVE.write_bytes(log.text(0, 10))
    Path("notes.txt").write_text("nothing\nto see\n")
    with pytest.raises(InputError, match=message):
        detect(*arguments.split())
    assert LIVE.read_bytes() == log.text(0, 10)


def test_ctrl_c_commits_while_a_pipe_is_quiet(log, spawn, eventually):
    run = spawn("-", *KEPT, stdin=subprocess.PIPE)
    run.stdin.write(log.text(0, 6000))
    run.stdin.flush()
    eventually(lambda: Path("s.csv").exists() and "\n5999," in Path("s.csv").read_text())
    run.send_signal(signal.SIGINT)
    assert run.wait() == 0
    with Store("state") as store:
        assert store.status().records == 6000
    assert all(map(json.loads, outputs()[1].splitlines()))
