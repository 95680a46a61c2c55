"""For each tool, the step from the fields that it reports to those of the flow record.

Chunks already run side by side, so `_seq` spares each step a hand-over to other threads.
"""

import polars as pl
from polars import col

from eddyline.formats import sides
from eddyline.formats.sides import is_icmp, is_tcp
from eddyline.formats.values import ACK, SYN, UNSET, flag_bits

_BLOCKED = r"(?i)^(deny|denied|drop|dropped|block|blocked|reject|rejected)$"
_ARGUS_STATES = {"REQ": "S0", "INT": "S0", "ACC": "S1", "CON": "S1", "EST": "S1"}
_ARGUS_STATES |= {"FIN": "SF", "CLO": "SF", "RST": "RSTO"}
_YEAR_2000, _DAY = 946_684_800, 86_400
_service = col("service").replace({"failed": None, "unknown": None, "tls": "ssl"})
_icmp_ports = {
    "src_port": pl.when(is_icmp).then("icmp_type").otherwise("src_port"),
    "dst_port": pl.when(is_icmp).then("icmp_code").otherwise("dst_port"),
}


def _believable_times(flows: pl.LazyFrame) -> pl.LazyFrame:
    """For a start, some exporters send 0, their uptime or a wrapped counter."""
    ts, received = col("ts"), col("received")
    wrong = (received > _YEAR_2000) & ((ts < _YEAR_2000) | (ts > received + _DAY))
    return flows.with_columns_seq(
        ts=pl.when(wrong).then(received).otherwise(ts),
        end=pl.when(wrong).then(None).otherwise("end"),
    )


def firewall(flows: pl.LazyFrame) -> pl.LazyFrame:
    blocked = col("state").str.contains(_BLOCKED)
    return flows.with_columns_seq(state=pl.when(blocked).then(pl.lit("REJ")).otherwise("state"))


def suricata(flows: pl.LazyFrame) -> pl.LazyFrame:
    return flows.with_columns_seq(
        **_icmp_ports,
        service=_service,
        state=sides.state(sides.tcp_state(col("flags"), col("dst_flags"))),
    )


def argus_state(cell: str) -> str:
    """From a word, or from each side's TCP flags: "S_RA"."""
    sent, has_sides, answered = cell.strip().partition("_")
    if has_sides:
        return sides.state_of_both(flag_bits(sent), flag_bits(answered))
    return _ARGUS_STATES.get(sent, "OTH")


def argus_guessed(direction: str) -> bool | None:
    """Whether Argus is unsure which side began: "<?>"."""
    return None if direction.strip() in UNSET else "?" in direction


def argus(flows: pl.LazyFrame) -> pl.LazyFrame:
    # Where the split is not reported, src takes the total and dst is null.
    for unit in "bytes", "packets":
        total, src, dst = col(unit), col(f"src_{unit}"), col(f"dst_{unit}")
        flows = flows.with_columns_seq(
            pl.coalesce(src, total - dst, total), dst.fill_null(total - src)
        )
    ports = col("src_port", "dst_port")
    flows = flows.with_columns_seq(
        pl.when(ports < 65536).then(ports).cast(pl.Int32),
        dst_packets=col("dst_packets").fill_null(pl.when(col("dst_bytes") == 0).then(0)),
        icmp_type=col("src_port") % 256,  # 0x0103 is type 3, code 1
        icmp_code=col("src_port") // 256,
    )
    guessed = col("guessed")
    refused = (col("state") == "RSTO") & (col("packets") == 2) & ~guessed
    tcp = pl.when(refused).then(pl.lit("REJ")).otherwise(col("state").fill_null("OTH"))
    unsure = guessed & ~is_icmp & col("dst_bytes").is_not_null()
    flows = flows.with_columns_seq(**_icmp_ports, state=sides.state(tcp))
    return sides.turn(flows, pl.when(unsure).then(sides.ports_say_reply()))


def nfdump(flows: pl.LazyFrame) -> pl.LazyFrame:
    packed = col("icmp_code").is_null()
    two_way = col("dst_packets") > 0  # a side that was not exported prints as 0
    flows = _believable_times(flows).with_columns_seq(
        pl.when(two_way).then(col("dst_bytes", "dst_packets")),
        icmp_type=pl.coalesce(
            "icmp_type", pl.when(packed).then(col("dst_port") // 256), "dst_port"
        ),
        icmp_code=col("icmp_code").fill_null(col("dst_port") % 256),
    )
    # Merged flags say nothing of who sent which, so one packet each way is no lone answer.
    refused = two_way & is_tcp & (col("flags") == flag_bits("SRA")) & (col("dst_packets") == 1)
    flows = flows.with_columns_seq(**_icmp_ports, refused=refused & (col("src_packets") == 1))
    return sides.orient(flows).with_columns_seq(
        state=pl.when("refused").then(pl.lit("REJ")).otherwise("state")
    )


def goflow2(flows: pl.LazyFrame) -> pl.LazyFrame:
    packed = (col("icmp_type").fill_null(0) == 0) & (col("dst_port") > 0)  # as NetFlow v5 does
    flows = _believable_times(flows).with_columns_seq(
        icmp_type=pl.when(packed).then(col("dst_port") // 256).otherwise("icmp_type"),
        icmp_code=pl.when(packed).then(col("dst_port") % 256).otherwise("icmp_code"),
    )
    counts = col("src_bytes", "dst_bytes", "src_packets", "dst_packets")
    rate = col("sampling").fill_null(1).clip(1)
    scaled = (counts.cast(pl.Int128) * rate).clip(0, 2**63 - 1)
    # A SYN alone in a sample says nothing of the packets that were not sampled.
    state = pl.when((rate == 1) | (col("state") != "S0")).then("state")
    return sides.orient(flows.with_columns_seq(**_icmp_ports)).with_columns_seq(scaled, state=state)


def aws_vpc(flows: pl.LazyFrame) -> pl.LazyFrame:
    # ACK is reported only on a SYN-ACK, so it marks the server, and a bare SYN is no failure.
    flags, blocked = col("flags"), col("state") == "REJECT"
    reply = (
        pl.when(flags & SYN > 0)
        .then(flags & ACK > 0)
        .otherwise(~blocked.fill_null(False) & ~is_icmp & sides.flagless_reply())
    )
    return sides.turn(flows, reply).with_columns_seq(state=pl.when(blocked).then(pl.lit("REJ")))


def cicflowmeter(flows: pl.LazyFrame) -> pl.LazyFrame:
    opened = col("syns") > 0
    tcp = (
        pl.when(opened, col("dst_packets") == 0)
        .then(pl.lit("S0"))
        .when(opened, col("resets") > 0, col("src_packets") == 1, col("dst_packets") == 1)
        .then(pl.lit("REJ"))
    )
    return flows.with_columns_seq(
        duration=(col("duration") / 1e6).round(6),
        proto=col("proto").replace("0", None),
        state=sides.state(tcp),
    )


def nfstream(flows: pl.LazyFrame) -> pl.LazyFrame:
    # The first packet captured may be a reply, in a connection that was already open.
    flows = flows.with_columns_seq(
        service=pl.when(~is_icmp).then(_service),
        state=sides.state(sides.tcp_state(col("flags"), col("dst_flags"))),
    )
    return sides.turn(flows, is_tcp & (col("state") == "OTH") & sides.ports_say_reply())
