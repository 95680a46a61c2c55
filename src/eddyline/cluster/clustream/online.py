"""The online stage: a record joins the nearest micro-cluster, or another makes room for it."""

from typing import NamedTuple

import numpy as np

from eddyline.archive import storable
from eddyline.cluster.micro import index
from eddyline.cluster.micro.index import NONE, Index
from eddyline.cluster.micro.moments import joint_variance, place, pull
from eddyline.cluster.micro.tournament import Tournament, build_tournament, rekey, winner
from eddyline.kernels.arrays import Floats, Ints, Mask
from eddyline.kernels.jit import jit, step

RECENT = 20.0  # a micro-cluster's recency follows about this much of its latest weight


@storable("clustream-pool")
class Pool(NamedTuple):
    centres: Floats  # (slots, features)
    variances: Floats  # (slots,) squared RMS radius
    weights: Floats  # (slots,) 0 in a free slot; those come last
    recency: Floats  # (slots,) a running mean of its latest records' times
    gaps: Tournament  # one of any two slots has a key no more than their squared distance
    heirs: Ints  # (slots,) where each micro-cluster of the last snapshot is now, or NONE


def empty_pool(slots: int, features: int) -> Pool:
    variances, weights, recency = (np.zeros(slots) for _ in range(3))
    centres, heirs = np.zeros((slots, features)), np.full(slots, NONE)
    return Pool(centres, variances, weights, recency, build_tournament(slots), heirs)


@jit
def learn(
    pool: Pool,
    finder: Index,
    factor: float,
    lifetime: float,
    points: Floats,
    weights: Floats,
    times: Floats,
) -> None:
    barred = np.zeros(len(pool.weights), np.bool_)
    for row in range(len(points)):
        point, weight, now = points[row], weights[row], times[row]
        if weight == 0:
            continue
        if index.is_worn(finder):
            index.pack(finder, pool.centres)
        slot, square = index.nearest(finder, point, np.inf, barred)
        if slot != NONE and _admits(pool, finder, slot, square, factor, barred):
            _add(pool, finder, slot, point, weight, 0.0, square, now)
            continue
        slot = _make_room(pool, finder, now - lifetime, barred)
        place(pool.centres[slot], point)
        pool.weights[slot], pool.variances[slot], pool.recency[slot] = weight, 0.0, now
        index.enter(finder, slot, pool.centres)
        rekey(pool.gaps, slot, -np.inf)


@step
def _admits(
    pool: Pool, finder: Index, slot: int, square: float, factor: float, barred: Mask
) -> bool:
    """A micro-cluster with no radius reaches as far as its neighbour, once the pool is full."""
    if square == 0 or pool.variances[slot] > 0 or pool.weights[-1] == 0:
        return bool(square <= factor**2 * pool.variances[slot])
    return square <= index.neighbour(finder, slot, pool.centres, np.inf, barred)[1]


@step
def _add(
    pool: Pool,
    finder: Index,
    slot: int,
    centre: Floats,
    weight: float,
    variance: float,
    square: float,
    time: float,
) -> None:
    """Add a record or a whole micro-cluster, whose centre is a squared distance `square` away."""
    pool.weights[slot] += weight
    share = weight / pool.weights[slot]
    pool.variances[slot] = joint_variance(pool.variances[slot], variance, square, share)
    pool.recency[slot] += min(1.0, max(share, weight / RECENT)) * (time - pool.recency[slot])
    if square > 0:
        pull(pool.centres[slot], centre, share)
        index.move(finder, slot, pool.centres[slot])
        if pool.gaps.keys[slot] > -np.inf:
            rekey(pool.gaps, slot, -np.inf)


@step
def _make_room(pool: Pool, finder: Index, stale: float, barred: Mask) -> int:
    """A free slot; or else the stalest, if it is from before `stale`; or else one of the closest
    two, after the other has taken it in."""
    if pool.weights[-1] == 0:
        return _lowest(pool.weights)
    slot, heir = _lowest(pool.recency), NONE
    if pool.recency[slot] >= stale:
        slot, heir, square = _closest(pool, finder, barred)
        if pool.recency[slot] < pool.recency[heir]:
            slot, heir = heir, slot
        weight, variance, time = pool.weights[slot], pool.variances[slot], pool.recency[slot]
        _add(pool, finder, heir, pool.centres[slot], weight, variance, square, time)
    for earlier in range(len(pool.heirs)):
        pool.heirs[earlier] = heir if pool.heirs[earlier] == slot else pool.heirs[earlier]
    index.leave(finder, slot)
    return slot


@step
def _closest(pool: Pool, finder: Index, barred: Mask) -> tuple[int, int, float]:
    """The closest two. A key is made exact when it wins, so one that wins twice is the least."""
    slot, other, square = NONE, NONE, np.inf
    while winner(pool.gaps) != slot:
        slot = winner(pool.gaps)
        other, square = index.neighbour(finder, slot, pool.centres, np.inf, barred)
        rekey(pool.gaps, slot, square)
    return min(slot, other), max(slot, other), square


@step
def _lowest(values: Floats) -> int:
    lowest, least = 0, values[0]
    for slot in range(len(values)):
        if values[slot] < least:
            lowest, least = slot, values[slot]
    return lowest
