"""A detector joined to its state folder: everything that is committed together."""

import dataclasses
import math
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

import polars as pl

from eddyline.detect.detector import Detector
from eddyline.detect.incidents.incident import Incident
from eddyline.detect.settings import Settings
from eddyline.errors import InputError
from eddyline.run.config import Config
from eddyline.store import Status, Store

_CHANGEABLE = ("budget", "allow")


class News(NamedTuple):
    """Incidents, since the last commit."""

    changed: list[Incident]
    opened: list[Incident]  # those of them that are new


def resumed(store: Store, settings: Mapping[str, Any]) -> Detector | None:
    """The stored detector. A setting that is not given stays as it was, except the allow rules."""
    detector = store.detector()
    if detector is None or not (detector.rows or detector.held or detector.model):
        return None
    stored = detector.settings
    wanted = Settings(**{**vars(stored), "allow": (), **settings})
    for name in settings.keys() - _CHANGEABLE:
        before, now = getattr(stored, name), getattr(wanted, name)
        if set(before) != set(now) if name in ("ignore", "home_net") else before != now:
            raise InputError(
                f"{store.folder} was begun with {name.rstrip('_')} = {before!r}, which cannot "
                f"change to {now!r}; leave it as it was, or use a new state folder"
            )
    detector.reconfigure(budget=wanted.budget, allow=wanted.allow)
    return detector


class State:
    def __init__(self, store: Store, detector: Detector, config: Config) -> None:
        self.store, self.detector, self._config = store, detector, config
        progress, status = store.note("progress") or {}, store.status()
        self.alerts = status.alerts if status else 0
        self._timeline = store.timeline()
        self._committed_rows = detector.rows
        self._relearnt = progress.get("relearnt", 0)  # requests that have been met
        self._times = pl.Series(progress.get("times", []), dtype=pl.Float64)  # of held records

    def process(self, records: pl.DataFrame) -> pl.DataFrame:
        scores = self.detector.process(records)
        if "src_ip" in records and records.schema.get("ts") == pl.Float64:
            self._times.append(records["ts"])
        return self._counted(scores)

    def finish(self) -> pl.DataFrame:
        return self._counted(self.detector.finish())

    def take_up_requests(self) -> bool:
        """Whether verdicts, or a request to relearn, have changed the detector."""
        if not self.store.changed_by_others():
            return False
        verdicts, requests = self.store.verdicts.all(), self.store.relearn_requests()
        changed = verdicts != self.detector.verdicts or requests > self._relearnt
        self.detector.set_verdicts(verdicts)
        if requests > self._relearnt:
            self.detector.relearn()
            self._relearnt = requests
        return changed

    def news(self) -> News:
        changed, _ = self.detector.changes(self._committed_rows)
        return self._news(changed)

    def commit(self, **notes: object) -> News:
        """After a crash the folder holds all of this, or none."""
        store, detector = self.store, self.detector
        changed, withdrawn = detector.changes(self._committed_rows)
        news = self._news(changed)
        progress = {"relearnt": self._relearnt, "times": self._times.to_list()}
        notes |= {"progress": progress, "timeline": self._timeline.to_dict()}
        with store.transaction():
            store.put_detector(detector)
            store.incidents.put(changed)
            store.incidents.remove(withdrawn)
            store.incidents.expire(time.time() - 86_400 * self._config.retention_days)
            for output in self._config.outputs:
                store.outbox.put(output.name, changed)
            for name, value in (notes | {"status": vars(self._status())}).items():
                store.put_note(name, value)
        self._committed_rows = detector.rows
        return news

    def _news(self, changed: list[Incident]) -> News:
        return News(changed, [item for item in changed if item.id not in self.store.incidents])

    def _counted(self, scores: pl.DataFrame) -> pl.DataFrame:
        if count := len(scores):
            times, self._times = self._times[:count], self._times[count:]
            self._timeline.add(scores, times if len(times) == count else None)
            self.alerts += int(scores["alert"].sum())
        return scores

    def _status(self) -> Status:
        detector = self.detector
        return Status(
            committed=time.time(),
            records=detector.rows,
            alerts=self.alerts,
            held=detector.held,
            warmup=detector.settings.warmup,
            threshold=detector.threshold if math.isfinite(detector.threshold) else None,
            allow=[dataclasses.asdict(rule) for rule in detector.settings.allow],
        )
