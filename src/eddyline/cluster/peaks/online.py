"""The steps that every row of a stream takes."""

from typing import NamedTuple

import numpy as np

from eddyline.archive import storable
from eddyline.cluster.base import NOISE
from eddyline.cluster.peaks.density import gaussian
from eddyline.cluster.peaks.graph import REACH
from eddyline.cluster.peaks.profile import Profile
from eddyline.kernels.arrays import Floats, Ints
from eddyline.kernels.distance import to_block, to_blocks
from eddyline.kernels.jit import jit, step
from eddyline.kernels.lanes import WIDTH, below, first_lane, lane, load, spread, store

NO_CANDIDATE = -1


@storable("peaks-table")
class Table(NamedTuple):
    """A profile with room to grow. Slots are a multiple of WIDTH, and a free one has no weight."""

    blocks: Floats  # (slots / WIDTH, features, WIDTH)
    weights: Floats  # (slots,)
    rho: Floats  # (slots,) every later row adds to it, kept or not
    radii: Floats  # (slots,)
    reaches: Floats  # (slots,)
    labels: Ints  # (slots,)
    tally: Ints  # (2,) slots in use, and points evicted

    def profile(self) -> Profile:
        """Its arrays, but for the points, are views."""
        size, features = self.tally[0], self.blocks.shape[1]
        points = self.blocks[: -(-size // WIDTH)].transpose(0, 2, 1).copy().reshape(-1, features)
        return Profile(points, self.weights, self.rho, self.radii, self.reaches, self.labels).take(
            slice(size)
        )

    def hold(self, profile: Profile) -> None:
        """Replace the contents by a profile that is no view of them."""
        size, blocks = len(profile.points), to_blocks(profile.points)
        self.blocks[: len(blocks)], self.blocks[len(blocks) :] = blocks, np.inf
        for column, values in zip(self[1:-1], profile[1:], strict=True):
            column[:size], column[size:] = values, 0
        self.tally[0] = size


def new_table(capacity: int, features: int) -> Table:
    blocks = to_blocks(np.full((capacity, features), np.inf))
    slots = len(blocks) * WIDTH
    numbers = np.zeros(slots), np.zeros(slots), np.zeros(slots), np.zeros(slots)
    return Table(blocks, *numbers, np.zeros(slots, np.int64), np.zeros(2, np.int64))


@jit
def learn(
    table: Table,
    points: Floats,
    weights: Floats,
    fades: Floats,
    cutoff: float,
    capacity: int,
    centre_step: float,
) -> tuple[int, int]:
    """Learn rows, each after fading the table by its factor. Stop early at an outlier so dense that
    it may be a new centre. Returns the rows learnt, and that outlier's slot."""
    for row in range(len(points)):
        rho, nearest, square = _meet(table, points[row], weights[row], fades[row], cutoff)
        full = table.tally[0] == capacity
        if square <= ((cutoff / 2) ** 2 if full else 0.0):
            table.weights[nearest] += weights[row]
            slot = nearest
        else:
            label, reach = table.labels[nearest], table.reaches[nearest]
            if square > reach**2:
                label, reach = NOISE, REACH * cutoff
            slot = _lightest(table, capacity) if full else table.tally[0]
            table.tally[int(full)] += 1
            for feature in range(points.shape[1]):
                table.blocks[slot // WIDTH, feature, slot % WIDTH] = points[row, feature]
            table.weights[slot], table.radii[slot], table.labels[slot] = weights[row], 0.0, label
            table.rho[slot], table.reaches[slot] = rho + max(weights[row] - 1, 0.0), reach
        if table.labels[slot] == NOISE and table.rho[slot] > centre_step:
            return row + 1, slot
    return len(points), NO_CANDIDATE


@step
def _meet(
    table: Table, point: Floats, weight: float, fade: float, cutoff: float
) -> tuple[float, int, float]:
    """Fade the kept points and add a row to their densities. Returns the density at the row, the
    slot whose ball is nearest, and the squared tangent to that ball, which is negative inside."""
    densities, nearest, least = spread(0.0), 0, np.inf
    for block in range(-(-table.tally[0] // WIDTH)):
        at = (block * WIDTH,)
        squares = to_block(table.blocks, block, point)
        kernel = gaussian(squares * spread(1 / cutoff**2))
        faded = load(table.weights, at) * spread(fade)
        store(table.weights, at, faded)
        store(table.rho, at, load(table.rho, at) * spread(fade) + kernel * spread(weight))
        densities += kernel * faded

        radii = load(table.radii, at)
        tangents = squares - radii * radii
        closer = below(tangents, spread(least))
        while closer:
            place = first_lane(closer)
            closer &= closer - 1
            if lane(tangents, place) < least:
                nearest, least = block * WIDTH + place, lane(tangents, place)
    rho = 0.0
    for place in range(WIDTH):
        rho += lane(densities, place)
    return rho, nearest, least


@step
def _lightest(table: Table, size: int) -> int:
    """The slot to evict. A centre goes only if there is nothing else."""
    lightest, least = 0, np.inf
    for slot in range(size):
        if table.weights[slot] < least and table.radii[slot] == 0:
            lightest, least = slot, table.weights[slot]
    return lightest
