"""The incidents: opening them, adding alerts to them, and keeping to the budget."""

from collections import Counter
from collections.abc import Collection

import numpy as np
import polars as pl

from eddyline.archive import storable
from eddyline.detect.context.clock import DAY, MINUTE
from eddyline.detect.incidents.alerts import Alerts
from eddyline.detect.incidents.case import ROWS_A_DAY, Case
from eddyline.detect.incidents.grouping import Grouping, are_twins
from eddyline.detect.model import Model
from eddyline.kernels.arrays import Ints

CAPACITY = 10_000

# The strength, which is the score over the threshold's base, at which a flow opens an incident.
# A network always has odd connections, so one that shows no sign of attack needs more.
_BAR_WITH_SIGN, _BAR_WITHOUT = 1.5, 1.75
_DEARER = 1.03  # the bar's growth with each incident over a day's budget
_IDLE = 3 * DAY  # after which an incident is closed; long enough to span a weekend
_ONSET = 10 * MINUTE


@storable("docket")
class Docket:
    def __init__(self) -> None:
        self.evictions = 0
        self.cases: dict[str, Case] = {}  # by id, oldest first
        self._open: dict[str, str] = {}  # key -> id; several keys may lead to one
        self._grouping = Grouping()
        self._day, self._opened_today = 0, 0

    def enter(self, alerts: Alerts, budget: int, dismissed: Collection[str]) -> None:
        """A `dismissed` incident takes no more alerts, so what its verdict does not cover is
        reported anew."""
        self._open = {key: case for key, case in self._open.items() if case not in dismissed}
        keys = self._grouping.keys(alerts)
        starts = self._open_cases(keys, alerts, budget, dismissed)
        by_key = keys.to_frame("key").with_row_index().filter(pl.col("key").is_in([*self._open]))
        by_case: dict[str, list[Ints]] = {}
        for key, indices in zip(*by_key.group_by("key").agg("index"), strict=True):
            mine = indices.to_numpy().astype(np.int64)
            by_case.setdefault(self._open[key], []).append(mine[mine >= starts.get(key, 0)])
        for case, parts in by_case.items():
            self.cases[case].add(alerts, np.sort(np.concatenate(parts)))

    def refresh(self, clock: float) -> None:
        """Close the incidents that have long been idle, and forget the oldest beyond capacity."""
        for case in sorted(self.cases.values(), key=lambda case: case.last_row)[:-CAPACITY]:
            del self.cases[case.id]
            self.evictions += 1
        self._open = {
            key: case
            for key, case in self._open.items()
            if case in self.cases and clock - self.cases[case].touched < _IDLE
        }

    def part_with(self, model: Model) -> None:
        """Finish with a model that is about to be replaced, and whose points will mean nothing."""
        for case in self.cases.values():
            case.explain(model)
        if not model.flows:
            self._grouping, self._open = Grouping(), {}

    def listed(self, budget: int) -> list[Case]:
        """The most severe of each day, up to the budget; the most severe first."""
        listed, spent = [], Counter[int]()
        for case in sorted(self.cases.values(), key=lambda case: (-case.severity, case.first_row)):
            spent[case.day] += 1
            if spent[case.day] <= budget:
                listed.append(case)
        return listed

    def _open_cases(
        self, keys: pl.Series, alerts: Alerts, budget: int, dismissed: Collection[str]
    ) -> dict[str, int]:
        """Open incidents in the order of the alerts, and return the first alert of each new key.

        Past the budget the bar rises, so their number is bounded and a grave one still gets in.
        """
        margins = alerts.strengths
        if alerts.model.flows:
            margins = margins / np.where(alerts.signs.is_null(), _BAR_WITHOUT, _BAR_WITH_SIGN)
        days = np.where(alerts.clock > 0, alerts.clock // DAY, alerts.rows // ROWS_A_DAY)
        waiting = np.flatnonzero((margins >= 1) & ~keys.is_in([*self._open]).to_numpy())
        starts = {}
        for alert, key in zip(waiting.tolist(), keys.gather(waiting).to_list(), strict=True):
            if key in starts:
                continue
            if days[alert] != self._day:
                self._day, self._opened_today = int(days[alert]), 0
            if margins[alert] >= _DEARER ** max(self._opened_today - budget, 0):
                case = self._twin(key, alerts.clock[alert], dismissed) or Case(key, alerts, alert)
                self._opened_today += case.id not in self.cases
                self.cases[case.id], self._open[key], starts[key] = case, case.id, alert
        return starts

    def _twin(self, key: str, clock: float, dismissed: Collection[str]) -> Case | None:
        """A fast attack on one host trips the signs of its pair and of its source at about the
        same time. Whichever comes second joins the first."""
        for case in reversed(self.cases.values()):
            if not 0 < clock <= case.opened + _ONSET:
                break
            if are_twins(key, case.key) and case.id not in dismissed:
                return case
        return None
