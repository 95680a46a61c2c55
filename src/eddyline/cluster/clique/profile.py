"""The five steps run over the counts, and the queries that their result answers."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eddyline.cluster.clique.cells import Cells, count_cells
from eddyline.cluster.clique.counts import Counts
from eddyline.cluster.clique.grid import Codes, Grid, locate
from eddyline.cluster.clique.matching import Region, match, matcher
from eddyline.cluster.clique.regions import connect
from eddyline.cluster.clique.search import Search, Subspace
from eddyline.cluster.clique.selection import region_of, select
from eddyline.kernels.arrays import Floats, Ints
from eddyline.kernels.jit import jit
from eddyline.kernels.threads import in_chunks

_EXCEPTIONS = 0.02  # the most weight that a nearly constant column has outside its one interval


class Profile:
    def __init__(self, counts: Counts, search: Search) -> None:
        cells = count_cells(counts)
        self.grid = cells.grid
        axes = search.axes(cells)
        # Every subset of the nearly constant columns is dense, so they stay out of the search.
        flat = [axis for axis in axes if _is_flat(axis, search.density)]
        subspaces = search.climb(cells, [a for a in axes if not _is_flat(a, search.density)])
        self.regions = select(cells, subspaces, search.density)
        if flat and not self.regions:
            self.regions = select(cells, [_intersection(cells, flat)], search.density)
        self._subspaces = [subspace._replace(member=np.empty(0)) for subspace in subspaces + flat]
        self._matcher = matcher(self.regions)
        self._surprise = _surprise(cells)
        self._categorical = counts.layout.categorical

    def all_regions(self) -> list[Region]:
        return [region_of(one, units) for one in self._subspaces for units in connect(one.units)]

    def predict(self, points: Floats) -> Ints:
        return self._each(points, np.int64, lambda _, codes: match(self._matcher, codes)[0])

    def score(self, points: Floats) -> Floats:
        def scores(part: Floats, codes: Codes) -> Floats:
            total = match(self._matcher, codes)[1].astype(np.float64)
            _add_surprise(self.grid, self._surprise, self._scales, part, codes, total)
            return total

        return self._each(points, np.float64, scores)

    @cached_property
    def _scales(self) -> Floats:
        """The length that counts as one interval beyond each column's range."""
        grid = self.grid
        widths = np.where(grid.discrete, 0, (grid.high - grid.low) / grid.sizes)
        widths[widths <= 0] = np.median(widths[widths > 0]) if widths.any() else 1.0
        return np.where(self._categorical, np.inf, np.maximum(widths, 1e-200))

    def _each(
        self, points: Floats, dtype: type, answer: Callable[[Floats, Codes], NDArray[Any]]
    ) -> NDArray[Any]:
        answers: NDArray[Any] = np.empty(len(points), dtype)

        def work(part: slice) -> None:
            answers[part] = answer(points[part], locate(self.grid, points[part]))

        in_chunks(work, len(points), 16_384)
        return answers


def _is_flat(axis: Subspace, density: float) -> bool:
    return len(axis.units) == 1 and axis.sameness >= 1 - min(density, _EXCEPTIONS)


def _intersection(cells: Cells, axes: list[Subspace]) -> Subspace:
    """The one unit that the flat columns have in common."""
    outside = np.any([axis.member for axis in axes], axis=0)
    share = np.array([max(cells.weights[~outside].sum() / cells.total, np.finfo(float).tiny)])
    columns, units = tuple(axis.columns[0] for axis in axes), np.hstack([a.units for a in axes])
    return Subspace(columns, units, share, share, 1.0, outside.astype(np.uint8))


def _surprise(cells: Cells) -> Floats:
    """For each code of each column, the log of how much rarer it is than the commonest."""
    starts = cells.grid.starts
    weights = cells.weights.repeat(len(starts) - 1) * (cells.rows / cells.total)
    logs = np.log1p(np.bincount((cells.codes + starts[:-1]).ravel(), weights, starts[-1]))
    return np.maximum.reduceat(logs, starts[:-1]).repeat(np.diff(starts)) - logs


@jit
def _add_surprise(
    grid: Grid, surprise: Floats, scales: Floats, points: Floats, codes: Codes, scores: Floats
) -> None:
    for row in range(len(points)):
        total = 0.0
        for column in range(points.shape[1]):
            value = points[row, column]
            total += surprise[grid.starts[column] + codes[row, column]]
            beyond = max(grid.low[column] - value, value - grid.high[column])
            if beyond > 0:
                total += np.log1p(beyond / scales[column])
        scores[row] += total
