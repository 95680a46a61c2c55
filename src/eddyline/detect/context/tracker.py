"""From a frame of flow records to a frame of their context."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from eddyline.archive import Archivable, storable
from eddyline.detect.context.addresses import PRIVATE, identify, parse_networks
from eddyline.detect.context.clock import Clock
from eddyline.detect.context.features import FEATURES
from eddyline.detect.context.kernel import Records, observe
from eddyline.detect.context.tables import WAYS, Tables
from eddyline.errors import InputError
from eddyline.flow import FLOW_SCHEMA

CLOCK = "clock"
MAX_CAPACITY = 2**24

_LOGIN_PORTS = [21, 22, 23, 3389, 5900]  # FTP, SSH, Telnet, remote desktop, VNC
_TCP, _UDP = pl.col("proto") == "tcp", pl.col("proto") == "udp"
_OPENS = pl.col("src_bytes").is_not_null() | pl.col("dst_bytes").is_null()
_NEVER_ESTABLISHED = pl.any_horizontal(pl.col("state") == s for s in ("S0", "REJ", "RSTOS0", "SH"))
_COLUMNS = {
    "port": pl.col("dst_port").cast(pl.UInt32, strict=False).cast(pl.UInt64).fill_null(2**32) * 4
    + pl.when(_TCP).then(1).when(_UDP).then(2).otherwise(0).cast(pl.UInt64),
    "tcp": _TCP.fill_null(False),
    "login": (_TCP & pl.col("dst_port").is_in(_LOGIN_PORTS)).fill_null(False),
    "opens": _OPENS,
    "failed": _OPENS & pl.coalesce(_NEVER_ESTABLISHED, pl.col("dst_packets") == 0, False),
    "sent": pl.col("src_bytes").clip(0).fill_null(0).cast(pl.Float64),
    "received": pl.col("dst_bytes").clip(0).fill_null(0).cast(pl.Float64),
}


@storable("context")
class Context(Archivable):
    """The `FEATURES` of each flow record, from that record and those before it.

    `home_net` lists the CIDR ranges that are inside, by default the private ones. `capacity` is the
    number of entries in each of six tables, at about 350 bytes for the six.

    >>> scan = pl.DataFrame({"dst_port": [21, 22, 22, 23]}).with_columns(
    ...     ts=0.0, src_ip=pl.lit("10.0.0.1"), dst_ip=pl.lit("10.0.0.2")
    ... )
    >>> Context().update(scan)["ports_minute"].to_list()
    [1.0, 2.0, 2.0, 3.0]
    """

    def __init__(self, home_net: str | Iterable[str] | None = None, capacity: int = 2**16) -> None:
        if not WAYS <= capacity <= MAX_CAPACITY:
            raise InputError(f"capacity must be from {WAYS} to {MAX_CAPACITY:,}, not {capacity}")
        self.clock = Clock()
        self.evictions = 0
        self._home = parse_networks(
            [home_net] if isinstance(home_net, str) else home_net or PRIVATE
        )
        self._tables = Tables.empty(capacity)

    def update(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Learn from records with columns of `FLOW_SCHEMA`; one that is absent counts as null.
        Returns a row for each: the `FEATURES`; `CLOCK`, the seconds elapsed on `clock`; and `ts`,
        which is the clock's time where the record's own is missing or absurd."""
        return self._observe(frame, learn=True)

    def peek(self, frame: pl.DataFrame) -> pl.DataFrame:
        """What `update` would return for each record if it came next. Nothing is learnt."""
        return self._observe(frame, learn=False)

    def _observe(self, frame: pl.DataFrame, learn: bool) -> pl.DataFrame:
        flows = pl.DataFrame(
            frame[name].cast(dtype, strict=False)
            if name in frame
            else pl.Series(name, dtype=dtype).extend_constant(None, frame.height)
            for name, dtype in FLOW_SCHEMA.items()
        )
        columns = {
            column.name: column.to_numpy(writable=True) for column in flows.select(**_COLUMNS)
        }
        columns["src"], columns["src_inside"] = identify(flows["src_ip"], self._home)
        columns["dst"], columns["dst_inside"] = identify(flows["dst_ip"], self._home)
        now, ts = (self.clock.advance if learn else self.clock.peek)(flows["ts"].to_numpy())

        out = np.empty((len(FEATURES), frame.height))
        records = Records(now, ts, **columns)
        self.evictions += observe(self._tables, Tables.empty(1), records, learn, out)
        return pl.DataFrame(
            {**dict(zip(FEATURES, out, strict=True)), CLOCK: now, "ts": ts}, nan_to_null=True
        )
