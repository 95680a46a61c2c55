"""Snapshots, and what is left of the present when one is subtracted.

In place of the paper's lists of merged ids, which grow without end, each snapshot says which slot
of the next one took in each of its own. The pool's `heirs` do the same for the last.
"""

from typing import NamedTuple

import numpy as np

from eddyline.archive import storable
from eddyline.cluster.clustream.online import Pool
from eddyline.cluster.micro import NONE, pyramid
from eddyline.kernels.arrays import Floats, Ints

_ROUNDING = 1e-9  # of a weight; a smaller remainder is no record


@storable("clustream-snapshot")
class Snapshot(NamedTuple):
    time: float
    centres: Floats  # (slots, features)
    weights: Floats  # (slots,)
    heirs: Ints  # (slots,) in the next snapshot, once there is one; NONE if it was dropped


class MicroClusters(NamedTuple):
    centres: Floats
    weights: Floats


def take_snapshot(snapshots: dict[int, Snapshot], number: int, pool: Pool, time: float) -> None:
    if snapshots:
        snapshots[max(snapshots)].heirs[:] = pool.heirs
    pool.heirs[:] = np.where(pool.weights > 0, np.arange(len(pool.heirs)), NONE)
    snapshots[number] = Snapshot(time, pool.centres.copy(), pool.weights.copy(), pool.heirs.copy())
    gone = pyramid.displaced(number)
    if gone in snapshots:
        heirs = snapshots.pop(gone).heirs
        if before := max((other for other in snapshots if other < gone), default=0):
            snapshots[before].heirs[:] = _follow(snapshots[before].heirs, heirs)


def since(snapshots: dict[int, Snapshot], pool: Pool, time: float) -> MicroClusters:
    """The records that came after the last snapshot up to `time`, or all if there is none."""
    weights, pulls = pool.weights.copy(), np.zeros_like(pool.centres)
    if (first := pyramid.latest(snapshots, time)) is not None:
        old, heirs = snapshots[first], pool.heirs
        for number in sorted(snapshots, reverse=True)[1:]:
            if number >= first:
                heirs = _follow(snapshots[number].heirs, heirs)
        kept = heirs != NONE
        offsets = pool.centres[heirs[kept]] - old.centres[kept]
        np.subtract.at(weights, heirs[kept], old.weights[kept])
        np.add.at(pulls, heirs[kept], old.weights[kept, None] * offsets)
    left = weights > _ROUNDING * pool.weights
    return MicroClusters(pool.centres[left] + pulls[left] / weights[left, None], weights[left])


def _follow(heirs: Ints, onward: Ints) -> Ints:
    return np.where(heirs == NONE, NONE, onward[heirs])
