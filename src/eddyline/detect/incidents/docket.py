"""The incidents: opening them, adding alerts to them, and keeping to the budget."""

from collections import Counter
from collections.abc import Collection

import numpy as np

from eddyline.archive import storable
from eddyline.detect.context.clock import DAY, HOUR, MINUTE
from eddyline.detect.incidents.alerts import Alerts
from eddyline.detect.incidents.case import ROWS_A_DAY, Case
from eddyline.detect.incidents.grouping import AlertClusters, Onset, by_subject
from eddyline.detect.model import Model
from eddyline.kernels.arrays import Ints

CAPACITY = 10_000

# The strength, which is the score over the threshold's base, at which one alert opens an incident.
# A network always has odd connections, so a flow that shows no sign of attack needs more.
_BAR, _BAR_FOR_PLAIN_FLOWS = 1.5, 1.75
# The weaker alerts of one key and source, in one watch, that open an incident together.
_PERSISTENT, _PERSISTENT_WITH_SIGN = 25, 10
_WATCH = 4 * HOUR  # or, without a clock, an epoch
_DEARER = 1.03  # the bar's growth with each incident over a day's budget
_IDLE = 3 * DAY  # after which an incident is closed; long enough to span a weekend
_ONSET = 10 * MINUTE


@storable("docket")
class Docket:
    def __init__(self) -> None:
        self.evictions = 0
        self.cases: dict[str, Case] = {}  # by id, oldest first
        self._open: dict[str, str] = {}  # key -> id; several keys may lead to one
        self._clusters = AlertClusters()
        self._day, self._opened_today = 0, 0
        self._watch = 0
        self._tallies: dict[tuple[str, int], int] = {}  # alerts, by unopened key and source

    def enter(self, alerts: Alerts, budget: int, dismissed: Collection[str]) -> None:
        """A `dismissed` incident takes no more alerts, so what its verdict does not cover is
        reported anew."""
        self._open = {key: case for key, case in self._open.items() if case not in dismissed}
        if alerts.model.flows:
            keys, groups = by_subject(alerts)
        else:
            keys, groups = self._clusters.group(alerts)
        starts = self._open_cases(keys, groups, alerts, budget, dismissed)
        owners = [self._open.get(key) for key in keys]
        cases = {case: number for number, case in enumerate(dict.fromkeys(filter(None, owners)))}
        numbers = np.array([cases.get(owner or "", -1) for owner in owners])[groups]
        numbers[np.arange(len(groups)) < starts[groups]] = -1
        for case, number in cases.items():
            self.cases[case].add(alerts, np.flatnonzero(numbers == number))

    def refresh(self, clock: float) -> None:
        """Close the incidents that have long been idle, and forget the oldest beyond capacity."""
        for case in sorted(self.cases.values(), key=lambda case: case.last_row)[:-CAPACITY]:
            del self.cases[case.id]
            self.evictions += 1
        self._open = {key: id for key, id in self._open.items() if self._lasts(key, id, clock)}
        if not clock or clock // _WATCH != self._watch or len(self._tallies) > CAPACITY:
            self._watch, self._tallies = int(clock // _WATCH), {}

    def part_with(self, model: Model) -> None:
        """Finish with a model that is about to be replaced, and whose points will mean nothing."""
        for case in self.cases.values():
            case.explain(model)
        if not model.flows:
            self._clusters, self._open, self._tallies = AlertClusters(), {}, {}

    def listed(self, budget: int) -> list[Case]:
        """The most severe of each day, up to the budget; the most severe first."""
        listed, spent = [], Counter[int]()
        for case in sorted(self.cases.values(), key=lambda case: (-case.severity, case.first_row)):
            spent[case.day] += 1
            if spent[case.day] <= budget:
                listed.append(case)
        return listed

    def _open_cases(
        self, keys: list[str], groups: Ints, alerts: Alerts, budget: int, dismissed: Collection[str]
    ) -> Ints:
        """Open incidents in the order of the alerts. Returns the first alert that counts, by key.

        Past the budget the bar rises, so their number is bounded and a grave one still gets in.
        """
        plain = (alerts.signs == 0) & alerts.model.flows
        margins = alerts.strengths / np.where(plain, _BAR_FOR_PLAIN_FLOWS, _BAR)
        starts = np.zeros(len(keys), np.int64)
        waiting = np.flatnonzero(np.array([key not in self._open for key in keys])[groups])
        enough = np.where(alerts.signs, _PERSISTENT_WITH_SIGN, _PERSISTENT)
        sources = alerts.addresses["src_ip"]
        columns = (
            column[waiting].tolist() for column in (groups, margins, enough, alerts.clock, sources)
        )
        for alert, group, margin, many, clock, source in zip(
            waiting.tolist(), *columns, strict=True
        ):
            if (key := keys[group]) in self._open:
                continue
            self._tallies[key, source] = tally = self._tallies.get((key, source), 0) + 1
            day = int(clock // DAY if clock else alerts.rows[alert] // ROWS_A_DAY)
            if day != self._day:
                self._day, self._opened_today = day, 0
            bar = _DEARER ** max(self._opened_today - budget, 0)
            if margin >= bar or tally >= many * bar**4:
                case = self._twin(Onset.at(alerts, alert), dismissed) or Case(key, alerts, alert)
                self._opened_today += case.id not in self.cases
                self.cases[case.id], self._open[key], starts[group] = case, case.id, alert
        return starts

    def _twin(self, onset: Onset, dismissed: Collection[str]) -> Case | None:
        for case in reversed(self.cases.values()):
            if not onset.src or onset.clock > case.onset.clock + _ONSET:
                break
            if onset.is_twin_of(case.onset) and case.id not in dismissed:
                return case
        return None

    def _lasts(self, key: str, id: str, clock: float) -> bool:
        """A service that joined as a twin is let go, since other hosts use it too."""
        case = self.cases.get(id)
        if case is None or (key != case.key and key.startswith("service")):
            return False
        return clock - case.touched < _IDLE
