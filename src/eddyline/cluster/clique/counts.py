"""What the model remembers of a stream: weighted rows, from which any grid can be counted.

Counts in fixed units would be lost when the range moves. So rows are held as they come until the
table is full, and only then does one row come to stand for the others in its unit.
"""

from typing import NamedTuple

import numpy as np

from eddyline.archive import storable
from eddyline.cluster.clique.grid import Layout, locate
from eddyline.kernels.arrays import Floats, Ints, Mask
from eddyline.kernels.equal_rows import group_equal_rows

_MEMORY = 20  # half-lives, after which a row no longer holds the range open
_FINENESS = (8, 1)  # parts of an interval within which rows merge; finer ones regrid better


@storable("clique-rows")
class Rows(NamedTuple):
    """Oldest first."""

    points: Floats  # (rows, columns)
    weights: Floats  # (rows,) positive, as of the row's own time
    times: Floats  # (rows,)

    def take(self, which: slice | Ints | Mask) -> "Rows":
        return Rows(*(array[which] for array in self))

    def remembered(self, rate: float) -> "Rows":
        ages = (self.times[-1:] - self.times) * rate
        return self.take(slice(np.count_nonzero(ages > _MEMORY), None))

    def faded(self, rate: float) -> Floats:
        return self.weights * np.exp2((self.times - self.times[-1:]) * rate)


@storable("clique-counts")
class Counts:
    def __init__(self, layout: Layout, rate: float, capacity: int) -> None:
        self.layout, self.rate, self.capacity = layout, rate, capacity
        self.buffer = Rows(np.empty((0, len(layout.categorical))), np.empty(0), np.empty(0))
        self.size = 0  # rows of the buffer in use
        self.evicted = 0
        self.texts: dict[float, str] = {}  # of the categories that came as text

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"buffer": self.buffer.take(slice(self.size))}

    @property
    def rows(self) -> Rows:
        return self.buffer.take(slice(self.size)).remembered(self.rate)

    def start(self, rows: Rows, texts: dict[float, str]) -> None:
        """Count a whole table exactly, even past the capacity."""
        self.texts = texts
        self._append(self._merged(rows, self.capacity) if len(rows.times) > self.capacity else rows)

    def add(self, rows: Rows, texts: dict[float, str]) -> None:
        """Room is made only when a row needs it, so batch sizes make no difference."""
        while len(rows.times):
            if self.size >= self.capacity:
                kept = self._sampled(self._merged(self.rows, self.capacity // 2))
                self.size = 0
                self._append(kept)
                held = set(kept.points[:, self.layout.categorical].ravel().tolist())
                self.texts = {number: self.texts[number] for number in held & self.texts.keys()}
            room = self.capacity - self.size
            self._append(rows.take(slice(room)))
            rows = rows.take(slice(room, None))
        self.texts |= texts

    def _append(self, rows: Rows) -> None:
        end = self.size + len(rows.times)
        if end > len(self.buffer.times):
            length = max(end, min(2 * self.size, self.capacity))
            self.buffer = Rows(*(np.resize(old, (length, *old.shape[1:])) for old in self.buffer))
        for array, new in zip(self.buffer, rows, strict=True):
            array[self.size : end] = new
        self.size = end

    def _merged(self, rows: Rows, enough: int) -> Rows:
        """The latest row of each unit, with the unit's weight. Today's grid counts the same."""
        rows = rows.remembered(self.rate)
        for fineness in _FINENESS:
            finer = self.layout._replace(intervals=fineness * self.layout.intervals)
            grid = finer.grid(rows.points)
            groups = group_equal_rows(locate(grid, rows.points))[1]
            # The rows that set the range stand alone, or it would shrink.
            ends = np.array([(rows.points == end)[::-1].argmax(0) for end in (grid.low, grid.high)])
            groups[~ends] = groups.max() + 1 + np.arange(ends.size).reshape(ends.shape)
            latest = np.full(groups.max() + 1, -1)
            np.maximum.at(latest, groups, np.arange(len(groups)))
            ages = (rows.times[latest[groups]] - rows.times) * self.rate
            totals = np.bincount(groups, rows.weights * np.exp2(-ages))
            kept = np.sort(latest[latest >= 0])
            rows = rows.take(kept)._replace(weights=totals[groups[kept]])
            if len(kept) <= enough:
                break
        return rows

    def _sampled(self, rows: Rows) -> Rows:
        """Half the capacity, by priority sampling, which leaves every count unbiased."""
        surplus = len(rows.times) - self.capacity // 2
        if surplus <= 0:
            return rows
        weights = rows.faded(self.rate)
        priorities = weights / (1 - np.random.default_rng(self.evicted).random(len(weights)))
        order = priorities.argsort(kind="stable")
        kept, threshold = np.sort(order[surplus:]), priorities[order[surplus - 1]]
        self.evicted += surplus
        raised = rows.weights[kept] * np.maximum(threshold / weights[kept], 1)
        return rows.take(kept)._replace(weights=raised)
