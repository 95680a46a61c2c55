from datetime import date

import numpy as np
import polars as pl
import pytest

from eddyline import Detector, InputError
from eddyline.detect.feedback.allow import AllowRule
from eddyline.detect.feedback.verdict import Verdict
from eddyline.simulate.office import EPOCH
from tests.detect.traffic import alike, connections, mixed, office, ordinary, planted

HOUR, DAY = 3600, 86_400
HOST, OTHER, VAULT = "10.1.0.3", "10.1.0.4", "10.0.0.99"


def backup(night, host=HOST, size=40 * 10**9):
    start = EPOCH + night * DAY + 3 * HOUR
    return connections([start], host, VAULT, 50_873, size, size // 50, 3000, service=None)


def alerts_on_day(detector, day, *extra):
    """Feed one day of the office with these records in it, and say which of them alerted."""
    log = office(days=6, attacks=())[1].filter((pl.col("ts") - EPOCH) // DAY == day)
    log = planted(log, *extra)
    scores = detector.process(log)
    return scores["alert"][-len(log) :].filter(log["label"] == "planted").to_list()


@pytest.fixture
def alerted():
    """A detector that has seen the first backup, and its incident."""
    detector = Detector()
    alerts_on_day(detector, 0)
    assert alerts_on_day(detector, 1, backup(1)) == [True]
    (incident,) = (i for i in detector.incidents() if i.dst == [VAULT])
    assert incident.reasons[0].split("; ")[1].startswith("usually at most")
    return detector, incident


def test_benign_silences_those_hosts_until_it_is_undone(alerted, tmp_path):
    detector, incident = alerted
    detector.feedback(incident.id, "benign", reason="nightly backup")
    detector.save(tmp_path / "saved")
    detector = Detector.load(tmp_path / "saved")
    larger = backup(2, size=55 * 10**9)
    assert alerts_on_day(detector, 2, larger, backup(2, OTHER)) == [False, True]
    assert sorted(i.src for i in detector.incidents() if i.dst == [VAULT]) == [[HOST], [OTHER]]
    detector.feedback(incident.id, "undo")
    assert alerts_on_day(detector, 3, backup(3)) == [True]


def test_benign_does_not_cover_something_else_between_those_hosts(alerted):
    detector, incident = alerted
    detector.feedback(incident.id, "benign")
    elsewhere = backup(2).with_columns(dst_port=pl.lit(50_874, pl.Int32))
    assert alerts_on_day(detector, 2, elsewhere) == [True]


def test_benign_for_all_hosts_lasts_until_it_expires(alerted):
    detector, incident = alerted
    detector.feedback(incident.id, "benign", everywhere=True, expires=EPOCH + 3 * DAY)
    assert alerts_on_day(detector, 2, backup(2, OTHER)) == [False]
    assert alerts_on_day(detector, 3, backup(3, OTHER)) == [True]


def test_relearning_keeps_verdicts_and_incidents(alerted):
    detector, incident = alerted
    detector.feedback(incident.id, "benign")
    detector.relearn()
    assert detector.threshold == np.inf
    assert incident in detector.incidents()
    alerts_on_day(detector, 2)
    assert alerts_on_day(detector, 3, backup(3), backup(3, OTHER)) == [False, True]


@pytest.mark.parametrize(("verdict", "flagged"), [(None, False), ("malicious", True)])
def test_a_condemned_beacon_is_still_flagged_after_a_month(verdict, flagged):
    beacon = connections(EPOCH + np.arange(DAY, 31 * DAY, 120), HOST, "198.19.0.8")
    log, detector = planted(office(hosts=8, days=31, attacks=())[1], beacon), Detector()
    detector.process(log.filter(pl.col("ts") < EPOCH + 2 * DAY))
    (incident,) = (i for i in detector.incidents() if i.kind == "Beacon")
    if verdict:
        detector.feedback(incident.id, verdict)
    rest = log.filter(pl.col("ts") >= EPOCH + 2 * DAY)
    alerts = detector.process(rest)["alert"].filter(rest["label"] == "planted")
    assert alerts[-500:].to_list() == [flagged] * 500


def test_malicious_takes_back_trust_and_keeps_it_out_of_a_new_baseline():
    records, new = mixed(ordinary(60_000, seed=1), alike(1200))
    detector = Detector().fit(ordinary(5000))
    assert not detector.process(records)["alert"].filter(new)[-1]
    detector.feedback(detector.incidents()[0].id, "malicious")
    assert detector.process(alike(3))["alert"].all()
    detector.relearn()
    assert detector.process(records)["alert"].filter(new).all()


def test_benign_in_a_table_links_the_region_to_normal():
    detector = Detector().fit(ordinary(3000))
    detector.process(alike(50))
    detector.feedback(detector.incidents()[0].id, "benign")
    scores = detector.process(pl.concat([alike(50, seed=2), alike(1, service="telnet")]))
    assert scores["alert"].to_list() == [False] * 50 + [True]
    assert scores["score"][:50].max() < 1
    assert Verdict.from_json(detector.verdicts[0].to_json()) == detector.verdicts[0]


@pytest.mark.parametrize(("id", "verdict"), [("none", "benign"), (None, "undo"), (None, "fine")])
def test_bad_feedback_is_refused(id, verdict):
    detector = Detector().fit(ordinary(300))
    detector.process(alike(1))
    with pytest.raises(InputError):
        detector.feedback(id or detector.incidents()[0].id, verdict)
    assert detector.verdicts == []


@pytest.mark.parametrize(
    ("rule", "hides"),
    [
        ({"address": VAULT}, True),
        ({"src": "10.1.0.0/24", "port": 50_873, "direction": "internal"}, True),
        ({"dst": VAULT, "expires": date(2030, 1, 1)}, True),
        ({"dst": VAULT, "expires": date(2020, 1, 1)}, False),
        ({"src": VAULT}, False),
        ({"address": HOST, "service": "ssh"}, False),
        ({"address": HOST, "direction": "outbound"}, False),
    ],
)
def test_an_allow_rule_treats_past_and_future_alike(alerted, rule, hides):
    detector, incident = alerted
    detector.reconfigure(allow=[rule])
    assert detector.settings.allow[0].hides(incident) == hides
    assert alerts_on_day(detector, 2, backup(2)) == [not hides]
    assert not hides or detector.allowed[detector.settings.allow[0].describe()] >= 1


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({}, "no condition"),
        ({"reason": "x"}, "no condition"),
        ({"adress": VAULT}, "'adress'"),
        ({"src": "10.0.0.0/40"}, "not a network"),
        ({"port": 70_000}, "65535"),
        ({"port": 22, "expires": "soon"}, "date"),
        ({"direction": "up"}, "inbound"),
    ],
)
def test_a_bad_allow_rule_is_refused(rule, message):
    with pytest.raises(InputError, match=message):
        AllowRule.parse(rule)


def test_a_dismissed_poller_does_not_return_as_its_tallies_climb():
    start = EPOCH + DAY + 6 * HOUR
    polls = connections(start + np.arange(0, 17 * HOUR, 30), HOST, "240.0.0.1")
    log, detector = planted(office(attacks=())[1], polls), Detector()
    detector.process(log.filter(pl.col("ts") < start + HOUR / 2))
    (incident,) = (i for i in detector.incidents() if i.dst == ["240.0.0.1"])
    detector.feedback(incident.id, "benign")
    detector.process(log.filter(pl.col("ts") >= start + HOUR / 2))
    assert [i for i in detector.incidents() if i.dst == ["240.0.0.1"]] == [incident]
