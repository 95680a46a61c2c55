"""Why a record is strange: the columns in which it lies farthest from the trusted records most
like it, each against what is usual there."""

from typing import Any

import numpy as np
import polars as pl

from eddyline.detect.context import SIGNS
from eddyline.detect.encoding import Encoder
from eddyline.detect.incidents.incident import Evidence
from eddyline.detect.incidents.words import Wording
from eddyline.kernels.arrays import Floats, Ints
from eddyline.kernels.neighbours import build_tree, nearest

_ALIKE = 5  # trusted records that a strange one is compared with
_MOST = 3
_MINOR = 0.15  # of the first reason's squared distance
_RARE = 0.005  # of trusted records, at each end of a range


class Explainer:
    def __init__(self, encoder: Encoder, normal: pl.DataFrame, flows: bool) -> None:
        self._normal, self._flows = normal, flows
        self._points = encoder.encode(normal)
        self._tree = build_tree(self._points)
        self._columns, self._column_of_axis = np.unique(encoder.axes, return_inverse=True)

    def columns(self, point: Floats) -> list[str]:
        """The few that set the point apart, the strongest first."""
        gaps = ((self._points[self._alike(point)] - point) ** 2).mean(axis=0)
        blame = np.bincount(self._column_of_axis, gaps)
        order = np.argsort(-blame, kind="stable")[:_MOST]
        return [str(self._columns[i]) for i in order if blame[i] > _MINOR * blame.max()]

    def evidence(self, record: dict[str, Any], point: Floats, sign: str) -> list[Evidence]:
        """The `sign` that names the incident comes first."""
        alike = self._alike(point)
        columns = sorted(self.columns(point), key=lambda column: column != sign)
        return [self._weigh(name, record[name], alike) for name in columns]

    def _alike(self, point: Floats) -> Ints:
        """A record of the warm-up may be among the trusted ones, and is no match for itself."""
        (rows,), (gaps,) = nearest(self._tree, point[None].copy(), min(_ALIKE, len(self._points)))
        alike: Ints = rows[gaps > 0] if gaps.any() else rows
        return alike

    def _weigh(self, column: str, value: Any, alike: Ints) -> Evidence:
        words, normal = Wording(column, self._flows), self._normal[column]
        usual: list[float] | list[str]
        if normal.dtype == pl.String:
            value = value or ""
            usual, text = _usual_category(value, normal.fill_null(""), alike, words)
        else:
            value = value or 0.0
            usual, text = _usual_numbers(value, normal.fill_null(0), alike, words)
        reason = f"{words.statement(value)}; usually {text}"
        return Evidence(column, words.label, value, usual, words.value(value), text, reason)


def _usual_category(
    value: str, normal: pl.Series, alike: Ints, words: Wording
) -> tuple[list[str], str]:
    seen, others = value in normal, normal.gather(alike)
    others = others.filter(others != value)
    commonest = str((others if seen and len(others) else normal).mode().min())
    where = " in records like this" if seen else ", and never this in the baseline"
    return [commonest], words.value(commonest) + where


def _usual_numbers(
    value: float, normal: pl.Series, alike: Ints, words: Wording
) -> tuple[list[float], str]:
    """The range of all trusted records if the value is outside it, and else that of the alike."""
    numbers = normal.to_numpy()
    low = float(np.quantile(numbers, _RARE, method="lower"))
    high = float(np.quantile(numbers, 1 - _RARE, method="higher"))
    if words.is_flow and normal.name in SIGNS:
        high = max(high, SIGNS[normal.name].ordinary)
    where = ""
    if low <= value <= high:
        low, high = float(numbers[alike].min()), float(numbers[alike].max())
        where = " in records like this"
    if words.is_code:
        low = high = float(np.quantile(numbers[alike], 0.5, method="lower"))
    ends = words.value(low), words.value(high)
    if ends[0] == ends[1]:
        return [low, high], ends[0] + where
    if not low <= value <= high:
        return [low, high], (
            f"at most {ends[1]}" if value > high else f"at least {ends[0]}"
        ) + where
    return [low, high], f"{ends[0]} to {ends[1]}{where}"
