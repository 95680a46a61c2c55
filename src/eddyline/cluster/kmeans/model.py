"""K-means: scikit-learn's for a batch, and running means for a stream.

Running means never leave a poor start. So a sample of the stream is kept, and at fixed row counts
scikit-learn clusters it afresh. Its centres take over if they are clearly better.
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.utils import check_random_state

from eddyline.archive import storable
from eddyline.cluster.base import Clusterer
from eddyline.cluster.distinct import collapse
from eddyline.cluster.kmeans.batch import best_count, lloyd
from eddyline.cluster.kmeans.centres import Centres, absorb, assign
from eddyline.cluster.kmeans.sample import Sample, draw
from eddyline.cluster.settings import require_count
from eddyline.kernels.arrays import Floats, Ints
from eddyline.kernels.distance import to_blocks
from eddyline.kernels.threads import in_chunks

SAMPLE_SIZE = 1024
LONGEST_WAIT = 65_536  # rows between reviews
CLEARLY_BETTER = 0.9  # times the inertia


@storable("k-means")
class KMeans(Clusterer):
    """Round clusters, each the mean of its rows. The anomaly score is the distance to the nearest.

    Without `n_clusters`, their number is chosen by silhouette, from 2 to 10.

    >>> model = KMeans(n_clusters=2).fit([[0.0], [1.0], [10.0], [11.0]])
    >>> model.partial_fit([[2.0]]).cluster_centers_.tolist()
    [[1.0], [10.5]]
    >>> model.anomaly_score([[1.0], [-4.0]]).tolist()
    [0.0, 5.0]
    """

    def __init__(self, n_clusters: int | None = None, *, random_state: int | None = 0) -> None:
        self.n_clusters = n_clusters
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster these rows alone."""
        with self._learning(X, sample_weight, afresh=True) as (points, weights):
            self._check_settings()
            self._start()
            distinct = collapse(points, weights)
            draw(self._sample, *distinct, self._random.random(len(distinct[0])))
            self._adopt(*lloyd(*distinct, self._count(), self._seed))
            self._seen = len(points)
            self.labels_ = self._predict(points)
        return self

    def partial_fit(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Move the nearest centre towards each row in turn."""
        with self._learning(X, sample_weight) as (points, weights):
            self._check_settings()
            if not hasattr(self, "_centres"):
                self._start()
            while len(points):
                wait = min(2 ** self._seen.bit_length(), LONGEST_WAIT)
                due = wait - self._seen % wait
                now, points = points[:due], points[due:]
                absorb(self._centres, now, weights)
                draw(self._sample, now, weights, self._random.random(len(now)))
                weights = weights[due:]
                self._seen += len(now)
                if len(now) == due:
                    self._review()
        return self

    @property
    def cluster_centers_(self) -> Floats:
        """One centre a row. There are no more than the distinct rows seen."""
        blocks, weights = self._centres
        return (
            blocks.transpose(0, 2, 1)
            .reshape(-1, self.n_features_in_)[: np.count_nonzero(weights)]
            .copy()
        )

    def _check_settings(self) -> None:
        require_count("n_clusters", self.n_clusters, most=10_000, optional=True)

    def _start(self) -> None:
        size, features = max(SAMPLE_SIZE, 8 * (self.n_clusters or 0)), self.n_features_in_
        self._sample = Sample(
            np.zeros((size, features)), np.zeros(size), np.zeros(size), np.zeros(1)
        )
        self._seed = check_random_state(self.random_state).randint(2**31)
        self._random = np.random.default_rng(self._seed)
        self._seen = 0
        self._adopt(np.empty((0, features)), np.empty(0))

    def _adopt(self, centres: Floats, weights: Floats) -> None:
        order = np.lexsort(centres.T[::-1])  # so that like centres keep their labels
        centres, weights = centres[order], weights[order]
        free = max(0, (self.n_clusters or 1) - len(centres))
        padded = np.pad(centres, ((0, free), (0, 0)), constant_values=np.inf)
        self._centres = Centres(to_blocks(padded), np.pad(weights, (0, free)))

    def _count(self) -> int:
        return self.n_clusters or best_count(*self._sample.weighted(), self._seed)

    def _review(self) -> None:
        points, weights = self._sample.weighted()
        if not len(points):
            return
        centres, totals = lloyd(points, weights, self._count(), self._seed)
        inertia = np.sum(weights * cdist(points, centres, "sqeuclidean").min(axis=1))
        current = np.sum(weights * self._anomaly_score(points) ** 2)
        if len(centres) != len(self.cluster_centers_) or inertia < CLEARLY_BETTER * current:
            self._adopt(centres, totals)

    def _assign(self, points: Floats) -> tuple[Ints, Floats]:
        labels, distances = np.empty(len(points), np.int64), np.empty(len(points))
        blocks = self._centres.blocks
        in_chunks(
            lambda rows: assign(blocks, points[rows], labels[rows], distances[rows]),
            len(points),
            chunk=32_768,
        )
        return labels, distances

    def _predict(self, points: Floats) -> Ints:
        return self._assign(points)[0]

    def _anomaly_score(self, points: Floats) -> Floats:
        return self._assign(points)[1]
