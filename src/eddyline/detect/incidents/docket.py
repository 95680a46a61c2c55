"""The incidents: opening them, adding alerts to them, and keeping to the budget."""

from collections import Counter
from typing import Any

import numpy as np
import polars as pl

from eddyline.archive import storable
from eddyline.detect.anchors import micro_clusters
from eddyline.detect.context import CLOCK
from eddyline.detect.context.clock import DAY, MINUTE
from eddyline.detect.incidents.case import Alerts, Case
from eddyline.detect.incidents.grouping import flow_keys, strongest_signs
from eddyline.detect.incidents.incident import Incident
from eddyline.detect.incidents.rule import Rule
from eddyline.detect.model import Judgement, Model
from eddyline.kernels.arrays import Floats, Ints

CAPACITY = 10_000
ROWS_A_DAY = 100_000  # for records that have no time

# The strength, which is the score over the threshold's base, at which a flow opens an incident.
# A network always has odd connections, so one that shows no sign of attack needs more.
_BAR_WITH_SIGN, _BAR_WITHOUT = 1.5, 2.0
_DEARER = 1.03  # the bar's growth with each incident over a day's budget
_IDLE = 3 * DAY  # after which an incident is closed; long enough to span a weekend
_ONSET = 10 * MINUTE


@storable("docket")
class Docket:
    def __init__(self, model: Model, flows: bool) -> None:
        self.evictions = 0
        self._flows, self._budget = flows, model.settings.budget
        self._cases: dict[str, Case] = {}  # by id, oldest first
        self._open: dict[str, str] = {}  # key -> id; several keys may lead to one
        self._day, self._opened_today = 0, 0
        self._groups = micro_clusters(2 * model.threshold.base, 256, ROWS_A_DAY)

    def enter(self, records: pl.DataFrame, first_row: int, judged: Judgement, model: Model) -> None:
        """Take the alerts among consecutive records."""
        places = np.flatnonzero(judged.alerts)
        if not len(places):
            return
        records, rows = records[places], first_row + places
        alerts = Alerts(
            records,
            rows,
            _times(records, rows),
            judged.scores[places] / model.threshold.base,
            judged.ballots[places],
            judged.surplus.excess[places],
            strongest_signs(records),
        )
        if self._flows:
            keys = flow_keys(records, alerts.signs)
        else:
            keys = pl.Series(self._groups.absorb(judged.points[places]).ids).cast(pl.String)
        owners = self._assign(keys, alerts, judged.points[places], model)
        owned = pl.DataFrame({"id": owners}).with_row_index().drop_nulls()
        for case, members in zip(*owned.group_by("id").agg("index"), strict=True):
            self._cases[case].add(alerts, members.to_numpy().astype(np.int64))

    def refresh(self, clock: float) -> None:
        """Close the incidents that have long been idle, and forget the oldest beyond capacity."""
        surplus = sorted(self._cases.values(), key=lambda case: case.last_row)[:-CAPACITY]
        for case in surplus:
            del self._cases[case.id]
        self.evictions += len(surplus)
        self._open = {
            key: case
            for key, case in self._open.items()
            if case in self._cases and clock - self._cases[case].touched < _IDLE
        }

    def incidents(self, model: Model) -> list[Incident]:
        """The most severe of each day, up to the budget; the most severe first."""
        ranked = sorted(self._cases.values(), key=lambda case: (-case.severity, case.first_row))
        listed, spent = [], Counter[int]()
        for case in ranked:
            spent[case.day] += 1
            if spent[case.day] <= self._budget:
                reasons = model.explainer.reasons(case.peak.record)
                listed.append(case.publish(reasons, model.settings.members))
        return listed

    def _assign(self, keys: pl.Series, alerts: Alerts, points: Floats, model: Model) -> pl.Series:
        """Each alert's incident, if it has one, opening incidents in the order of the records."""
        starts = dict.fromkeys(self._open, 0)  # key -> the first alert that counts
        bars = np.where(alerts.signs.is_null(), _BAR_WITHOUT, _BAR_WITH_SIGN) if self._flows else 1
        margins = alerts.strengths / bars
        waiting = (margins >= 1) & ~keys.is_in(list(starts)).to_numpy()
        clocks = alerts.records[CLOCK].to_numpy()
        days = np.where(clocks > 0, clocks // DAY, alerts.rows // ROWS_A_DAY)
        for place in np.flatnonzero(waiting).tolist():
            if days[place] != self._day:
                self._day, self._opened_today = int(days[place]), 0
            over = max(self._opened_today - self._budget, 0)
            if margins[place] >= _DEARER**over and (key := keys[place]) not in starts:
                self._open[key] = self._begun(key, alerts, place, points[place], model).id
                starts[key] = place
        counts = keys.replace_strict(starts, default=None) <= pl.Series(np.arange(len(keys)))
        owners = keys.replace_strict(self._open, default=None, return_dtype=pl.String)
        return pl.select(pl.when(counts).then(owners)).to_series()

    def _begun(self, key: str, alerts: Alerts, place: int, point: Floats, model: Model) -> Case:
        record = alerts.records.row(place, named=True)
        if twin := self._twin(key, record):
            return twin
        columns = [sign] if (sign := alerts.signs[place]) else model.explainer.columns(point)
        numbers = [name for name in columns if alerts.records[name].dtype != pl.String]
        categories = [name for name in columns if name not in numbers]
        if self._flows:
            categories += [c for c in ("proto", "dst_port", "state") if c in record]
            numbers = [name for name in numbers if name not in categories]
        day = int(alerts.times[place] // (DAY if record.get("ts") else ROWS_A_DAY))
        case = Case(key, alerts, place, Rule(numbers[:2], categories), day)
        self._cases[case.id] = case
        self._opened_today += 1
        return case

    def _twin(self, key: str, record: dict[str, Any]) -> Case | None:
        """A fast attack on one host trips the signs of its pair and of its source at about the
        same time. Whichever comes second joins the first."""
        subject, source, *_ = *key.split(" "), ""
        other = {"source": f"pair {source} ", "pair": f"source {source} "}.get(subject)
        for case in reversed(self._cases.values()):
            if not other or record[CLOCK] - case.opened > _ONSET:
                break
            if f"{case.key} ".startswith(other):
                return case
        return None


def _times(records: pl.DataFrame, rows: Ints) -> Floats:
    times = records["ts"].to_numpy() if "ts" in records else np.nan
    return np.where(np.isnan(times), rows, times)
