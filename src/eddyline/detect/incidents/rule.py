"""A CLIQUE rule for an incident: the grid units that its records occupy, in the subspace of its
reasons, covered by few maximal boxes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from eddyline.archive import storable
from eddyline.cluster.clique.regions import cover
from eddyline.detect.incidents.words import number
from eddyline.kernels.arrays import Floats

_RISING = np.outer(10.0 ** np.arange(-3, 13), [1, 2, 5]).ravel().round(3)
_EDGES = np.concatenate([-_RISING[::-1], [0], _RISING])  # round numbers, in any unit
_MOST_BOXES = 3
_MOST_VALUES = 4


@storable("rule")
class Rule:
    """Reads as a Python condition, in which a missing number counts as 0."""

    def __init__(self, numbers: list[str], categories: list[str]) -> None:
        self.numbers, self._categories = numbers, categories
        self._units: list[int] = []  # occupied, as flat places in the grid

    def add(self, columns: list[Floats]) -> None:
        """Take the values of some records, an array for each of `numbers`."""
        if self.numbers:
            codes = [np.searchsorted(_EDGES, values, side="right") for values in columns]
            occupied = np.bincount(np.ravel_multi_index(codes, self._shape)).nonzero()[0]
            self._units = sorted({*self._units, *occupied.tolist()})

    def describe(self, categories: Mapping[str, list[Any]]) -> str:
        """`categories` has the values that the records took, where those were few."""
        terms = [
            _one_of(name, categories[name])
            for name in self._categories
            if 0 < len(categories.get(name, ())) <= _MOST_VALUES
        ]
        if self.numbers:
            units = np.column_stack(np.unravel_index(self._units, self._shape))
            boxes = cover(units.astype(np.int32))
            if len(boxes) > _MOST_BOXES:
                boxes = [tuple(range(side.min(), side.max() + 1) for side in units.T)]
            texts = [" and ".join(map(_between, self.numbers, box)) for box in boxes]
            terms.append(texts[0] if len(texts) == 1 else f"(({') or ('.join(texts)}))")
        return " and ".join(terms) or "True"

    @property
    def _shape(self) -> tuple[int, ...]:
        return (len(_EDGES) + 1,) * len(self.numbers)


def _between(name: str, codes: range) -> str:
    low = f"{_plain(_EDGES[codes[0] - 1])} <= " if codes[0] else ""
    high = f" < {_plain(_EDGES[codes[-1]])}" if codes[-1] < len(_EDGES) else ""
    return f"{low}{name}{high}" if low or high else "True"


def _one_of(name: str, values: list[Any]) -> str:
    texts = [f"{value:.15g}" if isinstance(value, float) else repr(value) for value in values]
    return f"{name} == {texts[0]}" if len(texts) == 1 else f"{name} in ({', '.join(texts)})"


def _plain(edge: float) -> str:
    return number(edge).replace(",", "_")
