"""What is kept of one incident's alerts: a fixed amount, however many they are."""

import hashlib
import math
from typing import Any, NamedTuple

import numpy as np

from eddyline.archive import storable
from eddyline.detect.context import SIGNS
from eddyline.detect.context.clock import DAY
from eddyline.detect.incidents.alerts import SIGN_NAMES, Alerts
from eddyline.detect.incidents.grouping import Onset
from eddyline.detect.incidents.incident import ADDRESSES, Evidence, Incident
from eddyline.detect.incidents.region import MOST_VALUES, Region
from eddyline.detect.incidents.rule import Rule
from eddyline.detect.incidents.words import counted
from eddyline.detect.model import Model
from eddyline.kernels.arrays import Ints

ROWS_A_DAY = 100_000  # for records that have no time
_EXAMPLES = 4
_NOTABLE_EXCESS = math.log(5)


@storable("peak")
class Peak(NamedTuple):
    """An incident's strangest record."""

    strength: float  # its score over the threshold's base
    record: dict[str, Any]
    sign: str  # or ""
    point: list[float]
    ballots: int
    distances: list[float]
    excess: float

    @staticmethod
    def at(alerts: Alerts, alert: int) -> "Peak":
        judged, place = alerts.judged, alerts.places[alert]
        return Peak(
            float(alerts.strengths[alert]),
            alerts.record(alert),
            SIGN_NAMES[alerts.signs[alert]],
            judged.encoded.points[place].tolist(),
            int(judged.ballots[place]),
            judged.opinions.distances[judged.opinions.places[place]].tolist(),
            float(judged.surplus.excess[place]),
        )


@storable("case")
class Case:
    def __init__(self, key: str, alerts: Alerts, first: int) -> None:
        self.first_row = self.last_row = int(alerts.rows[first])
        self.onset = Onset.at(alerts, first)
        self.touched = self.onset.clock
        self._first_seen = self._last_seen = float(alerts.times[first])
        self._timed = bool(alerts.timed[first])
        name = f"{key} {self.first_row} {self._first_seen}"
        self.id = hashlib.blake2s(name.encode(), digest_size=5).hexdigest()
        self.key = key
        self.day = int(self._first_seen // (DAY if self._timed else ROWS_A_DAY))
        self._count = 0
        self._peak = Peak.at(alerts, first)
        self._evidence: list[Evidence] | None = None  # for the peak, once it is explained
        self._examples: list[dict[str, Any]] = []
        self._addresses: dict[str, list[str]] = {"src_ip": [], "dst_ip": []}
        self._ranges: dict[str, list[float]] = {}
        self._values: dict[str, list[Any]] = {name: [] for name in alerts.categories}
        self._rule = _new_rule(self._peak, alerts)

    def add(self, alerts: Alerts, mine: Ints) -> None:
        self._count += len(mine)
        self.last_row, self.touched = int(alerts.rows[mine[-1]]), float(alerts.clock[mine[-1]])
        times = alerts.times[mine[alerts.timed[mine] == self._timed]]
        self._first_seen = float(times.min(initial=self._first_seen))
        self._last_seen = float(times.max(initial=self._last_seen))
        self._examples += map(alerts.record, mine[: _EXAMPLES - len(self._examples)].tolist())
        top = int(mine[alerts.strengths[mine].argmax()])
        if alerts.strengths[top] > self._peak.strength:
            self._peak, self._evidence = Peak.at(alerts, top), None
        for column, known in self._addresses.items():
            if alerts.model.flows and len(known) < ADDRESSES:
                found = filter(None, alerts.distinct(column, mine, ADDRESSES + 1))
                known[:] = [*dict.fromkeys([*known, *found])][:ADDRESSES]
        self._widen(alerts, mine)

    @property
    def severity(self) -> float:
        """Rises with how strange the strangest record is and, far more slowly, with the count."""
        return round(100 * (1 - math.pow(self._peak.strength * self._count**0.08, -0.8)), 1)

    def explain(self, model: Model | None) -> list[Evidence]:
        """The first call after the peak changes must bring the model that judged it."""
        if self._evidence is None:
            assert model
            peak = self._peak
            self._evidence = model.explainer.evidence(peak.record, np.array(peak.point), peak.sign)
        return self._evidence

    def publish(self, model: Model | None, members: tuple[str, ...]) -> Incident:
        peak, evidence = self._peak, self.explain(model)
        reasons = [item.reason for item in evidence]
        if peak.excess >= _NOTABLE_EXCESS or not reasons:
            reasons.append(f"{math.exp(peak.excess):,.0f} times the usual volume of its kind")
        kind = SIGNS[peak.sign].kind if peak.sign else "Unusual traffic"
        src, dst = self._addresses.values()
        who = f" from {_hosts(src)} to {_hosts(dst)}" if src or dst else ""
        records = [peak.record, *(r for r in self._examples if r["row"] != peak.record["row"])]
        values = {name: list(values) for name, values in self._values.items()}
        return Incident(
            id=self.id,
            first_seen=self._first_seen,
            last_seen=self._last_seen,
            count=self._count,
            severity=self.severity,
            src=list(src),
            dst=list(dst),
            summary=f"{kind}{who}: {counted(self._count, 'connection' if who else 'record')}",
            reasons=reasons,
            examples=[record.get("uid") or record["row"] for record in records],
            kind=kind,
            rule=self._rule.describe(values),
            members=[name for bit, name in enumerate(members) if peak.ballots >> bit & 1],
            distances=dict(zip(members, peak.distances, strict=True)),
            evidence=list(evidence),
            records=[dict(record) for record in records],
            region=Region({name: list(ends) for name, ends in self._ranges.items()}, values),
            first_row=self.first_row,
            last_row=self.last_row,
            timed=self._timed,
        )

    def _widen(self, alerts: Alerts, mine: Ints) -> None:
        for name, (low, high) in zip(alerts.numbers, alerts.extremes(mine).tolist(), strict=True):
            before = self._ranges.get(name, (low, high))
            self._ranges[name] = [min(low, before[0]), max(high, before[1])]
        for name, known in list(self._values.items()):
            if name in alerts.categories:
                known[:] = dict.fromkeys([*known, *alerts.distinct(name, mine, MOST_VALUES + 1)])
            if len(known) > MOST_VALUES or name not in alerts.categories:
                del self._values[name]
        self._rule.add([alerts.column(name, mine) for name in self._rule.numbers])


def _new_rule(peak: Peak, alerts: Alerts) -> Rule:
    """In the columns that set the first record apart, and for a flow those that say what it is."""
    columns = [peak.sign] if peak.sign else alerts.model.explainer.columns(np.array(peak.point))
    if alerts.model.flows:
        columns = [*dict.fromkeys(["proto", "dst_port", "state", *columns])]
    categories = [name for name in columns if name in alerts.categories]
    numbers = [name for name in columns if name in alerts.numbers and name not in categories]
    return Rule(numbers[:2], categories)


def _hosts(addresses: list[str]) -> str:
    if len(addresses) == 1:
        return addresses[0] if addresses[0].isprintable() else repr(addresses[0])
    return f"{len(addresses)}{' or more' if len(addresses) == ADDRESSES else ''} hosts"
