"""scikit-learn's k-means, made repeatable, and a choice of the number of clusters."""

import warnings
from typing import Any

import numpy as np
import sklearn.cluster
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning

from eddyline.kernels.arrays import Floats
from eddyline.kernels.threads import libraries_on_one_thread

STARTS = 4  # of k-means++, of which the best is kept
MOST_CLUSTERS = 10  # when their number is not given


def lloyd(points: Floats, weights: Floats, count: int, seed: int) -> tuple[Floats, Floats]:
    """At most `count` centres by scikit-learn's k-means, and the weight of each."""
    if len(points) <= count:
        return points, weights
    model = sklearn.cluster.KMeans(count, n_init=STARTS, random_state=seed)
    # It warns of empty clusters, which are dropped here.
    with (
        libraries_on_one_thread(),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        labels = model.fit_predict(points, sample_weight=weights / weights.max())
    totals: Any = np.bincount(labels, weights, count)
    return model.cluster_centers_[totals > 0], totals[totals > 0]


def best_count(points: Floats, weights: Floats, seed: int) -> int:
    """The number of clusters with the best silhouette, measured to centres and not to all rows."""

    def silhouette(count: int) -> float:
        centres, _ = lloyd(points, weights, count, seed)
        distances = np.sort(cdist(points, centres), axis=1)
        if len(centres) < count or not distances[:, 1].all():
            return -np.inf
        return float(np.sum(weights * (1 - distances[:, 0] / distances[:, 1])))

    return max(range(2, min(MOST_CLUSTERS, len(points)) + 1), key=silhouette, default=1)
