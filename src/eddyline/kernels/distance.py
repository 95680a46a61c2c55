"""Squared Euclidean distances. Every form adds the features in order, so all agree to the bit.

A *block* holds WIDTH points feature by feature: point i of a set lies at
``blocks[i // WIDTH, :, i % WIDTH]``. An unused lane holds infinity, and so is near nothing.
"""

import numpy as np

from eddyline.kernels.arrays import Floats
from eddyline.kernels.jit import step
from eddyline.kernels.lanes import WIDTH, Lanes, aligned, load, maximum, spread


def to_blocks(points: Floats) -> Floats:
    """Rows of points as blocks, of shape (blocks, features, WIDTH)."""
    count, features = points.shape
    padded = np.full((-(-count // WIDTH) * WIDTH, features), np.inf)
    padded[:count] = points
    blocks = aligned((len(padded) // WIDTH, features, WIDTH))
    blocks[:] = padded.reshape(-1, WIDTH, features).transpose(0, 2, 1)
    return blocks


@step
def put(blocks: Floats, place: int, point: Floats) -> None:
    """Make `point` the point of the blocks with this number."""
    for feature in range(len(point)):
        blocks[place // WIDTH, feature, place % WIDTH] = point[feature]


@step
def squared_distance(a: Floats, b: Floats) -> float:
    total = 0.0
    for feature in range(len(a)):
        gap = a[feature] - b[feature]
        total += gap * gap
    return total


@step
def to_block(blocks: Floats, block: int, point: Floats) -> Lanes:
    """Squared distances from `point` to the points of one block."""
    total = spread(0.0)
    for feature in range(len(point)):
        gap = load(blocks, (block, feature, 0)) - spread(point[feature])
        total += gap * gap
    return total


@step
def to_boxes(low: Floats, high: Floats, block: int, point: Floats) -> Lanes:
    """Squared distances from `point` to a block of boxes: never more than to a point inside."""
    total = zero = spread(0.0)
    for feature in range(len(point)):
        value = spread(point[feature])
        under = load(low, (block, feature, 0)) - value
        over = value - load(high, (block, feature, 0))
        gap = maximum(maximum(under, over), zero)
        total += gap * gap
    return total
