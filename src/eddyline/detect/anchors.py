"""Trusted micro-clusters, frozen where they were trusted so that nothing can drag them along."""

from typing import NamedTuple

import numpy as np

from eddyline.archive import storable
from eddyline.cluster import CDBDStream
from eddyline.kernels.arrays import Floats, Ints
from eddyline.kernels.neighbours import Tree, build_tree, nearest

BASELINE_ANCHORS = 1024
_FINEST_RADIUS = 0.125
_UNITS = 5  # of weight, over which a distance is averaged


@storable("anchors")
class Anchors(NamedTuple):
    centres: Floats  # (anchors, axes)
    weights: Floats  # (anchors,) trusted records behind each, at least 1
    tree: Tree

    @staticmethod
    def at(centres: Floats, weights: Floats) -> "Anchors":
        return Anchors(centres, weights, build_tree(centres))

    def measure(self, points: Floats) -> tuple[Floats, Ints]:
        """Each point's mean distance to the nearest few units of weight, and its nearest anchor."""
        rows, distances = nearest(self.tree, points, min(_UNITS, len(self.weights)))
        total, wanted = np.zeros(len(points)), np.full(len(points), float(_UNITS))
        for anchor, distance in zip(rows.T, distances.T, strict=True):
            taken = np.minimum(self.weights[anchor], wanted)
            total += taken * distance
            wanted -= taken
        return total / (_UNITS - wanted), rows[:, 0]


def summarise(points: Floats) -> tuple[Floats, Ints]:
    """The centres of the finest micro-clusters that fit the capacity, and each point's own."""
    radius = _FINEST_RADIUS
    while True:
        stream = micro_clusters(radius, BASELINE_ANCHORS, half_life=np.inf)
        ids = stream.absorb(points).ids
        if not stream.evictions_:
            found = stream.micro_clusters_
            return found.centres[np.argsort(found.ids)], np.unique(ids, return_inverse=True)[1]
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
