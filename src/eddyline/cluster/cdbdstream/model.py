"""The public class."""

import functools
import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from eddyline.archive import storable
from eddyline.cluster.base import Clusterer
from eddyline.cluster.cdbdstream import online
from eddyline.cluster.cdbdstream.online import Absorption, Finders, Rules, Tally
from eddyline.cluster.cdbdstream.pool import MicroClusters, Pool, empty_pool, enlarged, living


@storable("cdbdstream")
class CDBDStream(Clusterer):
    """The online stage of C-DBDStream."""

    _pool: Pool
    _tally: Tally
    _now: float

    def __init__(
        self,
        eps: float = 1.0,
        *,
        decay: float = 0.01,
        speed: float = 100,
        beta: float = 0.5,
        mu: float = 10,
        xi: float = 0.2,
        lifetime: float | None = None,
        max_distance: float | None = None,
        capacity: int = 10_000,
        init_size: int = 0,
        snapshot_every: int | None = None,
    ) -> None:
        self.eps = eps
        self.decay = decay
        self.speed = speed
        self.beta = beta
        self.mu = mu
        self.xi = xi
        self.lifetime = lifetime
        self.max_distance = max_distance
        self.capacity = capacity
        self.init_size = init_size
        self.snapshot_every = snapshot_every

    def partial_fit(
        self,
        X: ArrayLike,
        y: None = None,
        sample_weight: ArrayLike | None = None,
        *,
        timestamps: ArrayLike | None = None,
    ) -> Self:
        self.absorb(X, sample_weight, timestamps)
        return self

    def absorb(
        self,
        X: ArrayLike,
        sample_weight: ArrayLike | None = None,
        timestamps: ArrayLike | None = None,
    ) -> Absorption:
        """Learn as `partial_fit` does, and say where each record went."""
        with self._learning(X, sample_weight) as (points, weights):
            if not hasattr(self, "_pool"):
                self._start(points.shape[1])
            rows = len(points)
            times = (self._seen + np.arange(rows)) / self.speed
            if timestamps is not None:
                times = np.asarray(timestamps, np.float64)
                if times.shape != (rows,) or not np.isfinite(times).all():
                    raise ValueError("timestamps must be one finite number a row.")
            times = np.maximum.accumulate(np.maximum(times, self._now))
            out = Absorption(np.empty(rows, np.int64), np.empty(rows, np.int64), np.empty(rows))
            row = 0
            while row < rows:
                state = self._pool, self._finders, self._rules, self._tally
                row, self._tally = online.learn(*state, points, weights, times, out, row, rows)
                if row < rows:
                    self._pool = enlarged(self._pool, min(2 * len(self._pool.ids), self.capacity))
                    del self._finders
            self._seen += rows
            self._now = float(times[-1])
            return out

    @property
    def micro_clusters_(self) -> MicroClusters:
        return living(self._pool, self._now, self._rules.decay)

    @property
    def evictions_(self) -> int:
        return self._tally.evictions

    def _start(self, features: int) -> None:
        potential = float(self.beta * self.mu)
        fall = math.log2(potential / (potential - 1))
        self._rules = Rules(
            float(self.eps),
            float(self.max_distance or np.inf),
            float(self.decay),
            float(self.mu),
            potential,
            float(self.xi * self.mu),
            float(self.lifetime or np.inf),
            float(
                min(np.ceil(fall / self.decay) if self.decay else np.inf, self.lifetime or np.inf)
            ),
            self.capacity,
        )
        self._pool = empty_pool(min(64, self.capacity), features)
        self._tally = Tally()
        self._seen: int = 0
        self._now = -np.inf

    @functools.cached_property
    def _finders(self) -> Finders:
        return online.build_finders(self._pool)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_finders"}
