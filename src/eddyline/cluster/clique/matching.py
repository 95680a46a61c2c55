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


def match(rules: Matcher, codes: Codes) -> tuple[Ints, Ints]:
    """Each row's label, and its gap to the nearest box along the worst column, up to FAR."""
    labels, gaps = np.empty(len(codes), np.int64), np.empty(len(codes), np.int64)
    _match(rules, codes, labels, gaps)
    return labels, gaps


@jit
def _match(rules: Matcher, codes: Codes, labels: Ints, gaps: Ints) -> None:
    boxes, sides = rules
    for row in range(len(codes)):
        label, nearest, start = NOISE, FAR, 0
        for box in range(len(boxes)):
            gap = 0
            for side in range(start, boxes[box, 2]):
                code = codes[row, sides[side, 0]]
                gap = max(gap, sides[side, 1] - code, code - sides[side, 2])
            start, nearest = boxes[box, 2], min(nearest, gap)
            if gap == 0 or (label == NOISE and gap <= boxes[box, 1]):
                label = boxes[box, 0]
            if gap == 0:
                break
        labels[row], gaps[row] = label, nearest
