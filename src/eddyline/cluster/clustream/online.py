"""The online stage: a record joins the nearest micro-cluster, or another makes room for it.

Every search measures all the centres. For up to several hundred, that is quicker than any index.
"""

from typing import NamedTuple

import numpy as np

from eddyline.archive import storable
from eddyline.cluster.micro import NONE
from eddyline.cluster.micro.moments import joint_variance, place, pull
from eddyline.kernels.arrays import Floats, Ints
from eddyline.kernels.distance import put, to_block, to_blocks
from eddyline.kernels.jit import jit, step
from eddyline.kernels.lanes import (
    WIDTH,
    aligned,
    at_most,
    first_lane,
    lane,
    load,
    minimum,
    spread,
    store,
)

RECENT = 20.0  # a micro-cluster's recency follows about this much of its latest weight


@storable("clustream-pool")
class Pool(NamedTuple):
    """A *padded* array has infinities after the slots, up to a multiple of WIDTH."""

    centres: Floats  # (slots, features)
    variances: Floats  # (slots,) squared RMS radius
    weights: Floats  # (slots,) 0 in a free slot; those come last
    recency: Floats  # (padded,) a running mean of its latest records' times
    gaps: Floats  # (padded,) for one of any two slots, no more than their squared distance
    heirs: Ints  # (slots,) where each micro-cluster of the last snapshot is now, or NONE


class Finder(NamedTuple):
    blocks: Floats  # (blocks, features, WIDTH) the centres again
    squares: Floats  # (padded,) scratch


def empty_pool(slots: int, features: int) -> Pool:
    recency, gaps = (np.full(slots + -slots % WIDTH, np.inf) for _ in range(2))
    centres, heirs = np.zeros((slots, features)), np.full(slots, NONE)
    return Pool(centres, np.zeros(slots), np.zeros(slots), recency, gaps, heirs)


def finder_for(pool: Pool) -> Finder:
    blocks = to_blocks(np.where(pool.weights[:, None] > 0, pool.centres, np.inf))
    return Finder(blocks, aligned(pool.gaps.shape))


@jit
def learn(
    pool: Pool,
    finder: Finder,
    factor: float,
    lifetime: float,
    points: Floats,
    weights: Floats,
    times: Floats,
) -> None:
    for row in range(len(points)):
        point, weight, now = points[row], weights[row], times[row]
        if weight == 0:
            continue
        slot, square = _nearest(finder, point, NONE)
        if _admits(pool, finder, slot, square, factor):
            _add(pool, finder, slot, point, weight, 0.0, square, now)
            continue
        slot = _make_room(pool, finder, now - lifetime)
        place(pool.centres[slot], point)
        pool.weights[slot], pool.variances[slot], pool.recency[slot] = weight, 0.0, now
        put(finder.blocks, slot, pool.centres[slot])
        pool.gaps[slot] = square  # a centre that has moved since has a lower gap of its own


@step
def _admits(pool: Pool, finder: Finder, slot: int, square: float, factor: float) -> bool:
    """A micro-cluster with no radius reaches as far as its neighbour, once the pool is full."""
    if square == 0 or pool.variances[slot] > 0 or pool.weights[-1] == 0:
        return bool(square <= factor**2 * pool.variances[slot])
    return square <= _nearest(finder, pool.centres[slot], slot)[1]


@step
def _add(
    pool: Pool,
    finder: Finder,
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
        put(finder.blocks, slot, pool.centres[slot])
        pool.gaps[slot] = -np.inf


@step
def _make_room(pool: Pool, finder: Finder, stale: float) -> int:
    """A free slot; or else the stalest, if it is from before `stale`; or else one of the closest
    two, after the other has taken it in."""
    if pool.weights[-1] == 0:
        slot = 0
        while pool.weights[slot]:
            slot += 1
        return slot
    slot, heir = _lowest(pool.recency), NONE
    if pool.recency[slot] >= stale:
        slot, heir, square = _closest(pool, finder)
        if pool.recency[slot] < pool.recency[heir]:
            slot, heir = heir, slot
        weight, variance, time = pool.weights[slot], pool.variances[slot], pool.recency[slot]
        _add(pool, finder, heir, pool.centres[slot], weight, variance, square, time)
    for earlier in range(len(pool.heirs)):
        pool.heirs[earlier] = heir if pool.heirs[earlier] == slot else pool.heirs[earlier]
    return slot


@step
def _closest(pool: Pool, finder: Finder) -> tuple[int, int, float]:
    """The closest two. A gap is made exact when it is lowest, so one that stays so is the least."""
    slot, other, lowest = NONE, NONE, _lowest(pool.gaps)
    while lowest != slot:
        slot = lowest
        other, pool.gaps[slot] = _nearest(finder, pool.centres[slot], slot)
        lowest = _lowest(pool.gaps)
    return min(slot, other), max(slot, other), pool.gaps[slot]


@step
def _nearest(finder: Finder, point: Floats, but: int) -> tuple[int, float]:
    """The nearest slot other than `but`, and its squared distance."""
    for block in range(len(finder.blocks)):
        store(finder.squares, (block * WIDTH,), to_block(finder.blocks, block, point))
    if but != NONE:
        finder.squares[but] = np.inf
    slot = _lowest(finder.squares)
    return slot, finder.squares[slot]


@step
def _lowest(padded: Floats) -> int:
    """The first place of the least value, found with no branch that depends on the values."""
    lanes = spread(np.inf)
    for start in range(0, len(padded), WIDTH):
        lanes = minimum(lanes, load(padded, (start,)))
    least, lowest = np.inf, 0
    for i in range(WIDTH // 2):  # in pairs, which halves the chain of comparisons
        least = min(least, min(lane(lanes, i), lane(lanes, i + WIDTH // 2)))
    for start in range(len(padded) - WIDTH, -1, -WIDTH):
        equal = at_most(load(padded, (start,)), spread(least))
        lowest = start + first_lane(equal) if equal else lowest
    return lowest
