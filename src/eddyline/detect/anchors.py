"""Trusted micro-clusters, frozen where they were trusted so that nothing can drag them along."""

from typing import NamedTuple

import numpy as np

from eddyline.archive import storable
from eddyline.cluster import CDBDStream
from eddyline.kernels.arrays import Floats, Ints, Mask
from eddyline.kernels.jit import jit
from eddyline.kernels.neighbours import Tree, build_tree, nearest

BASELINE_ANCHORS = 512
_FINEST_RADIUS = 0.125
_UNITS = 5  # of weight, over which a distance is averaged


class Nearness(NamedTuple):
    """Each is (points,)."""

    anchors: Ints  # the nearest
    distances: Floats  # to that
    means: Floats  # the mean distance to the nearest few units of weight


@storable("anchors")
class Anchors(NamedTuple):
    centres: Floats  # (anchors, axes)
    weights: Floats  # (anchors,) trusted records behind each, at least 1
    tree: Tree

    @staticmethod
    def at(centres: Floats, weights: Floats) -> "Anchors":
        return Anchors(centres, weights, build_tree(centres))

    def measure(self, points: Floats) -> Nearness:
        rows, distances = nearest(self.tree, points)
        anchors, nearness = rows[:, 0], distances[:, 0]
        means = nearness.copy()
        if (light := self.weights[anchors] < _UNITS).any():
            rows, distances = nearest(self.tree, points[light], min(_UNITS, len(self.weights)))
            taken = np.diff(np.minimum(self.weights[rows].cumsum(axis=1), _UNITS), prepend=0)
            means[light] = (taken * distances).sum(axis=1) / taken.sum(axis=1)
        return Nearness(anchors, nearness, means)


def folded(points: Floats, kept: Mask) -> Floats:
    """The `kept` axes, and one more for the length along all the rest. That keeps every distance to
    a point which is 0 on the rest, as normal traffic is on a third of the axes."""
    result = np.empty((len(points), kept.sum() + 1))
    _fold(points, np.flatnonzero(kept), np.flatnonzero(~kept), result)
    return result


@jit
def _fold(points: Floats, kept: Ints, rest: Ints, result: Floats) -> None:
    for row in range(len(points)):
        for place, axis in enumerate(kept):
            result[row, place] = points[row, np.uint64(axis)]
        square = 0.0
        for axis in rest:
            square += points[row, np.uint64(axis)] ** 2
        result[row, -1] = np.sqrt(square)


def summarise(points: Floats) -> tuple[Floats, Ints]:
    """The centres of the finest micro-clusters that fit the capacity, and each point's own."""
    radius = _FINEST_RADIUS
    while True:
        stream = micro_clusters(radius, BASELINE_ANCHORS, half_life=np.inf)
        parts = []
        for part in np.array_split(points, -(-len(points) // BASELINE_ANCHORS // 2)):
            parts.append(stream.absorb(part).ids)
            if stream.evictions_:
                break
        else:
            found, own = stream.micro_clusters_, np.unique(np.hstack(parts), return_inverse=True)[1]
            return found.centres[np.argsort(found.ids)], own
        radius *= 1.3


def micro_clusters(radius: float, capacity: int, half_life: float) -> CDBDStream:
    """C-DBDStream's online stage alone. Time is counted in records, and only a full table drops a
    micro-cluster. The cap on distance keeps a heavy one from swallowing a far record."""
    return CDBDStream(
        eps=radius,
        max_distance=radius,
        decay=1 / half_life,
        speed=1,
        xi=0,
        capacity=capacity,
        init_size=0,
        snapshot_every=None,
    )
