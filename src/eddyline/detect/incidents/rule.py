"""A CLIQUE rule for an incident: the grid units that its records occupy, in the subspace of its
reasons, covered by few maximal boxes."""

from typing import Any

import numpy as np
import polars as pl

from eddyline.archive import storable
from eddyline.cluster.clique.regions import cover
from eddyline.detect.incidents.words import number
from eddyline.kernels.arrays import Floats, Ints

_RISING = np.outer(10.0 ** np.arange(-3, 13), [1, 2, 5]).ravel().round(3)
_EDGES = np.concatenate([-_RISING[::-1], [0], _RISING])  # round numbers, in any unit
_MOST_BOXES = 3
_MOST_VALUES = 4


@storable("rule")
class Rule:
    """A missing number counts as 0, as it does for the detector."""

    def __init__(self, numbers: list[str], categories: list[str]) -> None:
        self._numbers = numbers
        self._units: list[int] = []  # occupied, as flat places in the grid
        self._values: dict[str, list[Any]] = {name: [] for name in categories}  # while few

    def add(self, records: pl.DataFrame, rows: Ints) -> None:
        if self._numbers:
            codes = [_codes(records[name].gather(rows)) for name in self._numbers]
            self._units = np.union1d(self._units, np.ravel_multi_index(codes, self._shape)).tolist()
        for name, values in list(self._values.items()):
            found = records[name].gather(rows).unique(maintain_order=True).head(_MOST_VALUES + 1)
            values += [value for value in found if value not in values]
            if len(values) > _MOST_VALUES:
                del self._values[name]

    def describe(self) -> str:
        terms = [_one_of(name, values) for name, values in self._values.items()]
        if self._numbers:
            units = np.column_stack(np.unravel_index(np.array(self._units, int), self._shape))
            boxes = cover(units.astype(np.int32))
            if len(boxes) > _MOST_BOXES:
                boxes = [tuple(range(side.min(), side.max() + 1) for side in units.T)]
            texts = [" and ".join(map(_between, self._numbers, box)) for box in boxes]
            terms.append(texts[0] if len(texts) == 1 else f"(({') or ('.join(texts)}))")
        return " and ".join(terms) or "True"

    @property
    def _shape(self) -> tuple[int, ...]:
        return (len(_EDGES) + 1,) * len(self._numbers)


def _codes(values: pl.Series) -> Ints:
    numbers: Floats = values.fill_null(0).to_numpy()
    return np.searchsorted(_EDGES, numbers, side="right")


def _between(name: str, codes: range) -> str:
    low = f"{_plain(_EDGES[codes[0] - 1])} <= " if codes[0] else ""
    high = f" < {_plain(_EDGES[codes[-1]])}" if codes[-1] < len(_EDGES) else ""
    return f"{low}{name}{high}" if low or high else "True"


def _one_of(name: str, values: list[Any]) -> str:
    texts = [f"{value:.15g}" if isinstance(value, float) else repr(value) for value in values]
    return f"{name} == {texts[0]}" if len(texts) == 1 else f"{name} in ({', '.join(texts)})"


def _plain(edge: float) -> str:
    return number(edge).replace(",", "_")
