"""The two searches among nearby points: for each one's parent, and for pairs across a border.

Points are sorted into the leaves of a k-d tree, and a leaf is opened only if its box is near. A
point may be the middle of a ball; its *hollow* is the squared radius, which distances leave out.
"""

from typing import NamedTuple

import numpy as np

from eddyline.kernels.arrays import Floats, Ints
from eddyline.kernels.distance import to_block, to_blocks, to_boxes
from eddyline.kernels.jit import jit, step
from eddyline.kernels.lanes import WIDTH, Lanes, at_most, below, first_lane, lane, load, spread
from eddyline.kernels.neighbours import arrange
from eddyline.kernels.threads import in_chunks


class Leaves(NamedTuple):
    """A *place* counts along the leaves. A *rank* is the caller's row."""

    points: Floats  # (points, features) by rank
    blocks: Floats  # (leaves, features, WIDTH)
    ranks: Floats  # (leaves * WIDTH,) by place; infinite where unused
    hollows: Floats  # (leaves * WIDTH,)
    low: Floats  # (groups, features, WIDTH) the boxes of WIDTH leaves at a time
    high: Floats
    widest: Floats  # (groups * WIDTH,) each leaf's largest hollow


def sort_into_leaves(points: Floats, radii: Floats) -> Leaves:
    order = np.arange(len(points))
    arrange(points, order, WIDTH)
    blocks = to_blocks(points[order])
    hollows = padded(radii[order] ** 2)
    starts = np.arange(0, len(points), WIDTH)
    low, high = (to_blocks(end.reduceat(points[order], starts)) for end in (np.minimum, np.maximum))
    widest = padded(hollows.reshape(-1, WIDTH).max(axis=1))
    return Leaves(points, blocks, padded(order, np.inf), hollows, low, high, widest)


def padded(values: Floats | Ints, filler: float = 0.0) -> Floats:
    """As floats, to a whole number of blocks."""
    return np.append(values, np.full(-len(values) % WIDTH, filler))


def nearest_earlier(leaves: Leaves) -> tuple[Ints, Floats]:
    """Each point's nearest ball of lower rank, the lowest among equals, and the length of the
    tangent. The first has itself, at the largest distance there is."""
    count = len(leaves.points)
    parents, squares = np.zeros(count, np.int64), np.full(count, np.finfo(float).max)
    in_chunks(
        lambda part: _find_parents(leaves, part.start, part.stop, parents, squares), count, 1024
    )
    return parents, np.sqrt(np.maximum(squares, 0))


def saddles(leaves: Leaves, rho: Floats, basins: Ints, cutoff: float) -> Floats:
    """For each two basins, the highest mean density of a pair that joins them within the cut-off;
    0 where there is none."""
    count, found = basins.max() + 1, []

    def work(part: slice) -> None:
        heights = np.zeros((count, count))
        _raise_saddles(leaves, part.start, part.stop, rho, basins, cutoff**2, heights)
        found.append(heights)

    in_chunks(work, len(rho), max(1024, len(rho) // 7))
    highest: Floats = np.max(found, axis=0)
    return np.maximum(highest, highest.T)


@jit
def _find_parents(leaves: Leaves, start: int, stop: int, parents: Ints, squares: Floats) -> None:
    for place in range(start, stop):
        rank, own = int(leaves.ranks[place]), place // WIDTH
        _try_leaf(leaves, own, rank, parents, squares)
        for turn in range(len(leaves.low)):
            group = (own // WIDTH + turn) % len(leaves.low)
            bounds = _to_leaves(leaves, group, rank)
            near = at_most(bounds, spread(squares[rank]))
            while near:
                leaf = first_lane(near)
                near &= near - 1
                if lane(bounds, leaf) <= squares[rank] and group * WIDTH + leaf != own:
                    _try_leaf(leaves, group * WIDTH + leaf, rank, parents, squares)


@step
def _try_leaf(leaves: Leaves, leaf: int, rank: int, parents: Ints, squares: Floats) -> None:
    found, ranks = _to_balls(leaves, leaf, rank), load(leaves.ranks, (leaf * WIDTH,))
    closer = at_most(found, spread(squares[rank])) & below(ranks, spread(rank))
    while closer:
        other = first_lane(closer)
        closer &= closer - 1
        square, parent = lane(found, other), int(lane(ranks, other))
        if square < squares[rank] or (square == squares[rank] and parent < parents[rank]):
            parents[rank], squares[rank] = parent, square


@jit
def _raise_saddles(
    leaves: Leaves, start: int, stop: int, rho: Floats, basins: Ints, limit: float, heights: Floats
) -> None:
    """Each pair is met from its later place."""
    for place in range(start, stop):
        rank, own = int(leaves.ranks[place]), place // WIDTH
        within = spread(limit + leaves.hollows[place])
        for group in range(own // WIDTH + 1):
            near = at_most(_to_leaves(leaves, group, rank), within)
            while near and group * WIDTH + first_lane(near) <= own:
                leaf = group * WIDTH + first_lane(near)
                near &= near - 1
                joined = at_most(_to_balls(leaves, leaf, rank), within)
                while joined:
                    other = int(leaves.ranks[leaf * WIDTH + first_lane(joined)])
                    joined &= joined - 1
                    if basins[other] != basins[rank]:
                        pair = basins[rank], basins[other]
                        heights[pair] = max(heights[pair], (rho[rank] + rho[other]) / 2)


@step
def _to_leaves(leaves: Leaves, group: int, rank: int) -> Lanes:
    boxes = to_boxes(leaves.low, leaves.high, group, leaves.points[rank])
    return boxes - load(leaves.widest, (group * WIDTH,))


@step
def _to_balls(leaves: Leaves, leaf: int, rank: int) -> Lanes:
    middles = to_block(leaves.blocks, leaf, leaves.points[rank])
    return middles - load(leaves.hollows, (leaf * WIDTH,))
