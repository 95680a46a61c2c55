"""Every tool's log of the same traffic gives back that traffic."""

import json

import pytest
from polars import col
from polars.testing import assert_frame_equal

from benchmarks.logs import WRITERS
from eddyline.errors import InputError
from eddyline.flow import FLOW_SCHEMA
from eddyline.formats import read_flows

ENDS = ["src_ip", "src_port", "dst_ip", "dst_port", "proto"]
COUNTS = ["src_bytes", "dst_bytes", "src_packets", "dst_packets"]
NOON = 1_709_553_600  # 2024-03-04 12:00 UTC
ZEEK_FIELDS = "#fields\tts\tid.orig_h\tid.resp_h\tservice\tconn_state\n"


@pytest.fixture
def logged(traffic, tmp_path):
    def logged(tool):
        WRITERS[tool](traffic.drop("label"), tmp_path / "log")
        flows = read_flows(tmp_path / "log")
        assert flows.schema == FLOW_SCHEMA
        return flows

    return logged


def json_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize("tool", ["zeek-tsv", "zeek-json"])
def test_zeek_is_exact(logged, traffic, tool):
    assert_frame_equal(logged(tool), traffic.drop("label"), check_exact=True)


@pytest.mark.parametrize("tool", ["suricata", "argus"])
def test_two_way_tools_give_zeeks_states(logged, traffic, tool):
    flows = logged(tool)
    assert_frame_equal(flows["ts", *ENDS, *COUNTS], traffic["ts", *ENDS, *COUNTS], check_exact=True)
    assert flows["duration"].to_list() == pytest.approx(traffic["duration"].fill_null(0), abs=2e-6)
    assert flows["state"].equals(traffic["state"].set(traffic["proto"] == "icmp", "OTH"))


def test_cicflowmeter(logged, traffic):
    flows = logged("cicflowmeter")
    assert_frame_equal(flows[*ENDS, *COUNTS], traffic[*ENDS, *COUNTS])
    assert flows["ts"].equals(traffic["ts"].floor())


@pytest.mark.parametrize("tool", ["nfdump-csv", "nfdump-ndjson", "nfdump-json", "goflow2"])
def test_one_way_records_pair_up_into_the_connections(logged, traffic, tool):
    def totals(flows):
        failures = col("state").is_in(["S0", "REJ"]) & (col("proto") == "tcp")
        return flows.group_by(ENDS).agg(col(COUNTS).sum(), failed=failures.any()).sort(ENDS)

    flows = logged(tool)
    assert flows.height == traffic.height + (traffic["dst_packets"] > 0).sum()
    assert (flows["src_bytes"].is_null() != flows["dst_bytes"].is_null()).all()
    assert_frame_equal(totals(flows), totals(traffic))


def test_aws_replies_have_the_server_as_dst(logged, traffic):
    flows = logged("aws-vpc")
    assert (
        flows.select(COUNTS)
        .sum()
        .sum_horizontal()
        .equals(traffic.select(COUNTS).sum().sum_horizontal())
    )
    assert set(flows.filter(dst_port=443)["dst_ip"]) == set(traffic.filter(dst_port=443)["dst_ip"])
    assert flows.filter(src_port=443).is_empty()


@pytest.mark.parametrize(
    ("record", "dst_port", "state"),
    [
        ("6,53,9000,......S.,1,44", 9000, "S0"),  # a scan from a trusted-looking port
        ("6,20,9000,.......F,1,40", 9000, "OTH"),
        ("6,60000,40000,...A.R..,1,40", 60000, "REJ"),  # a closed high port answers
        ("6,40000,443,...A.R..,1,40", 443, "OTH"),  # a client's late reset is no refusal
        ("6,443,40000,...AP.SF,9,900", 443, "SF"),
        ("6,8080,2000,...AP...,9,900", 8080, "OTH"),
        ("6,443,40000,........,9,900", 443, None),
        ("6,53,3389,........,1,44", 3389, None),  # with no flags, a lone packet to a service
        ("6,53,9000,........,1,44", 53, None),
        ("6,40000,443,......S.,9,9001", 443, None),  # only the first packet's flags
        ("17,40000,53,........,1,60", 53, None),  # its answer is in another record
        ("17,53,40000,........,1,90", 53, "SF"),
    ],
)
def test_orientation(read, record, dst_port, state):
    header = "firstSeen,srcAddr,dstAddr,proto,srcPort,dstPort,flags,packets,bytes\n"
    flows, _ = read(f"{header}{NOON}000,10.0.0.1,10.0.0.2,{record}\n")
    assert flows["ts", "dst_port", "state"].row(0) == (NOON, dst_port, state)


def test_nfdump_icmp_sides_and_trailer(read):
    flows, ledger = read(
        "firstSeen,proto,srcAddr,srcPort,dstAddr,dstPort,packets,bytes,outPackets,outBytes\n"
        "2024-03-04 12:00:00.5,1,10.0.0.1,0,10.0.0.2,3.13,1,56,0,0\n"
        "2024-03-04 12:00:00.5,ICMP6,::2,0,::1,33024,1,64,0,0\n"
        "2024-03-04 12:00:00.5,6,10.0.0.2,80,10.0.0.1,50000,5,900,4,300\n"
        "Summary\nflows,bytes,packets,avg_bps,avg_pps,avg_bpp\n3,1320,11,0,0,0\n"
    )
    assert flows["src_ip", "src_port", "dst_port", "src_bytes", "dst_bytes"].rows() == [
        ("10.0.0.1", 3, 13, 56, None),
        ("::1", 128, 0, None, 64),
        ("10.0.0.1", 50000, 80, 300, 900),
    ]
    assert (ledger.framing, ledger.rejected) == (4, 0)


def test_old_nfdump_does_not_pad_milliseconds(read):
    times = {"t_first": "2024-03-04T12:00:00.2", "t_last": "2024-03-04T12:00:00.20"}
    record = {**times, "src4_addr": "10.0.0.1", "dst4_addr": "10.0.0.2"}
    flows, _ = read(json.dumps([record], indent=1))
    assert flows["ts", "duration"].row(0) == (NOON + 0.002, 0.018)


def test_sampling_scales_counts_and_hides_failures(read):
    ends = {"SrcAddr": "10.0.0.1", "DstAddr": "10.0.0.2", "SrcPort": 5000, "DstPort": 80}
    syn = {"TimeFlowStart": NOON, **ends, "Proto": 6, "TCPFlags": 2, "Bytes": 60, "Packets": 1}
    flows, _ = read(json_lines(syn | {"SamplingRate": 100}, syn | {"SamplingRate": 0}))
    assert flows["src_bytes", "src_packets", "state"].rows() == [(6000, 100, None), (60, 1, "S0")]


@pytest.mark.parametrize("start", [0, 12_345 * 10**6, 4 * 10**18, 2**64 - 10**9])
def test_an_impossible_start_gives_way_to_the_collectors_time(read, start):
    record = {"src_addr": "10.0.0.1", "dst_addr": "10.0.0.2", "time_received_ns": NOON * 10**9}
    wrong, old = (record | {"time_flow_start_ns": ns} for ns in (start, (NOON - 10**6) * 10**9))
    assert read(json_lines(wrong, old))[0]["ts"].to_list() == [NOON, NOON - 10**6]


def test_nfdump_firewall_events_and_idle_minutes(read):
    event = {"t_event": "2024-03-04T12:00:00.000", "src4_addr": "10.0.0.1", "dst4_addr": "10.0.0.2"}
    for content in (
        "No matching flows\n" + json_lines(event) + "No matching flows\n",
        "[\n\n]\n" * 3 + json.dumps([event], indent="\t"),
    ):
        flows, ledger = read(content)
        assert (flows["ts"].to_list(), ledger.rejected) == ([NOON], 0)


def test_aws_from_cloudwatchs_csv(read):
    record = f"2 1 eni-1 10.0.0.1 10.0.0.2 53 3389 6 1 40 {NOON} {NOON} ACCEPT OK"
    flows, ledger = read(f"timestamp,message\n{NOON}000,{record}\n")
    assert (flows["ts", "dst_port"].rows(), ledger.rejected) == ([(NOON, 3389)], 0)


def test_aws_without_a_header_and_with_its_own(read):
    flows, ledger = read(
        f"2 1 eni-1 - - - - - - - {NOON} {NOON} - NODATA\n"
        f"2 1 eni-1 10.0.0.1 10.0.0.2 53 3389 6 1 40 {NOON} {NOON + 5} REJECT  OK "
    )
    assert (flows["duration", "dst_port", "state"].rows(), ledger.skipped) == (
        [(5, 3389, "REJ")],
        1,
    )
    flows, _ = read(
        "start srcaddr pkt-srcaddr dstaddr srcport dstport protocol tcp-flags bytes\n"
        f"{NOON} 10.0.0.9 10.0.0.1 10.0.0.2 50000 2000 6 19 70\n"
    )
    assert flows["dst_ip", "dst_port", "dst_bytes", "state"].row(0) == ("10.0.0.1", 50000, 70, None)


def test_argus_with_totals_only(read):
    header = "StartTime,Proto,SrcAddr,Sport,Dir,DstAddr,Dport,State,TotPkts,TotBytes,SrcBytes\n"
    flows, ledger = read(
        f"{header}{NOON},arp,10.0.0.1,, who,10.0.0.2,,INT,1,42,42\n"
        f"{NOON},man,0,0,,0,0,STA,0,0,0\n"
        f"{NOON},icmp,10.0.0.1,0x0103,  ->,10.0.0.2,0xbeef,URH,1,70,70\n"
        f"{NOON},rtp,10.0.0.1,5004, <->,10.0.0.2,5004,CON,3,300,100\n"
        f"{NOON},esp,10.0.0.1,0,  ->,10.0.0.2,0x7b3c9f11,INT,1,90,90\n"
    )
    assert ledger.skipped == 2
    assert flows[
        "proto", "src_port", "dst_port", "dst_bytes", "src_packets", "dst_packets"
    ].rows() == [
        ("icmp", 3, 1, 0, 1, 0),
        ("udp", 5004, 5004, 200, 3, None),
        ("esp", 0, None, 0, 1, 0),
    ]
    with pytest.raises(InputError, match="ra -u"):
        read(f"{header}10:42:32.5,udp,10.0.0.1,1,->,10.0.0.2,2,INT,1,1,1\n")


def test_suricata_counts_only_flow_events(read):
    ends = {
        "flow_id": 7,
        "src_ip": "FE80:0000:0000:0000:0000:0000:0000:0001",
        "dest_ip": "::ffff:10.0.0.2",
    }
    flow = {"start": "2024-03-04T14:00:00.000000+0200", "end": "2024-03-04T12:00:01.500000+0000"}
    events = [{"event_type": kind, **ends, "flow": flow} for kind in ("alert", "flow", "netflow")]
    idle = [{"event_type": "stats", "stats": {"uptime": 8}}] * 1000
    flows, ledger = read(json_lines(*idle, *events))
    assert flows["ts", "duration", "src_ip", "dst_ip", "uid"].rows() == [
        (NOON, 1.5, "fe80::1", "10.0.0.2", "7")
    ]
    assert (ledger.skipped, ledger.rejected) == (1002, 0)


def test_zeek_blocks_have_their_own_columns(read):
    flows, ledger = read(
        f"#separator \\x09\n#path\tconn \n{ZEEK_FIELDS}1\t10.0.0.1\t10.0.0.2\t(empty)\tSF\n"
        f"#separator \\x09\n#path\tdns\n{ZEEK_FIELDS}2\t10.0.0.1\t10.0.0.2\tdns\tSF\n"
        "#separator \\x7c\n#unset_field|none\n#fields|id.resp_h|id.orig_h|ts|service|duration\n"
        '10.0.0.1|10.0.0.2|3|"a#b|none\n#close|now\n'
    )
    assert flows["ts", "src_ip", "service", "duration"].rows() == [
        (1, "10.0.0.1", None, None),
        (3, "10.0.0.2", '"a#b', None),
    ]
    assert (ledger.skipped, ledger.framing) == (1, 10)


def test_zeek_json_among_other_logs(read):
    ends = {"id": {"orig_h": "10.0.0.1", "resp_h": "10.0.0.2"}}
    conn = {"ts": "2024-03-04T12:00:00.25Z", **ends, "conn_state": "S0"}
    flows, ledger = read(
        json_lines({"ts": 1, **ends, "query": "a"}, conn, conn | {"_path": "conn_long"})
    )
    assert (flows["ts"].to_list(), ledger.skipped) == ([NOON + 0.25], 2)


def test_labels_follow_the_flow_columns(read):
    fields = ZEEK_FIELDS.replace("\n", "\tnote   label   detailed-label\n")
    flows, _ = read(f"{fields}1\t10.0.0.1\t10.0.0.2\t-\tSF\t007   Benign   -\n", keep="note")
    assert flows[0, len(FLOW_SCHEMA) :].to_dicts() == [
        {"label": "Benign", "detailed-label": "-", "note": "007"}
    ]
    with pytest.raises(InputError, match="no column 'verdict'"):
        read(fields, keep="verdict")


FIREWALL = {"ts": "When", "src_ip": "From", "dst_ip": "To", "state": "Action"}


def firewall(when):
    return f'When,From,To,Action,Rule\n"{when}",10.0.0.1,10.0.0.2,Deny,7\n'


@pytest.mark.parametrize(
    "when",
    [
        *(NOON, NOON * 10**3, NOON * 10**6, NOON * 10**9),
        *("2024-03-04T12:00:00Z", "2024-03-04T08:30:00-03:30", "2024-03-04 13:00:00.0 +01:00"),
        *("2024/03/04 12:00", "2024-03-04 12:00:00 UTC", "04.03.2024 12:00:00"),
        *("Mar 4, 2024 12:00:00 PM", "4.3.2024 12:00 p.m.", "Mon, 04 Mar 2024 12:00:00 GMT"),
    ],
)
def test_a_mapped_table_is_a_flow_log(read, when):
    flows, _ = read(firewall(when), columns=FIREWALL)
    assert flows["ts", "dst_ip", "state"].row(0) == (NOON, "10.0.0.2", "REJ")


def test_an_ambiguous_date_needs_its_layout(read):
    with pytest.raises(InputError, match=r"03/04/2024 12:00.*ts_format"):
        read(firewall("03/04/2024 12:00"), columns=FIREWALL)
    stated = FIREWALL | {"ts_format": "%m/%d/%Y %H:%M"}
    assert read(firewall("03/04/2024 12:00"), columns=stated)[0]["ts"].item() == NOON
    for when in "14/03/2024 12:00", "3/14/2024 12:00":
        assert read(firewall(when), columns=FIREWALL)[0]["ts"].item() == NOON + 10 * 86400


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"columns": FIREWALL | {"dst_port": "Port"}}, "needs Port"),
        ({"columns": {"source": "From"}}, "no field 'source'"),
        ({"columns": FIREWALL | {"ts_format": "%Q"}}, "%Q"),
        ({"format": "argus"}, "not in the argus format"),
        ({"format": "netflow"}, "choose from zeek"),
    ],
)
def test_wrong_requests(read, options, cause):
    with pytest.raises(InputError, match=cause):
        read(firewall(NOON), **options)


@pytest.mark.parametrize("header", ["ts,sa,da,td", "Timestamp,Src IP,Dst IP,Flow Duration"])
def test_a_spreadsheets_day_number_is_no_time(read, header):
    times = ["45355.5", "2024-03-04 12:00:00", "1970-01-01 12:00:00.5"]
    flows, ledger = read(header + "".join(f"\n{ts},10.0.0.1,10.0.0.2,0" for ts in times))
    assert flows["ts"].to_list() == [NOON, 43_200.5]
    assert [rejection.line for rejection in ledger.rejections] == [2]
