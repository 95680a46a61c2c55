"""Equal rows, found by hashing, so that work on them is done once."""

import numpy as np
from numpy.typing import NDArray

from eddyline.kernels.arrays import Floats, Ints
from eddyline.kernels.jit import jit, step

_MIXER = np.uint64(0x9E3779B97F4A7C15)


def distinct_rows(points: Floats) -> tuple[Floats, Ints]:
    """The rows that differ, in order of appearance, and each row's place among them."""
    firsts, places = np.empty((2, len(points)), np.int64)
    table = np.full(1 << (2 * len(points)).bit_length(), -1)
    count = _find(points.view(np.uint64), table, firsts, places)
    return points[firsts[:count]], places


@jit
def _find(bits: NDArray[np.uint64], table: Ints, firsts: Ints, places: Ints) -> int:
    count, mask = 0, len(table) - 1
    for row in range(len(bits)):
        cell = _hash(bits[row]) & mask
        while table[cell] >= 0 and not _equal(bits[row], bits[firsts[table[cell]]]):
            cell = (cell + 1) & mask
        if table[cell] < 0:
            table[cell], firsts[count] = count, row
            count += 1
        places[row] = table[cell]
    return count


@step
def _hash(row: NDArray[np.uint64]) -> int:
    total = np.uint64(0)
    for feature in range(len(row)):  # the terms are independent, so the loop vectorises
        word = (row[feature] + np.uint64(feature)) * _MIXER
        total += (word ^ (word >> np.uint64(32))) * (_MIXER + np.uint64(2 * feature))
    return int(np.int64(total >> np.uint64(33)))


@step
def _equal(a: NDArray[np.uint64], b: NDArray[np.uint64]) -> bool:
    differences = np.uint64(0)
    for feature in range(len(a)):
        differences |= a[feature] ^ b[feature]
    return bool(differences == 0)
