"""The public class."""

import copy
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from eddyline.archive import storable
from eddyline.cluster.base import LARGEST_VALUE, NOISE, Clusterer
from eddyline.cluster.cdbdstream.clustering import Clustering
from eddyline.cluster.cdbdstream.constraints import record_pairs
from eddyline.cluster.cdbdstream.online import Absorption
from eddyline.cluster.cdbdstream.pool import MicroClusters, describe, living
from eddyline.cluster.cdbdstream.rules import make_rules
from eddyline.cluster.cdbdstream.stream import Stream
from eddyline.cluster.micro import pyramid
from eddyline.kernels.arrays import Floats, Ints

Pairs = Iterable[Any] | None


@storable("cdbdstream")
class CDBDStream(Clusterer):
    """Clusters of any shape in a stream that fades, under must-link and cannot-link constraints.

    Records join micro-clusters of RMS radius at most `eps`, whose weights halve every
    ``1 / decay`` units of time: `speed` records, or one unit of the timestamps. When clusters are
    asked for, those that weigh `mu` join all that weigh ``beta * mu`` and touch them or lie within
    ``2 * eps``. The anomaly score is the distance to the nearest clustered centre.
    docs/algorithms/cdbdstream.md describes every parameter.

    >>> X = np.repeat([[0.0], [5.0], [10.0]], 20, axis=0)
    >>> CDBDStream(eps=1).partial_fit(X).predict([[0.5], [5.5], [10.5], [20]]).tolist()
    [2, 1, 0, -1]
    >>> CDBDStream(eps=1).partial_fit(X, must_link=[(0, 59)]).predict([[0.5], [10.5]]).tolist()
    [0, 0]
    """

    _stream: Stream
    _timed: bool

    def __init__(
        self,
        eps: float | None = None,
        *,
        decay: float = 0.01,
        speed: float = 100,
        beta: float = 0.5,
        mu: float = 10,
        xi: float = 0.2,
        lifetime: float | None = None,
        max_distance: float | None = None,
        capacity: int = 10_000,
        init_size: int = 1000,
        snapshot_every: int | None = 1000,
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

    def fit(
        self,
        X: ArrayLike,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        *,
        timestamps: ArrayLike | None = None,
        must_link: Pairs = None,
        cannot_link: Pairs = None,
    ) -> Self:
        """Learn these rows as a new stream, and label them by its clusters at the end."""
        with self._learning(X, sample_weight, afresh=True) as (points, weights):
            must = record_pairs("must_link", must_link, 0)
            cannot = record_pairs("cannot_link", cannot_link, 0)
            self._learn(points, weights, timestamps, must, cannot)
            self._stream.initialise()
            clustering, groups = self._stream.clustering(), self._stream.constraints.bound.of
            self.labels_ = clustering.predict(points)
            for row in (end for pair in must + cannot for end in pair if end < len(points)):
                self.labels_[row] = clustering.of_group(groups[row]) if row in groups else NOISE
        return self

    def partial_fit(
        self,
        X: ArrayLike,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        *,
        timestamps: ArrayLike | None = None,
        must_link: Pairs = None,
        cannot_link: Pairs = None,
    ) -> Self:
        """Learn the stream's next rows. Constraints are pairs of arrival numbers, counted from 0
        over the whole stream, of records in this batch or a later one."""
        with self._learning(X, sample_weight) as (points, weights):
            self._learn(points, weights, timestamps, must_link, cannot_link)
        return self

    def absorb(
        self,
        X: ArrayLike,
        sample_weight: ArrayLike | None = None,
        timestamps: ArrayLike | None = None,
    ) -> Absorption:
        """Learn as `partial_fit` does, and say where each record went."""
        if self._stream.wanted if hasattr(self, "_stream") else self.init_size:
            raise ValueError("absorb holds no record back: use init_size=0, or fit first.")
        with self._learning(X, sample_weight) as (points, weights):
            return self._learn(points, weights, timestamps, None, None)

    def constrain(self, *, must_link: Pairs = None, cannot_link: Pairs = None) -> Self:
        """Bind the micro-clusters of pairs of points, after the fact. Ends initialisation."""
        must, cannot = self._point_pairs(must_link), self._point_pairs(cannot_link)
        stream = self._present
        stream.constrain(must, cannot)
        self._stream = stream
        return self

    def clustering(self, time: float | None = None) -> Clustering:
        """The micro-clusters and their labels: now, or at the last snapshot up to `time`, which
        is a timestamp or else a count of records."""
        stream = self._present
        if time is None or time >= stream.clock.now:
            return copy.deepcopy(stream.clustering())
        if (number := pyramid.latest(stream.snapshots, time)) is None:
            raise ValueError(f"No snapshot is kept from time {time} or before.")
        return Clustering(copy.deepcopy(stream.snapshots[number]), stream.rules, {})

    def predict_at(self, X: ArrayLike, time: float) -> Ints:
        """The cluster of each row in ``clustering(time)``."""
        return self.clustering(time).predict(self._query(X))

    @property
    def micro_clusters_(self) -> MicroClusters:
        stream = self._present
        return describe(*living(stream.pool, stream.clock.now, stream.rules.decay))

    @property
    def eps_(self) -> float:
        return self._present.rules.eps

    @property
    def evictions_(self) -> int:
        """Micro-clusters that made room for others, at `capacity`."""
        return int(self._present.tally["evictions"][0])

    @property
    def unmet_constraints_(self) -> int:
        """Constraints that came too late to be met, and were set aside."""
        return self._present.constraints.unmet

    @property
    def _present(self) -> Stream:
        self._require_fitted()
        return self._stream.present()

    def _learn(
        self,
        points: Floats,
        weights: Floats,
        timestamps: ArrayLike | None,
        must_link: Pairs,
        cannot_link: Pairs,
    ) -> Absorption:
        if not hasattr(self, "_stream"):
            self._timed = timestamps is not None
            rules, every = make_rules(self, self._timed), int(self.snapshot_every or 0)
            self._stream = Stream(rules, points.shape[1], int(self.init_size), every)
        if self._timed != (timestamps is not None):
            raise ValueError("Give timestamps with every batch of a stream, or with none.")
        stream = self._stream
        clock, times = stream.clock.advance(len(points), timestamps)
        must = record_pairs("must_link", must_link, stream.clock.rows)
        cannot = record_pairs("cannot_link", cannot_link, stream.clock.rows)
        if must or cannot:
            stream.constraints.declare(must, cannot, stream.pool.groups)
        return stream.learn(points, weights, times, clock)

    def _point_pairs(self, pairs: Pairs) -> Floats:
        self._require_fitted()
        ends = np.array([] if pairs is None else list(pairs), np.float64)
        if len(ends) and ends.shape[1:] != (2, self.n_features_in_):
            raise ValueError(f"A late constraint is two points of {self.n_features_in_} features.")
        if not (np.abs(ends) <= LARGEST_VALUE).all():
            raise ValueError(f"A point holds NaN, or a value beyond ±{LARGEST_VALUE:g}.")
        return ends

    def _predict(self, points: Floats) -> Ints:
        return self._present.clustering().predict(points)

    def _anomaly_score(self, points: Floats) -> Floats:
        return self._present.clustering().distances(points)
