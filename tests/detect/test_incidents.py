import numpy as np
import polars as pl
import pytest

from eddyline import Detector, Incident
from eddyline.detect.incidents.words import Wording
from eddyline.simulate.office import EPOCH
from tests.detect.traffic import alike, connections, office, ordinary, planted, run

HOUR, DAY = 3600, 86_400


@pytest.fixture(scope="module")
def attacked():
    generator, flows = office(hosts=60, days=3, seed=21)
    return generator.attacks, flows, *run(flows)


def quiet():
    return office(attacks=())[1]


def label_of(incident, flows):
    return flows.filter(uid=incident.examples[0])["label"].item()


def test_each_attack_is_one_incident_that_names_its_hosts(attacked):
    attacks, flows, detector, _ = attacked
    incidents = detector.incidents()
    assert len(incidents) <= len(attacks) + 2
    for attack in attacks:
        (incident,) = (i for i in incidents if label_of(i, flows) == attack.kind)
        assert attack.attacker is None or incident.src == [attack.attacker]
        assert attack.victim in [None, *incident.dst]
        assert attack.start <= incident.first_seen <= attack.end
        assert incident.count > flows["label"].eq(attack.kind).sum() / 2
        assert len(incident.members) >= 2
    assert [i.severity for i in incidents] == sorted((i.severity for i in incidents), reverse=True)


def test_the_working_day_is_learnt_after_a_warm_up_at_night(attacked):
    _, flows, _, scores = attacked
    later = (flows["label"] == "benign") & (flows["ts"] > EPOCH + DAY)
    assert scores["alert"].filter(later).mean() < 0.02


def test_an_incident_survives_json(attacked):
    for incident in attacked[2].incidents():
        assert Incident.from_json(incident.to_json()) == incident


def test_a_rule_covers_every_record_of_its_incident():
    attack = alike(300).with_columns(pl.col("sent") * np.geomspace(1, 30, 300), received=None)
    detector = Detector().fit(ordinary(3000))
    assert detector.process(attack)["alert"].all()
    (incident,) = detector.incidents()
    assert incident.count == 300
    assert all(eval(incident.rule, row) for row in attack.fill_null(0).to_dicts())
    assert not any(eval(incident.rule, row) for row in ordinary(300).to_dicts())


def test_a_multiplied_feature_is_the_first_reason_in_its_own_units():
    record = ordinary(50, seed=3).filter(service="smtp")[0].with_columns(sent=8_123_000.0)
    detector = Detector().fit(ordinary(3000))
    detector.process(record)
    (incident,) = detector.incidents()
    assert incident.reasons[0].startswith("sent is 8,123,000; usually at most 1")
    assert (incident.examples, incident.src, incident.timed) == ([0], [], False)


def test_a_scan_that_goes_on_is_one_incident_that_grows():
    start = EPOCH + DAY + 10 * HOUR
    scan = connections(start + np.arange(3600), "10.1.0.3", "10.0.0.12", state="REJ", service=None)
    log = planted(quiet(), scan.with_columns(dst_port=pl.int_range(1, 3601, dtype=pl.Int32)))
    detector, seen = Detector(), []
    for begin, end in ((0, start + 600), (start + 600, start + HOUR)):
        detector.process(log.filter(pl.col("ts").is_between(begin, end, "left")))
        seen += [incident for incident in detector.incidents() if incident.src == ["10.1.0.3"]]
    early, late = seen
    assert early.id == late.id
    assert 550 < early.count < 650 < 3550 < late.count
    assert late.last_seen > start + HOUR - 5


def test_scanning_from_the_first_record_on_is_one_incident_and_not_the_baseline():
    times = EPOCH + np.arange(0, 2 * DAY, 10)
    random = np.random.default_rng(0)
    probes = connections(times, "", "10.0.0.14", sent=60, received=0, state="S0").with_columns(
        src_ip=pl.Series([f"240.1.{a}.{b}" for a, b in random.integers(250, size=(len(times), 2))]),
        dst_port=random.integers(1024, 60_000, len(times), np.int32),
    )
    (incident, *others) = run(planted(quiet(), probes))[0].incidents()
    assert (incident.kind, incident.dst) == ("Background scanning", ["10.0.0.14"])
    assert incident.count > 0.95 * len(times)
    assert len(others) < 5


def test_a_fast_attack_on_one_service_is_not_split_between_pair_and_source():
    times = EPOCH + DAY + 11 * HOUR + np.arange(0, 600, 0.02)
    guesses = connections(times, "10.1.0.3", "10.0.0.12", 22).with_columns(
        src_bytes=999, dst_bytes=999
    )
    incidents = run(planted(quiet(), guesses.cast({"src_bytes": int, "dst_bytes": int})))[
        0
    ].incidents()
    assert len([incident for incident in incidents if "10.1.0.3" in incident.src]) == 1


def test_a_new_service_of_many_hosts_is_reported_once_and_goes_quiet():
    times = EPOCH + DAY + np.arange(0, 3 * DAY, 200)
    hosts = pl.Series([f"10.1.0.{1 + n * 7 % 20}" for n in range(len(times))])
    new = connections(
        times, "", "10.0.0.99", 61_616, 9 * 10**8, 10, 9000, proto="sctp", service="mq"
    )
    log = planted(office(days=4, attacks=())[1], new.with_columns(src_ip=hosts))
    detector, scores = run(log)
    alerts = scores["alert"].filter(log["label"] == "planted")
    assert alerts[:50].all()
    assert alerts[-200:].mean() < 0.05
    assert len([i for i in detector.incidents() if i.dst == ["10.0.0.99"]]) == 1


def test_one_host_gains_nothing_by_persisting_through_the_first_week():
    times = EPOCH + 9 * HOUR + np.arange(0, 3 * DAY, 1.0)
    flood = connections(
        times, "10.1.0.3", "10.0.0.99", 9999, 10**7, 0, 0.0, proto="udp", service=None
    )
    log = planted(office(days=4, attacks=())[1], flood)
    assert run(log)[1]["alert"].filter(log["label"] == "planted").all()


@pytest.mark.parametrize("ts", [0.0, 4.1e9, 1e300, None])
def test_an_absurd_time_harms_nothing(attacked, ts):
    _, flows, detector, _ = attacked
    rows = [0, 7000, detector.incidents()[0].first_row + 100]
    found = run(flows.with_columns(flows["ts"].clone().scatter(rows, ts)))[0].incidents()
    assert sorted(i.kind for i in found) == sorted(i.kind for i in detector.incidents())
    assert all(EPOCH <= i.first_seen <= i.last_seen < EPOCH + 3 * DAY for i in found)


def test_the_budget_keeps_each_days_most_severe(attacked):
    _, flows, unlimited, _ = attacked
    detector, stored, row = Detector(budget=2), {}, 0
    for part in flows.iter_slices(9000):
        detector.process(part)
        changed, withdrawn = detector.changes(row)
        stored |= {incident.id: incident for incident in changed}
        stored, row = {i: stored[i] for i in stored.keys() - set(withdrawn)}, detector.rows
    assert stored == {incident.id: incident for incident in detector.incidents()}
    for day in range(3):
        kept, every = (
            [i.severity for i in d.incidents() if (i.first_seen - EPOCH) // DAY == day]
            for d in (detector, unlimited)
        )
        assert kept == pytest.approx(every[:2], abs=0.5)


@pytest.mark.parametrize(
    ("column", "value", "expected"),
    [
        ("src_bytes", 4.2e9, "4.2 GB sent"),
        ("duration", 5400.0, "1.5 h long"),
        ("ports_hour", 1312.4, "1,312 ports tried on this host in an hour"),
        ("direction", -1.0, "direction: inbound"),
        ("dst_port", 49_992.0, "dst_port is 49992"),
        ("service", "\x1b[2J", r"service is '\x1b[2J'"),
    ],
)
def test_values_are_put_in_words(column, value, expected):
    assert Wording(column, flows=True).statement(value) == expected


def test_guessing_with_uneven_sizes_is_an_incident():
    times = EPOCH + DAY + 11 * HOUR + np.arange(0, 400, 4)
    sizes = np.random.default_rng(0).lognormal(8, 0.5, len(times)).astype(int)
    guesses = connections(times, "240.0.0.1", "10.1.0.3", 22, service="ssh")
    incidents = run(planted(quiet(), guesses.with_columns(src_bytes=sizes)))[0].incidents()
    assert [i.kind for i in incidents if i.src == ["240.0.0.1"]] == ["Repeated connections"]


def test_a_health_check_that_was_always_there_is_normal():
    checks = connections(EPOCH + np.arange(0, 2 * DAY, 10), "10.0.0.13", "10.0.0.14", 8080)
    log = planted(
        quiet(), checks.with_columns(src_bytes=pl.lit(400, int), dst_bytes=pl.lit(900, int))
    )
    assert run(log)[1]["alert"].filter(log["label"] == "planted").mean() < 0.01


def test_a_scan_and_an_upload_soon_after_are_two_incidents_and_no_more():
    start = EPOCH + DAY + 10 * HOUR
    scan = connections(
        start + np.arange(200) / 10, "10.1.0.3", "10.0.0.12", 0, 60, 0, state="RSTOS0"
    )
    scan = scan.with_columns(
        dst_port=pl.int_range(60_000, 60_200, dtype=pl.Int32), proto=pl.lit("sctp")
    )
    upload = connections([start + 300], "10.1.0.3", "240.0.0.1", sent=10**9, seconds=200)
    incidents = run(planted(quiet(), scan, upload))[0].incidents()
    kinds = sorted(i.kind for i in incidents if i.src == ["10.1.0.3"])
    assert kinds == ["Large upload", "Port scan"]


def test_one_burst_by_several_hosts_earns_no_trust():
    def burst(day, host):
        times = EPOCH + day * DAY + 10 * HOUR + np.arange(0, 600, 50) + host
        return connections(times, f"10.1.0.{host}", f"240.0.0.{day}", 4444, 10**6, 9, proto="sctp")

    log = planted(
        office(days=4, attacks=())[1], *(burst(1, host) for host in (1, 2, 3)), burst(3, 4)
    )
    assert run(log)[1]["alert"].filter(log["label"] == "planted").all()
