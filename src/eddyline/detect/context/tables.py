"""Hash tables of fixed size, where a newcomer displaces whoever has the least staying power."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from eddyline.archive import storable
from eddyline.detect.context.addresses import MISSING
from eddyline.detect.context.clock import DAY
from eddyline.kernels.arrays import Ints
from eddyline.kernels.jit import step

Table = NDArray[np.void]
Entry = Any  # one record of a table, whose fields compiled code reads as attributes

WAYS = 8  # a key lives in one of this many neighbouring slots


@storable("context-tables")
class Tables(NamedTuple):
    """Each is (slots,). An entry has its `key`, the clock's readings when it was `born` and last
    `seen`, how long it had been `idle` by then, and the fields that `empty` names."""

    sources: Table  # by source
    destinations: Table  # by destination
    sweeps: Table  # by source and port
    services: Table  # by destination and port
    pairs: Table  # by source and destination
    channels: Table  # by source, destination and port

    @classmethod
    def empty(cls, slots: int) -> Self:
        def table(*fields: str) -> Table:
            floats = [(name, "<f8") for name in ("born", "seen", "idle", *fields)]
            return np.zeros(slots, [("key", "<u8"), *floats])

        return cls(
            sources=table("connections", "failures", "dead_ends"),
            destinations=table("newcomers", "probers"),
            sweeps=table("hosts", "inside_hosts"),
            services=table("connections", "clients", "answered"),
            pairs=table("ports_minute", "ports_hour", "probed"),
            channels=table(
                *("connections", "upload", "dead_end", "repeats", "size"),
                *("beats", "period", "last_ts"),
            ),
        )


@step
def visit(table: Table, spare: Table, key: uint64, now: float, learn: bool, evicted: Ints) -> Entry:
    """The entry for `key`, or unless `learn` a copy of it in `spare`. `evicted` is a (1,) tally.

    A new entry has been idle for ever, which fades what its slot held to nothing.
    """
    slot = _slot(table, key)
    entry: Entry = table[slot]
    if not learn:
        spare[0] = entry
        entry = spare[0]
    if entry.key == key and key != MISSING:
        entry.idle = now - entry.seen
    else:
        evicted[0] += learn and entry.key != MISSING
        entry.key, entry.born, entry.idle = key, now, math.inf
    entry.seen = now
    return entry


@step
def _slot(table: Table, key: uint64) -> int:
    first = int(np.int64(key >> uint64(32))) * (len(table) - WAYS + 1) >> 32
    weakest, least = first, math.inf
    for slot in range(first, first + WAYS):
        entry: Entry = table[slot]
        if entry.key == key or entry.key == MISSING:  # slots fill in order and never empty
            return slot
        # Forged sources come and go at once, so they displace each other and no regular host.
        keep_until = entry.seen + min(100 * (entry.seen - entry.born), DAY)
        if keep_until < least:
            weakest, least = slot, keep_until
    return weakest
