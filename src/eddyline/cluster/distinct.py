"""Equal rows as one, so that a fit depends on neither their order nor how weight is written."""

import numpy as np

from eddyline.kernels.arrays import Floats


def collapse(points: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The distinct rows that have weight, in an order set by their values, and their weights."""
    kept = weights > 0
    points = points[kept] + 0.0  # -0.0 becomes 0.0, so that equal rows have equal bytes
    rows = points.view(f"V{points.itemsize * points.shape[1]}").ravel()
    _, first, inverse = np.unique(rows, return_index=True, return_inverse=True)
    return points[first], np.bincount(inverse, weights[kept]).astype(np.float64)
