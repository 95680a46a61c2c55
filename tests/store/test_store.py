import dataclasses
import os
import sqlite3
import stat
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import polars as pl
import pytest

from eddyline import Incident, InputError
from eddyline.detect.feedback.verdict import Verdict
from eddyline.detect.incidents.region import Region
from eddyline.store import Query, Store, Timeline, incidents, timeline


def incident(id, **fields):
    usual = {
        "first_seen": 100.0,
        "last_seen": 200.0,
        "count": 1,
        "severity": 50.0,
        "src": ["10.0.0.1"],
        "dst": ["192.0.2.1"],
        "summary": "Unusual",
        "reasons": [],
        "examples": [],
        "kind": "Unusual",
        "rule": "",
        "members": [],
        "distances": {},
        "evidence": [],
        "records": [],
        "region": Region(),
        "first_row": 0,
        "last_row": 0,
        "timed": True,
    }
    return Incident(id=id, **usual | fields)


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "state", create=True) as store:
        store.incidents.put(
            [
                incident("a", severity=90.0, kind="Scan", summary="Straße scan of 100%"),
                incident("b", count=7, src=["10.1.2.3", "printer"], examples=["CxYz", 12]),
                incident("c", severity=10.0, first_seen=300.0, last_seen=400.0, dst=["a00::1"]),
            ]
        )
        yield store


def ids(found):
    return "".join(stored.incident.id for stored in found)


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ({}, "abc"),
        ({"text": "STRASSE scan"}, "a"),
        ({"text": "%"}, "a"),
        ({"text": "cxyz"}, "b"),
        ({"text": "scan cxyz"}, ""),
        ({"address": "10.0.0.1"}, "ac"),
        ({"address": "10.1.0.0/16"}, "b"),
        ({"address": "a00::/8"}, "c"),
        ({"address": "A00:0::1"}, "c"),
        ({"address": "printer"}, "b"),
        ({"kind": "Scan"}, "a"),
        ({"severity": 50}, "ab"),
        ({"since": 250}, "c"),
        ({"until": 250, "kind": "Unusual"}, "b"),
        ({"verdict": "none"}, "abc"),
    ],
)
def test_queries(store, conditions, expected):
    assert ids(store.incidents.find(Query(**conditions))) == expected
    assert store.incidents.count(Query(**conditions)) == len(expected)


def test_orders_pages_and_counts(store):
    assert ids(store.incidents.find(order="newest")) == "cab"
    assert ids(store.incidents.find(order="count", limit=2, offset=1)) == "ac"
    assert store.incidents.counts("kind") == {"Unusual": 2, "Scan": 1}
    with pytest.raises(InputError, match="order"):
        store.incidents.find(order="id; DROP TABLE incidents")


def test_a_later_form_replaces_the_earlier_with_its_addresses(store):
    store.incidents.put([later := incident("c", count=9, src=["10.9.9.9"])])
    assert store.incidents.get("c").incident == later
    assert ids(store.incidents.find(Query(address="10.0.0.1"))) == "a"


def test_two_sensors_may_use_one_id(store):
    for key in "north", "south/2", "north":
        store.incidents.put([incident("a")], key)
    assert store.incidents.counts("key") == {"": 3, "north": 1, "south/2": 1}
    [found] = store.incidents.find(Query(key="north"))
    assert store.incidents.get(found.incident.id) == found


def test_retention_and_capacity_drop_the_stalest(store, monkeypatch):
    moment = time.time()
    store.incidents.put([incident("b")])
    store.incidents.expire(moment)
    assert ids(store.incidents.find()) == "b"
    monkeypatch.setattr(incidents, "CAPACITY", 2)
    store.incidents.put([incident("d"), incident("e")])
    assert ids(store.incidents.find()) == "de"


def test_a_form_that_changed_in_flight_stays_in_the_outbox(store):
    store.outbox.put("siem", [incident("a"), incident("b")])
    first, _ = store.outbox.peek("siem")
    second, _ = store.outbox.peek("siem", first)
    store.outbox.put("siem", [grown := dataclasses.replace(incident("b"), count=2)])
    store.outbox.confirm(first)
    store.outbox.confirm(second)
    assert store.outbox.peek("siem", 99)[1] == grown
    assert store.outbox.waiting() == {"siem": 1}


def test_verdicts_are_replaced_undone_and_outlive_their_incidents(store):
    for id, kind in ("a", "benign"), ("b", "benign"), ("a", "malicious"):
        store.verdicts.put(verdict := Verdict.on(incident(id), kind))
    assert store.incidents.get("a").verdict == verdict
    assert store.incidents.counts("verdict") == {"benign": 1, "malicious": 1, "none": 1}
    assert [store.verdicts.undo("b"), store.verdicts.undo("b")] == [True, False]
    store.incidents.remove(["a"])
    assert store.verdicts.all() == [verdict]


def test_a_failed_transaction_leaves_nothing(store):
    def fail():
        with store.transaction():
            store.incidents.remove(["a"])
            raise KeyError

    with pytest.raises(KeyError):
        fail()
    assert store.incidents.count() == 3


def test_one_detector_but_any_number_of_others(store):
    store.claim()
    assert [store.changed_by_others(), store.changed_by_others()] == [True, False]
    with Store(store.folder) as other:
        with pytest.raises(InputError, match="another detector"):
            other.claim()
        other.ask_to_relearn()
    assert store.changed_by_others()
    assert store.relearn_requests() == 1


def test_only_the_owner_can_read_it(store):
    paths = [store.folder, *store.folder.iterdir()]
    assert len(paths) == 4
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in paths)


def newer(file):
    with closing(sqlite3.connect(file)) as connection:
        connection.execute("PRAGMA user_version = 2")


def scribbled(file):
    file.write_bytes(file.read_bytes()[:8192] + b"\xff" * (file.stat().st_size - 8192))


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (newer, "newer Eddyline"),
        (scribbled, "damaged"),
        (lambda file: os.truncate(file, 0), "damaged"),
        (lambda file: os.truncate(file, 10_000), "damaged"),
        (lambda file: file.write_text("not a database" * 100), "damaged"),
    ],
)
def test_an_unusable_state_is_refused_and_left_alone(store, harm, message):
    store.close()
    harm(file := store.folder / "state.sqlite")
    before = file.read_bytes()
    with pytest.raises(InputError, match=message), Store(store.folder, create=True) as again:
        again.claim()
    assert file.read_bytes() == before
    assert list(store.folder.iterdir()) == [file]


def test_reading_makes_no_folder(tmp_path):
    with pytest.raises(InputError, match="not a state folder"):
        Store(tmp_path / "typo")
    assert not list(tmp_path.iterdir())


def test_the_timeline_is_bounded_however_it_is_fed(monkeypatch):
    monkeypatch.setattr(timeline, "CAPACITY", 50)
    rng = np.random.default_rng(0)
    scores = pl.DataFrame({"score": rng.random(5000)}).with_columns(alert=pl.col("score") > 0.9)
    times = pl.Series(np.sort(rng.uniform(0, 1e5, 5000)))
    whole, pieces = Timeline(), Timeline()
    whole.add(scores, times)
    for start in range(0, 5000, 700):
        pieces = Timeline(**pieces.to_dict())
        pieces.add(scores[start : start + 700], times[start : start + 700])
    assert whole.stretches == pieces.stretches
    assert 25 <= len(whole.stretches) <= 50
    first = scores.filter(times < whole.width)
    assert whole.stretches[0] == (0, len(first), first["alert"].sum(), first["score"].max())


def test_importing_the_store_loads_no_model_code():
    code = "import sys, eddyline.store; assert not {'numba', 'sklearn'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
