"""Which cluster a cell is in, and how many intervals away the nearest one is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eddyline.cluster.base import NOISE
from eddyline.cluster.clique.grid import FAR, Codes
from eddyline.cluster.clique.regions import Box
from eddyline.kernels.arrays import Ints
from eddyline.kernels.jit import jit


class Region(NamedTuple):
    """A cluster, in codes."""

    columns: tuple[int, ...]
    boxes: list[Box]
    share: float
    margin: int = 0  # intervals beyond the boxes that still take its label


class Matcher(NamedTuple):
    boxes: Ints  # (boxes, 3) the label, its margin, and where the box's sides end
    sides: Ints  # (sides, 3) a column, with the first and last code inside


def matcher(regions: Sequence[Region]) -> Matcher:
    boxes, sides = [], []
    for label, region in enumerate(regions):
        for box in region.boxes:
            pairs = zip(region.columns, box, strict=True)
            sides += [(column, codes[0], codes[-1]) for column, codes in pairs]
            boxes.append((label, region.margin, len(sides)))
    return Matcher(*(np.array(table, np.int64).reshape(-1, 3) for table in (boxes, sides)))


def match(rules: Matcher, codes: Codes) -> tuple[Codes, Codes]:
    """Each row's label, and its gap to the nearest box along the worst column, up to FAR."""
    labels, gaps = np.full(len(codes), NOISE, np.int32), np.full(len(codes), FAR, np.int32)
    _match(rules, np.ascontiguousarray(codes.T), labels, gaps, np.empty_like(gaps))
    return labels, gaps


@jit
def _match(rules: Matcher, columns: Codes, labels: Codes, nearest: Codes, gaps: Codes) -> None:
    """The loops over rows are innermost and have no branch, so that they vectorise."""
    start = 0
    for label, margin, end in rules.boxes:
        gaps.fill(0)
        for column, first, last in rules.sides[start:end]:
            codes = columns[column]
            for row in range(len(gaps)):
                gaps[row] = max(gaps[row], first - codes[row], codes[row] - last)
        for row in range(len(gaps)):
            gap, held = gaps[row], labels[row]
            wins = (gap <= margin) & ((held == NOISE) | ((gap == 0) & (nearest[row] > 0)))
            labels[row], nearest[row] = label if wins else held, min(nearest[row], gap)
        start = end
