"""Centres as running means, and the search for the nearest."""

from typing import NamedTuple

import numpy as np

from eddyline.archive import storable
from eddyline.cluster.base import NOISE
from eddyline.kernels.arrays import Floats, Ints
from eddyline.kernels.distance import to_block
from eddyline.kernels.jit import jit, step
from eddyline.kernels.lanes import WIDTH, below, first_lane, lane, spread


@storable("k-means-centres")
class Centres(NamedTuple):
    blocks: Floats  # (blocks, features, WIDTH): a free place holds infinity
    weights: Floats  # (places,): of the rows that each centre is the mean of; free places come last


@jit
def assign(blocks: Floats, points: Floats, labels: Ints, distances: Floats) -> None:
    for row in range(len(points)):
        labels[row], squared = _nearest(blocks, points[row])
        distances[row] = 0.0 if labels[row] == NOISE else np.sqrt(squared)


@step
def _nearest(blocks: Floats, point: Floats) -> tuple[int, float]:
    nearest, least = NOISE, np.inf
    for block in range(len(blocks)):
        squared = to_block(blocks, block, point)
        nearer = below(squared, spread(least))
        while nearer:
            index = first_lane(nearer)
            nearest, least = block * WIDTH + index, lane(squared, index)
            nearer = below(squared, spread(least))
    return nearest, least


@jit
def absorb(centres: Centres, points: Floats, weights: Floats) -> None:
    """Each row takes a free place, unless it lies on a centre, or else joins the nearest mean."""
    blocks, totals = centres
    for row in range(len(points)):
        if weights[row] == 0:
            continue
        centre, squared = _nearest(blocks, points[row])
        if squared > 0 and totals[-1] == 0:
            centre = 0
            while totals[centre] > 0:
                centre += 1
        mean, free = blocks[centre // WIDTH, :, centre % WIDTH], totals[centre] == 0
        totals[centre] += weights[row]
        share = weights[row] / totals[centre]
        for feature in range(len(mean)):
            value = points[row, feature]
            mean[feature] = value if free else mean[feature] + share * (value - mean[feature])
