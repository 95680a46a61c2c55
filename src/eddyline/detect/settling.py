"""Widening a warm-up's baseline over the first week of a flow log.

A warm-up lasts minutes, perhaps at night or on a Sunday, and the working day would then look
strange for good. So for a week the baseline is learnt again, each day and whenever the records
have doubled. It gains only what several hosts keep doing, with no sign of attack and not in a
flood; and the like from a host that was busy throughout the warm-up, such as a proxy.
"""

import numpy as np
import polars as pl

from eddyline.archive import storable
from eddyline.detect import baseline
from eddyline.detect.baseline import Baseline
from eddyline.detect.context import CLOCK
from eddyline.detect.context.clock import DAY, HOUR
from eddyline.detect.sample import Sample
from eddyline.detect.screening import SEVERAL, variety
from eddyline.detect.volume import FLOOD_SHARE, kinds_of

_DAYS = 7
_HOURS = 3  # in which a kind of traffic must have come
_MANY = 15  # hosts, whose habit need not wait that long
_LEEWAY = 2.0  # for a sign that was above its ordinary value throughout the warm-up
_BROAD = 2.5  # the radius of a kind of traffic


@storable("settling")
class Settling:
    def __init__(self, warmup: Baseline) -> None:
        founders = warmup.records.filter(warmup.trusted)
        self._features = warmup.features
        self._founders = Sample()
        self._founders.add(founders)
        self._later = Sample()
        ordinary = baseline.ordinary_values(founders)
        self._ceilings = {
            name: value if (top := founders[name].to_numpy().max()) <= value else _LEEWAY * top
            for name, value in ordinary.items()
        }
        self._busy = (
            founders["src_ip"]
            .filter(~baseline.within(founders, ordinary))
            .unique()
            .sort()
            .to_list()
        )
        self._began = self._learnt_at = float(founders[CLOCK][0])
        self._rows = self._learnt_from = len(warmup.records)

    def add(self, records: pl.DataFrame) -> None:
        calm = baseline.within(records, self._ceilings)
        self._later.add(records, calm)
        self._rows += int(calm.sum())

    def is_due(self, clock: float) -> bool:
        return self._rows >= 2 * self._learnt_from or clock >= self._learnt_at + DAY

    def is_over(self, clock: float) -> bool:
        return clock >= self._began + _DAYS * DAY

    def widen(self, clock: float) -> Baseline:
        self._learnt_at, self._learnt_from = clock, self._rows
        founders = self._founders.records
        records = pl.concat([founders, self._later.records], how="diagonal")
        normal = baseline.given(records, self._features)
        kinds = kinds_of(normal.points()[1], _BROAD)
        founding = np.arange(len(records)) < len(founders)
        flood = np.bincount(kinds)[kinds] > FLOOD_SHARE * len(kinds)
        calm = ~flood | np.isin(kinds, kinds[founding])
        sources, hours = records["src_ip"], records[CLOCK] // HOUR
        busy = sources.is_in(self._busy).fill_null(False).to_numpy()
        hosts = variety(kinds, sources)
        recurring = (variety(kinds, hours) >= _HOURS) & ((hosts >= SEVERAL) | busy)
        return normal.trusting(founding | (calm & (recurring | (hosts >= _MANY))))
