"""CLIQUE by brute force: count every unit of every subspace."""

import math
from collections import Counter
from itertools import combinations

import numpy as np


def intervals_of(points, intervals):
    """The interval of each value: half-open, but for the last."""
    low, high = points.min(axis=0), points.max(axis=0)
    inner = [low + (high - low) * step / intervals for step in range(1, intervals)]
    return sum(points >= edge for edge in inner)


def clusters(points, weights, intervals, density):
    """Each cluster of each subspace, as its columns and the set of rows inside."""
    cells = intervals_of(points, intervals)
    found = set()
    for size in range(1, points.shape[1] + 1):
        for columns in combinations(range(points.shape[1]), size):
            units = [tuple(cell) for cell in cells[:, columns]]
            counts = Counter()
            for unit, weight in zip(units, weights, strict=True):
                counts[unit] += weight
            dense = {unit for unit, count in counts.items() if count / weights.sum() > density}
            for component in components(dense):
                rows = frozenset(row for row, unit in enumerate(units) if unit in component)
                found.add((columns, rows))
    return found


def components(units):
    groups = []
    for unit in units:
        touching = [
            group
            for group in groups
            if any(np.abs(np.subtract(unit, other)).sum() == 1 for other in group)
        ]
        groups = [group for group in groups if group not in touching] + [{unit}.union(*touching)]
    return groups


def least_kept(coverages):
    def length(side):
        mean = math.ceil(sum(side) / len(side)) if side else 0
        return sum(math.log2(max(value, 1)) for value in [mean, *(abs(x - mean) for x in side)])

    def total(cut):
        kept, pruned = [x for x in coverages if x >= cut], [x for x in coverages if x < cut]
        return round(length(kept) + length(pruned), 9)

    return min(sorted(set(coverages)), key=total)
