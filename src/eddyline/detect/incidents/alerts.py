"""The alerting records of one stretch of the stream, laid out for incidents to draw on."""

from typing import Any

import numpy as np
import polars as pl

from eddyline.detect.context import CLOCK, SIGNS
from eddyline.detect.intake import WHO
from eddyline.detect.model import Judgement, Model
from eddyline.kernels.arrays import Floats, Ints
from eddyline.kernels.jit import jit

# A victim's sign sums up many sources, and must not hide the one that stands out among them.
_POWERS = {"source": 1, "pair": 1, "victim": 0.5}
_NAMES_AS_NUMBERS = ("dst_port", "direction")


class Alerts:
    """Arrays have a row for each alert."""

    def __init__(
        self, records: pl.DataFrame, first_row: int, judged: Judgement, model: Model
    ) -> None:
        self.model, self._judged = model, judged
        self._places = np.flatnonzero(judged.alerts)
        self.records = records.filter(judged.alerts)
        self.rows = first_row + self._places
        self.clock = self.records[CLOCK].to_numpy()
        times = self.records["ts"].to_numpy() if model.flows else np.nan
        self.timed = np.abs(times + np.zeros(len(self.rows))) < 2e11  # false for NaN too
        self.times = np.where(self.timed, times, self.rows)
        self.strengths = judged.scores[self._places] / model.threshold.base
        self.signs = _strongest_signs(self.records)

        schema = model.normal.schema
        self.numbers = [name for name, dtype in schema.items() if dtype != pl.String]
        self.categories = [name for name, dtype in schema.items() if dtype == pl.String]
        self.categories += [name for name in _NAMES_AS_NUMBERS if model.flows and name in schema]
        self.values = np.empty((len(self.numbers), len(self.rows)))  # missing is 0
        for values, name in zip(self.values, self.numbers, strict=True):
            column = self.records[name]
            values[:] = (column.fill_null(0) if column.has_nulls() else column).to_numpy()

    @property
    def points(self) -> Floats:
        return self._judged.points[self._places]

    def record(self, alert: int) -> dict[str, Any]:
        fields = self.records.row(alert, named=True)
        who = {name: fields[name] for name in WHO if name in fields}
        del fields[CLOCK]
        return {"row": int(self.rows[alert]), **who, **fields}

    def details(self, alert: int) -> tuple[Floats, int, Floats, float]:
        """Its point, ballots, distances and excess volume."""
        judged, place = self._judged, self._places[alert]
        distances = judged.opinions.distances[judged.opinions.places[place]]
        ballots, excess = int(judged.ballots[place]), float(judged.surplus.excess[place])
        return judged.points[place].copy(), ballots, distances.copy(), excess

    def extremes(self, alerts: Ints) -> Floats:
        """The lowest and the highest of each of `numbers`, of shape (numbers, 2)."""
        ends = np.empty((len(self.numbers), 2))
        _find_extremes(self.values, alerts, ends)
        return ends

    def distinct(self, column: str, alerts: Ints, most: int) -> list[Any]:
        """The first few different values of a column."""
        values = self.records[column].gather(alerts)
        return values.unique(maintain_order=True).head(most).to_list()


def _strongest_signs(records: pl.DataFrame) -> pl.Series:
    """The name of the sign that is farthest above its ordinary value, or null if none is above."""
    signs = {name: sign for name, sign in SIGNS.items() if name in records}
    surges = [
        (records[name].to_numpy() / sign.ordinary) ** _POWERS[sign.subject]
        for name, sign in signs.items()
    ]
    strongest = np.argmax([np.ones(len(records)), *surges], axis=0)
    return pl.Series("sign", [None, *signs], pl.String).gather(strongest)


@jit
def _find_extremes(values: Floats, alerts: Ints, ends: Floats) -> None:
    for column in range(len(values)):
        low, high = np.inf, -np.inf
        for alert in alerts:
            low, high = min(low, values[column, alert]), max(high, values[column, alert])
        ends[column, 0], ends[column, 1] = low, high
