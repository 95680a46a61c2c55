"""Rows that are equal bit for bit, found by hashing in one pass."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eddyline.kernels.arrays import Ints
from eddyline.kernels.jit import jit, step

_Words = NDArray[np.unsignedinteger]
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def group_equal_rows(rows: NDArray[Any]) -> tuple[Ints, Ints]:
    """The first row of each group, and the group of each row. Groups are numbered as they appear.

    >>> group_equal_rows(np.array([[5.0], [2.0], [5.0]]))
    (array([0, 1]), array([0, 1, 0]))
    """
    bits = (2 * len(rows) + 1).bit_length()
    firsts, groups = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
    words = rows.view(f"u{rows.itemsize}")
    count = _group(words, np.full(1 << bits, -1), 64 - bits, firsts, groups)
    return firsts[:count], groups


@jit
def _group(rows: _Words, slots: Ints, shift: int, firsts: Ints, groups: Ints) -> int:
    count = 0
    for row in range(len(rows)):
        slot = np.int64(_hash(rows[row]) >> np.uint64(shift))
        while slots[slot] >= 0 and not _equal(rows[firsts[slots[slot]]], rows[row]):
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] < 0:
            slots[slot], firsts[count] = count, row
            count += 1
        groups[row] = slots[slot]
    return count


@step
def _hash(words: _Words) -> np.uint64:
    total = np.uint64(0)
    for place in range(len(words)):  # the terms are independent, so the loop vectorises
        term = np.uint64(words[place]) + np.uint64(place) * _MIXER
        term = (term ^ (term >> np.uint64(32))) * _MIXER
        total += term ^ (term >> np.uint64(32))
    return total * _MIXER


@step
def _equal(a: _Words, b: _Words) -> bool:
    differences = 0
    for place in range(len(a)):
        differences += a[place] != b[place]
    return differences == 0
