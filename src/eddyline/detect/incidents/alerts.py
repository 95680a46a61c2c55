"""The alerting records of one stretch of the stream, laid out for incidents to draw on."""

from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from eddyline.detect.context import CLOCK, SIGNS
from eddyline.detect.context.addresses import Keys, fingerprints
from eddyline.detect.intake import WHO
from eddyline.detect.model import Judgement, Model
from eddyline.kernels.arrays import Floats, Ints
from eddyline.kernels.jit import jit

SIGN_NAMES = ["", *SIGNS]  # the first stands for none

# A victim's sign sums up many sources, and must not hide the one that stands out among them.
_POWERS = {"source": 1, "pair": 1, "victim": 0.5}
_NAMES_AS_NUMBERS = ("dst_port", "direction")
_LAST_TIME = 2e11  # the year 8307; a date much later cannot be written


class Alerts:
    """Arrays have a row for each alert, and methods take alerts by that position."""

    def __init__(
        self, records: pl.DataFrame, first_row: int, judged: Judgement, model: Model
    ) -> None:
        self.model, self.judged, self._records = model, judged, records
        self.places = np.flatnonzero(judged.alerts)  # among the records
        self.rows = first_row + self.places
        self.clock = records[CLOCK].to_numpy()[self.places]
        times = records["ts"].to_numpy()[self.places] if model.flows else self.rows * np.nan
        self.timed = (times >= 0) & (times < _LAST_TIME)
        self.times = np.where(self.timed, times, self.rows)
        self.strengths = judged.scores[self.places] / model.threshold.base
        self.numbers = model.encoder.numbers
        named = [name for name in _NAMES_AS_NUMBERS if model.flows and name in self.numbers]
        self.categories = [*model.encoder.categories, *named]

    @cached_property
    def signs(self) -> Ints:
        """The place in `SIGN_NAMES` of the sign that is farthest above its ordinary value."""
        names = [name for name in self.numbers if name in SIGNS and self.model.flows]
        surges = [
            (self.column(name, slice(None)) / SIGNS[name].ordinary) ** _POWERS[SIGNS[name].subject]
            for name in names
        ]
        strongest = np.argmax([np.ones(len(self.rows)), *surges], axis=0)
        signs: Ints = np.array([0, *map(SIGN_NAMES.index, names)])[strongest]
        return signs

    @cached_property
    def addresses(self) -> dict[str, Keys]:
        """The fingerprints of both ends of each flow, or zeros for other records."""
        ends = ("src_ip", "dst_ip")
        if not self.model.flows:
            return dict.fromkeys(ends, np.zeros(len(self.rows), np.uint64))
        return {end: fingerprints(self._records[end][self.places]) for end in ends}

    def record(self, alert: int) -> dict[str, Any]:
        fields = self._records.row(int(self.places[alert]), named=True)
        who = {name: fields[name] for name in WHO if name in fields}
        del fields[CLOCK]
        return {"row": int(self.rows[alert]), **who, **fields}

    def column(self, number: str, alerts: Ints | slice) -> Floats:
        """A missing value is 0."""
        values: Floats = self.judged.encoded.numbers[self.numbers.index(number)][
            self.places[alerts]
        ]
        values[np.isnan(values)] = 0
        return values

    def extremes(self, alerts: Ints) -> Floats:
        """The lowest and the highest of each of `numbers`, of shape (numbers, 2)."""
        ends = np.empty((len(self.numbers), 2))
        _find_extremes(self.judged.encoded.numbers, self.places[alerts], ends)
        return ends

    def distinct(self, column: str, alerts: Ints, most: int) -> list[Any]:
        """The first few different values of one of `categories`, or of an address."""
        fields, encoder, places = self.judged.encoded, self.model.encoder, self.places[alerts]
        if column in encoder.categories:
            keys = fields.keys[encoder.categories.index(column)][places]
        elif column in self.numbers:
            keys = fields.numbers[self.numbers.index(column)][places].view(np.uint64)
        else:
            keys = self.addresses[column][alerts]
        firsts = np.empty(most, np.int64)
        values = self._records.get_column(column)
        found = (values[place] for place in places[firsts[: _find_firsts(keys, firsts)]].tolist())
        return [None if value == "" else value for value in found]


@jit
def _find_extremes(numbers: Floats, places: Ints, ends: Floats) -> None:
    for column, values in enumerate(numbers):
        low, high = np.inf, -np.inf
        for place in places:
            value = values[np.uint64(place)]
            value = 0.0 if np.isnan(value) else value
            low, high = value if value < low else low, value if value > high else high
        ends[column, 0], ends[column, 1] = low, high


@jit
def _find_firsts(keys: Keys, firsts: Ints) -> int:
    """Where each different key first comes, until `firsts` is full. Returns how many."""
    count = 0
    for place, key in enumerate(keys):
        match = count - 1
        while match >= 0 and keys[firsts[match]] != key:
            match -= 1
        if match < 0:
            firsts[count] = place
            count += 1
            if count == len(firsts):
                break
    return count
