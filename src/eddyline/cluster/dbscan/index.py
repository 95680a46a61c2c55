"""Finding the balls near a point: an R-tree of their centres, with WIDTH children to a node."""

import math

from eddyline.cluster.dbscan.cover import NONE, Cover, Scratch
from eddyline.kernels.arrays import Floats, Ints
from eddyline.kernels.distance import to_block, to_boxes
from eddyline.kernels.jit import step
from eddyline.kernels.lanes import WIDTH, Lanes, at_most, first_lane, lane, spread
from eddyline.kernels.union_find import find


@step
def balls_near(cover: Cover, scratch: Scratch, point: Floats, reach: float) -> int:
    """List in `scratch.near` the balls that come within `reach` of `point`, and count them."""
    return first_balls_near(cover, scratch, point, reach, len(cover.balls))


@step
def first_balls_near(
    cover: Cover, scratch: Scratch, point: Floats, reach: float, enough: int
) -> int:
    """As `balls_near`, but it may stop once it has found `enough`."""
    most = reach + cover.header[0].outer / 2
    return centres_near(cover, scratch, point, reach, most, enough, NONE)


@step
def centres_near(
    cover: Cover, scratch: Scratch, point: Floats, reach: float, most: float, enough: int, own: int
) -> int:
    """As `first_balls_near`, but only those whose centres are within `most`. After `find_owners`,
    `own` may name a cluster whose leaves are to be passed over."""
    stack, found = scratch.stack, 0
    stack[0] = cover.header[0].root
    top = int(stack[0] != NONE)
    while top and found < enough:
        top -= 1
        node = stack[top]
        leaf, owner = cover.nodes[node].leaf, NONE if own == NONE else scratch.owners[node]
        if owner != NONE and find(cover.merged, owner) == own:
            continue
        if leaf:
            squares = to_block(cover.low, node, point)
        else:
            squares = to_boxes(cover.low, cover.high, node, point)
        close = at_most(squares, spread(most * most))
        while close:
            place = first_lane(close)
            close &= close - 1
            child = cover.children[node, place]
            if leaf:
                distance = math.sqrt(lane(squares, place))
                scratch.near[found].ball, scratch.near[found].distance = child, distance
                found += distance <= reach + cover.balls[child].radius
            else:
                stack[top] = child
                top += 1
    return found


@step
def any_centre_within(cover: Cover, stack: Ints, point: Floats, most: float) -> tuple[int, float]:
    """A ball whose centre is within `most`, or NONE, and the distance to it."""
    stack[0] = cover.header[0].root
    top = int(stack[0] != NONE)
    limit = spread(most * most)
    while top:
        top -= 1
        node = stack[top]
        if cover.nodes[node].leaf:
            squares = to_block(cover.low, node, point)
            if at_most(squares, limit):
                place = _least(squares)
                return cover.children[node, place], math.sqrt(lane(squares, place))
        else:
            close = at_most(to_boxes(cover.low, cover.high, node, point), limit)
            while close:
                stack[top] = cover.children[node, first_lane(close)]
                top, close = top + 1, close & (close - 1)
    return NONE, 0.0


@step
def add_centre(cover: Cover, ball: int, centre: Floats) -> None:
    """Full nodes are split on the way down, so a parent always has room for the new half."""
    header, nodes = cover.header[0], cover.nodes
    if header.root == NONE or nodes[header.root].children == WIDTH:
        old, header.root = header.root, _new_node(cover, int(header.root == NONE))
        if old != NONE:
            nodes[header.root].children = 1
            cover.children[header.root, 0] = old
    node = header.root
    while not nodes[node].leaf:
        place = _least(to_boxes(cover.low, cover.high, node, centre))
        if nodes[cover.children[node, place]].children == WIDTH:
            place = _split(cover, node, place, centre)
        _widen(cover, node, place, centre)
        node = cover.children[node, place]
    _widen(cover, node, _append(cover, node, ball), centre)


@step
def _new_node(cover: Cover, leaf: int) -> int:
    node: int = cover.header[0].nodes
    cover.header[0].nodes += 1
    cover.nodes[node].leaf = leaf
    for place in range(WIDTH):
        _clear(cover, node, place)
    return node


@step
def _least(values: Lanes) -> int:
    """The first lane that holds the least value."""
    least = lane(values, 0)
    for place in range(1, WIDTH):
        least = min(least, lane(values, place))
    first: int = first_lane(at_most(values, spread(least)))
    return first


@step
def _split(cover: Cover, parent: int, place: int, point: Floats) -> int:
    """Move the upper half of a full child to a new one. Returns the place that suits `point`."""
    node = cover.children[parent, place]
    sibling = _new_node(cover, cover.nodes[node].leaf)
    feature = _widest_feature(cover, node)
    low, high = cover.low[node, feature], cover.high[node, feature]
    cut = 0.0
    for last in range(WIDTH - 1, WIDTH // 2 - 1, -1):
        top = last
        for other in range(last):
            if low[other] + high[other] > low[top] + high[top]:
                top = other
        cut = low[top]
        _copy(cover, node, top, sibling, last - WIDTH // 2)
        _copy(cover, node, last, node, top)
        _clear(cover, node, last)
    cover.nodes[node].children = cover.nodes[sibling].children = WIDTH // 2
    added = _append(cover, parent, sibling)
    for half in (place, added):
        _enclose(cover, parent, half)
    return added if point[feature] >= cut else place


@step
def _widest_feature(cover: Cover, node: int) -> int:
    """The feature in which the middles of a full node's boxes vary most."""
    widest, most = 0, 0.0
    for feature in range(cover.low.shape[1]):
        low, high = cover.low[node, feature], cover.high[node, feature]
        total = squares = 0.0
        for place in range(WIDTH):
            gap = low[place] + high[place] - low[0] - high[0]
            total += gap
            squares += gap * gap
        if squares - total * total / WIDTH > most:
            widest, most = feature, squares - total * total / WIDTH
    return widest


@step
def _append(cover: Cover, node: int, child: int) -> int:
    place: int = cover.nodes[node].children
    cover.nodes[node].children += 1
    cover.children[node, place] = child
    return place


@step
def _enclose(cover: Cover, node: int, place: int) -> None:
    """Fit a child's box to what the child holds."""
    child = cover.children[node, place]
    for feature in range(cover.low.shape[1]):
        low, high = math.inf, -math.inf
        for inner in range(WIDTH):
            low = min(low, cover.low[child, feature, inner])
            high = max(high, cover.high[child, feature, inner])
        cover.low[node, feature, place], cover.high[node, feature, place] = low, high


@step
def _widen(cover: Cover, node: int, place: int, point: Floats) -> None:
    for feature in range(len(point)):
        cover.low[node, feature, place] = min(cover.low[node, feature, place], point[feature])
        cover.high[node, feature, place] = max(cover.high[node, feature, place], point[feature])


@step
def _copy(cover: Cover, source: int, place: int, target: int, to: int) -> None:
    cover.children[target, to] = cover.children[source, place]
    for feature in range(cover.low.shape[1]):
        cover.low[target, feature, to] = cover.low[source, feature, place]
        cover.high[target, feature, to] = cover.high[source, feature, place]


@step
def _clear(cover: Cover, node: int, place: int) -> None:
    for feature in range(cover.low.shape[1]):
        cover.low[node, feature, place], cover.high[node, feature, place] = math.inf, -math.inf
