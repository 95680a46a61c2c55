"""Flow records, written as each tool would log them."""

import json

import polars as pl
from polars import col, lit

from eddyline.simulate import write_zeek

# The TCP flags of the originator and the responder in each state
FLAGS = {
    "SF": ("FSPA", "FSPA"),
    "S1": ("SPA", "SPA"),
    "RSTO": ("SRPA", "SPA"),
    "RSTR": ("SPA", "SRPA"),
    "S0": ("S", ""),
    "REJ": ("S", "RA"),
}
START, END = col("ts"), col("ts") + col("duration").fill_null(0)
NUMBER = col("proto").replace_strict({"icmp": 1, "tcp": 6, "udp": 17})
IS_ICMP = col("proto") == "icmp"


def clock(seconds, layout):
    return (seconds * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us")).dt.strftime(layout)


def mask(letters):
    return sum(1 << "FSRPA".index(letter) for letter in letters)


def dotted(letters):
    return "".join(letter if letter in letters else "." for letter in "CEUAPRSF")


def flags(side, spell):
    spelled = {state: spell(both[side]) for state, both in FLAGS.items()}
    tcp = col("state").replace_strict(spelled, default=spell(""))
    return pl.when(col("proto") == "tcp").then(tcp).otherwise(lit(spell("")))


def one_way(flows, spell):
    """A record for each direction that carried packets, a reply straight after its request."""
    flows = flows.with_row_index("flow")
    request = flows.with_columns(
        src_port=pl.when(IS_ICMP).then(0).otherwise("src_port"),
        dst_port=pl.when(IS_ICMP).then(8 * 256).otherwise("dst_port"),
        flags=flags(0, spell),
    )
    reply = flows.filter(col("dst_packets") > 0).with_columns(
        src_ip="dst_ip",
        dst_ip="src_ip",
        src_port=pl.when(IS_ICMP).then(0).otherwise("dst_port"),
        dst_port=pl.when(IS_ICMP).then(0).otherwise("src_port"),
        src_bytes="dst_bytes",
        src_packets="dst_packets",
        flags=flags(1, spell),
    )
    return pl.concat([request, reply]).sort("flow", maintain_order=True)


def zeek_json(flows, path):
    names = {"src_ip": "id.orig_h", "src_port": "id.orig_p", "dst_ip": "id.resp_h"}
    names |= {"dst_port": "id.resp_p", "state": "conn_state", "src_bytes": "orig_ip_bytes"}
    names |= {"dst_bytes": "resp_ip_bytes", "src_packets": "orig_pkts", "dst_packets": "resp_pkts"}
    unread = {
        "local_orig": True,
        "local_resp": False,
        "missed_bytes": 0,
        "history": lit("ShADadFf"),
    }
    payload = {"orig_bytes": col("src_bytes") // 2, "resp_bytes": col("dst_bytes") // 2}
    flows.with_columns(**unread, **payload).rename(names).write_ndjson(path)


def suricata(flows, path):
    layout = "%Y-%m-%dT%H:%M:%S%.6f+0000"
    flows.select(
        timestamp=clock(END, layout),
        flow_id=pl.int_range(pl.len()),
        event_type=lit("flow"),
        src_ip="src_ip",
        src_port=pl.when(~IS_ICMP).then("src_port"),
        dest_ip="dst_ip",
        dest_port=pl.when(~IS_ICMP).then("dst_port"),
        proto=col("proto").str.to_uppercase(),
        icmp_type=pl.when(IS_ICMP).then("src_port"),
        icmp_code=pl.when(IS_ICMP).then("dst_port"),
        app_proto=col("service").fill_null("failed"),
        flow=pl.struct(
            pkts_toserver="src_packets",
            pkts_toclient="dst_packets",
            bytes_toserver="src_bytes",
            bytes_toclient="dst_bytes",
            start=clock(START, layout),
            end=clock(END, layout),
            state=lit("closed"),
            reason=lit("timeout"),
        ),
        tcp=pl.struct(
            tcp_flags_ts=flags(0, lambda letters: f"{mask(letters):02x}"),
            tcp_flags_tc=flags(1, lambda letters: f"{mask(letters):02x}"),
        ),
    ).write_ndjson(path)


def argus(flows, path):
    flows.select(
        StartTime=clock(START, "%Y/%m/%d %H:%M:%S%.6f"),
        Dur=END - START,
        Proto="proto",
        SrcAddr="src_ip",
        Sport=pl.when(IS_ICMP).then(lit("0x0008")).otherwise(col("src_port").cast(pl.String)),
        Dir=lit("   ->"),
        DstAddr="dst_ip",
        Dport="dst_port",
        State=pl.when(col("proto") == "tcp")
        .then(flags(0, str) + "_" + flags(1, str))
        .otherwise(lit("CON")),
        sTos=0,
        dTos=0,
        TotPkts=col("src_packets") + col("dst_packets"),
        TotBytes=col("src_bytes") + col("dst_bytes"),
        SrcBytes="src_bytes",
        SrcPkts="src_packets",
    ).write_csv(path, float_precision=6)


def nfdump_csv(flows, path):
    one_way(flows, dotted).select(
        ts=clock(START, "%Y-%m-%d %H:%M:%S"),
        te=clock(END, "%Y-%m-%d %H:%M:%S"),
        td=END - START,
        sa="src_ip",
        da="dst_ip",
        sp="src_port",
        dp="dst_port",
        pr=col("proto").str.to_uppercase(),
        flg="flags",
        ipkt="src_packets",
        ibyt="src_bytes",
        opkt=0,
        obyt=0,
        **{name: lit(0) for name in ("fwd", "stos", "in", "out", "sas", "das", "smk", "dmk")},
        **{name: lit("00:00:00:00:00:00") for name in ("ismc", "odmc", "idmc", "osmc")},
        **{f"mpls{number}": lit("0-0-0") for number in range(1, 11)},
    ).write_csv(path, float_precision=3)


def _nfdump_records(flows):
    return one_way(flows, dotted).select(
        type=lit("FLOW"),
        first=clock(START, "%Y-%m-%dT%H:%M:%S%.3f"),
        last=clock(END, "%Y-%m-%dT%H:%M:%S%.3f"),
        received=clock(END, "%Y-%m-%dT%H:%M:%S%.3f"),
        in_packets="src_packets",
        in_bytes="src_bytes",
        proto=NUMBER,
        tcp_flags="flags",
        src_port="src_port",
        dst_port="dst_port",
        src4_addr="src_ip",
        dst4_addr="dst_ip",
        **{name: lit(0) for name in ("src_tos", "input_snmp", "output_snmp", "fwd_status")},
    )


def nfdump_ndjson(flows, path):
    _nfdump_records(flows).write_ndjson(path)


def nfdump_json(flows, path):
    path.write_text(json.dumps(_nfdump_records(flows).to_dicts(), indent="\t") + "\n")


def goflow2(flows, path):
    one_way(flows, mask).select(
        type=lit("IPFIX"),
        time_received_ns=(END * 1e9).cast(pl.Int64),
        sampling_rate=0,
        time_flow_start_ns=(START * 1e9).cast(pl.Int64),
        time_flow_end_ns=(END * 1e9).cast(pl.Int64),
        bytes="src_bytes",
        packets="src_packets",
        src_addr="src_ip",
        dst_addr="dst_ip",
        proto=col("proto").str.to_uppercase(),
        src_port="src_port",
        dst_port=pl.when(IS_ICMP).then(0).otherwise("dst_port"),
        tcp_flags="flags",
        icmp_type=pl.when(IS_ICMP).then(col("dst_port") // 256).otherwise(0),
        **{name: lit(0) for name in ("icmp_code", "in_if", "out_if", "src_as", "dst_as", "ip_tos")},
    ).write_ndjson(path)


def aws_vpc(flows, path):
    one_way(flows, mask).select(
        version=2,
        **{"account-id": lit("123456789012"), "interface-id": lit("eni-0123456789abcdef0")},
        srcaddr="src_ip",
        dstaddr="dst_ip",
        srcport="src_port",
        dstport=pl.when(IS_ICMP).then(0).otherwise("dst_port"),
        protocol=NUMBER,
        packets="src_packets",
        bytes="src_bytes",
        start=START.cast(pl.Int64),
        end=END.cast(pl.Int64),
        action=pl.when(col("state") == "S0").then(lit("REJECT")).otherwise(lit("ACCEPT")),
        **{"log-status": lit("OK")},
    ).write_csv(path, separator=" ")


def cicflowmeter(flows, path):
    columns = {
        "Src IP": col("src_ip"),
        "Src Port": col("src_port"),
        "Dst IP": col("dst_ip"),
        "Dst Port": col("dst_port"),
        "Protocol": NUMBER,
        "Timestamp": clock(START, "%d/%m/%Y %I:%M:%S %p"),
        "Flow Duration": ((END - START) * 1e6).round().cast(pl.Int64),
        "Tot Fwd Pkts": col("src_packets"),
        "Tot Bwd Pkts": col("dst_packets"),
        "TotLen Fwd Pkts": col("src_bytes").cast(pl.Float64),
        "TotLen Bwd Pkts": col("dst_bytes").cast(pl.Float64),
        **{f"Statistic {n}": col("src_bytes") / 7 if n % 4 == 0 else lit(0) for n in range(70)},
    }
    flows.select(**columns).write_csv(path)


WRITERS = {
    "zeek-tsv": write_zeek,
    "zeek-json": zeek_json,
    "suricata": suricata,
    "argus": argus,
    "nfdump-csv": nfdump_csv,
    "nfdump-ndjson": nfdump_ndjson,
    "nfdump-json": nfdump_json,
    "goflow2": goflow2,
    "aws-vpc": aws_vpc,
    "cicflowmeter": cicflowmeter,
}
