"""How near a point is to the trusted weight."""

from typing import NamedTuple

import numpy as np

from eddyline.kernels import sieve as sift
from eddyline.kernels.arrays import Floats, Ints, Mask
from eddyline.kernels.distance import squared_distance
from eddyline.kernels.jit import jit, step
from eddyline.kernels.neighbours import keep
from eddyline.kernels.sieve import BEFORE_ALL, QUERIES, Estimates, Sieve

UNITS = 5  # of weight, over which a distance is averaged


class Nearness(NamedTuple):
    """Each is (points,)."""

    anchors: Ints  # the nearest
    means: Floats  # the mean distance to the nearest few units of weight
    cores: Floats  # the distance to the nearest core, or to the nearest anchor if none is a core


class Gauge(NamedTuple):
    centres: Floats  # (anchors, axes)
    weights: Floats  # (anchors,) at least 1
    sieve: Sieve  # of the centres, with the cores marked

    @staticmethod
    def of(centres: Floats, weights: Floats, cores: Mask | None = None) -> "Gauge":
        marked = cores if cores is not None and cores.any() else np.ones(len(weights), bool)
        return Gauge(centres, weights, sift.build_sieve(centres, marked))

    def measure(self, points: Floats) -> Nearness:
        near = Nearness(np.empty(len(points), np.int64), *np.empty((2, len(points))))
        _measure(self, points, sift.room_for(self.sieve), near)
        return near


@jit
def _measure(gauge: Gauge, points: Floats, room: Estimates, near: Nearness) -> None:
    anchors, squares = np.empty(UNITS, np.int64), np.empty(UNITS)
    for row in range(len(points)):
        query = row % QUERIES
        if query == 0:
            sift.estimate(gauge.sieve, points[row : row + QUERIES], room)
        near.means[row] = _mean(gauge, points[row], room, query, anchors, squares)
        near.anchors[row], square = anchors[0], squares[0]
        if gauge.sieve.numbers[1, anchors[0]] != anchors[0]:
            square = _to_core(gauge, points[row], room, query)
        near.cores[row] = np.sqrt(square)


@step
def _mean(
    gauge: Gauge, point: Floats, room: Estimates, query: int, anchors: Ints, squares: Floats
) -> float:
    """Leaves the nearest `anchors` and their squared distances, in order."""
    for place in range(UNITS):
        squares[place] = np.inf
    limit, ticket = np.inf, sift.draw(gauge.sieve, room, query, BEFORE_ALL, False)
    total = units = 0.0
    while not sift.is_beyond(ticket, limit):
        anchor = sift.point_of(ticket)
        ticket = sift.draw(gauge.sieve, room, query, ticket, False)
        square = squared_distance(point, gauge.centres[anchor])
        if square < limit:
            keep(anchors, squares, anchor, square)
            total = units = 0.0
            for place in range(UNITS):
                if units < UNITS and squares[place] < np.inf:
                    taken = min(gauge.weights[anchors[place]], UNITS - units)
                    total, units = total + taken * np.sqrt(squares[place]), units + taken
                    limit = squares[place] if units == UNITS else np.inf
    return total / units


@step
def _to_core(gauge: Gauge, point: Floats, room: Estimates, query: int) -> float:
    least, ticket = np.inf, sift.draw(gauge.sieve, room, query, BEFORE_ALL, True)
    while not sift.is_beyond(ticket, least):
        least = min(least, squared_distance(point, gauge.centres[sift.point_of(ticket)]))
        ticket = sift.draw(gauge.sieve, room, query, ticket, True)
    return least
