"""Trusted micro-clusters, frozen where they were trusted so that nothing can drag them along."""

from typing import NamedTuple

import numpy as np

from eddyline.archive import storable
from eddyline.cluster import CDBDStream
from eddyline.kernels.arrays import Floats, Ints, Mask
from eddyline.kernels.jit import jit

BASELINE_ANCHORS = 512
_FINEST_RADIUS = 0.125


@storable("anchors")
class Anchors(NamedTuple):
    centres: Floats  # (anchors, axes)
    weights: Floats  # (anchors,) trusted records behind each, at least 1


def folded(points: Floats, rows: Ints, kept: Mask) -> Floats:
    """Some rows on the `kept` axes, and one more for the length along all the rest. That keeps
    every distance to a point which is 0 on the rest, as normal traffic is on a third of them."""
    result = np.empty((len(rows), np.count_nonzero(kept) + 1))
    _fold(points, rows, kept.nonzero()[0], (~kept).nonzero()[0], result)
    return result


@jit
def _fold(points: Floats, rows: Ints, kept: Ints, rest: Ints, result: Floats) -> None:
    for place in range(len(rows)):
        point, square = points[rows[place]], 0.0
        for axis in range(len(kept)):
            result[place, axis] = point[np.uint64(kept[axis])]
        for axis in range(len(rest)):
            square += point[np.uint64(rest[axis])] ** 2
        result[place, -1] = np.sqrt(square)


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
