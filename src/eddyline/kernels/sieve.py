"""A few thousand points in order of their distance from a query, without measuring them all.

In dozens of dimensions a tree prunes little. It is quicker to estimate every distance from dot
products in single precision, a few queries at once, and to err low. The caller draws points in
order of estimate, measures each, and stops at the first estimate that cannot win. So its result
is exact. Coordinates must be under 1e15 in size, and the fewer points are drawn the nearer to the
origin they lie.

A *ticket* is an estimate's bits with the point's number in the lowest. Tickets differ, and order
as their estimates do.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eddyline.kernels.arrays import Floats, Mask
from eddyline.kernels.jit import step
from eddyline.kernels.lanes import WIDTH, Lanes, add_product, aligned, load, maximum, spread, store

QUERIES = 4  # estimated at once
MOST_POINTS = 1 << 11
BEFORE_ALL, NO_MORE = -1, 0x7F000000  # tickets

Singles = NDArray[np.float32]
Tickets = NDArray[np.int32]


class Sieve(NamedTuple):
    terms: Singles  # (features + 1, padded) -2 times each point, then its squared length
    numbers: Tickets  # (2, padded) of all the points, and of the marked; NO_MORE for the others


class Estimates(NamedTuple):
    """Room for one thread's work."""

    queries: Singles  # (QUERIES, features)
    squares: Singles  # (QUERIES, padded)
    bits: Tickets  # the same memory as `squares`


def build_sieve(points: Floats, marked: Mask) -> Sieve:
    count, features = points.shape
    if count > MOST_POINTS:
        raise ValueError(f"A sieve holds up to {MOST_POINTS} points, not {count}.")
    padded = -(-count // (2 * WIDTH)) * 2 * WIDTH
    terms, numbers = aligned((features + 1, padded), np.float32), np.full((2, padded), NO_MORE)
    terms[:-1, :count] = -2 * points.T
    terms[-1, :count] = _lowered((points**2).sum(axis=1), features)
    numbers[0, :count] = np.arange(count)
    numbers[1, np.flatnonzero(marked)] = np.flatnonzero(marked)
    return Sieve(terms, numbers.astype(np.int32))


def room_for(sieve: Sieve) -> Estimates:
    rows, padded = sieve.terms.shape
    squares = np.empty((QUERIES, padded), np.float32)
    return Estimates(np.zeros((QUERIES, rows - 1), np.float32), squares, squares.view(np.int32))


@step
def estimate(sieve: Sieve, queries: Floats, room: Estimates) -> None:
    """Fill `room` for up to QUERIES queries. The sums are spelt out, to keep them in registers."""
    terms, q, features = sieve.terms, room.queries, queries.shape[1]
    for query in range(len(queries)):
        for feature in range(features):
            q[query, feature] = queries[query, feature]
    length0, length1, length2, length3 = _length(q[0]), _length(q[1]), _length(q[2]), _length(q[3])
    for left in range(0, terms.shape[1], 2 * WIDTH):
        right = left + WIDTH
        a, b = load(terms, (features, left)), load(terms, (features, right))
        a0, a1, a2, a3 = a + length0, a + length1, a + length2, a + length3
        b0, b1, b2, b3 = b + length0, b + length1, b + length2, b + length3
        for feature in range(features):
            a, b = load(terms, (feature, left)), load(terms, (feature, right))
            x0, x1 = spread(q[0, feature]), spread(q[1, feature])
            x2, x3 = spread(q[2, feature]), spread(q[3, feature])
            a0, b0 = add_product(a0, a, x0), add_product(b0, b, x0)
            a1, b1 = add_product(a1, a, x1), add_product(b1, b, x1)
            a2, b2 = add_product(a2, a, x2), add_product(b2, b, x2)
            a3, b3 = add_product(a3, a, x3), add_product(b3, b, x3)
        zero = spread(np.float32(0))
        for query, (a, b) in enumerate(((a0, b0), (a1, b1), (a2, b2), (a3, b3))):
            store(room.squares, (query, left), maximum(a, zero))
            store(room.squares, (query, right), maximum(b, zero))


@step
def draw(sieve: Sieve, room: Estimates, query: int, after: int, marked: bool) -> int:
    """The next ticket, of all the points or of the `marked`. It is at least NO_MORE at the end."""
    bits, numbers, lowest = room.bits[query], sieve.numbers[int(marked)], np.uint32(after + 1)
    least = np.uint32(NO_MORE)
    for point in range(len(numbers)):  # earlier tickets wrap round, and so are the largest
        least = min(least, np.uint32(((bits[point] & -MOST_POINTS) | numbers[point]) - lowest))
    return int(least) + int(lowest)


@step
def point_of(ticket: int) -> int:
    return ticket & (MOST_POINTS - 1)


@step
def is_beyond(ticket: int, square: float) -> bool:
    """Whether this and all later tickets are for points at a squared distance over `square`."""
    return ticket >= NO_MORE or bool(np.int32(ticket & -MOST_POINTS).view(np.float32) > square)


@step
def _length(query: Singles) -> Lanes:
    square = 0.0
    for value in query:
        square += np.float64(value) ** 2
    return spread(np.float32(_lowered(square, len(query))))


@step
def _lowered(square: Any, features: int) -> Any:
    """A squared length, less the most that rounding or underflow could add to an estimate."""
    return square * (1 - (features + 8) * 2.0**-23) - 1e-30
