"""The flow formats: for each, which of its columns holds which field."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

import polars as pl
from polars import col

from eddyline.flow import FLOW_SCHEMA, plain_name
from eddyline.formats import derive, times, values
from eddyline.formats.values import Kind

KINDS = {
    **dict.fromkeys(["ts", "end", "received"], times.TIME),
    **dict.fromkeys(["src_ip", "dst_ip"], values.ADDRESS),
    **dict.fromkeys(["src_port", "dst_port", "icmp_type", "icmp_code"], values.PORT),
    **dict.fromkeys(["src_bytes", "dst_bytes", "src_packets", "dst_packets"], values.COUNT),
    **dict.fromkeys(["bytes", "packets", "sampling", "syns", "resets", "uptime"], values.COUNT),
    **dict.fromkeys(["flags", "dst_flags"], values.FLAGS),
    **dict.fromkeys(["service", "state", "type"], values.WORD),
    "guessed": Kind("", values.each_distinct(derive.argus_guessed, pl.Boolean)),
    "duration": values.NUMBER,
    "proto": values.PROTOCOL,
    "uid": values.TEXT,
}
ZEEK_CONN_PATH = r"^conn(_red|[-.].*)?$"


@dataclass(frozen=True, eq=False)
class Format:
    """`fields` gives each field's columns, separated by "|"; the first that is set counts.

    A name matches whatever its case and punctuation, and "a/b" is key b in JSON object a.
    """

    name: str
    fields: Mapping[str, str]
    derive: Callable[[pl.LazyFrame], pl.LazyFrame] | None = None
    marks: tuple[str, ...] = ("ts src_ip dst_ip",)  # any one of these sets of fields identifies it
    not_flow: pl.Expr = field(default_factory=lambda: pl.lit(False))
    kinds: dict[str, Kind] = field(default_factory=dict)  # where they are not the usual ones
    trailer: str = "^$"  # lines that the tool writes beside its records

    def kind(self, field: str) -> Kind:
        return self.kinds.get(field, KINDS[field])

    def spellings(self, field: str) -> list[str]:
        return self.fields[field].split("|")

    def locate(self, names: Iterable[str]) -> dict[str, list[str]]:
        """The columns, among these, of each field that has any."""
        named = {plain_name(name): name for name in reversed(list(names))}
        found = {
            field: [named[key] for key in map(plain_name, self.spellings(field)) if key in named]
            for field in self.fields
        }
        return {field: columns for field, columns in found.items() if columns}

    def matches(self, names: Iterable[str]) -> bool:
        found = self.locate(names).keys()
        return any(found >= set(mark.split()) for mark in self.marks)


def _fields(table: str) -> dict[str, str]:
    return dict(pair.split("=") for pair in table.split())


def _before_point(cells: pl.Series) -> pl.Series:
    return values.PORT.usual(cells.str.extract(r"^([0-9]+)\.[0-9]{1,3}$"))


def _after_point(cells: pl.Series) -> pl.Series:
    return values.PORT.usual(cells.cast(pl.String).str.split_exact(".", 1).struct[1])


FLOWS = Format(
    "flows",
    {name: name for name in FLOW_SCHEMA}
    | _fields("""state=state|conn_state src_packets=src_packets|src_pkts
        dst_packets=dst_packets|dst_pkts"""),
    derive.firewall,
    marks=("ts src_ip dst_ip dst_port proto src_bytes",),
)
ZEEK = Format(
    "zeek",
    _fields("""ts=ts duration=duration uid=uid proto=proto service=service state=conn_state
        src_ip=id.orig_h src_port=id.orig_p src_packets=orig_pkts src_bytes=orig_ip_bytes|orig_bytes
        dst_ip=id.resp_h dst_port=id.resp_p dst_packets=resp_pkts dst_bytes=resp_ip_bytes|resp_bytes
        """),
    marks=("ts src_ip dst_ip state", "ts src_ip dst_ip src_bytes"),
)
ZEEK_JSON = replace(
    ZEEK,
    fields={**ZEEK.fields, "type": "_path"},
    marks=("src_ip dst_ip", "ts type"),
    not_flow=pl.coalesce(
        ~col("type").str.contains(ZEEK_CONN_PATH),
        col("state").is_null() & col("src_bytes").is_null(),
    ),
)
SURICATA = Format(
    "suricata",
    _fields("""type=event_type ts=flow/start end=flow/end uid=flow_id proto=proto service=app_proto
        src_ip=src_ip src_port=src_port src_packets=flow/pkts_toserver src_bytes=flow/bytes_toserver
        dst_ip=dest_ip dst_port=dest_port dst_packets=flow/pkts_toclient
        dst_bytes=flow/bytes_toclient icmp_type=icmp_type icmp_code=icmp_code
        flags=tcp/tcp_flags_ts dst_flags=tcp/tcp_flags_tc uptime=stats/uptime"""),
    derive.suricata,
    marks=("type uid src_ip dst_ip", "type ts", "type uptime"),
    not_flow=col("type") != "flow",
    kinds={"flags": values.HEX_FLAGS, "dst_flags": values.HEX_FLAGS},
)
ARGUS = Format(
    "argus",
    _fields("""ts=StartTime end=LastTime duration=Dur proto=Proto state=State guessed=Dir
        src_ip=SrcAddr src_port=Sport src_packets=SrcPkts src_bytes=SrcBytes packets=TotPkts
        dst_ip=DstAddr dst_port=Dport dst_packets=DstPkts dst_bytes=DstBytes bytes=TotBytes
        """),
    derive.argus,
    kinds={
        "ts": times.TIME._replace(expected="a time with its date, as ra -u gives"),
        "src_port": values.WIDE_PORT,
        "dst_port": values.WIDE_PORT,
        "state": Kind("", values.each_distinct(derive.argus_state, pl.String)),
    },
    not_flow=col("proto").is_in(["man", "arp", "2054", "rarp", "llc", "eapol", "lldp", "ipx/spx"])
    | col("src_ip").is_null() & col("dst_ip").is_null() & col("proto").is_not_null(),
)
NFDUMP = Format(
    "nfdump",
    _fields("""ts=ts|firstSeen end=lastSeen duration=td|duration proto=pr|proto flags=flg|flags
        src_ip=sa|srcAddr src_port=sp|srcPort src_packets=ipkt|packets|inPackets
        dst_ip=da|dstAddr dst_port=dp|dstPort dst_packets=opkt|outPackets
        src_bytes=ibyt|bytes|inBytes dst_bytes=obyt|outBytes icmp_code=dstPort"""),
    derive.nfdump,
    kinds={
        "ts": times.NFDUMP_TIME,
        # From 1.7.5 an ICMP port is "type.code"; before that, 256 * type + code.
        "dst_port": values.PORT._replace(unusual=_before_point),
        "icmp_code": Kind("", _after_point),
    },
    trailer=r"^(Summary|No matching flows|flows,bytes,packets,.*|[0-9]+(,[0-9]+){5})$",
)
NFDUMP_JSON = Format(
    "nfdump",
    _fields("""ts=first|t_event end=last received=received proto=proto flags=tcp_flags
        src_ip=src4_addr|src6_addr src_port=src_port src_packets=in_packets src_bytes=in_bytes
        dst_ip=dst4_addr|dst6_addr dst_port=dst_port dst_packets=out_packets dst_bytes=out_bytes
        icmp_type=icmp_type icmp_code=icmp_code"""),
    derive.nfdump,
    trailer=NFDUMP.trailer,
)
NFDUMP_OLD_JSON = replace(
    NFDUMP_JSON,
    fields={**NFDUMP_JSON.fields, "ts": "t_first", "end": "t_last"},
    kinds={"ts": times.UNPADDED_TIME, "end": times.UNPADDED_TIME},
)
GOFLOW2 = Format(
    "goflow2",
    _fields("""ts=time_flow_start_ns|time_received_ns end=time_flow_end_ns received=time_received_ns
        src_ip=src_addr src_port=src_port dst_ip=dst_addr dst_port=dst_port proto=proto
        src_packets=packets src_bytes=bytes sampling=sampling_rate flags=tcp_flags
        icmp_type=icmp_type icmp_code=icmp_code"""),
    derive.goflow2,
    not_flow=col("src_ip").is_null() & col("dst_ip").is_null() & col("ts").is_not_null(),
    kinds=dict.fromkeys(["ts", "end"], times.TIME._replace(expected="")),  # `received` stands in
)
GOFLOW2_V1 = replace(
    GOFLOW2,
    fields=_fields("""ts=TimeFlowStartMs|TimeFlowStart|TimeReceived end=TimeFlowEndMs|TimeFlowEnd
        src_ip=SrcAddr src_port=SrcPort dst_ip=DstAddr dst_port=DstPort proto=Proto
        src_packets=Packets src_bytes=Bytes sampling=SamplingRate flags=TCPFlags
        received=TimeReceived icmp_type=IcmpType icmp_code=IcmpCode"""),
)
AWS_VPC = Format(
    "aws-vpc",
    _fields("""ts=start end=end proto=protocol state=action flags=tcp-flags type=log-status
        src_ip=pkt-srcaddr|srcaddr src_port=srcport src_packets=packets src_bytes=bytes
        dst_ip=pkt-dstaddr|dstaddr dst_port=dstport"""),
    derive.aws_vpc,
    not_flow=col("type").is_in(["NODATA", "SKIPDATA"])
    | col("type").is_null() & col("src_ip").is_null() & col("src_bytes").is_null(),
    trailer="^timestamp,message$",  # the header of CloudWatch's CSV
)
CICFLOWMETER = Format(
    "cicflowmeter",
    _fields("""ts=Timestamp duration=Flow_Duration proto=Protocol
        src_ip=Src_IP|Source_IP src_port=Src_Port|Source_Port
        dst_ip=Dst_IP|Destination_IP dst_port=Dst_Port|Destination_Port
        src_packets=Tot_Fwd_Pkts|Total_Fwd_Packets|Total_Fwd_Packet
        dst_packets=Tot_Bwd_Pkts|Total_Backward_Packets|Total_Bwd_Packets
        src_bytes=TotLen_Fwd_Pkts|Total_Length_of_Fwd_Packets|Total_Length_of_Fwd_Packet
        dst_bytes=TotLen_Bwd_Pkts|Total_Length_of_Bwd_Packets|Total_Length_of_Bwd_Packet
        syns=SYN_Flag_Cnt|SYN_Flag_Count resets=RST_Flag_Cnt|RST_Flag_Count"""),
    derive.cicflowmeter,
    marks=("ts src_ip dst_ip duration",),
    kinds={"ts": times.DAY_FIRST_TIME}
    | dict.fromkeys(["src_bytes", "dst_bytes"], values.FLOAT_COUNT),
)
CAPTURE = Format(
    "pcap",
    {name: name for name in KINDS},
    derive.nfstream,
)

_ANYWHERE = (FLOWS, GOFLOW2, GOFLOW2_V1, AWS_VPC, ARGUS, CICFLOWMETER)
COLUMN_FORMATS = (*_ANYWHERE, ZEEK, NFDUMP)
JSON_FORMATS = (*_ANYWHERE, ZEEK_JSON, SURICATA, NFDUMP_OLD_JSON, NFDUMP_JSON)
FORMAT_NAMES = (
    *("zeek", "suricata", "argus", "nfdump", "goflow2", "aws-vpc", "cicflowmeter", "pcap"),
    *("flows", "kdd", "table"),
)
