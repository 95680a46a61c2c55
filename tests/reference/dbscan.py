"""DBSCAN from scratch on the points that remain, and the rule by which cluster ids last."""

from collections import Counter

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN


def squares(a, b):
    """Squared distances, summed feature by feature. Dot products would blur a distance of eps."""
    total = np.zeros((len(a), len(b)))
    for feature in range(a.shape[1]):
        total += (a[:, feature, None] - b[:, feature]) ** 2
    return total


def dbscan(points, weights, eps, min_samples, metric="euclidean"):
    """scikit-learn's labels, and which points are cores."""
    if metric == "euclidean":
        distances, eps = squares(points, points), eps * eps
    else:
        distances = cdist(points, points, metric).clip(0)
    model = DBSCAN(eps, min_samples=min_samples, metric="precomputed")
    model.fit(distances, sample_weight=weights)
    return model.labels_, np.isin(np.arange(len(points)), model.core_sample_indices_)


def nearest_core(queries, cores, labels, eps):
    """Each query's label, the lowest at a tie, and its score."""
    table = squares(queries, cores)
    best = table.min(axis=1)
    lowest = np.where(table == best[:, None], labels, labels.max()).min(axis=1)
    return np.where(best <= eps * eps, lowest, -1), np.sqrt(best) / eps


def check_ids_last(fewer, more, used, *, deleting):
    """`fewer` and `more` map cores to labels, on either side of one insertion or deletion. Each
    cluster of `more` is made of parts from `fewer`, and has the label of a largest one. Any other
    label that appears must not be among those `used` before."""
    sizes, parts = Counter(fewer.values()), {}
    for core, label in fewer.items():
        parts.setdefault(more[core], set()).add(label)
    for whole, labels in parts.items():
        assert whole in labels
        assert sizes[whole] == max(sizes[label] for label in labels)
    after = fewer if deleting else more
    assert not (set(after.values()) - set(parts)) & used
