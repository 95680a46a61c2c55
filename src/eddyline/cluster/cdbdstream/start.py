"""Initialisation: each eps-neighbourhood among the first records becomes a micro-cluster."""

import heapq
from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist

from eddyline.cluster.cdbdstream.constraints import Constraints
from eddyline.cluster.cdbdstream.pool import Pool, empty_pool
from eddyline.cluster.cdbdstream.rules import Rules
from eddyline.kernels.arrays import Floats, Ints, Mask


def first_pool(
    points: Floats, weights: Floats, now: float, rules: Rules, constraints: Constraints
) -> Pool:
    """The micro-clusters, heaviest first, however many. `weights` are faded to `now`."""
    pool, count = empty_pool(*points.shape), 0
    radius = min(rules.eps, rules.max_distance)
    for rows in _neighbourhoods(points, weights > 0, radius, constraints, pool.groups):
        seed, total = points[rows[0]], weights[rows].sum()
        shares, offsets = weights[rows] / total, points[rows] - seed
        shift = np.einsum("r,rf->f", shares, offsets)
        pool.centres[count], pool.weights[count] = seed + shift, total
        pool.variances[count] = np.einsum("r,rf->", shares, (offsets - shift) ** 2)
        count += 1
    order = np.argsort(-pool.weights[:count], kind="stable")
    pool = Pool._make(field[order] for field in pool)
    pool.ids[:] = np.arange(count)
    pool.updated[:] = pool.since[:] = now
    pool.potential[:] = pool.weights >= rules.potential
    return pool


def _neighbourhoods(
    points: Floats, left: Mask, radius: float, constraints: Constraints, held: Ints
) -> Iterator[Ints]:
    """The rows for each slot in turn. The earliest row left takes all within `radius` of it,
    but of two that cannot link, only the nearer."""
    constrained, slot = np.zeros(len(points), np.bool_), 0
    while constraints.waiting and constraints.waiting[0] < len(points):
        constrained[heapq.heappop(constraints.waiting)] = True
    while left.any():
        rows = np.flatnonzero(left)
        distances = cdist(points[rows[:1]], points[rows])[0]
        rows = rows[np.argsort(distances, kind="stable")[: np.count_nonzero(distances <= radius)]]
        left[rows] = False
        for row in rows[constrained[rows]].tolist():
            left[row] = constraints.barred(row, held[slot : slot + 1])[0]
            if not left[row]:
                constraints.settle(row, tuple(points[row].tolist()), slot, held)
        yield rows[~left[rows]]
        slot += 1
