"""A radius taken from the data, for models that are given none."""

import math

import numpy as np

from eddyline.kernels.arrays import Floats
from eddyline.kernels.neighbours import build_tree, nearest

SAMPLE = 1024  # distinct rows measured; a model gains little by waiting for more
_DRAWN = 8 * SAMPLE  # rows searched for them
_FEWEST = 8  # distinct rows that can show a blob
_SMALLEST = 1e-150  # its square is still a normal number


def neighbourhood_radius(points: Floats, neighbours: int) -> float:
    """A radius within which most of `points` have `neighbours` others, and blobs are connected.

    It is an upper fence on the distance to the k-th neighbour, so it ignores up to a quarter of
    outliers, and is tight in many dimensions, where distances vary little. Equal rows count once.
    It is positive and scales with the points, but says little until there are some dozens of them.

    >>> line = np.arange(100.0).reshape(-1, 1)
    >>> round(neighbourhood_radius(line, 10), 2)
    5.25
    """
    drawn = _sample(points, _DRAWN)
    distinct = np.unique(drawn, axis=0)
    sample = _sample(distinct, SAMPLE)
    if len(sample) == 1:
        return max(1e-3 * float(np.abs(sample).max()), _SMALLEST) if sample.any() else 1.0
    if len(sample) < _FEWEST:
        return max(float(np.median(_distances(sample, 1))) / 2, _SMALLEST)

    share = len(drawn) / len(points) * len(sample) / len(distinct)
    # Below about log n neighbours, chance gaps cut a blob; above n / 4, they lie in other blobs.
    rank = min(max(neighbours * share, math.log2(len(sample))), len(sample) // 4)
    lower, upper = np.quantile(_distances(sample, math.ceil(rank)), [0.25, 0.75])
    # On a grid the quartiles are equal, and the margin keeps rounding from deciding.
    return max(float(1.05 * upper + 2 * (upper - lower)), _SMALLEST)


def _sample(points: Floats, most: int) -> Floats:
    if len(points) <= most:
        return points
    return points[np.random.default_rng(0).choice(len(points), most, replace=False)]


def _distances(points: Floats, rank: int) -> Floats:
    """From each point to the other that is `rank`-th nearest."""
    points = np.ascontiguousarray(points)
    return nearest(build_tree(points), points, rank + 1)[1][:, rank]
