"""Disjoint sets in one array: ``parent[i] == i`` marks a root."""

from eddyline.kernels.arrays import Ints
from eddyline.kernels.jit import step


@step
def find(parent: Ints, item: int) -> int:
    """The root of `item`'s set. Halves the path on the way."""
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    return item


@step
def union(parent: Ints, a: int, b: int) -> int:
    """Join two sets under the lower of their roots, and return it."""
    a, b = find(parent, a), find(parent, b)
    parent[max(a, b)] = min(a, b)
    return min(a, b)
