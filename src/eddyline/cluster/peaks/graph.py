"""The decision graph: each point's density, and its way to a denser point."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import pdist

from eddyline.cluster.peaks.nearby import Leaves, nearest_earlier, sort_into_leaves
from eddyline.kernels.arrays import Floats, Ints
from eddyline.kernels.jit import jit

REACH = 2.0  # cut-offs; the kernel has fallen to 2% there
_SPACINGS = 2.0  # median deltas
_FARTHEST = 6.0  # cut-offs; points further apart add nothing to each other's density
SMALLEST_CUTOFF = 1e-150  # its square is still a normal number
_QUANTILE, _HIGHEST = 0.04, 0.2
_NEIGHBOURS = 8  # that a point of a small set should have within the cut-off
_SAMPLE = 512  # points whose distances give the quantile


class Graph(NamedTuple):
    """Points in order of falling density."""

    points: Floats  # (points, features)
    weights: Floats  # (points,)
    rho: Floats  # (points,)
    radii: Floats  # (points,) of the ball that each stands for; 0 in a batch
    delta: Floats  # (points,) to the parent; for the first, the largest of the others
    parents: Ints  # (points,) the nearest denser point; for the first, itself
    leaves: Leaves


def choose_cutoff(points: Floats) -> float:
    """A low quantile of the distances between `points`, which are distinct."""
    if len(points) == 1:
        return max(1e-3 * float(np.abs(points).max()), SMALLEST_CUTOFF) if points.any() else 1.0
    share = min(max(_QUANTILE, _NEIGHBOURS / len(points)), _HIGHEST)
    if len(points) > _SAMPLE:
        points = points[np.random.default_rng(0).choice(len(points), _SAMPLE, replace=False)]
    distances = pdist(points)
    rank = int(share * len(distances))
    return max(float(np.partition(distances, rank)[rank]), SMALLEST_CUTOFF)


def decision_graph(points: Floats, weights: Floats, rho: Floats, radii: Floats) -> Graph:
    """Of points that are already in order of falling `rho`."""
    leaves = sort_into_leaves(points, radii)
    parents, delta = nearest_earlier(leaves)
    delta[0] = delta[1:].max(initial=0)
    return Graph(points, weights, rho, radii, delta, parents, leaves)


def follow(parents: Ints, roots: Ints) -> Ints:
    """For each point, the place in `roots` of the first root on its way up. Point 0 is a root."""
    places = np.full(len(parents), -1)
    places[roots] = np.arange(len(roots))
    _inherit(parents, places)
    return places


def followers(graph: Graph) -> tuple[Floats, Floats]:
    """The weight of each point with all that follow it, and the followers' mean delta."""
    own = np.column_stack([graph.weights, np.ones(len(graph.delta)), graph.delta])
    below = np.zeros_like(own)
    _gather(graph.parents, own, below)
    return graph.weights + below[:, 0], below[:, 2] / np.maximum(below[:, 1], 1)


def reaches(graph: Graph, groups: Ints, cutoff: float) -> Floats:
    """How far from each point its group extends: further where the median delta is long. A group's
    first point counts as 0, since its delta leads out of the group."""
    _, firsts, sizes = np.unique(groups, return_index=True, return_counts=True)
    gaps = graph.delta.copy()
    gaps[firsts] = 0
    medians = gaps[np.lexsort((gaps, groups))][np.cumsum(sizes) - sizes // 2 - 1]
    return np.clip(_SPACINGS * medians, REACH * cutoff, _FARTHEST * cutoff)[groups]


@jit
def _inherit(parents: Ints, places: Ints) -> None:
    for point in range(len(parents)):
        if places[point] < 0:
            places[point] = places[parents[point]]


@jit
def _gather(parents: Ints, own: Floats, below: Floats) -> None:
    for point in range(len(parents) - 1, 0, -1):
        for column in range(own.shape[1]):
            below[parents[point], column] += own[point, column] + below[point, column]
