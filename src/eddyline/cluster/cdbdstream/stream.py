"""All that a CDBDStream has learnt, and the order of events as a batch goes in."""

import copy
import heapq
import math
from typing import Any, Self

import numpy as np

from eddyline.archive import storable
from eddyline.cluster.cdbdstream import offline, online
from eddyline.cluster.cdbdstream.clustering import Clustering
from eddyline.cluster.cdbdstream.constraints import Constraints
from eddyline.cluster.cdbdstream.offline import Snapshot
from eddyline.cluster.cdbdstream.online import Absorption, Batch, Finders
from eddyline.cluster.cdbdstream.pool import Pool, empty_pool, enlarged, living
from eddyline.cluster.cdbdstream.rules import Rules
from eddyline.cluster.cdbdstream.start import first_pool
from eddyline.cluster.fading import Clock
from eddyline.cluster.micro import NONE, pyramid
from eddyline.cluster.scale import neighbourhood_radius
from eddyline.kernels.arrays import Floats

_FIRST_SLOTS = 64


@storable("cdbdstream-stream")
class Stream:
    # Worked out when needed, and never saved.
    _finders: Finders | None = None
    _clustering: Clustering | None = None
    _preview: Self | None = None

    def __init__(self, rules: Rules, features: int, init_size: int, snapshot_every: int) -> None:
        self.rules = rules
        self.clock = Clock()
        self.pool = empty_pool(min(_FIRST_SLOTS, rules.capacity), features)
        self.tally = online.new_tally()
        self.constraints = Constraints()
        self.wanted = init_size  # records still to be held back for initialisation
        self.held_back: list[tuple[Floats, ...]] = []  # points, weights and times
        self.snapshot_every = snapshot_every  # 0 for never
        self.snapshots: dict[int, Snapshot] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def learn(self, points: Floats, weights: Floats, times: Floats, clock: Clock) -> Absorption:
        """Take a batch, after which the clock is `clock`. Rows held back have no absorption."""
        batch, rows, first = Batch(points, weights, times), len(points), self.clock.rows
        self.clock, self._clustering, self._preview = clock, None, None
        out = Absorption(np.empty(rows, np.int64), np.empty(rows, np.int64), np.empty(rows))
        row = min(self.wanted, rows)
        if row:
            self.held_back.append(tuple(field[:row].copy() for field in batch))
            self.wanted -= row
            if not self.wanted:
                self.initialise()
                self._remember(first + row, times[row - 1])
        waiting, every = self.constraints.waiting, self.snapshot_every
        while row < rows:
            while waiting and waiting[0] < first:  # lost with the rest of an interrupted batch
                heapq.heappop(waiting)
            stop = min(rows, waiting[0] - first) if waiting else rows
            if every:
                stop = min(stop, row + every - (first + row) % every)
            if row == stop:
                self._absorb_constrained(batch, out, row)
                row += 1
            else:
                self._absorb(batch, out, row, stop)
                row = stop
            self._remember(first + row, times[row - 1])
        return out

    def initialise(self) -> None:
        """Make micro-clusters of any records held back, and number their clusters from 0."""
        if not self.held_back:
            return
        points, weights, times = map(np.concatenate, zip(*self.held_back, strict=True))
        if math.isnan(self.rules.eps):
            sample = points[weights > 0] if weights.any() else points
            eps = neighbourhood_radius(sample, math.ceil(self.rules.core))
            self.rules = self.rules._replace(eps=eps)
        rules, now = self.rules, float(times[-1])
        faded = weights * np.exp2(-rules.decay * (now - times))
        pool = first_pool(points, faded, now, rules, self.constraints)
        founded = len(pool.ids)
        self.pool = Pool._make(field[: rules.capacity] for field in pool)
        self.pool.lineages[:], self.pool.names[:] = offline.first_names(self._snapshot(now), rules)
        named, evictions = self.pool.names.max(initial=-1) + 1, founded - len(self.pool.ids)
        self.tally[0] = np.floor(now / rules.period), founded, named, evictions
        self.pool = enlarged(self.pool, max(1, len(self.pool.ids)))
        self.wanted, self.held_back, self._preview = 0, [], None

    def present(self) -> Self:
        """This stream, or while it holds records back, a copy that has initialised early."""
        if not self.held_back:
            return self
        if self._preview is None:
            preview = copy.copy(self)
            preview.tally, preview.constraints = copy.deepcopy((self.tally, self.constraints))
            preview.initialise()
            self._preview = preview
        return self._preview

    def clustering(self) -> Clustering:
        if self._clustering is None:
            pins = self.constraints.pins(self.pool.groups)
            self._clustering = Clustering(self._snapshot(self.clock.now), self.rules, pins)
        return self._clustering

    def constrain(self, must: Floats, cannot: Floats) -> None:
        self.constraints.declare_late(must, cannot, self.pool.groups, self._home)
        self._clustering = None

    def _home(self, point: Floats) -> int:
        """The nearest potential micro-cluster within reach, or else the nearest such outlier."""
        distances = np.linalg.norm(self.pool.centres - point, axis=1)
        near = np.flatnonzero((self.pool.ids != NONE) & (distances <= 2 * self.rules.eps))
        return int(min(near, key=lambda s: (~self.pool.potential[s], distances[s]), default=NONE))

    def _absorb(
        self, batch: Batch, out: Absorption, row: int, stop: int, anchor: int | None = None
    ) -> None:
        while row < stop:
            finders = self._finders = self._finders or online.build_finders(self.pool)
            if anchor is not None:
                finders = finders._replace(barred=self.constraints.barred(anchor, self.pool.groups))
            row = online.learn(self.pool, finders, self.rules, self.tally, batch, out, row, stop)
            if row < stop:
                slots = min(max(_FIRST_SLOTS, 2 * len(self.pool.ids)), self.rules.capacity)
                self.pool, self._finders = enlarged(self.pool, slots), None

    def _absorb_constrained(self, batch: Batch, out: Absorption, row: int) -> None:
        anchor = heapq.heappop(self.constraints.waiting)
        self._absorb(batch, out, row, row + 1, anchor)
        if out.slots[row] != NONE:
            point = tuple(batch.points[row].tolist())
            self.constraints.settle(anchor, point, out.slots[row], self.pool.groups)
        self.constraints.tidy(self.pool.groups)

    def _remember(self, seen: int, now: float) -> None:
        if self.snapshot_every and seen % self.snapshot_every == 0:
            number = seen // self.snapshot_every
            self.snapshots[number] = self._snapshot(float(now))
            self.snapshots.pop(pyramid.displaced(number), None)

    def _snapshot(self, now: float) -> Snapshot:
        slots, pool = living(self.pool, now, self.rules.decay)
        return Snapshot(now, slots, pool, self.constraints.foes_among(pool.groups))
