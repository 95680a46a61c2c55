"""Prometheus metrics."""

import math
import re
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager

from eddyline.errors import InputError
from eddyline.extras import needing
from eddyline.run.loop import Loop
from eddyline.store import Store

with needing("web"):
    from prometheus_client import CollectorRegistry, Metric, ProcessCollector, start_http_server
    from prometheus_client.core import CounterMetricFamily as Counter
    from prometheus_client.core import GaugeMetricFamily as Gauge
    from prometheus_client.registry import Collector

_ADDRESS = re.compile(r"(?:\[?(.+?)\]?:)?([0-9]{1,5})")


@contextmanager
def serving_metrics(address: str, loop: Loop) -> Generator[str, None, None]:
    """Serve at [HOST:]PORT, and give the URL. Port 0 is any that is free."""
    if not (parts := _ADDRESS.fullmatch(address)) or int(parts[2]) > 65_535:
        raise InputError(f"the metrics' address must be PORT or HOST:PORT, not {address!r}")
    host, registry = parts[1] or "127.0.0.1", CollectorRegistry()
    registry.register(_Collector(loop))
    ProcessCollector(registry=registry)
    try:
        server, _ = start_http_server(int(parts[2]), host, registry)
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot serve metrics at {address}: {error}") from error
    with server:
        try:
            yield f"http://{f'[{host}]' if ':' in host else host}:{server.server_port}/metrics"
        finally:
            server.shutdown()


class _Collector(Collector):
    """Runs on the server's thread, and only reads."""

    def __init__(self, loop: Loop) -> None:
        self._loop = loop

    def collect(self) -> Iterator[Metric]:
        loop, now = self._loop, time.time()
        detector, ledger, pulse = loop.state.detector, loop.source.ledger, loop.pulse
        counters = {
            "records": ("Records scored, over the life of the state.", detector.rows),
            "alerts": ("Records that alerted, over the life of the state.", loop.state.alerts),
            "rejected": ("Lines that could not be read, in this run.", ledger.rejected),
            "skipped": ("Records that were not flows, in this run.", ledger.skipped),
        }
        gauges = {
            "warmup_ratio": ("How much of the warm-up is done.", pulse.warmup),
            "lag_seconds": (
                "From the latest record's own time to when it was read.",
                math.nan if pulse.newest is None else pulse.heard - pulse.newest,
            ),
            "silence_seconds": ("Since a record last arrived.", now - pulse.heard),
            "sensor_silent": ("1 once that is longer than is allowed.", pulse.silent),
            "checkpoint_age_seconds": ("Since the last commit.", now - pulse.committed),
        }
        for family, values in ((Counter, counters), (Gauge, gauges)):
            for name, (meaning, value) in values.items():
                yield family(f"eddyline_{name}", meaning, value)

        evictions = Counter("eddyline_evictions", "Entries that made room.", labels=["table"])
        for table, count in pulse.evictions.items():
            evictions.add_metric([table], count)
        yield evictions

        backlog = Gauge("eddyline_undelivered", "Incidents that wait.", labels=["output"])
        with Store(loop.state.store.folder) as store:
            waiting = store.outbox.waiting()
        for output in loop.config.outputs:
            backlog.add_metric([output.name], waiting.get(output.name, 0))
        yield backlog
