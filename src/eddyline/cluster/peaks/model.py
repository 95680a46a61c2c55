"""The estimator."""

from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from eddyline.archive import storable
from eddyline.cluster.base import Clusterer
from eddyline.cluster.distinct import distinct_rows
from eddyline.cluster.fading import Clock, fading_rate
from eddyline.cluster.peaks.centres import find_centres
from eddyline.cluster.peaks.density import local_density
from eddyline.cluster.peaks.graph import (
    SMALLEST_CUTOFF,
    choose_cutoff,
    decision_graph,
    reaches,
)
from eddyline.cluster.peaks.profile import Lookup, Profile
from eddyline.cluster.peaks.stream import Settings, Stream
from eddyline.cluster.settings import require_count, require_number
from eddyline.kernels.arrays import Floats, Ints

MOST_ROWS = 250_000  # distinct, in `fit`, whose time is quadratic
MOST_CLUSTERS = 2000  # the borders of each two are held


@storable("density-peaks")
class DensityPeaks(Clusterer):
    """Clusters of any shape, around points that are dense and far from anything denser.

    `fit` clusters a batch, and leaves its decision graph in `rho_` and `delta_`. `partial_fit`
    keeps at most `capacity` points, whose weights halve every `half_life`. Without `n_clusters`,
    their number is found. The anomaly score grows with the distance to the nearest kept point, and
    with that point's thinness. docs/algorithms/density-peaks.md describes every parameter.

    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs([100, 200, 300], centers=[(0, 0), (12, 0), (0, 12)], random_state=0)
    >>> np.bincount(DensityPeaks().fit_predict(X))
    array([300, 200, 100])
    """

    _settings: Settings
    _clock: Clock
    _stream: Stream

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        cutoff: float | None = None,
        half_life: float | None = 1000,
        capacity: int = 1024,
        theta: float = 1.0,
        centre_step: float | None = None,
        outlier_step: float | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.cutoff = cutoff
        self.half_life = half_life
        self.capacity = capacity
        self.theta = theta
        self.centre_step = centre_step
        self.outlier_step = outlier_step

    def fit(
        self,
        X: ArrayLike,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        *,
        timestamps: ArrayLike | None = None,
    ) -> Self:
        """Forget everything, and cluster `X` as one batch. Nothing in it fades: `timestamps` only
        set the clock for a later `partial_fit`."""
        with self._learning(X, sample_weight, afresh=True) as (points, weights):
            self._start()
            self._clock = self._clock.advance(len(points), timestamps)[0]
            self._cluster(points, weights)
        return self

    def partial_fit(
        self,
        X: ArrayLike,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        *,
        timestamps: ArrayLike | None = None,
    ) -> Self:
        """Learn the rows in order. A cluster keeps its label, and no label is used twice."""
        with self._learning(X, sample_weight) as (points, weights):
            if not hasattr(self, "_settings"):
                self._start()
            clock, times = self._clock.advance(len(points), timestamps)
            if not hasattr(self, "_stream"):
                now = self._clock.now if self._clock.rows else float(times[0])
                self._stream = Stream(self._settings, points.shape[1], now)
                if hasattr(self, "_batch"):
                    self._stream.resume(*self.__dict__.pop("_batch"))
            if (counted := weights > 0).any():
                self._stream.learn(points[counted], weights[counted], times[counted])
            self._clock = clock
            self.__dict__.pop("_lookup", None)
        return self

    @property
    def cutoff_(self) -> float:
        return self._kept()[1]

    @property
    def profile_(self) -> Profile:
        """A copy of the kept points, with their weights, densities, radii and labels."""
        profile = self._kept()[0]
        return profile.take(np.arange(len(profile.points)))

    @property
    def cluster_ids_(self) -> Ints:
        """The labels in use, ascending."""
        profile = self._kept()[0]
        return profile.labels[profile.peaks()]

    @property
    def cluster_centers_(self) -> Floats:
        """The densest point of each cluster, in the order of `cluster_ids_`."""
        profile = self._kept()[0]
        return profile.points[profile.peaks()]

    @property
    def evictions_(self) -> int:
        """Points that were dropped to stay within `capacity`."""
        self._require_fitted()
        return int(self._stream.table.tally[1]) if hasattr(self, "_stream") else 0

    def _predict(self, points: Floats) -> Ints:
        return self._lookup.predict(points)

    def _anomaly_score(self, points: Floats) -> Floats:
        return self._lookup.score(points)

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup(*self._kept())

    def _kept(self) -> tuple[Profile, float]:
        self._require_fitted()
        if hasattr(self, "_stream"):
            return self._stream.table.profile(), self._stream.cutoff
        return self._batch

    def _start(self) -> None:
        require_count("n_clusters", self.n_clusters, most=MOST_CLUSTERS, optional=True)
        require_count("capacity", self.capacity, most=MOST_ROWS)
        require_number("theta", self.theta)
        for name in ("cutoff", "centre_step", "outlier_step"):
            require_number(name, getattr(self, name), optional=True)
        cutoff = self.cutoff and max(float(self.cutoff), SMALLEST_CUTOFF)
        steps = self.centre_step, self.outlier_step
        rate, capacity = fading_rate(self.half_life), int(self.capacity)
        self._settings = Settings(self.n_clusters, cutoff, self.theta, *steps, rate, capacity)
        self._clock = Clock()

    def _cluster(self, points: Floats, weights: Floats) -> None:
        rows, totals, groups = distinct_rows(points, weights)
        if len(rows) > MOST_ROWS:
            raise ValueError(
                f"fit compares every pair, and takes at most {MOST_ROWS:,} distinct rows, not "
                f"{len(rows):,}. Use partial_fit."
            )
        if (self.n_clusters or 1) > len(points):
            raise ValueError(f"n_clusters={self.n_clusters} exceeds n_samples={len(points)}.")
        distinct = points[rows]
        varying = (distinct != distinct[0]).any(axis=0)
        if varying.any():
            distinct = distinct.compress(varying, axis=1)
        cutoff = self._settings.cutoff or choose_cutoff(distinct)
        rho, radii = local_density(distinct, totals, cutoff), np.zeros(len(rows))
        order = (-rho).argsort(kind="stable")
        graph, rows = decision_graph(distinct[order], totals[order], rho[order], radii), rows[order]
        row_weight = min(totals.max(), 1)
        centres, labels, borders = find_centres(graph, cutoff, self.n_clusters, row_weight)
        extents = radii, reaches(graph, labels, cutoff)
        profile = Profile(points[rows], graph.weights, graph.rho, *extents, labels)
        self._batch: tuple[Profile, float] = profile, cutoff

        # A repeated or weightless row goes with the nearest point that counts.
        places, delta = np.empty(len(points), np.int64), np.zeros(len(points))
        idle = weights == 0
        places[~idle], delta[rows] = order.argsort()[groups], graph.delta
        places[idle], delta[idle] = self._lookup.nearest(points[idle])
        self.labels_, self.rho_, self.delta_ = labels[places], graph.rho[places], delta
        self.halo_ = self.rho_ < borders[self.labels_]
        self.labels_[idle] = self._predict(points[idle])
        self.center_indices_ = rows[centres]
