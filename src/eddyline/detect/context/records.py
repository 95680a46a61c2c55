"""Flow records as the arrays that the kernel reads."""

import contextlib
import functools
from typing import NamedTuple

import numpy as np
import polars as pl

from eddyline.detect.context.addresses import MISSING, Keys, fingerprints, identify
from eddyline.detect.context.clock import Readings
from eddyline.flow import FLOW_SCHEMA
from eddyline.kernels.arrays import Floats, Mask

_LOGIN_PORTS = (21, 22, 23, 3389, 5900)  # FTP, SSH, Telnet, remote desktop, VNC
_NEVER_ESTABLISHED = ("S0", "REJ", "RSTOS0", "SH")
_NO_PORT = 2**32


class Records(NamedTuple):
    """Each is (records,)."""

    now: Floats  # the clock's reading
    ts: Floats  # NaN if unknown
    src: Keys
    dst: Keys
    src_inside: Mask
    dst_inside: Mask
    port: Keys  # protocol and destination port
    tcp: Mask
    login: Mask  # to a port of remote logins, where every connection counts as a repeat
    opens: Mask  # false for the answering half of a connection in a one-way format
    failed: Mask
    sent: Floats
    received: Floats


def lay_out(frame: pl.DataFrame, readings: Readings, home: Keys) -> Records:
    src, src_inside = identify(_column(frame, "src_ip"), home)
    dst, dst_inside = identify(_column(frame, "dst_ip"), home)
    protocols, states = (fingerprints(_column(frame, name)) for name in ("proto", "state"))
    ports, sent, received, answers = (
        numbers_of(frame, name) for name in ("dst_port", "src_bytes", "dst_bytes", "dst_packets")
    )
    tcp, udp = protocols == _key("tcp"), protocols == _key("udp")
    port = np.where(ports >= 0, ports, _NO_PORT) * 4 + tcp + 2 * udp
    login = tcp & (ports == np.array(_LOGIN_PORTS)[:, None]).any(axis=0)
    opens = ~np.isnan(sent) | np.isnan(received)
    refused = (states == np.array([[_key(state)] for state in _NEVER_ESTABLISHED])).any(axis=0)
    failed = opens & np.where(states == MISSING, answers == 0, refused)
    return Records(
        *(*readings, src, dst, src_inside, dst_inside, port.astype(np.uint64)),
        *(tcp, login, opens, failed, np.fmax(sent, 0), np.fmax(received, 0)),
    )


def numbers_of(frame: pl.DataFrame, name: str) -> Floats:
    """NaN where missing."""
    return _column(frame, name).to_numpy().astype(np.float64, copy=False)


def _column(frame: pl.DataFrame, name: str) -> pl.Series:
    """What is absent, or cannot be read as the field's type, is null."""
    dtype = FLOW_SCHEMA[name]
    if name in frame:
        column = frame.get_column(name)
        with contextlib.suppress(pl.exceptions.PolarsError):
            return column if column.dtype == dtype else column.cast(dtype, strict=False)
    return pl.Series(name, dtype=dtype).extend_constant(None, frame.height)


@functools.cache
def _key(text: str) -> np.uint64:
    return np.uint64(fingerprints(pl.Series([text]))[0])
