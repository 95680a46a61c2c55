"""Records as points, in a space where a distance means the same in every table.

A number goes through a curve drawn from the baseline. A category is one-hot.
"""

import math
import zlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import ndtri

from eddyline.archive import storable
from eddyline.detect.context import SIGNS
from eddyline.kernels.arrays import Floats
from eddyline.kernels.jit import jit, step

_KNOTS = 128
_RANGE = 2.0  # distance across the baseline's range of logarithms
_LEAST_RANGE = 4 * math.log(2)  # of logarithms, so that a steady column is not magnified
_RANK = 0.4  # distance per standard deviation of rank
_TAIL = 0.5  # distance per factor of e in an overshoot, measured in ranges
_NARROWEST = 0.01  # range of logarithms; a constant column counts as this wide
_SURGE = 4.0  # distance per factor of e above a ceiling
_HOT = 1.5
MISMATCH = _HOT * math.sqrt(2)  # the distance between two values of a category
_KNOWN = 12  # values of a category with an axis of their own


@storable("curve")
class Curve(NamedTuple):
    """A number's place is ``slope * z`` plus an interpolation of `bends`, where z is the signed
    log1p of the number over `unit`. The bends are normal scores of rank, and open up the parts of
    the baseline's range where records crowd. Past its ends, the logarithm of the overshoot is
    added, so that 1,100 is far from a column that has always read 1,000 give or take 1."""

    unit: float
    least: float  # anything lower counts as this
    slope: float
    first: float  # z at the first bend
    spacing: float
    bends: Floats  # (knots,)


@storable("encoder")
class Encoder:
    def __init__(self, baseline: pl.DataFrame) -> None:
        self._curves: dict[str, Curve] = {}
        self._known: dict[str, list[str]] = {}
        for column in baseline:
            if column.name in SIGNS:
                self._curves[column.name] = _rising_curve(SIGNS[column.name].ordinary)
            elif column.dtype == pl.String:
                counts = column.rename("value").fill_null("").value_counts()
                ranked = counts.sort(-pl.col("count").cast(pl.Int64), "value")
                self._known[column.name] = ranked["value"][:_KNOWN].to_list()
            else:
                self._curves[column.name] = _fit_curve(column.fill_null(0).to_numpy())

    @property
    def axes(self) -> list[str]:
        """The column behind each axis of a point."""
        hot = (name for name, known in self._known.items() for _ in range(len(known) + 2))
        return [*self._curves, *hot]

    def box(self, ranges: Mapping[str, Sequence[float]]) -> tuple[Floats, Floats]:
        """Ranges of raw numbers as two corners, on the leading axes, which are the numbers'."""
        ends = np.full((len(self._curves), 2), [-np.inf, np.inf])
        for side, (name, curve) in zip(ends, self._curves.items(), strict=True):
            if name in ranges:
                side[:] = ranges[name]
                _bend(curve, side)
        return ends[:, 0], ends[:, 1]

    def encode(self, records: pl.DataFrame) -> Floats:
        """A missing number counts as 0, and a missing category as a value of its own."""
        numbers = np.empty((len(self._curves), len(records)))
        for places, (name, curve) in zip(numbers, self._curves.items(), strict=True):
            column = records[name]
            values = column.fill_null(0) if column.has_nulls() else column
            places[:] = values.to_numpy()
            _bend(curve, places)
        points = np.zeros((len(records), len(self.axes)))
        points[:, : len(numbers)] = numbers.T
        axis = len(numbers)
        for name, known in self._known.items():
            _place_category(records[name].fill_null(""), known, points[:, axis:])
            axis += len(known) + 2
        return points


def _fit_curve(values: Floats) -> Curve:
    sizes = np.abs(values[values != 0])
    # log1p is flat below 1, so fractions are lifted halfway, in orders of magnitude, towards it.
    unit = math.sqrt(min(1.0, np.quantile(sizes, 0.1))) if len(sizes) else 1.0
    logs = np.sort(np.sign(values) * np.log1p(np.abs(values) / unit))
    span = float(logs[-1] - logs[0])
    spacing = max(span, _NARROWEST) / (_KNOTS - 3)
    knots = logs[0] + spacing * (np.arange(_KNOTS) - 1)
    ranks = np.searchsorted(logs, knots - spacing / 2) + np.searchsorted(logs, knots + spacing / 2)
    bends = _RANK * ndtri((ranks + 1) / (2 * len(logs) + 2))
    curve = Curve(
        unit, -math.inf, _RANGE / max(span, _LEAST_RANGE), float(knots[0]), spacing, bends
    )
    # The median goes to the origin, which is where the subspace member's subspaces meet.
    median = np.array([np.median(values)])
    _bend(curve, median)
    return curve._replace(bends=bends - median)


def _rising_curve(ceiling: float) -> Curve:
    """For a sign of attack, only a rise above the ordinary matters."""
    bends = np.full(2, -_SURGE * math.log1p(ceiling))
    return Curve(1.0, float(ceiling), _SURGE, 0.0, math.inf, bends)


@jit
def _bend(curve: Curve, values: Floats) -> None:
    """Replace each value by its place."""
    last, place = math.nan, 0.0
    for row in range(len(values)):
        value = max(values[row], curve.least)
        if value != last:
            last, place = value, _place(curve, value)
        values[row] = place


@step
def _place(curve: Curve, value: float) -> float:
    z = math.copysign(math.log(1 + abs(value) / curve.unit), value)
    knots = (z - curve.first) / curve.spacing
    position = min(max(knots, 0.0), len(curve.bends) - 1.0)
    knot = min(int(position), len(curve.bends) - 2)
    left, right = curve.bends[knot], curve.bends[knot + 1]
    place = curve.slope * z + left + (position - knot) * (right - left)
    overshoot = (knots - position) / (len(curve.bends) - 1)
    if overshoot:
        place += math.copysign(_TAIL * math.log1p(abs(overshoot)), overshoot)
    return float(place)


def _place_category(values: pl.Series, known: list[str], points: Floats) -> None:
    """Values without an axis share a circle on two more, each at an angle taken from its text. So
    all are as far from a known value as known ones are apart, and they mostly stay apart too."""
    axes = values.cast(pl.Enum(known), strict=False).to_physical()
    rows = axes.is_not_null().to_numpy()
    points[np.flatnonzero(rows), axes.drop_nulls().to_numpy()] = _HOT
    if axes.has_nulls():
        others = values.filter(axes.is_null())
        circle = np.array([_on_circle(value) for value in others.unique().sort()])
        points[~rows, len(known) : len(known) + 2] = circle[others.rank("dense").to_numpy() - 1]


def _on_circle(value: str) -> tuple[float, float]:
    angle = zlib.crc32(value.encode()) / 2**32 * math.tau
    return _HOT * math.cos(angle), _HOT * math.sin(angle)
