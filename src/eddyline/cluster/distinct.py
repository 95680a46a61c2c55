"""Equal rows as one, so that a fit depends on neither their order nor how weight is written."""

import numpy as np

from eddyline.kernels.arrays import Floats, Ints
from eddyline.kernels.equal_rows import group_equal_rows


def distinct_rows(points: Floats, weights: Floats) -> tuple[Ints, Floats, Ints]:
    """Among the rows that have weight: the first with each value, the total weight of that value,
    and which of the values each of them has."""
    counted = np.flatnonzero(weights)
    firsts, groups = group_equal_rows(points[counted] + 0.0)  # the sum turns -0 into 0
    return counted[firsts], np.bincount(groups, weights[counted]).astype(np.float64), groups


def collapse(points: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The distinct rows that have weight, in an order set by their values, and their weights."""
    rows, totals, _ = distinct_rows(points, weights)
    points = points[rows] + 0.0
    order = points.view(f"V{points.itemsize * points.shape[1]}").ravel().argsort()
    return points[order], totals[order]
