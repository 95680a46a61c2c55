"""The kernel that keeps the features.

"In the last hour" is a sum in which an event of age t weighs exp(-t / hour). A count of distinct
things weighs each by its latest sighting, so a sighting adds just what the last one has lost.
"""

import math

import numpy as np

from eddyline.detect.context.addresses import MISSING, combine
from eddyline.detect.context.clock import HOUR, MINUTE
from eddyline.detect.context.records import Records
from eddyline.detect.context.tables import Entry, Tables, visit
from eddyline.kernels.arrays import Floats
from eddyline.kernels.jit import jit, step

_LONG = 6 * HOUR
_ORDINARY_USE = 10.0  # connections an hour: the least that the average client counts as
_FEW_CLIENTS, _MANY_CLIENTS = 3.5, 5.0
_SAME_SIZE = 0.05  # as a share of the previous connection's bytes
_JITTER = 0.55  # as a share of the period
_SHORTEST_PERIOD = 5.0  # seconds; below it, any busy channel in a log of whole seconds looks even


@jit
def observe(tables: Tables, spare: Tables, records: Records, learn: bool, out: Floats) -> int:
    """Fill `out`, (features, records) in the order of `FEATURES`, and return the evictions."""
    evicted = np.zeros(1, np.int64)
    for row in range(len(records.now)):
        now, port = records.now[row], records.port[row]
        src, dst = records.src[row], records.dst[row]
        opens, failed, inside = records.opens[row], records.failed[row], records.dst_inside[row]
        by_sweep, by_service, by_pair = combine(src, port), combine(dst, port), combine(src, dst)
        by_channel = combine(by_pair, port)
        keep = learn
        if src == MISSING or dst == MISSING:  # stands alone: it has no past and leaves none
            src = dst = by_sweep = by_service = by_pair = by_channel = MISSING
            keep = False

        channel = visit(tables.channels, spare.channels, by_channel, now, keep, evicted)
        minute, hour, long = _fading(channel.idle)
        fresh_minute, fresh_hour = 1 - minute, 1 - hour
        _fade_channel(channel, hour, long)
        channel.connections += opens
        channel.upload += records.sent[row] - records.received[row]
        if opens:
            _keep_time(channel, records.ts[row])
            size = records.tcp[row] * (records.sent[row] + records.received[row])
            _count_repeat(channel, size, records.login[row])

        service = visit(tables.services, spare.services, by_service, now, keep, evicted)
        _, hour, _ = _fading(service.idle)
        service.connections = service.connections * hour + opens
        service.clients = service.clients * hour + fresh_hour
        service.answered = (opens and not failed) or (service.idle < _LONG and service.answered > 0)
        dead_end = failed and not service.answered

        source = visit(tables.sources, spare.sources, src, now, keep, evicted)
        minute, _, long = _fading(source.idle)
        source.connections = source.connections * minute + opens
        source.failures = source.failures * minute + failed
        source.dead_ends *= long
        if dead_end:
            source.dead_ends += 1 - channel.dead_end
            channel.dead_end = 1.0

        sweep = visit(tables.sweeps, spare.sweeps, by_sweep, now, keep, evicted)
        minute, hour, _ = _fading(sweep.idle)
        sweep.hosts = sweep.hosts * minute + fresh_minute
        sweep.inside_hosts = sweep.inside_hosts * hour + inside * fresh_hour

        pair = visit(tables.pairs, spare.pairs, by_pair, now, keep, evicted)
        minute, hour, long = _fading(pair.idle)
        pair.ports_minute = pair.ports_minute * minute + fresh_minute
        pair.ports_hour = pair.ports_hour * hour + fresh_hour
        pair.probed *= long
        first_contact = pair.idle > HOUR

        target = visit(tables.destinations, spare.destinations, dst, now, keep, evicted)
        minute, _, long = _fading(target.idle)
        target.newcomers = target.newcomers * minute + first_contact
        target.probers *= long
        if dead_end:
            target.probers += 1 - pair.probed
            pair.probed = 1.0

        clients = max(service.clients, 1.0)  # less only if the service was evicted
        # With a few to compare with, a client is left out of the average that it would swell.
        own = 1.0 if clients >= _FEW_CLIENTS else 0.0
        others = service.connections - own * channel.connections
        average_use = max(others / (clients - own), _ORDINARY_USE)
        values = (
            source.connections,
            source.failures * failed,
            source.dead_ends * dead_end,
            sweep.hosts,
            sweep.inside_hosts * inside,
            pair.ports_minute,
            pair.ports_hour,
            channel.repeats if records.login[row] or _began_later(channel) else 0.0,
            max(channel.connections / average_use, 1.0),
            0.0 if inside else max(channel.upload, 0.0),
            channel.beats / clients if _began_later(channel) else 0.0,
            min(clients, _MANY_CLIENTS),
            target.newcomers * first_contact,
            target.probers * dead_end,
            np.float64(first_contact),
            np.float64(records.src_inside[row]) - np.float64(inside),
        )
        for feature in range(len(values)):
            out[feature, row] = values[feature]
    return int(evicted[0])


@step
def _fading(idle: float) -> tuple[float, float, float]:
    """What is left of a sum over a minute, an hour and `_LONG`. One exponential gives all three."""
    long = 0.0 if idle > 40 * _LONG else math.exp(idle * (-1 / _LONG))
    hour = 0.0 if idle > 40 * HOUR else long**6
    return 0.0 if idle > 40 * MINUTE else hour**60, hour, long


@step
def _fade_channel(channel: Entry, hour: float, long: float) -> None:
    channel.connections *= hour
    channel.upload *= hour
    channel.repeats *= hour
    channel.dead_end *= long
    channel.beats *= long
    if channel.idle == math.inf:
        channel.size, channel.period, channel.last_ts = 0.0, 0.0, math.nan


@step
def _count_repeat(channel: Entry, size: float, login: bool) -> None:
    channel.repeats += login or abs(size - channel.size) < _SAME_SIZE * channel.size
    channel.size = size


@step
def _keep_time(channel: Entry, ts: float) -> None:
    """An interval near the period is one more beat, and any other halves the beats."""
    gap, period = abs(ts - channel.last_ts), channel.period
    channel.last_ts = ts
    if not math.isfinite(gap) or gap < min(period / 20, 2.0):  # one check-in, several connections
        return
    if period >= _SHORTEST_PERIOD and abs(gap - period) <= _JITTER * period:
        channel.beats += 1
        channel.period += (gap - period) / min(channel.beats + 1, 8.0)
    else:
        channel.beats /= 2
        if channel.beats < 1:
            channel.period = gap


@step
def _began_later(channel: Entry) -> bool:
    """A timer that was running when the log began is part of what the detector learns as normal.
    Its beats and repeats would only measure how long we have watched."""
    return bool(channel.born > 3 * channel.period + 5 * MINUTE)
