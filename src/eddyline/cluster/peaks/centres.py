"""The centres that stand out in the decision graph."""

import numpy as np

from eddyline.cluster.peaks.graph import Graph, follow, followers
from eddyline.cluster.peaks.nearby import saddles
from eddyline.kernels.arrays import Floats, Ints
from eddyline.kernels.equal_rows import group_equal_rows

FEWEST_ROWS = 6  # that make a cluster
_CANDIDATES = 256  # peaks that are tested
_SHALLOWEST = 0.25  # valley that parts two clusters, as a share of the lower peak
_SIGNIFICANCE = 2.0  # standard errors of that valley's depth
_REMOTE = 3.0  # root-mean-square radii, at which a basin is a cluster however thin


def find_centres(
    graph: Graph, cutoff: float, count: int | None, row_weight: float
) -> tuple[Ints, Ints, Floats]:
    """The centres, densest first, the cluster of each point, and the density at each one's border.

    With a `count` they lead in rho times delta. Without, the leaders are only candidates, and must
    be parted from the rest by a valley. The densest point is always a centre.
    """
    gamma = graph.rho * graph.delta
    if count is None:
        mass, spacing = followers(graph)
        # In many dimensions every delta exceeds the cut-off, but only a centre's its followers'.
        gamma[graph.delta <= np.maximum(cutoff, 1.1 * spacing)] = -1
        gamma[mass < FEWEST_ROWS * row_weight] = -1
    gamma[0] = np.inf
    peaks = np.sort((-gamma).argsort(kind="stable")[: count or _CANDIDATES])
    peaks = peaks[gamma[peaks] >= 0]
    basins = follow(graph.parents, peaks)
    heights = saddles(graph.leaves, graph.rho, basins, cutoff)
    heirs = peaks if count else _heirs(graph, peaks, basins, heights.copy(), row_weight)
    firsts, labels = group_equal_rows(heirs[:, None])
    centres = peaks[firsts]
    borders = np.zeros(len(centres))
    np.maximum.at(borders, labels, np.where(labels[:, None] != labels, heights, 0).max(axis=1))
    return centres, labels[basins], borders


def _heirs(graph: Graph, peaks: Ints, basins: Ints, heights: Floats, row_weight: float) -> Ints:
    """From the lowest peak up, one that does not stand out gives its basin to a neighbour. Returns
    the basin that each ends in: a lesser summit's parent may well lie across a valley."""
    tops, weights = graph.points[peaks], graph.weights / row_weight
    rows = np.bincount(basins, weights)
    squares = np.square(graph.points - tops[basins]).sum(axis=1) + graph.radii**2 / 2
    scatter = np.bincount(basins, weights * squares)
    alive, heirs = np.ones(len(peaks), bool), np.arange(len(peaks))
    for basin, peak in reversed(list(enumerate(peaks))[1:]):
        heights[basin, basin] = 0
        neighbour = np.where(alive, heights[basin], 0).argmax()
        top, saddle = graph.rho[peak] / row_weight, heights[basin, neighbour] / row_weight
        # A density is a count, so its variance is at most itself.
        certain = top - saddle > _SIGNIFICANCE * np.sqrt(top + saddle)
        remote = graph.delta[peak] > _REMOTE * np.sqrt(scatter[basin] / rows[basin])
        if rows[basin] >= FEWEST_ROWS and saddle <= (1 - _SHALLOWEST) * top and (certain or remote):
            continue
        heir = neighbour if saddle else basins[graph.parents[peak]]
        alive[basin], heirs[heirs == basin] = False, heir
        rows[heir] += rows[basin]
        scatter[heir] += scatter[basin] + rows[basin] * np.square(tops[basin] - tops[heir]).sum()
        heights[heir] = heights[:, heir] = np.maximum(heights[heir], heights[basin])
    return heirs
