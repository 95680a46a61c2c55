"""Step 1: cut each column into intervals.

A value's *code* is the number of its column's edges at or below it, so code c is the half-open
interval ``[edges[c - 1], edges[c])``, and codes that differ by one share a face. Two more intervals
lie beyond each end of the range. A category is an interval that holds one float; its edges are
repeated, which leaves FAR codes between it and any other value.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eddyline.archive import storable
from eddyline.kernels.arrays import Floats, Ints, Mask
from eddyline.kernels.jit import jit
from eddyline.kernels.lanes import WIDTH, below, first_lane, load, spread
from eddyline.kernels.threads import in_chunks

Codes = NDArray[np.int32]

FAR = 3  # codes apart: neither neighbours, nor neighbours of neighbours
_PADDING = np.full(WIDTH, np.inf)  # after the last column's edges, so that lanes can load any


class Grid(NamedTuple):
    edges: Floats  # (edges,) each column's, ascending, then infinity: one for each code
    starts: Ints  # (columns + 1,) where each column's edges start
    discrete: Mask  # (columns,) holds categories, or a single value
    sizes: Ints  # (columns,) units in the column; a single value counts as one of the intervals
    low: Floats  # (columns,) the range
    high: Floats


@storable("clique-layout")
class Layout(NamedTuple):
    """The user's wishes for a grid."""

    intervals: int
    categorical: Mask  # (columns,)
    bounds: Floats  # (2, columns) low and high; NaN where the data decides

    def grid(self, points: Floats) -> Grid:
        low, high = np.where(np.isnan(self.bounds), _range(points), self.bounds)
        high = np.maximum(low, high)
        steps = np.arange(1 - FAR, self.intervals + FAR)
        even = low[:, None] + (high - low)[:, None] * steps / self.intervals
        even[:, -FAR] = np.nextafter(high, np.inf)  # the last interval is closed
        edges = list(np.maximum.accumulate(even, axis=1))
        discrete = self.categorical | (low == high)
        sizes = np.full(len(low), self.intervals)
        for column in np.flatnonzero(discrete):
            values = np.unique(points[:, column]) if self.categorical[column] else low[[column]]
            edges[column] = np.column_stack([values, np.nextafter(values, np.inf)]).repeat(FAR)
            sizes[column] = len(values) if len(values) > 1 else self.intervals
        closed = [part for column in edges for part in (column, [np.inf])]
        starts = np.cumsum([0] + [len(column) + 1 for column in edges])
        return Grid(np.concatenate([*closed, _PADDING]), starts, discrete, sizes, low, high)


def locate(grid: Grid, points: Floats) -> Codes:
    """The code of each value, in the shape of `points`."""
    codes = np.empty(points.shape, np.int32)
    in_chunks(lambda part: _locate(grid, points[part], codes[part]), len(points), 16_384)
    return codes


@jit
def _locate(grid: Grid, points: Floats, codes: Codes) -> None:
    """A binary search, until one vector comparison can finish it."""
    for row in range(len(points)):
        for column in range(points.shape[1]):
            value, start = points[row, column], grid.starts[column]
            place, left = start, grid.starts[column + 1] - start
            while left > WIDTH:
                half = left >> 1
                place += half * (grid.edges[np.uint64(place + half - 1)] <= value)
                left -= half
            above = below(spread(value), load(grid.edges, (place,)))
            codes[row, column] = place - start + first_lane(above)


def _range(points: Floats) -> Floats:
    extremes = np.array([points[0], points[0]])
    _widen(extremes[0], extremes[1], points)
    return extremes


@jit
def _widen(low: Floats, high: Floats, points: Floats) -> None:
    """NumPy takes several times as long over the columns of a narrow table."""
    for row in range(len(points)):
        for column in range(points.shape[1]):
            low[column] = min(low[column], points[row, column])
            high[column] = max(high[column], points[row, column])
