"""What a connection to each service looks like. Attacks and benign traffic share these shapes."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import ArrayLike

from eddyline.kernels.arrays import Floats

PROTOCOLS = ("tcp", "udp", "icmp")
NAMES = (None, "dns", "ntp", "http", "ssl", "quic", "smtp", "smb", "krb", "ldap", "ssh", "rdp")
STATES = ("SF", "RSTO", "RSTR", "S1", "S0", "REJ")
_UNANSWERED, _REFUSED = STATES.index("S0"), STATES.index("REJ")
_SEGMENT = 1400  # payload bytes in a full packet


class Service(NamedTuple):
    """Sizes are payload bytes. They and the duration are the medians of log-normal laws."""

    proto: str
    port: int
    name: str | None
    sent: float
    received: float
    seconds: float
    sent_spread: float = 0.5  # standard deviation of the logarithm
    received_spread: float = 0.5
    failing: float = 0.005  # share of connections that are never established
    refusing: float = 0.4  # share of failed TCP connections that are refused, not ignored


DNS = Service("udp", 53, "dns", 42, 120, 0.006, 0.25, 0.5, failing=0.01)
NTP = Service("udp", 123, "ntp", 48, 48, 0.002, 0, 0)
PING = Service("icmp", 0, None, 56, 56, 0.001, 0, 0)
HTTP = Service("tcp", 80, "http", 450, 1500, 0.25, 0.6, 2.0, failing=0.02)
HTTPS = Service("tcp", 443, "ssl", 2200, 12_000, 1.0, 0.9, 1.8, failing=0.015)
QUIC = Service("udp", 443, "quic", 4000, 15_000, 0.6, 0.8, 2.1)
POLL = Service("tcp", 443, "ssl", 1100, 4800, 0.3, 0.2, 0.3)
UPLOAD = Service("tcp", 443, "ssl", 600_000, 7000, 3, 1.4, 0.4)
CALL = Service("udp", 3478, None, 2e7, 3e7, 600, 0.6, 0.6)
IMAP = Service("tcp", 993, "ssl", 900, 5000, 0.5, 0.4, 1.5)
SUBMISSION = Service("tcp", 587, "smtp", 15_000, 4000, 0.6, 1.7, 0.1)
SMTP = Service("tcp", 25, "smtp", 18_000, 900, 0.9, 1.6, 0.3, failing=0.03)
SMB = Service("tcp", 445, "smb", 9000, 40_000, 11, 1.7, 2.1)
KERBEROS = Service("tcp", 88, "krb", 1500, 1600, 0.01, 0.3, 0.2)
LDAP = Service("tcp", 389, "ldap", 2200, 3000, 0.03, 0.3, 0.8)
SSH = Service("tcp", 22, "ssh", 6000, 20_000, 40, 1.0, 1.5)
RDP = Service("tcp", 3389, "rdp", 150_000, 1.5e6, 120, 1.0, 1.2)
PRINT = Service("tcp", 9100, None, 300_000, 60, 4, 1.3, 0.2, failing=0.05)
BACKUP = Service("tcp", 873, None, 8e7, 60_000, 90, 0.8, 0.5)
WIKI = Service("tcp", 8443, "ssl", 3000, 30_000, 1.5, 0.6, 1.1)


def connections(
    rng: Generator,
    service: Service,
    ts: Floats,
    src: ArrayLike,
    dst: ArrayLike,
    port: ArrayLike | None = None,
) -> pl.DataFrame:
    """A row for each start time, in numbers: addresses are integers, and words are indices into
    `PROTOCOLS`, `NAMES` and `STATES`. `logged` is when a monitor would write the row."""
    count, tcp = len(ts), service.proto == "tcp"
    luck = rng.random(count)
    up = luck >= service.failing
    refused = tcp & (luck < service.failing * service.refusing)

    # Both sizes and the duration share a factor: a long download also asks for more.
    common, *own = rng.standard_normal((4, count)) * np.sqrt(0.5)
    sent = up * np.ceil(service.sent * np.exp(service.sent_spread * (common + own[0])))
    received = up * np.ceil(service.received * np.exp(service.received_spread * (common + own[1])))
    duration = service.seconds * np.exp(common + own[2]) + (sent + received) / 2e7
    forward, backward = np.ceil(sent / _SEGMENT), np.ceil(received / _SEGMENT)
    if tcp:  # the handshakes, and an acknowledgement for every second segment
        forward, backward = forward + backward // 2 + 4, backward + forward // 2 + 3
    forward, backward = np.where(up, forward, 1), np.where(up, backward, refused)
    header = np.where(up, 52, 60) if tcp else 28
    if not tcp:
        sent = np.where(up, sent, min(service.sent, _SEGMENT))

    ending = np.searchsorted([0.94, 0.97, 0.995], rng.random(count)) if tcp else 0
    duration = np.where(up, duration, refused * rng.uniform(1e-4, 2e-3, count))
    quiet = 5 if tcp else 10 if service.port == DNS.port else 60  # Zeek's wait before it logs
    columns = {
        "ts": (ts.round(6), np.float64),
        "logged": (ts + duration + quiet, np.float64),
        "duration": (duration.round(6), np.float64),
        "src_ip": (src, np.uint32),
        "src_port": (8 if service.proto == "icmp" else rng.integers(32768, 65536, count), np.int32),
        "dst_ip": (dst, np.uint32),
        "dst_port": (service.port if port is None else port, np.int32),
        "proto": (PROTOCOLS.index(service.proto), np.uint8),
        "service": ((up | (not tcp)) * NAMES.index(service.name), np.uint8),
        "state": (np.select([up, refused], [ending, _REFUSED], _UNANSWERED), np.uint8),
        "src_bytes": (sent + header * forward, np.int64),
        "dst_bytes": (np.where(refused, 40, received + header * backward), np.int64),
        "src_packets": (forward, np.int64),
        "dst_packets": (backward, np.int64),
    }
    return pl.DataFrame(
        pl.Series(name, np.full(count, values, dtype)) for name, (values, dtype) in columns.items()
    )
