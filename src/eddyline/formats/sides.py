"""Which side began a connection and how it went, in the words of Zeek's conn_state."""

from functools import cache
from itertools import product

import polars as pl
from polars import col

from eddyline.formats.values import ACK, FIN, RST, SYN

_SIDED = ("ip", "port", "bytes", "packets")
_HIGH_SERVICE_PORTS = [
    *(1194, 1433, 1521, 1812, 1883, 1900, 2049, 3128, 3306, 3389, 3478, 4500, 5060, 5222, 5353),
    *(5432, 5672, 5900, 5985, 6379, 6443, 8000, 8080, 8443, 8883, 9092, 9100, 9200, 11211, 27017),
    51820,
]
_GROUP_ADDRESS = r"^(22[4-9]\.|23[0-9]\.|ff[0-9a-f]{2}:|255\.255\.255\.255$)"
_MAX_SYN = 120  # bytes, with IPv6 and every TCP option
_ICMP_REQUEST_OF = {0: 8, 14: 13, 16: 15, 18: 17, 129: 128}

# Each is asked many times, so a layout adds them as columns.
PROTOCOLS = {name: col("proto") == name for name in ("tcp", "udp", "icmp")}
is_tcp, is_udp, is_icmp = map(col, PROTOCOLS)
_alone = col("src_packets") == 1


def _is_service(port: pl.Expr) -> pl.Expr:
    return (port < 1024) | port.is_in(_HIGH_SERVICE_PORTS)


_to_service = _is_service(col("dst_port"))


def state_of_both(sent: int, answered: int) -> str:
    """From the TCP flags that the originator sent and those that came back."""
    if sent & answered & SYN:
        if (sent | answered) & RST:
            return "RSTO" if sent & RST else "RSTR"
        return ["S1", "S2", "S3", "SF"][bool(sent & FIN) + 2 * bool(answered & FIN)]
    if sent & SYN:
        if answered:
            return "REJ" if answered & RST else "OTH"
        return "RSTOS0" if sent & RST else "SH" if sent & FIN else "S0"
    if answered & SYN:
        return "RSTRH" if answered & RST else "SHR" if answered & FIN else "OTH"
    return "OTH"


def _state_of_one(flags: int, is_reply: int) -> str | None:
    """From one side's flags. Having acknowledged something, it was not left unanswered."""
    if not flags:
        return None  # many exporters report none
    if flags & SYN and flags & ACK:
        return ("RSTR" if is_reply else "RSTO") if flags & RST else "SF" if flags & FIN else "S1"
    if is_reply:
        return "REJ" if flags == RST | ACK else "OTH"
    return state_of_both(flags, 0)


_BOTH = pl.Series([state_of_both(*flags) for flags in product(range(32), repeat=2)])
_ONE = pl.Series([_state_of_one(*case) for case in product(range(32), range(2))])


def tcp_state(sent: pl.Expr, answered: pl.Expr) -> pl.Expr:
    return pl.lit(_BOTH).gather(32 * sent + answered)


def state(tcp: pl.Expr) -> pl.Expr:
    """The state of a two-way record, given what it is for TCP."""
    answered = pl.coalesce("dst_packets", "dst_bytes") > 0
    udp = pl.when(answered).then(pl.lit("SF")).when(~answered).then(pl.lit("S0"))
    return pl.when(is_tcp).then(tcp).when(is_udp).then(udp).otherwise(pl.lit("OTH"))


def _client_rank(port: pl.Expr) -> pl.Expr:
    """Orders ports from the likeliest server's to the likeliest client's."""
    return port + 65536 * (~_is_service(port)).cast(pl.Int32)


@cache
def ports_say_reply() -> pl.Expr:
    """Both directions of a connection name the same server, since only the ports decide."""
    from_server = _client_rank(col("src_port")) < _client_rank(col("dst_port"))
    address = col("dst_ip")  # few sort as late as a group's, and comparing is ten times quicker
    to_group = pl.when(address >= "224").then(address.str.contains(_GROUP_ADDRESS)).otherwise(False)
    return from_server & (col("src_port") > 0) & ~to_group


@cache
def flagless_reply() -> pl.Expr:
    """A lone TCP packet to a service is a probe, from whichever port it was sent."""
    return ports_say_reply() & ~(is_tcp & _alone & _to_service).fill_null(False)


@cache
def is_reply() -> pl.Expr:
    """Whether a one-way record runs from the side that answered to the side that began."""
    flags = col("flags").fill_null(0)
    answers_syn = _alone & flags.is_in([SYN | ACK, RST | ACK]) & ~_to_service
    return (
        pl.when(is_icmp)
        .then(col("src_port").is_in(list(_ICMP_REQUEST_OF)))
        .when(flags == 0)
        .then(flagless_reply())
        .when(is_tcp & ((flags & (ACK | RST) == 0) | (flags == SYN | RST)))
        .then(False)  # no answer lacks ACK: this is a SYN, or a probe from any port
        .otherwise(is_tcp & answers_syn | ports_say_reply())
    )


@cache
def _swapped() -> dict[str, pl.Expr]:
    swapped = {
        f"{this}_{part}": pl.when("reply").then(f"{other}_{part}").otherwise(f"{this}_{part}")
        for this, other in [("src", "dst"), ("dst", "src")]
        for part in _SIDED
    }
    # ICMP's ports are a type and a code: a reply takes the type of its request.
    request = pl.when("reply").then(col("src_port").replace(_ICMP_REQUEST_OF)).otherwise("src_port")
    swapped["src_port"] = pl.when(is_icmp).then(request).otherwise(swapped["src_port"])
    swapped["dst_port"] = pl.when(is_icmp).then("dst_port").otherwise(swapped["dst_port"])
    return swapped


def turn(flows: pl.LazyFrame, reply: pl.Expr) -> pl.LazyFrame:
    """Swap the sides of replies, and mark them in a column `reply`."""
    return flows.with_columns_seq(reply=reply.fill_null(False)).with_columns_seq(**_swapped())


def orient(flows: pl.LazyFrame) -> pl.LazyFrame:
    """One-way records with the originator as src. The side that a record leaves out stays null."""
    tcp = pl.lit(_ONE).gather(2 * col("flags") + col("reply").cast(pl.Int32))
    udp = pl.when(col("dst_packets") > 0).then(pl.lit("SF"))
    # Some routers report only the first packet's flags. Repeated SYNs are small and alike.
    size, packets = col("src_bytes"), col("src_packets")
    not_only_syns = (col("flags") == SYN) & ((size % packets != 0) | (size > _MAX_SYN * packets))
    tcp = pl.when(not_only_syns).then(None).otherwise(tcp)
    return turn(flows, is_reply()).with_columns_seq(
        state=pl.when(is_tcp).then(tcp).when(is_udp).then(udp).otherwise(pl.lit("OTH"))
    )
