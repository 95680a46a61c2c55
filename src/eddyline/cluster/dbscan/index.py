"""Finding the balls near a point: a k-d tree of their centres, with WIDTH children to a node.

Centres are appended to the leaves, where every search reads them. Each time a RUN of them has come,
they are *packed* into the tree together with the latest before them. How far back that goes follows
the carries of a binary counter, so a centre is packed a logarithmic number of times.

Leaves are numbered first, then the nodes. Node k holds the boxes of numbers ``k * WIDTH`` onwards,
and the last is the root.
"""

import math
import sys

import numpy as np

from eddyline.cluster.dbscan.cover import NONE, Cover, Scratch
from eddyline.kernels.arrays import Floats
from eddyline.kernels.distance import put, to_block, to_blocks, to_boxes
from eddyline.kernels.jit import jit, step
from eddyline.kernels.lanes import WIDTH, aligned, at_most, first_lane, lane, spread
from eddyline.kernels.neighbours import arrange
from eddyline.kernels.union_find import find

RUN = 4 * WIDTH
ALL = sys.maxsize  # as `enough`
_LOOK_BACK = 4  # times the carry; more makes a tighter tree, and packs more


@step
def balls_near(cover: Cover, scratch: Scratch, point: Floats, reach: float) -> int:
    """List in `scratch.near` the balls that come within `reach` of `point`, and count them."""
    return centres_near(cover, scratch, point, reach, reach + cover.header[0].outer / 2, ALL, NONE)


@step
def centres_near(
    cover: Cover, scratch: Scratch, point: Floats, reach: float, most: float, enough: int, own: int
) -> int:
    """As `balls_near`, but only those whose centres are within `most`, and it may stop once it has
    found `enough`. After `find_owners`, `own` may name a cluster whose leaves to pass over."""
    stack, leaves, balls = scratch.stack, len(cover.leaves), cover.header[0].balls
    top = found = 0
    for leaf in range((balls - balls % RUN) // WIDTH, (balls + WIDTH - 1) // WIDTH):
        stack[top] = leaf
        top += 1
    stack[top] = leaves + len(cover.low) - 1
    top += balls >= RUN
    limit = spread(most * most)
    while top and found < enough:
        top -= 1
        node = stack[top]
        if node >= leaves:
            close = at_most(to_boxes(cover.low, cover.high, node - leaves, point), limit)
            while close:
                stack[top] = (node - leaves) * WIDTH + first_lane(close)
                top, close = top + 1, close & (close - 1)
            continue
        owner = NONE if own == NONE else scratch.owners[node]
        if owner == NONE or find(cover.merged, owner) != own:
            squares = to_block(cover.leaves, node, point)
            close = at_most(squares, limit)
            while close:
                place = first_lane(close)
                close &= close - 1
                ball, distance = cover.order[node * WIDTH + place], math.sqrt(lane(squares, place))
                scratch.near[found].ball, scratch.near[found].distance = ball, distance
                found += distance <= reach + cover.balls[ball].radius
    return found


@step
def add_centre(cover: Cover, ball: int, centre: Floats) -> None:
    """When this completes a RUN, `packed` must follow before any search."""
    put(cover.leaves, ball, centre)


def packed(cover: Cover) -> Cover:
    """The cover, with the RUN that has just ended in its tree, and room for the next."""
    balls = int(cover.header[0]["balls"])
    if balls == len(cover.order):
        return indexed(cover)
    _pack(cover, balls - balls % (_LOOK_BACK * (balls & -balls)))
    return cover


def indexed(cover: Cover) -> Cover:
    """The cover with a new index, whose length is a power of two."""
    balls, features = int(cover.header[0]["balls"]), cover.rows.shape[1]
    leaves = max(1 << balls.bit_length(), RUN) // WIDTH
    nodes = math.ceil((leaves - 1) / (WIDTH - 1))
    blocks, low, high = (aligned((count, features, WIDTH)) for count in (leaves, nodes, nodes))
    blocks[:], low[:], high[:] = np.inf, np.inf, -np.inf
    cover = cover._replace(order=np.arange(leaves * WIDTH), leaves=blocks, low=low, high=high)
    _pack(cover, 0)
    return cover


def _pack(cover: Cover, start: int) -> None:
    """Sort the centres from `start` on into their leaves, and fit the boxes of whole RUNs."""
    balls, leaves = int(cover.header[0]["balls"]), len(cover.leaves)
    order = cover.order[start:balls]
    centres, ranks = cover.rows[cover.balls["centre"][order]], np.arange(len(order))
    arrange(centres, ranks, WIDTH)
    order[:] = order[ranks]
    first, end = start // WIDTH, (balls - balls % RUN) // WIDTH
    cover.leaves[first : math.ceil(balls / WIDTH)] = to_blocks(centres[ranks])
    _enclose(cover.leaves[first:end], cover.leaves[first:end], cover.low, cover.high, first)
    while (first := first // WIDTH) < len(cover.low) - 1:  # up to the root, which has no box
        end = math.ceil(end / WIDTH)
        _enclose(cover.low[first:end], cover.high[first:end], cover.low, cover.high, leaves + first)
        first, end = leaves + first, leaves + end


@jit
def _enclose(lows: Floats, highs: Floats, low: Floats, high: Floats, first: int) -> None:
    """Fit the boxes from number `first` on, each to one block of `lows` and `highs`."""
    for block in range(len(lows)):
        node, place = (first + block) // WIDTH, (first + block) % WIDTH
        for feature in range(lows.shape[1]):
            least, most = math.inf, -math.inf
            for inner in range(WIDTH):
                least = min(least, lows[block, feature, inner])
                most = max(most, highs[block, feature, inner])
            low[node, feature, place], high[node, feature, place] = least, most
