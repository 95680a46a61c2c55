from ipaddress import ip_address, ip_network

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from eddyline.errors import InputError
from eddyline.flow import FLOW_SCHEMA
from eddyline.simulate import ALL, Office, write_zeek
from eddyline.simulate.office import EPOCH

DAY = 86_400
BENIGN = pl.col("label") == "benign"


@pytest.fixture(scope="module")
def week():
    return Office(hosts=40, seed=3).flows()


def test_rows_are_flow_records(week):
    assert week.drop("label").schema == FLOW_SCHEMA
    assert week["uid"].is_unique().all()
    assert (week["src_bytes"] >= 28 * week["src_packets"]).all()
    assert (week["src_bytes"] <= 1500 * week["src_packets"]).all()
    assert (week["src_ip"] != week["dst_ip"]).all()
    assert 500 <= week.filter(BENIGN).height / 40 / 7 <= 1000


def test_the_seed_decides_the_rows():
    assert_frame_equal(Office(5, 1, seed=1).flows(), Office(5, 1, seed=1).flows())
    assert not Office(5, 1, seed=1).flows().equals(Office(5, 1, seed=2).flows())


def test_benign_rows_do_not_depend_on_the_attacks(week):
    calm = Office(hosts=40, seed=3, attacks=()).flows()
    assert_frame_equal(calm.drop("uid"), week.filter(BENIGN).drop("uid"))


@pytest.mark.parametrize(("hosts", "days"), [(30, 3), (30, 1), (8, 1.1), (1, 0.01)])
def test_attacks_describe_their_rows_and_leave_the_start_calm(hosts, days):
    office = Office(hosts, days)
    flows = office.flows()
    assert sorted(attack.kind for attack in office.attacks) == sorted(ALL)
    for attack in office.attacks:
        rows = flows.filter(label=attack.kind)
        assert (rows["ts"].min(), rows["ts"].max()) == (attack.start, attack.end)
        assert attack.start >= EPOCH + (DAY if days > 1 else days * DAY / 3)
        assert attack.end < EPOCH + days * DAY
        for address, column in (attack.attacker, "src_ip"), (attack.victim, "dst_ip"):
            assert set(rows[column]) == {address} if address else rows[column].n_unique() > 1


def test_rows_come_as_connections_close_also_across_batches():
    batches = list(Office(hosts=600, days=1).batches())
    flows = pl.concat(batches)
    assert len(batches) > 1
    assert (flows["ts"] < flows["ts"].cum_max()).mean() > 0.3
    closed = flows["ts"] + flows["duration"].fill_null(0)
    assert (closed.cum_max() - closed).max() < 60


def test_nights_and_weekends_are_quiet(week):
    hour = ((week.filter(BENIGN)["ts"] - EPOCH) // 3600).cast(int)
    assert (hour == 11).sum() > 4 * (hour == 4).sum() > 0
    assert (hour // 24 == 1).sum() > 2 * (hour // 24 == 6).sum() > 0


def test_the_backup_is_nightly_and_the_new_service_recurs(week):
    days = week.filter(BENIGN).with_columns(day=((pl.col("ts") - EPOCH) // DAY).cast(int))
    assert set(days.filter(dst_port=873)["day"]) == set(range(7))
    assert {3, 4} <= set(days.filter(dst_port=8443)["day"]) <= {3, 4, 5, 6}


def test_no_address_belongs_to_anyone(week):
    ranges = ["10.0.0.0/8", "192.0.2.0/24", "198.18.0.0/15", "100.64.0.0/10"]
    networks = [ip_network(cidr) for cidr in ranges]
    for address in map(ip_address, {*week["src_ip"], *week["dst_ip"]}):
        assert any(address in network for network in networks)


@pytest.mark.parametrize(
    "wrong", [{"hosts": 0}, {"days": 0}, {"days": float("nan")}, {"seed": -1}, {"attacks": ["x"]}]
)
def test_wrong_arguments_are_named(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        Office(**wrong)


def test_the_zeek_log_holds_the_same_flows(tmp_path):
    office = Office(hosts=5, days=2)
    write_zeek(office.batches(), tmp_path / "conn.log", labels=True)
    header = dict(
        line.split("\t", 1) for line in (tmp_path / "conn.log").read_text().splitlines()[1:7]
    )
    log = pl.read_csv(
        tmp_path / "conn.log",
        separator="\t",
        comment_prefix="#",
        has_header=False,
        new_columns=header["#fields"].split("\t"),
        null_values=header["#unset_field"],
    )
    flows = office.flows()
    assert len(header["#types"].split("\t")) == log.width
    assert (log["ts"] - flows["ts"]).abs().max() < 1e-6
    for field, column in ("id.orig_h", "src_ip"), ("resp_ip_bytes", "dst_bytes"), ("label",) * 2:
        assert log[field].to_list() == flows[column].to_list()
    assert set(log.filter(service="ntp", conn_state="SF")["orig_bytes"]) == {48}
