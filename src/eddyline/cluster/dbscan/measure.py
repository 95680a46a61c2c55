"""Distances between sites. Bounds take a quick sum; the exact one settles what they leave open."""

import math

from eddyline.cluster.dbscan.cover import Cover
from eddyline.kernels.distance import squared_distance
from eddyline.kernels.jit import step
from eddyline.kernels.lanes import WIDTH, lane, load, spread


@step
def rough_distance(cover: Cover, a: int, b: int) -> float:
    """Summed in lanes, so it may differ from the exact distance by rounding, well within SLACK."""
    rows, total = cover.rows, 0.0
    whole = rows.shape[1] - rows.shape[1] % WIDTH
    if whole:
        sums = spread(0.0)
        for feature in range(0, whole, WIDTH):
            gaps = load(rows, (a, feature)) - load(rows, (b, feature))
            sums += gaps * gaps
        for i in range(0, WIDTH, 4):
            total += (lane(sums, i) + lane(sums, i + 1)) + (lane(sums, i + 2) + lane(sums, i + 3))
    for feature in range(whole, rows.shape[1]):
        gap = rows[a, feature] - rows[b, feature]
        total += gap * gap
    return math.sqrt(total)


@step
def are_neighbours(cover: Cover, a: int, b: int) -> bool:
    header, distance = cover.header[0], rough_distance(cover, a, b)
    if header.inner < distance <= header.outer:
        return bool(squared_distance(cover.rows[a], cover.rows[b]) <= header.limit)
    return bool(distance <= header.inner)
