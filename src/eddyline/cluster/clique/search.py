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
from eddyline.kernels.arrays import Floats, Ints
from eddyline.kernels.jit import jit

_MOST_CANDIDATES = 10_000_000
_RESOLUTION = 1000  # coverage is encoded in at most this many parts, which bounds the cuts to try


class Subspace(NamedTuple):
    columns: tuple[int, ...]  # ascending
    units: Codes  # (units, dimensions) the dense ones, in order
    shares: Floats  # (units,) of the weight
    expected: Floats  # (units,) the shares, were the columns independent
    sameness: float  # the largest share that one interval of one of the columns has
    member: NDArray[Any]  # (cells,) the unit of each cell, or len(units) where that is not dense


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
        found = level = [axis for axis in axes if len(axis.units)]
        places = {axis.columns[0]: place for place, axis in enumerate(found)}
        members = np.array([axis.member for axis in found], np.int32)
        marginals = np.zeros((len(found), max((len(axis.units) for axis in found), default=0)))
        for marginal, axis in zip(marginals, found, strict=True):
            marginal[: len(axis.shares)] = axis.shares

        while joins := _join(level):
            measures = []
            for parent, columns in joins:
                measures.append(np.zeros((len(columns), 3)))
                counts = _scratch(len(parent.units), marginals.shape[1])
                others = np.array([places[column] for column in columns])
                table = parent.member.astype(np.int32), parent.expected, members, marginals
                weighing = cells.weights, cells.total, self.density
                _measure(*table, others, *weighing, counts, measures[-1])
            candidates = [(parent, column) for parent, columns in joins for column in columns]
            kept = [candidates[index] for index in self._survivors(cells, *np.vstack(measures).T)]
            level = [self._extend(cells, parent, found[places[column]]) for parent, column in kept]
            found = found + level
        return found

    def _survivors(self, cells: Cells, coverage: Floats, dependence: Floats, units: Floats) -> Ints:
        # Schwarz's criterion takes off the dependence that luck gives so many units.
        interest = dependence - units * math.log(cells.rows) / (2 * cells.rows)
        alive = units > 0
        if self.prune and alive.any():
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


def _join(level: list[Subspace]) -> list[tuple[Subspace, list[int]]]:
    """Each subspace with the later columns that can extend it: every projection must be here."""
    endings = defaultdict(set)
    for subspace in level:
        endings[subspace.columns[:-1]].add(subspace.columns[-1])
    joins = []
    for subspace in level:
        own = subspace.columns
        shared = set.intersection(*(endings[own[:i] + own[i + 1 :]] for i in range(len(own))))
        if columns := sorted(column for column in shared if column > own[-1]):
            joins.append((subspace, columns))
    return joins


@jit
def _measure(
    member: Codes,
    expected: Floats,
    members: Codes,
    marginals: Floats,
    others: Ints,
    weights: Floats,
    total: float,
    density: float,
    counts: Floats,
    measures: Floats,
) -> None:
    """For a subspace joined to each of the `others` among the axes, write the coverage of the dense
    units, their deviance from independence and their number. `counts` is scratch."""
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
