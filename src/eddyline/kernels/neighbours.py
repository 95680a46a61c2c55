"""Exact nearest neighbours among fixed points: a k-d tree with WIDTH children to a node, so that
one vector pass measures all of a node's boxes, or all of a leaf's points."""

from typing import NamedTuple

import numpy as np

from eddyline.archive import storable
from eddyline.kernels.arrays import Floats, Ints
from eddyline.kernels.distance import to_block, to_blocks, to_boxes
from eddyline.kernels.jit import jit, step
from eddyline.kernels.lanes import WIDTH, below, first_lane, lane, spread
from eddyline.kernels.threads import in_chunks

STACK = 16 * WIDTH  # a search keeps under WIDTH entries for each level of the tree
_SPREAD_SAMPLE = 32  # points looked at to choose the feature to split


@storable("tree")
class Tree(NamedTuple):
    """Leaves are numbered first, then the nodes level by level. The last is the root."""

    order: Ints  # (points,) the caller's row at each place in the leaves
    leaves: Floats  # (leaves, features, WIDTH) the points, in blocks
    low: Floats  # (nodes, features, WIDTH) lower corner of each child's box
    high: Floats  # (nodes, features, WIDTH) upper corner
    first_child: Ints  # (nodes,) number of the leaf or node in lane 0


def build_tree(points: Floats) -> Tree:
    order = np.arange(len(points))
    arrange(points, order, WIDTH)
    low = high = points[order]
    leaves = to_blocks(low)
    lows, highs, first_children = [leaves[:0]], [leaves[:0]], [order[:0]]
    first = 0
    while len(low) > WIDTH:
        starts = np.arange(0, len(low), WIDTH)
        low, high = np.minimum.reduceat(low, starts), np.maximum.reduceat(high, starts)
        lows.append(to_blocks(low))
        highs.append(to_blocks(high))
        first_children.append(np.arange(first, first + len(low), WIDTH))
        first += len(low)
    return Tree(order, leaves, np.vstack(lows), np.vstack(highs), np.hstack(first_children))


def nearest(tree: Tree, queries: Floats, k: int = 1) -> tuple[Ints, Floats]:
    """The rows of each query's k nearest points and their distances, nearest first, both of shape
    (queries, k). Where the tree has too few points, the row is -1 and the distance infinite."""
    rows = np.full((len(queries), k), -1)
    squares = np.full((len(queries), k), np.inf)

    def work(part: slice) -> None:
        stack, bounds = np.empty(STACK, np.int64), np.empty(STACK)
        _search_each(tree, queries[part], rows[part], squares[part], stack, bounds)

    if len(tree.order):
        in_chunks(work, len(queries))
    return rows, np.sqrt(squares, out=squares)


@jit
def _search_each(
    tree: Tree, queries: Floats, rows: Ints, squares: Floats, stack: Ints, bounds: Floats
) -> None:
    for query in range(len(queries)):
        search(tree, queries[query], rows[query], squares[query], stack, bounds)


@step
def search(
    tree: Tree, point: Floats, rows: Ints, squares: Floats, stack: Ints, bounds: Floats
) -> None:
    """Improve the sorted neighbours in `rows` and `squares` with the points of a tree that has
    some. `stack` and `bounds` are scratch, of length STACK."""
    leaves = len(tree.leaves)
    stack[0], bounds[0], top = leaves + len(tree.low) - 1, 0.0, 1
    while top:
        top -= 1
        node = stack[top]
        if bounds[top] >= squares[-1]:
            continue
        if node < leaves:
            found = to_block(tree.leaves, node, point)
        else:
            found = to_boxes(tree.low, tree.high, node - leaves, point)
        closer, siblings = below(found, spread(squares[-1])), top
        while closer:
            child = first_lane(closer)
            closer &= closer - 1
            square = lane(found, child)
            if node >= leaves:
                _push(stack, bounds, siblings, top, tree.first_child[node - leaves] + child, square)
                top += 1
            elif square < squares[-1]:
                keep(rows, squares, tree.order[node * WIDTH + child], square)


@step
def _push(stack: Ints, bounds: Floats, siblings: int, top: int, node: int, bound: float) -> None:
    """Stack a node among its siblings, so that the nearest comes off first."""
    while top > siblings and bounds[top - 1] < bound:
        stack[top], bounds[top] = stack[top - 1], bounds[top - 1]
        top -= 1
    stack[top], bounds[top] = node, bound


@step
def keep(rows: Ints, squares: Floats, row: int, square: float) -> None:
    place = len(rows) - 1
    while place and squares[place - 1] > square:
        rows[place], squares[place] = rows[place - 1], squares[place - 1]
        place -= 1
    rows[place], squares[place] = row, square


@jit
def arrange(points: Floats, order: Ints, leaf: int) -> None:
    """Split aligned runs of `order` in half, from the longest down to runs of `leaf` rows."""
    run = leaf
    while run < len(order):
        run *= 2
    while run > leaf:
        for start in range(0, len(order) - run // 2, run):
            part = order[start : start + run]
            _select(points, _widest_feature(points, part), part, run // 2)
        run //= 2


@step
def _widest_feature(points: Floats, rows: Ints) -> int:
    widest, most = 0, -1.0
    sample = rows[:: 1 + len(rows) // (_SPREAD_SAMPLE + 1)]
    for feature in range(points.shape[1]):
        total = squares = 0.0
        for row in sample:
            gap = points[row, feature] - points[rows[0], feature]
            total += gap
            squares += gap * gap
        scatter = squares - total * total / len(sample)
        if scatter > most:
            widest, most = feature, scatter
    return widest


@step
def _select(points: Floats, feature: int, rows: Ints, rank: int) -> None:
    """Hoare's selection: no row before `rank` ends above any row from `rank` on."""
    low, high = 0, len(rows) - 1
    while low < high:
        pivot = points[rows[(low + high) // 2], feature]
        left, right = low, high
        while left <= right:
            while points[rows[left], feature] < pivot:
                left += 1
            while points[rows[right], feature] > pivot:
                right -= 1
            if left <= right:
                rows[left], rows[right] = rows[right], rows[left]
                left += 1
                right -= 1
        if right < rank:
            low = left
        if rank < left:
            high = right
