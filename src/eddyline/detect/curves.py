"""The curve that takes a column's numbers to places on an axis.

A number's place is ``slope * z`` plus an interpolation of `bends`, where z is the signed log1p of
the number over `unit`. The bends are normal scores of rank, and open up the parts of the baseline's
range where records crowd. Past its ends the logarithm of the overshoot is added, so that 1,100 is
far from a column that has always read 1,000 give or take 1.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from eddyline.kernels.arrays import Floats
from eddyline.kernels.jit import step

_KNOTS = 128
_RANGE = 2.0  # distance across the baseline's range of logarithms
_LEAST_RANGE = 4 * math.log(2)  # of logarithms, so that the slope does not magnify a steady column
_NARROWEST = 0.01  # range of logarithms for the bends; a constant column counts as this wide
_RANK = 0.4  # distance per standard deviation of rank
_TAIL = 1.5  # distance per factor of e in an overshoot, measured in ranges
_SURGE = 4.0  # distance per factor of e above a sign's ordinary value
_LARGEST = 1e100  # a larger number counts as this

CURVE = np.dtype(
    [
        ("unit", "<f8"),
        ("least", "<f8"),  # a lower number counts as this
        ("slope", "<f8"),
        ("first", "<f8"),  # z at the first bend
        ("spacing", "<f8"),
        ("low", "<f8"),  # the baseline's range
        ("high", "<f8"),
        ("width", "<f8"),  # of that range, and positive
        ("bends", "<f8", _KNOTS),
    ]
)
Curves = NDArray[np.void]
Curve = Any  # one record of `Curves`


def fit_curve(values: Floats) -> Curve:
    values = np.sort(np.clip(values, -_LARGEST, _LARGEST))
    sizes = np.abs(values[values != 0])
    small = float(np.quantile(sizes, 0.1)) if len(sizes) else 1.0
    # log1p is flat below 1, so fractions are lifted halfway, in orders of magnitude, towards it.
    # Around a zero that the values cross, it must be flat, or it would cut them in two.
    unit = small if values[0] < 0 < values[-1] else math.sqrt(min(small, 1.0))
    unit = max(unit, 1 / _LARGEST)  # so that ratios are finite
    logs = np.sign(values) * np.log1p(np.abs(values) / unit)
    tame = _tame(logs)
    values, logs = values[tame], logs[tame]
    width = max(values[-1] - values[0] or (abs(values[0]) + 1) / 4, 1 / _LARGEST)
    span = float(logs[-1] - logs[0])
    slope, spacing = _RANGE / max(span, _LEAST_RANGE), max(span, _NARROWEST) / (_KNOTS - 3)
    knots = logs[0] + spacing * (np.arange(_KNOTS) - 1)
    ranks = np.searchsorted(logs, knots - spacing / 2) + np.searchsorted(logs, knots + spacing / 2)
    bends = _RANK * ndtri((ranks + 1) / (2 * len(logs) + 2))
    # The median goes to the origin, which is where the subspace member's subspaces meet.
    median = logs[len(logs) // 2]
    bends -= slope * median + np.interp(median, knots, bends)
    return unit, -_LARGEST, slope, knots[0], spacing, values[0], values[-1], width, bends


def _tame(logs: Floats) -> slice:
    """All but the wild ones among sorted values, such as a counter's overflow, which would stretch
    the range until nothing stood out. They are few, and past a gap wider than all the rest."""
    few = 1 + len(logs) // 500
    if len(logs) < 50 or logs[few] == logs[-1 - few]:  # what differs from a constant is not wild
        return slice(None)
    gaps = np.flatnonzero(np.diff(logs) > max(logs[-1 - few] - logs[few], _LEAST_RANGE)) + 1
    return slice(gaps[gaps <= few].max(initial=0), gaps[gaps > few].min(initial=len(logs)))


def rising_curve(ordinary: float) -> Curve:
    """For a sign of attack, in which only a rise above the ordinary matters."""
    bends = np.full(_KNOTS, -_SURGE * math.log1p(ordinary))
    return 1.0, ordinary, _SURGE, 0.0, math.inf, -math.inf, math.inf, 1.0, bends


@step
def bounded(curve: Curve, value: float) -> float:
    """The number that `value` counts as. NaN is a missing one, and counts as 0."""
    return float(min(max(0.0 if math.isnan(value) else value, curve.least), _LARGEST))


@step
def place(curve: Curve, value: float) -> float:
    z = _signed_log(value, curve.unit)
    position = min(max((z - curve.first) / curve.spacing, 0.0), _KNOTS - 1.0)
    knot = min(int(position), _KNOTS - 2)
    left, right = curve.bends[knot], curve.bends[knot + 1]
    result = curve.slope * z + left + (position - knot) * (right - left)
    overshoot = value - min(max(value, curve.low), curve.high)
    if overshoot != 0:
        result += _TAIL * _signed_log(overshoot, curve.width)
    return float(result)


@step
def _signed_log(value: float, unit: float) -> float:
    return math.copysign(math.log(1 + abs(value) / unit), value)
