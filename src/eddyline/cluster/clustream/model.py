"""The public class."""

import math
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from eddyline.archive import storable
from eddyline.cluster.base import NOISE, Clusterer
from eddyline.cluster.clustream import history, online
from eddyline.cluster.clustream.history import MicroClusters, Snapshot
from eddyline.cluster.fading import Clock
from eddyline.cluster.kmeans import KMeans
from eddyline.cluster.settings import require_count, require_number
from eddyline.kernels.arrays import Floats, Ints


@storable("clustream")
class CluStream(Clusterer):
    """Round clusters over the whole of a stream, or over any recent part of it.

    Records are summed up in `n_micro_clusters` micro-clusters. When clusters are asked for,
    weighted k-means runs on what the last `horizon` of time added to them. Time is the count of
    records, or the timestamps. The anomaly score is the distance to the nearest cluster's centre.
    docs/algorithms/clustream.md describes every parameter.

    >>> X = np.repeat([[0.0], [10.0], [20.0], [30.0]], 1000, axis=0)
    >>> model = CluStream(n_clusters=2).partial_fit(X)
    >>> model.cluster_centers_.tolist()
    [[5.0], [25.0]]
    >>> model.over(horizon=2000).cluster_centers_.tolist()
    [[20.0], [30.0]]
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        n_micro_clusters: int = 100,
        radius_factor: float = 2,
        horizon: float | None = None,
        lifetime: float | None = None,
        snapshot_every: int = 1000,
        random_state: int | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_micro_clusters = n_micro_clusters
        self.radius_factor = radius_factor
        self.horizon = horizon
        self.lifetime = lifetime
        self.snapshot_every = snapshot_every
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        *,
        timestamps: ArrayLike | None = None,
    ) -> Self:
        """Learn these rows as a new stream, and label them by its clusters at the end."""
        with self._learning(X, sample_weight, afresh=True) as (points, weights):
            self._learn(points, weights, timestamps)
            self.labels_ = self._predict(points)
        return self

    def partial_fit(
        self,
        X: ArrayLike,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        *,
        timestamps: ArrayLike | None = None,
    ) -> Self:
        """Learn the stream's next rows."""
        with self._learning(X, sample_weight) as (points, weights):
            self._learn(points, weights, timestamps)
        return self

    def micro_clusters(self, horizon: float | None = None) -> MicroClusters:
        """Centres and weights of the records since the last snapshot that is `horizon` old."""
        self._require_fitted()
        require_number("horizon", horizon, optional=True)
        return history.since(self._snapshots, self._pool, self._clock.now - (horizon or math.inf))

    def over(self, horizon: float | None = None, n_clusters: int | None = None) -> KMeans:
        """k-means fitted to ``micro_clusters(horizon)``, by default for the model's own count."""
        centres, weights = self.micro_clusters(horizon)
        if not len(weights):
            raise ValueError("No record with any weight lies within the horizon.")
        model = KMeans(
            self.n_clusters if n_clusters is None else n_clusters, random_state=self._seed
        )
        return model.fit(centres, sample_weight=weights / weights.max())

    @property
    def cluster_centers_(self) -> Floats:
        clusters = self._clusters
        return clusters.cluster_centers_ if clusters else np.empty((0, self.n_features_in_))

    def _start(self, features: int) -> None:
        require_count("n_clusters", self.n_clusters, optional=True)
        fewest = max(2, self.n_clusters or 0)
        require_count("n_micro_clusters", self.n_micro_clusters, least=fewest, most=100_000)
        require_number("radius_factor", self.radius_factor)
        require_number("horizon", self.horizon, optional=True)
        require_number("lifetime", self.lifetime, optional=True)
        require_count("snapshot_every", self.snapshot_every)
        self._seed = int(check_random_state(self.random_state).randint(2**31))
        self._pool = online.empty_pool(self.n_micro_clusters, features)
        self._limits = float(self.radius_factor), float(self.lifetime or math.inf)
        self._every = int(self.snapshot_every)
        self._snapshots: dict[int, Snapshot] = {}
        self._clock = Clock()

    def _learn(self, points: Floats, weights: Floats, timestamps: ArrayLike | None) -> None:
        if not hasattr(self, "_pool"):
            self._start(points.shape[1])
        pool, first, every = self._pool, self._clock.rows, self._every
        self._clock, times = self._clock.advance(len(points), timestamps)
        self.__dict__.pop("_clusters", None)
        for start in range(-(first % every), len(points), every):
            rows = slice(max(start, 0), start + every)
            online.learn(
                pool, self._finder, *self._limits, points[rows], weights[rows], times[rows]
            )
            if rows.stop <= len(points):
                number, time = (first + rows.stop) // every, float(times[rows.stop - 1])
                history.take_snapshot(self._snapshots, number, pool, time)

    @cached_property
    def _finder(self) -> online.Finder:
        return online.finder_for(self._pool)

    @cached_property
    def _clusters(self) -> KMeans | None:
        return self.over(self.horizon) if len(self.micro_clusters(self.horizon).weights) else None

    def _predict(self, points: Floats) -> Ints:
        clusters = self._clusters
        return clusters.predict(points) if clusters else np.full(len(points), NOISE)

    def _anomaly_score(self, points: Floats) -> Floats:
        clusters = self._clusters
        return clusters.anomaly_score(points) if clusters else np.zeros(len(points))
