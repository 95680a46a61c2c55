"""The clusterers that vote beside the profile, each set up from the trusted micro-clusters."""

from collections.abc import Callable

import numpy as np

from eddyline.cluster import Clique, DensityPeaks, IncrementalDBSCAN, KMeans, LatentSubspace
from eddyline.cluster.base import Clusterer
from eddyline.detect.anchors import Anchors
from eddyline.kernels.arrays import Floats
from eddyline.kernels.neighbours import build_tree, nearest


def _dbscan(anchors: Anchors) -> Clusterer:
    """A core has 1% of the trusted weight around it, at a radius that makes most weight core."""
    centres, weights = anchors
    least = min(max(5, weights.sum() // 100), weights.sum())
    rows, distances = nearest(build_tree(centres), centres, min(64, len(weights)))
    needed = (weights[rows].cumsum(axis=1)[:, :-1] < least).sum(axis=1)
    radii = distances[np.arange(len(weights)), needed]
    return IncrementalDBSCAN(max(_quantile(radii, 0.8, anchors), 0.25), float(least))


MAKERS: dict[str, Callable[[Anchors], Clusterer]] = {
    "dbscan": _dbscan,
    # With more atoms to a record, any record is explained.
    "subspace": lambda _: LatentSubspace(n_clusters=2, n_atoms=32, n_nonzero=2),
    # The coarsest view, and the only one that ranks a record which equals a trusted one but is far
    # from the bulk. With more centres, the one that lands on such a record hides it.
    "kmeans": lambda _: KMeans(n_clusters=1),
    "peaks": lambda _: DensityPeaks(half_life=None),
    "clique": lambda _: Clique(max_subspaces=20),
}


def unit_of(member: Clusterer, anchors: Anchors) -> float:
    """The factor that turns a fitted member's anomaly score into a distance. Where it is not
    one already, its 99th percentile is matched to the trusted records' spread."""
    if isinstance(member, IncrementalDBSCAN | KMeans | LatentSubspace):
        return 1.0
    spread = _quantile(np.linalg.norm(anchors.centres, axis=1), 0.5, anchors)
    return max(spread, 1.0) / (_quantile(member.anomaly_score(anchors.centres), 0.99, anchors) or 1)


def _quantile(values: Floats, share: float, anchors: Anchors) -> float:
    return float(np.quantile(values, share, weights=anchors.weights, method="inverted_cdf"))
