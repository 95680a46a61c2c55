"""CLIQUE finds each cluster again in every projection, and in every column that adds nothing.
This chooses the clusters worth reading: the best subspace first, and then whatever explains rows
that are still left."""

import math

import numpy as np

from eddyline.cluster.clique.cells import Cells
from eddyline.cluster.clique.grid import FAR
from eddyline.cluster.clique.matching import Region, match, matcher
from eddyline.cluster.clique.regions import connect, cover
from eddyline.cluster.clique.search import Subspace


def select(cells: Cells, subspaces: list[Subspace], density: float) -> list[Region]:
    regions = []
    left = cells.weights / cells.total  # of each cell, until a cluster explains it
    for subspace in sorted(subspaces, key=lambda subspace: -_merit(cells, subspace)):
        if left.sum() <= density:
            break
        size = len(subspace.units)
        fresh = np.bincount(subspace.member, left, size)[:size]
        if fresh.sum() <= density:
            continue
        for units in sorted(connect(subspace.units), key=lambda rows: -subspace.shares[rows].sum()):
            share = fresh[units].sum()
            excess = _deviance(share, _log_volume(cells, subspace, len(units)))
            if share > density and excess > _cost(cells, subspace):
                region = _narrowed(cells, region_of(subspace, units))
                gaps = match(matcher([region]), cells.codes)[1]
                rings = np.bincount(gaps, left * (subspace.member == size), FAR) * cells.rows
                # An even background fills the second ring as it does the first. A tail does not.
                regions.append(region._replace(margin=int(rings[1] > 2 * (rings[2] + 1))))
                left[gaps <= regions[-1].margin] = 0
                fresh = np.bincount(subspace.member, left, size)[:size]
    return regions


def region_of(subspace: Subspace, units: list[int]) -> Region:
    share = float(subspace.shares[units].sum())
    return Region(subspace.columns, cover(subspace.units[units]), share)


def _narrowed(cells: Cells, region: Region) -> Region:
    """Without the columns in which every box spans the whole range."""
    telling = [
        axis
        for axis, column in enumerate(region.columns)
        if any(len(box[axis]) < cells.grid.sizes[column] for box in region.boxes)
    ]
    boxes = [tuple(box[axis] for axis in telling) for box in region.boxes]
    return region._replace(columns=tuple(region.columns[axis] for axis in telling), boxes=boxes)


def _merit(cells: Cells, subspace: Subspace) -> float:
    """How concentrated the dense units are, plus how dependent their columns. Columns that seldom
    vary are concentrated wherever one looks, so they earn little for it. The coverage
    keeps out a column that only shaves rows off."""
    coverage = float(subspace.shares.sum())
    concentration = _deviance(coverage, _log_volume(cells, subspace, len(subspace.units)))
    dependence = _deviance(coverage, math.log(subspace.expected.sum()))
    gain = (1 - subspace.sameness) * (concentration - _cost(cells, subspace)) + dependence
    return coverage * gain


def _cost(cells: Cells, subspace: Subspace) -> float:
    """The deviance that luck can give the best of all the units of so many dimensions."""
    return len(subspace.columns) * math.log(cells.grid.sizes.sum()) / cells.rows


def _log_volume(cells: Cells, subspace: Subspace, units: int) -> float:
    return math.log(units) - sum(math.log(cells.grid.sizes[column]) for column in subspace.columns)


def _deviance(share: float, log_expected: float) -> float:
    """Poisson's, in nats a row, of a share above what was expected."""
    expected = math.exp(log_expected)
    return share * (math.log(share) - log_expected - 1) + expected if share > expected else 0.0
