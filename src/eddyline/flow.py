"""The flow record that every log format is read onto, and the columns that describe no traffic."""

import re
from functools import lru_cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

# `src` began the connection and `dst` answered. What a format does not report is null.
FLOW_SCHEMA = pl.Schema(
    {
        "ts": pl.Float64,  # start, in seconds since the epoch
        "duration": pl.Float64,  # seconds
        "src_ip": pl.String,
        "src_port": pl.Int32,
        "dst_ip": pl.String,
        "dst_port": pl.Int32,
        "proto": pl.String,  # a lower-case name: tcp, udp, icmp
        "service": pl.String,
        "state": pl.String,  # in the words of Zeek's conn_state
        "src_bytes": pl.Int64,  # with IP headers, where the format counts them
        "dst_bytes": pl.Int64,
        "src_packets": pl.Int64,
        "dst_packets": pl.Int64,
        "uid": pl.String,
    }
)

_LABEL = re.compile(
    r"((?!mpls|ipv6)\w*label[bs]?|class|category|subcategory|target|outcome|difficulty(level)?"
    r"|(is)?(attack|anomaly|malicious)(cat|category|type|kind|name)?)"
)
_IDENTIFIER = re.compile(
    r"|(flow|row|record|session|community|conn|event)?(id|uid|uuid)|index|row|unnamed\d+"
    r"|(src|source|dst|dest|destination|client|server)?(ip|addr|address|ipaddr|ipaddress|mac)"
    r"|ipv[46](src|dst)addr|id(orig|resp)h|(src|source|s)port|l4srcport|idorigp"
    r"|ts|time|date|datetime|timestamp|(start|end|s|l)time|time(start|end)|(first|last)seen"
)


def ticks_a_second(times: NDArray[np.float64]) -> NDArray[np.float64]:
    """Epoch times may be seconds, or milli-, micro- or nanoseconds. After 1973 the size tells."""
    return np.select([times < 1e11, times < 1e14, times < 1e17], [1, 1e3, 1e6], 1e9)


@lru_cache(4096)  # a header is tried against each format
def plain_name(column: str) -> str:
    """A column's name without letter case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", column.casefold())


def is_label(column: str) -> bool:
    """Whether a column of this name holds the answer, and so must stay out of the detector."""
    return _LABEL.fullmatch(plain_name(column)) is not None


def is_identifier(column: str) -> bool:
    """Whether a column of this name says which record this is, or when, and not how it behaved."""
    return _IDENTIFIER.fullmatch(plain_name(column)) is not None
