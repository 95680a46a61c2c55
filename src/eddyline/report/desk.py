"""The questions that the pages ask of a state folder."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from eddyline.detect.context.clock import DAY
from eddyline.detect.feedback.allow import AllowRule
from eddyline.detect.feedback.verdict import Verdict
from eddyline.detect.incidents.incident import Incident
from eddyline.detect.overview import Overview
from eddyline.report.allowed import Allowed
from eddyline.store import Query, Store, Stored

Pile = Literal["open", "malicious", "benign", "allowed", "all"]

_RELOAD = 30  # seconds for which a loaded detector serves, however often it commits


class Entry(NamedTuple):
    incident: Incident
    key: str
    verdict: Verdict | None
    allowed: str | None  # the rule that hides it

    @property
    def pile(self) -> Pile:
        """A verdict speaks of this very incident, so it wins over a rule."""
        return self.verdict.kind if self.verdict else "allowed" if self.allowed else "open"


class Allowance(NamedTuple):
    rule: str
    alerts: int  # that the detector has kept quiet about
    incidents: int  # from before the rule, that it hides


class Desk:
    """`allow` takes the place of the allow rules that the detector last ran with."""

    def __init__(self, store: Store, allow: Sequence[AllowRule] | None = None) -> None:
        self.store, self._allow = store, allow
        self._hidden = Allowed()
        self._overview: Overview | None = None
        self._silenced: dict[str, int] = {}
        self._commit, self._loaded = 0.0, 0.0  # which commit was loaded, and when

    def entry(self, id: str) -> Entry | None:
        stored = self.store.incidents.get(id)
        return self._entries([stored])[0] if stored else None

    def entries(self, query: Query, pile: Pile, order: str, limit: int, offset: int) -> list[Entry]:
        found = self.store.incidents.find(self._within(pile, query), order, limit, offset)
        return self._entries(found)

    def piles(self, query: Query) -> dict[Pile, int]:
        judged = self.store.incidents.counts("verdict", query)
        hidden = self._within("allowed", query)
        allowed = self.store.incidents.count(hidden) if hidden.among else 0
        return {
            "open": judged.get("none", 0) - allowed,
            "malicious": judged.get("malicious", 0),
            "benign": judged.get("benign", 0),
            "allowed": allowed,
            "all": sum(judged.values()),
        }

    def allowances(self) -> list[Allowance]:
        self._load()
        allowances = []
        for rule, ids in self._allowed().hidden.items():
            words, hidden = rule.describe(), Query(among=list(ids), verdict="none")
            alerts = self._silenced.get(words, 0)
            allowances.append(Allowance(words, alerts, self.store.incidents.count(hidden)))
        return allowances

    def overview(self) -> Overview | None:
        """None during a warm-up, and where the incidents were found elsewhere."""
        self._load()
        return self._overview

    def since(self, days: int) -> float | None:
        """So long before the latest record, or before now if the records were seen elsewhere.
        None for records that have no time."""
        timeline = self.store.timeline()
        if not (stretches := timeline.stretches):
            return time.time() - days * DAY
        return min(stretches[-1].start, time.time()) - days * DAY if timeline.timed else None

    def _entries(self, found: list[Stored]) -> list[Entry]:
        allowed = self._allowed()
        return [Entry(*stored, allowed.rule_for(stored.incident.id)) for stored in found]

    def _within(self, pile: Pile, query: Query) -> Query:
        match pile:
            case "open":
                return replace(query, verdict="none", without=self._allowed().ids or None)
            case "allowed":
                return replace(query, verdict="none", among=self._allowed().ids)
        return query if pile == "all" else replace(query, verdict=pile)

    def _allowed(self) -> Allowed:
        status = self.store.status()
        saved = [AllowRule(**fields) for fields in status.allow] if status else []
        self._hidden.update(self.store, saved if self._allow is None else self._allow)
        return self._hidden

    def _load(self) -> None:
        status = self.store.status()
        recent = self._overview and time.monotonic() - self._loaded < _RELOAD
        if not status or status.committed == self._commit or recent:
            return
        if detector := self.store.detector():
            self._overview = Overview(detector.model, self._overview) if detector.model else None
            self._silenced = detector.allowed
        self._commit, self._loaded = status.committed, time.monotonic()
