"""The fading micro-clusters, each in a slot that it keeps for life."""

from typing import NamedTuple

import numpy as np

from eddyline.archive import storable
from eddyline.cluster.micro import NONE
from eddyline.kernels.arrays import Floats, Ints, Mask


@storable("cdbdstream-pool")
class Pool(NamedTuple):
    ids: Ints  # (slots,) in order of founding; NONE in a free slot
    centres: Floats  # (slots, features)
    variances: Floats  # (slots,) squared RMS radius
    weights: Floats  # (slots,) as they were at `updated`
    updated: Floats  # (slots,) time of the latest record
    since: Floats  # (slots,) time at which it last became an outlier
    potential: Mask  # (slots,) False for an outlier or a free slot
    names: Ints  # (slots,) a cluster id that it alone can offer, given at promotion
    lineages: Ints  # (slots,) the cluster id that it took over from a neighbour, or a new one
    groups: Ints  # (slots,) the group of its constrained records, or NONE


class MicroClusters(NamedTuple):
    """The live micro-clusters, in order of slot."""

    ids: Ints
    slots: Ints
    centres: Floats
    radii: Floats
    weights: Floats  # faded to the present


def empty_pool(slots: int, features: int) -> Pool:
    return Pool(
        ids=np.full(slots, NONE),
        centres=np.zeros((slots, features)),
        variances=np.zeros(slots),
        weights=np.zeros(slots),
        updated=np.zeros(slots),
        since=np.zeros(slots),
        potential=np.zeros(slots, bool),
        names=np.full(slots, NONE),
        lineages=np.full(slots, NONE),
        groups=np.full(slots, NONE),
    )


def enlarged(pool: Pool, slots: int) -> Pool:
    extra = empty_pool(slots - len(pool.ids), pool.centres.shape[1])
    return Pool._make(map(np.concatenate, zip(pool, extra, strict=True)))


def living(pool: Pool, now: float, decay: float) -> tuple[Ints, Pool]:
    """The slots in use, and a copy of them that is faded to `now`."""
    slots = np.flatnonzero(pool.ids != NONE)
    live = Pool._make([field.take(slots, axis=0) for field in pool])
    live.weights[:] *= np.exp2(-decay * (now - live.updated))
    live.updated[:] = now
    return slots, live


def describe(slots: Ints, live: Pool) -> MicroClusters:
    return MicroClusters(live.ids, slots, live.centres, np.sqrt(live.variances), live.weights)
