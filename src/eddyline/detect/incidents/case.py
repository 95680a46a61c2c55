"""What is kept of one incident's alerts: a fixed amount, however many they are."""

import hashlib
import math
from typing import Any, NamedTuple

import polars as pl

from eddyline.archive import storable
from eddyline.detect.context import CLOCK, SIGNS
from eddyline.detect.incidents.incident import Incident
from eddyline.detect.incidents.rule import Rule
from eddyline.detect.incidents.words import counted
from eddyline.kernels.arrays import Floats, Ints

ADDRESSES = 100
_EXAMPLES = 5


class Alerts(NamedTuple):
    """Each has a row for each alert."""

    records: pl.DataFrame
    rows: Ints
    times: Floats  # epoch seconds, or the row
    strengths: Floats  # the score over the threshold's base
    ballots: Ints
    excess: Floats
    signs: pl.Series  # the strongest, or null


@storable("peak")
class Peak(NamedTuple):
    """An incident's strangest record."""

    strength: float
    example: str | int
    record: dict[str, Any]
    ballots: int
    excess: float
    sign: str | None


@storable("case")
class Case:
    def __init__(self, key: str, alerts: Alerts, first: int, rule: Rule, day: int) -> None:
        self.first_row = self.last_row = int(alerts.rows[first])
        self.first_seen = self.last_seen = float(alerts.times[first])
        name = f"{key} {self.first_row} {self.first_seen}"
        self.id = hashlib.blake2s(name.encode(), digest_size=5).hexdigest()
        self.key, self.day, self.rule = key, day, rule
        self.opened = self.touched = float(alerts.records[CLOCK][first])  # on the clock
        self.count = 0
        self.addresses: dict[str, list[str]] = {"src_ip": [], "dst_ip": []}
        self.examples: list[str | int] = []
        self.peak = _peak(alerts, first)

    def add(self, alerts: Alerts, places: Ints) -> None:
        records, times = alerts.records, alerts.times[places]
        self.count += len(places)
        self.first_seen = min(self.first_seen, float(times.min()))
        self.last_seen = max(self.last_seen, float(times.max()))
        self.last_row, self.touched = int(alerts.rows[places[-1]]), records[CLOCK][int(places[-1])]
        self.examples += [_example(alerts, i) for i in places[: _EXAMPLES - len(self.examples)]]
        if alerts.strengths[top := places[alerts.strengths[places].argmax()]] > self.peak.strength:
            self.peak = _peak(alerts, int(top))
        for column, known in self.addresses.items():
            if column in records and len(known) < ADDRESSES:
                found = records[column].gather(places).drop_nulls().unique(maintain_order=True)
                known[:] = [*dict.fromkeys([*known, *found.head(2 * ADDRESSES)])][:ADDRESSES]
        self.rule.add(records, places)

    @property
    def severity(self) -> float:
        """Rises with how strange the strangest record is and, far more slowly, with the count."""
        return round(100 * (1 - math.pow(self.peak.strength * self.count**0.08, -0.8)), 1)

    def publish(self, reasons: list[str], members: tuple[str, ...]) -> Incident:
        peak = self.peak
        if peak.excess >= math.log(5):
            reasons = [*reasons, f"{math.exp(peak.excess):,.0f} times the usual volume of its kind"]
        kind = SIGNS[peak.sign].kind if peak.sign else "Unusual traffic"
        src, dst = self.addresses["src_ip"], self.addresses["dst_ip"]
        who = f" from {_hosts(src)} to {_hosts(dst)}" if src or dst else ""
        return Incident(
            id=self.id,
            first_seen=self.first_seen,
            last_seen=self.last_seen,
            count=self.count,
            severity=self.severity,
            src=list(src),
            dst=list(dst),
            summary=f"{kind}{who}: {counted(self.count, 'connection' if who else 'record')}",
            reasons=reasons,
            examples=list(dict.fromkeys([peak.example, *self.examples])),
            kind=kind,
            rule=self.rule.describe(),
            members=[name for bit, name in enumerate(members) if peak.ballots >> bit & 1],
            first_row=self.first_row,
            last_row=self.last_row,
            timed=peak.record.get("ts") is not None,
        )


def _peak(alerts: Alerts, place: int) -> Peak:
    return Peak(
        float(alerts.strengths[place]),
        _example(alerts, place),
        alerts.records.row(place, named=True),
        int(alerts.ballots[place]),
        float(alerts.excess[place]),
        alerts.signs[place],
    )


def _example(alerts: Alerts, place: int) -> str | int:
    uid = alerts.records["uid"][int(place)] if "uid" in alerts.records else None
    return uid or int(alerts.rows[place])


def _hosts(addresses: list[str]) -> str:
    if len(addresses) == 1:
        return addresses[0] if addresses[0].isprintable() else repr(addresses[0])
    return (
        f"{ADDRESSES} or more hosts" if len(addresses) == ADDRESSES else f"{len(addresses)} hosts"
    )
