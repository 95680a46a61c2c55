"""Why a record is strange: the columns in which it lies farthest from the trusted records most
like it, each against what is usual there."""

from typing import Any

import numpy as np
import polars as pl

from eddyline.detect.context import SIGNS
from eddyline.detect.encoding import Encoder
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
        self._encoder = encoder
        self._points = encoder.encode(normal)
        self._tree = build_tree(self._points)
        self._columns, self._column_of_axis = np.unique(encoder.axes, return_inverse=True)

    def columns(self, point: Floats) -> list[str]:
        """The few that set the point apart, the strongest first."""
        gaps = ((self._points[self._alike(point)] - point) ** 2).mean(axis=0)
        blame = np.bincount(self._column_of_axis, gaps)
        order = np.argsort(-blame, kind="stable")[:_MOST]
        return [str(self._columns[i]) for i in order if blame[i] > _MINOR * blame.max()]

    def reasons(self, record: dict[str, Any]) -> list[str]:
        schema = self._normal.schema
        point = self._encoder.encode(pl.DataFrame([{c: record.get(c) for c in schema}], schema))[0]
        alike = self._alike(point)
        return [self._reason(name, record.get(name), alike) for name in self.columns(point)]

    def _alike(self, point: Floats) -> Ints:
        """A record of the warm-up may be among the trusted ones, and is no match for itself."""
        (rows,), (gaps,) = nearest(self._tree, point[None].copy(), min(_ALIKE, len(self._points)))
        alike: Ints = rows[gaps > 0] if gaps.any() else rows
        return alike

    def _reason(self, column: str, value: Any, alike: Ints) -> str:
        words, usual = Wording(column, self._flows), self._normal[column]
        if usual.dtype == pl.String:
            value, usual = value or "", usual.fill_null("")
            against = _against_category(value, usual, usual.gather(alike), words)
        else:
            value, numbers = value or 0.0, usual.fill_null(0).to_numpy()
            ordinary = SIGNS[column].ordinary if column in SIGNS else -np.inf
            against = _against_number(value, numbers, numbers[alike], ordinary, words)
        return f"{words.statement(value)}; {against}"


def _against_category(value: str, usual: pl.Series, alike: pl.Series, words: Wording) -> str:
    if value not in usual:
        return f"not seen in the baseline, where it is usually {words.value(_commonest(usual))}"
    return f"usually {words.value(_commonest(alike))} in records like this"


def _against_number(
    value: float, usual: Floats, alike: Floats, ordinary: float, words: Wording
) -> str:
    low = float(np.quantile(usual, _RARE, method="lower"))
    high = max(float(np.quantile(usual, 1 - _RARE, method="higher")), ordinary)
    if low == high != value:
        return f"usually {words.value(low)}"
    if value > high:
        return f"usually at most {words.value(high)}"
    if value < low:
        return f"usually at least {words.value(low)}"
    typical = float(np.quantile(alike, 0.5, method="lower"))
    return f"usually about {words.value(typical)} in records like this"


def _commonest(values: pl.Series) -> str:
    return str(values.mode().min())
