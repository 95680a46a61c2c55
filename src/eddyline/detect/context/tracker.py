"""From a frame of flow records to a frame of their context."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from eddyline.archive import Archivable, storable
from eddyline.detect.context.addresses import PRIVATE, parse_networks
from eddyline.detect.context.clock import Clock
from eddyline.detect.context.features import FEATURES
from eddyline.detect.context.kernel import observe
from eddyline.detect.context.records import lay_out, numbers_of
from eddyline.detect.context.tables import WAYS, Tables
from eddyline.errors import InputError

CLOCK = "time"  # an identifier's name, so that no feature can have it
MAX_CAPACITY = 2**24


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
        readings = (self.clock.advance if learn else self.clock.peek)(numbers_of(frame, "ts"))
        out = np.empty((len(FEATURES), frame.height))
        records = lay_out(frame, readings, self._home)
        self.evictions += observe(self._tables, Tables.empty(1), records, learn, out)
        times = pl.Series(CLOCK, readings.elapsed), pl.Series("ts", readings.ts, nan_to_null=True)
        return pl.DataFrame([*map(pl.Series, FEATURES, out), *times])
