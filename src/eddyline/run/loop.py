"""Source, detector, store, outputs: the loop, and when it commits."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field

import polars as pl

from eddyline.run.config import Config
from eddyline.run.outputs.courier import Courier
from eddyline.run.source import Notify, Source
from eddyline.run.state import News, State

_DUTY = 0.04  # of the time may go to commits that come before `checkpoint_seconds` are up
_LOOK = 0.5  # seconds between looks for verdicts and new incidents
_SOON = 5.0  # seconds to the first commit, and to the next once an incident has grown
_LAST_DELIVERIES = 10.0  # seconds


@dataclass
class Pulse:
    """How things stood after the latest batch. Other threads read this, and not the detector."""

    committed: float = field(default_factory=time.time)  # by the wall clock
    heard: float = field(default_factory=time.time)  # when a record last came
    newest: float | None = None  # that record's own time
    silent: bool = False
    warmup: float = 0.0  # the share that is done
    evictions: dict[str, int] = field(default_factory=dict)


@dataclass
class Loop:
    source: Source
    state: State
    config: Config
    notes: Callable[[], Mapping[str, object]]  # more to commit, such as the source's position
    notify: Notify
    on_commit: Callable[[News], None]
    pulse: Pulse = field(default_factory=Pulse)

    def __post_init__(self) -> None:
        folder = self.state.store.folder
        self._couriers = [Courier(output, folder, self.notify) for output in self.config.outputs]
        self._due = math.inf  # of the next commit
        self._alerts_seen = self.state.alerts
        self._committed, self._cost = time.monotonic(), 0.0
        self._take_pulse()

    def scores(self, stop: threading.Event, finish: bool) -> Iterator[pl.DataFrame]:
        """Run until the source ends or `stop` is set. A commit may follow each batch, so the caller
        must be done with one before asking for the next. An error leaves the last commit standing.

        `finish` says that no later run will resume, so a warm-up must end with this one, and
        deliveries go on for as long as they succeed.
        """
        for courier in self._couriers:
            courier.start()
        self.state.take_up_requests()
        self._commit_within(_SOON)
        look = time.monotonic() + _LOOK
        with closing(self.source.batches()) as batches:
            for records in batches:
                self._listen(records)
                if len(records):
                    self._commit_within(self.config.checkpoint_seconds)
                    yield self.state.process(records)
                self._take_pulse()
                if stop.is_set():
                    break
                if time.monotonic() >= look:
                    self._look()
                    look = time.monotonic() + _LOOK
                if time.monotonic() >= self._due and self._is_rested():
                    self._commit()
        if finish:
            yield self.state.finish()
        self._commit()
        while self._deliver_for_a_while() and finish:
            pass

    def _listen(self, records: pl.DataFrame) -> None:
        pulse, now = self.pulse, time.time()
        if len(records):
            if pulse.silent:
                self.notify(f"records are arriving again, after {now - pulse.heard:,.0f} s")
            pulse.heard, pulse.silent = now, False
            if records.schema.get("ts") == pl.Float64:
                pulse.newest = records["ts"][-1]
        elif not pulse.silent and now - pulse.heard > self.config.silence_seconds:
            pulse.silent = True
            self.notify(f"no record for {now - pulse.heard:,.0f} s: the sensor may be silent")

    def _take_pulse(self) -> None:
        detector = self.state.detector
        self.pulse.warmup = 1.0 if detector.model else detector.held / detector.settings.warmup
        self.pulse.evictions = detector.evictions

    def _look(self) -> None:
        if self.state.take_up_requests():
            self._commit_within(0)
        if self.state.alerts > self._alerts_seen and self._is_rested():
            self._alerts_seen = self.state.alerts
            changed, opened = self.state.news()
            if changed:
                self._commit_within(0 if opened else _SOON)

    def _commit_within(self, seconds: float) -> None:
        self._due = min(self._due, time.monotonic() + seconds)

    def _is_rested(self) -> bool:
        rest = min(self._cost / _DUTY, self.config.checkpoint_seconds)
        return time.monotonic() >= self._committed + rest

    def _commit(self) -> None:
        began = time.monotonic()
        self.on_commit(self.state.commit(**self.notes()))
        self._committed, self.pulse.committed = time.monotonic(), time.time()
        self._cost, self._due = self._committed - began, math.inf
        for courier in self._couriers:
            courier.wake()

    def _deliver_for_a_while(self) -> bool:
        """Whether any incident was delivered."""
        outbox, deadline = self.state.store.outbox, time.monotonic() + _LAST_DELIVERIES
        before = outbox.waiting()
        for courier in self._couriers:
            courier.dismiss()
        for courier in self._couriers:
            courier.join(max(deadline - time.monotonic(), 0))
        return outbox.waiting() != before
