"""Step 2: find the dense units from the bottom up, as Apriori does."""

import math
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eddyline.archive import storable
from eddyline.cluster.clique.cells import Cells
from eddyline.cluster.clique.grid import FAR, Codes
from eddyline.cluster.clique.pruning import least_kept
from eddyline.kernels.arrays import Floats, Ints, Mask
from eddyline.kernels.jit import jit
from eddyline.kernels.threads import in_chunks

_MOST_CANDIDATES = 10_000_000
_RESOLUTION = 1000  # coverage is encoded in at most this many parts, which bounds the cuts to try


class Subspace(NamedTuple):
    columns: tuple[int, ...]  # ascending
    units: Codes  # (units, dimensions) the dense ones, in order
    shares: Floats  # (units,) of the weight
    expected: Floats  # (units,) the shares, were the columns independent
    sameness: float  # the largest share that one interval of one of the columns has
    member: NDArray[Any]  # (cells,) the unit of each cell, or len(units) where that is not dense


class _Axes(NamedTuple):
    """The subspaces of one dimension, side by side."""

    columns: Ints  # (axes,) ascending
    members: Codes  # (axes, cells)
    marginals: Floats  # (axes, units) their shares, then zeros


_Join = tuple[Subspace, Ints]  # a subspace, and the places of the axes that can extend it


@storable("clique-search")
class Search(NamedTuple):
    density: float
    prune: bool
    max_subspaces: int | None

    def axes(self, cells: Cells) -> list[Subspace]:
        """The subspaces of one dimension."""
        axes, lasts = [], np.diff(cells.grid.starts) - 1 - FAR
        for column, codes in enumerate(cells.codes.T.astype(np.intp, order="C")):
            codes[(codes < FAR) | (codes > lasts[column])] = 0  # outside the bounds
            dense, shares, member = self._dense(cells, codes)
            units, sameness = dense.astype(np.int32)[:, None], shares.max(initial=0)
            axes.append(Subspace((column,), units, shares, shares, sameness, member))
        return axes

    def climb(self, cells: Cells, axes: list[Subspace]) -> list[Subspace]:
        """`axes`, then each subspace of them that has a dense unit and is not pruned."""
        found = level = axes = [axis for axis in axes if len(axis.units)]
        table = _tabulated(axes)
        while joins := _join(level, table.columns):
            parents = np.repeat(np.arange(len(joins)), [len(others) for _, others in joins])
            others = np.concatenate([others for _, others in joins])
            kept = self._survivors(cells, *self._measured(cells, table, joins).T)
            level = [self._extend(cells, joins[parents[i]][0], axes[others[i]]) for i in kept]
            found = found + level
        return found

    def _measured(self, cells: Cells, axes: _Axes, joins: list[_Join]) -> Floats:
        """A row for each candidate, as `_measure` writes it."""
        measures = [np.zeros((len(others), 3)) for _, others in joins]

        def work(part: slice) -> None:
            for (parent, others), out in zip(joins[part], measures[part], strict=True):
                counts = _scratch(len(parent.units), axes.marginals.shape[1])
                own = parent.member.astype(np.int32), parent.expected
                _measure(*own, axes, others, cells.weights, cells.total, self.density, counts, out)

        in_chunks(work, len(joins), 128)
        return np.vstack(measures)

    def _survivors(self, cells: Cells, coverage: Floats, dependence: Floats, units: Floats) -> Ints:
        # Schwarz's criterion takes off the dependence that luck gives so many units.
        interest = dependence - units * math.log(cells.rows) / (2 * cells.rows)
        alive = units > 0
        if self.prune and alive.sum() > 1:
            parts = np.rint(coverage * min(cells.rows, _RESOLUTION)).astype(np.int64)
            # A cluster's stripe across a uniform column covers more than the cluster itself.
            alive &= (parts >= least_kept(parts[alive])) | (interest > 0)
        order = np.lexsort((-coverage, -np.maximum(interest, 0)))
        return np.sort(order[alive[order]][: self.max_subspaces])

    def _extend(self, cells: Cells, parent: Subspace, axis: Subspace) -> Subspace:
        width = len(axis.units)
        pairs = parent.member.astype(np.intp) * width + axis.member + 1
        pairs[(parent.member == len(parent.units)) | (axis.member == width)] = 0
        dense, shares, member = self._dense(cells, pairs)
        old, new = np.divmod(dense - 1, width)
        units = np.hstack([parent.units[old], axis.units[new]])
        expected = parent.expected[old] * axis.shares[new]
        sameness = max(parent.sameness, axis.sameness)
        return Subspace(parent.columns + axis.columns, units, shares, expected, sameness, member)

    def _dense(self, cells: Cells, keys: Ints) -> tuple[Ints, Floats, NDArray[Any]]:
        """The dense keys, their shares, and each cell's place among them. Key 0 is never dense."""
        shares = np.bincount(keys, cells.weights) / cells.total
        dense = np.flatnonzero(shares[1:] > self.density) + 1
        places = np.full(len(shares), len(dense), np.min_scalar_type(len(dense)))
        places[dense] = np.arange(len(dense))
        return dense, shares[dense], places[keys]


def _scratch(units: int, intervals: int) -> Floats:
    if units * intervals > _MOST_CANDIDATES:
        raise ValueError(
            f"One subspace has {units * intervals:,} candidate units, and the most is "
            f"{_MOST_CANDIDATES:,}. Raise density, or lower intervals."
        )
    return np.empty((units + 1, intervals + 1))


def _tabulated(axes: list[Subspace]) -> _Axes:
    marginals = np.zeros((len(axes), max((len(axis.units) for axis in axes), default=0)))
    for marginal, axis in zip(marginals, axes, strict=True):
        marginal[: len(axis.shares)] = axis.shares
    members = np.array([axis.member for axis in axes], np.int32)
    return _Axes(np.array([axis.columns[0] for axis in axes]), members, marginals)


def _join(level: list[Subspace], columns: Ints) -> list[_Join]:
    """Each subspace with the later of `columns` that can extend it: every projection is here."""
    endings: dict[tuple[int, ...], Mask] = defaultdict(lambda: np.zeros(len(columns), bool))
    for subspace in level:
        endings[subspace.columns[:-1]] |= columns == subspace.columns[-1]
    joins = []
    for subspace in level:
        own = subspace.columns
        shared = columns > own[-1]
        for dropped in range(len(own)):
            shared &= endings[own[:dropped] + own[dropped + 1 :]]
        if shared.any():
            joins.append((subspace, np.flatnonzero(shared)))
    return joins


@jit
def _measure(
    member: Codes,
    expected: Floats,
    axes: _Axes,
    others: Ints,
    weights: Floats,
    total: float,
    density: float,
    counts: Floats,
    measures: Floats,
) -> None:
    """For a subspace joined to each of the `others` among the axes, write the coverage of the dense
    units, their deviance from independence and their number. `counts` is scratch."""
    _, members, marginals = axes
    for index, other in enumerate(others):
        counts.fill(0.0)
        for cell in range(len(weights)):
            counts[np.uint32(member[cell]), np.uint32(members[other, cell])] += weights[cell]
        for old in range(len(expected)):
            for new in range(marginals.shape[1]):
                share, independent = counts[old, new] / total, expected[old] * marginals[other, new]
                if share > density and independent > 0:
                    measures[index, 0] += share
                    measures[index, 1] += (
                        share * math.log(share / independent) - share + independent
                    )
                    measures[index, 2] += 1
