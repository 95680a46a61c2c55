"""Verdicts as constraints on records.

A benign verdict is a must-link: records in its region are as near to normal as they are to it. A
malicious one is a cannot-link: records in its region never join what is trusted. Regions are kept
in the user's units and encoded afresh for each model, so they outlive its micro-clusters.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from eddyline.detect.context import SIGNS
from eddyline.detect.encoding import MISMATCH, Encoder
from eddyline.detect.feedback.verdict import Verdict
from eddyline.kernels.arrays import Floats, Mask

# How far outside its region a verdict reaches. Tomorrow's backup is not quite today's, and a
# verdict on named hosts can afford to be generous.
_REACH_ANYWHERE, _REACH_ON_HOSTS = 1.0, 3.0
_CLIMBING = ("beats", "repeats", "heavy_use", "dead_ends", "ports_hour", "inside_hosts", "probers")


class Constraints:
    def __init__(self, verdicts: Iterable[Verdict], encoder: Encoder) -> None:
        self._boxes = [(verdict, encoder.box(_ranges(verdict))) for verdict in verdicts]

    def condemned(self, records: pl.DataFrame, points: Floats) -> Mask:
        return np.isfinite(self._gaps("malicious", records, points))

    def excuses(self, records: pl.DataFrame, points: Floats) -> Floats:
        """Each record's distance to the nearest benign region that reaches it, or infinity. What
        is also condemned is excused only by a verdict that names its hosts."""
        anywhere = self._gaps("benign", records, points, named=False)
        anywhere[self.condemned(records, points)] = np.inf
        return np.minimum(anywhere, self._gaps("benign", records, points, named=True))

    def _gaps(
        self, kind: str, records: pl.DataFrame, points: Floats, named: bool = False
    ) -> Floats:
        nearest = np.full(len(points), np.inf)
        for verdict, (low, high) in self._boxes:
            if verdict.kind == kind and bool(verdict.src or verdict.dst) == named:
                rows = np.flatnonzero(_in_scope(verdict, records))
                numbers = points[rows, : len(low)]
                squares = ((numbers - np.clip(numbers, low, high)) ** 2).sum(axis=1)
                gaps = np.sqrt(squares + MISMATCH**2 * _mismatches(verdict, records)[rows])
                gaps[gaps > (_REACH_ON_HOSTS if named else _REACH_ANYWHERE)] = np.inf
                nearest[rows] = np.minimum(nearest[rows], gaps)
        return nearest


def _ranges(verdict: Verdict) -> dict[str, list[float]]:
    """A tally that climbs for hours while the same thing goes on would soon leave its range."""
    ranges, named = dict(verdict.region.numbers), bool(verdict.src or verdict.dst)
    for name in ranges.keys() & _CLIMBING:
        if named or ranges[name][1] > SIGNS[name].ordinary:
            ranges[name] = [ranges[name][0], np.inf]
    return ranges


def _in_scope(verdict: Verdict, records: pl.DataFrame) -> Mask:
    """Hosts, port and time must match exactly."""
    ports = verdict.region.categories.get("dst_port")
    scope = np.ones(len(records), bool)
    for column, values in (("src_ip", verdict.src), ("dst_ip", verdict.dst), ("dst_port", ports)):
        if values:
            scope &= column in records and _is_among(records[column], values)
    if verdict.expires is not None and "ts" in records:
        scope &= ~(records["ts"].to_numpy() >= verdict.expires)
    return scope


def _mismatches(verdict: Verdict, records: pl.DataFrame) -> Floats:
    count = np.zeros(len(records))
    for column, values in verdict.region.categories.items():
        if records.schema.get(column) == pl.String:
            count += ~_is_among(records[column], values)
    return count


def _is_among(column: pl.Series, values: Sequence[object]) -> Mask:
    return column.is_in(
        pl.Series(values, dtype=column.dtype).implode(), nulls_equal=True
    ).to_numpy()
