"""Records as points, in a space where a distance means the same in every table.

A number goes through a curve drawn from the baseline. A category is one-hot.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from eddyline.archive import storable
from eddyline.detect.context import SIGNS
from eddyline.detect.context.addresses import Keys, fingerprints
from eddyline.detect.curves import CURVE, Curves, bounded, fit_curve, place, rising_curve
from eddyline.kernels.arrays import Floats, Ints
from eddyline.kernels.jit import jit, step

_HOT = 1.5
MISMATCH = _HOT * math.sqrt(2)  # the distance between two values of a category
_KNOWN = 12  # values of a category with an axis of their own
_BLOCK = 64  # rows filled at a time, so that they stay in the cache


class Encoded(NamedTuple):
    """Some records' features column by column, and their points."""

    numbers: Floats  # (numbers, records) NaN where missing
    keys: Keys  # (categories, records) the fingerprint of each text
    points: Floats  # (records, axes)


@storable("encoder")
class Encoder:
    def __init__(self, baseline: pl.DataFrame, flows: bool = False) -> None:
        """Only in `flows` is a column with the name of a sign taken for one."""
        self.categories = [name for name, dtype in baseline.schema.items() if dtype == pl.String]
        self.numbers = [name for name in baseline.columns if name not in self.categories]
        numbers, keys = self._fields(baseline)
        curves = [
            rising_curve(SIGNS[name].ordinary)
            if flows and name in SIGNS
            else fit_curve(np.nan_to_num(values))
            for name, values in zip(self.numbers, numbers, strict=True)
        ]
        self._curves: Curves = np.array(curves, CURVE)
        known = [_commonest(column) for column in keys]
        self._known: Keys = np.concatenate([np.zeros(0, np.uint64), *known])
        self._counts: Ints = np.array([len(values) for values in known], np.int64)

    @property
    def axes(self) -> list[str]:
        """The column behind each axis of a point. The numbers come first."""
        return [*self.numbers, *np.repeat(self.categories, self._counts + 2).tolist()]

    def encode(self, records: pl.DataFrame) -> Floats:
        """A missing number counts as 0, and a missing category as a value of its own."""
        return self.read(records).points

    def read(self, records: pl.DataFrame) -> Encoded:
        numbers, keys = self._fields(records)
        return Encoded(numbers, keys, self._points(numbers, keys))

    def box(self, ranges: Mapping[str, Sequence[float]]) -> tuple[Floats, Floats]:
        """Ranges of raw numbers as two corners, on the leading axes, which are the numbers'."""
        ends = np.array([ranges.get(name, (-np.inf, np.inf)) for name in self.numbers], np.float64)
        corners = self._points(ends.reshape(-1, 2), np.zeros((len(self.categories), 2), np.uint64))
        low, high = corners[:, : len(self.numbers)]
        return low, high

    def _fields(self, records: pl.DataFrame) -> tuple[Floats, Keys]:
        numbers = np.empty((len(self.numbers), len(records)))
        for values, name in zip(numbers, self.numbers, strict=True):
            values[:] = records.get_column(name).to_numpy()
        keys = np.empty((len(self.categories), len(records)), np.uint64)
        for column, name in zip(keys, self.categories, strict=True):
            column[:] = fingerprints(records.get_column(name))
        return numbers, keys

    def _points(self, numbers: Floats, keys: Keys) -> Floats:
        points = np.empty((keys.shape[1], len(numbers) + len(self._known) + 2 * len(keys)))
        _place(self._curves, self._known, self._counts, numbers, keys, points)
        return points


def _commonest(keys: Keys) -> Keys:
    values, counts = np.unique(keys, return_counts=True)
    return values[np.argsort(-counts, kind="stable")[:_KNOWN]]


@jit
def _place(
    curves: Curves, known: Keys, counts: Ints, numbers: Floats, keys: Keys, points: Floats
) -> None:
    for start in range(0, len(points), _BLOCK):
        block = points[start : start + _BLOCK]
        for axis in range(len(curves)):
            values, last, result = numbers[axis, start:], math.nan, 0.0
            for row in range(len(block)):
                value = bounded(curves[axis], values[row])
                if value != last:
                    last, result = value, place(curves[axis], value)
                block[row, axis] = result
        axis, seen = len(curves), 0
        for column, count in enumerate(counts):
            _place_category(known[seen : seen + count], keys[column, start:], block, axis)
            axis, seen = axis + count + 2, seen + count


@step
def _place_category(known: Keys, keys: Keys, block: Floats, axis: int) -> None:
    """Values without an axis share a circle on two more, each at an angle taken from its text. So
    all are as far from a known value as known ones are apart, and they mostly stay apart too."""
    circle = axis + len(known)
    for row in range(len(block)):
        found = False
        for value in range(len(known)):
            block[row, axis + value] = _HOT * (keys[row] == known[value])
            found |= keys[row] == known[value]
        if found:
            block[row, circle] = block[row, circle + 1] = 0.0
        elif row and keys[row] == keys[row - 1]:
            block[row, circle] = block[row - 1, circle]
            block[row, circle + 1] = block[row - 1, circle + 1]
        else:
            angle = keys[row] / 2.0**64 * math.tau
            block[row, circle] = _HOT * math.cos(angle)
            block[row, circle + 1] = _HOT * math.sin(angle)
