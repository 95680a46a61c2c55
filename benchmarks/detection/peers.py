"""Nearest neighbours and an isolation forest fitted on the baseline, and River's half-space trees,
which learn from everything."""

import numpy as np
import polars as pl
from river.anomaly import HalfSpaceTrees
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import NearestNeighbors


def encoded(baseline, records):
    """Signed log1p over a quarter of the baseline's range, and one-hot categories at 1.5."""
    columns = []
    for name in baseline.columns:
        both = pl.concat([baseline[name], records[name]])
        if both.dtype == pl.String:
            columns.append(1.5 * both.fill_null("").to_dummies().to_numpy())
        else:
            values = both.fill_null(0).to_numpy().astype(float)
            logs = np.sign(values) * np.log1p(np.abs(values))
            columns.append(logs / (max(np.ptp(logs[: len(baseline)]), 0.69) / 4))
    return np.split(np.column_stack(columns), [len(baseline)])


def _thinned(baseline):
    return baseline[:: max(len(baseline) // 8000, 1)]


def knn(baseline, points):
    distinct, places = np.unique(points, axis=0, return_inverse=True)
    distances, _ = NearestNeighbors(n_neighbors=5).fit(_thinned(baseline)).kneighbors(distinct)
    return distances.mean(axis=1)[places]


def forest(baseline, points):
    return -IsolationForest(random_state=0).fit(_thinned(baseline)).score_samples(points)


def as_dicts(baseline, points):
    """Scaled to [0, 1], as half-space trees expect."""
    both = np.vstack([baseline, points])
    low, width = both.min(axis=0), np.maximum(np.ptp(both, axis=0), 1e-9)
    return (
        (dict(enumerate(((row - low) / width).tolist())) for row in p) for p in (baseline, points)
    )


def trained_trees(rows):
    trees = HalfSpaceTrees(seed=0)
    for row in rows:
        trees.learn_one(row)
    return trees


def score_and_learn(trees, rows):
    scores = []
    for row in rows:
        scores.append(trees.score_one(row))
        trees.learn_one(row)
    return np.array(scores)


def river(baseline, points):
    early, later = as_dicts(baseline, points)
    return score_and_learn(trained_trees(early), later)


PEERS = {"kNN": knn, "Forest": forest, "River": river}
