"""The exact nearest of centres that move, come and go.

Centres lie WIDTH to a leaf and leaves WIDTH to a branch, each inside a box. Boxes only grow, and
the index is packed afresh once it has worn. A tie goes to the lower slot, so no answer depends
on the packing, and an index is never saved.
"""

from typing import NamedTuple

import numpy as np

from eddyline.cluster.micro import NONE
from eddyline.kernels.arrays import Floats, Ints, Mask
from eddyline.kernels.distance import put, to_block, to_boxes
from eddyline.kernels.jit import jit, step
from eddyline.kernels.lanes import WIDTH, Lanes, aligned, at_most, first_lane, lane, spread
from eddyline.kernels.neighbours import arrange

_PACKED = 13  # centres in a freshly packed leaf; its other lanes await newcomers
_FULL = (1 << WIDTH) - 1
_ENTRY_WEAR = 64  # an entry loosens the boxes about as much as this many moves
_LEAVES, _WEAR, _LAST = range(3)


class Index(NamedTuple):
    places: Ints  # (slots,) leaf * WIDTH + lane of each slot, or NONE
    slots: Ints  # (leaves * WIDTH,) the slot at each place
    taken: Ints  # (leaves,) a bit for each lane in use
    centres: Floats  # (leaves, features, WIDTH)
    low: Floats  # (blocks, features, WIDTH) the box of each leaf, then of each branch
    high: Floats  # (blocks, features, WIDTH)
    status: Ints  # (3,) leaves in use, wear since packing, the leaf that last changed


def build_index(centres: Floats, members: Mask) -> Index:
    """An index with room for every row of `centres`, that holds `members`."""
    slots, features = centres.shape
    leaves = -(-slots // _PACKED)
    branches = -(-leaves // WIDTH)
    boxes = (branches + -(-branches // WIDTH), features, WIDTH)
    index = Index(
        places=np.where(members, 0, NONE),
        slots=np.zeros(leaves * WIDTH, np.int64),
        taken=np.zeros(leaves, np.int64),
        centres=aligned((leaves, features, WIDTH)),
        low=aligned(boxes),
        high=aligned(boxes),
        status=np.zeros(3, np.int64),
    )
    pack(index, centres)
    return index


@step
def nearest(index: Index, point: Floats, limit: float, barred: Mask) -> tuple[int, float]:
    """The nearest slot that is not barred and its squared distance, or NONE and `limit` if
    that would be over `limit`. The leaf that last changed sets the first bound."""
    leaves, last = index.status[_LEAVES], index.status[_LAST]
    best, limit = _scan(index, last, point, barred, NONE, limit)
    branches = (leaves + WIDTH - 1) // WIDTH if leaves > 1 else 0
    for first in range(0, branches, WIDTH):
        to_branches = spread(0.0)
        if branches > 1:
            to_branches = to_boxes(index.low, index.high, _top(index) + first // WIDTH, point)
        open_branches = _lanes_under(branches - first) & at_most(to_branches, spread(limit))
        while open_branches:
            branch = first + _least(to_branches, open_branches)
            open_branches ^= 1 << (branch - first)
            to_leaves = to_boxes(index.low, index.high, branch, point)
            open_leaves = _lanes_under(leaves - branch * WIDTH) & at_most(to_leaves, spread(limit))
            while open_leaves:
                leaf = branch * WIDTH + _least(to_leaves, open_leaves)
                open_leaves ^= 1 << (leaf % WIDTH)
                if leaf != last:
                    best, limit = _scan(index, leaf, point, barred, best, limit)
                open_leaves &= at_most(to_leaves, spread(limit))
            open_branches &= at_most(to_branches, spread(limit))
    return best, limit


@jit
def neighbour(
    index: Index, slot: int, centres: Floats, limit: float, barred: Mask
) -> tuple[int, float]:
    """`nearest` for the centre in a slot that is not barred, leaving out that slot itself."""
    barred[slot] = True
    other, square = nearest(index, centres[slot], limit, barred)
    barred[slot] = False
    return other, square


@step
def move(index: Index, slot: int, centre: Floats) -> None:
    leaf = index.places[slot] // WIDTH
    put(index.centres, index.places[slot], centre)
    if _widen(index, leaf, centre):
        _widen(index, _top(index) * WIDTH + leaf // WIDTH, centre)
        index.status[_WEAR] += 1
    index.status[_LAST] = leaf


@step
def leave(index: Index, slot: int) -> None:
    leaf, at = divmod(index.places[slot], WIDTH)
    index.taken[leaf] ^= 1 << at
    index.places[slot] = NONE


@jit
def enter(index: Index, slot: int, centres: Floats) -> None:
    """Put a slot in the nearest leaf that has room."""
    leaves = index.status[_LEAVES]
    best, least = leaves, np.inf
    for first in range(0, leaves, WIDTH):
        to_leaves = to_boxes(index.low, index.high, first // WIDTH, centres[slot])
        for leaf in range(first, min(first + WIDTH, leaves)):
            if index.taken[leaf] != _FULL and lane(to_leaves, leaf - first) <= least:
                best, least = leaf, lane(to_leaves, leaf - first)
    _seat(index, slot, best, centres[slot])
    index.status[_WEAR] += _ENTRY_WEAR


@step
def is_worn(index: Index) -> bool:
    return bool(index.status[_WEAR] > _ENTRY_WEAR * (index.status[_LEAVES] + 2) * WIDTH // 4)


@jit
def pack(index: Index, centres: Floats) -> None:
    """Put near centres in the same leaf, and draw the boxes tight."""
    members, count = np.empty(len(centres), np.int64), 0
    for slot in range(len(centres)):
        if index.places[slot] != NONE:
            members[count] = slot
            count += 1
    arrange(centres, members[:count], _PACKED)
    index.taken[:] = 0
    index.status[:] = 0
    for rank in range(count):
        _seat(index, members[rank], rank // _PACKED, centres[members[rank]])
    index.status[_WEAR] = 0


@step
def _seat(index: Index, slot: int, leaf: int, centre: Floats) -> None:
    if leaf == index.status[_LEAVES]:
        index.status[_LEAVES] += 1
        if leaf % WIDTH == 0:
            _empty(index, _top(index) * WIDTH + leaf // WIDTH)
    if not index.taken[leaf]:
        _empty(index, leaf)
    at = first_lane(~index.taken[leaf])
    index.taken[leaf] |= 1 << at
    index.places[slot] = leaf * WIDTH + at
    index.slots[leaf * WIDTH + at] = slot
    move(index, slot, centre)


@step
def _scan(
    index: Index, leaf: int, point: Floats, barred: Mask, best: int, limit: float
) -> tuple[int, float]:
    squares = to_block(index.centres, leaf, point)
    near = index.taken[leaf] & at_most(squares, spread(limit))
    while near:
        at = first_lane(near)
        near &= near - 1
        slot, square = index.slots[leaf * WIDTH + at], lane(squares, at)
        if not barred[slot] and (square < limit or best == NONE or slot < best):
            best, limit = slot, square
            near &= at_most(squares, spread(limit))
    return best, limit


@step
def _widen(index: Index, box: int, centre: Floats) -> bool:
    """Grow a box to hold `centre`, and say whether it had to."""
    block, at = divmod(box, WIDTH)
    grown = False
    for feature in range(len(centre)):
        low, high = index.low[block, feature, at], index.high[block, feature, at]
        if centre[feature] < low or centre[feature] > high:
            index.low[block, feature, at] = min(low, centre[feature])
            index.high[block, feature, at] = max(high, centre[feature])
            grown = True
    return grown


@step
def _empty(index: Index, box: int) -> None:
    block, at = divmod(box, WIDTH)
    for feature in range(index.low.shape[1]):
        index.low[block, feature, at], index.high[block, feature, at] = np.inf, -np.inf


@step
def _top(index: Index) -> int:
    """The first block of branch boxes."""
    return (len(index.taken) + WIDTH - 1) // WIDTH


@step
def _lanes_under(count: int) -> int:
    return (1 << min(count, WIDTH)) - 1


@step
def _least(values: Lanes, among: int) -> int:
    least = first_lane(among)
    while among:
        if lane(values, first_lane(among)) < lane(values, least):
            least = first_lane(among)
        among &= among - 1
    return int(least)
