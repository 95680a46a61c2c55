"""Xu and Xu, figures 2 and 3: incremental against batch training of the subspace dictionary."""

import numpy as np
import polars as pl
from matplotlib import pyplot
from sklearn.metrics import normalized_mutual_info_score

from benchmarks.data import points
from benchmarks.papers.setting import cpu_time, lines
from eddyline.cluster import LatentSubspace

TRAINING, TEST = 60, 150  # signals a class
REPEATS = 40


def run(data):
    X, labels = points(data, "kdd99")
    classes = [np.flatnonzero(labels == name) for name in sorted(set(labels))]
    classes = [rows for rows in classes if len(rows) >= TRAINING + TEST]
    list(trial(X, classes, 2, 0))  # compiles
    trials = pl.DataFrame(
        result
        for count in range(2, 9)
        for seed in range(REPEATS)
        for result in trial(X, classes, count, seed)
    )
    return trials.group_by("classes", "training", maintain_order=True).agg(
        pl.mean("NMI"), (pl.std("NMI") / REPEATS**0.5).alias("standard error"), pl.mean("CPU ms")
    )


def trial(X, classes, count, seed):
    """Both trainings on one draw. Only the test signals are scored, and they have no labels."""
    random = np.random.default_rng([count, seed])
    chosen = random.choice(len(classes), count, replace=False)
    rows = np.ravel([random.choice(classes[c], TRAINING + TEST, replace=False) for c in chosen])
    truth = np.repeat(range(count), TRAINING + TEST)
    test = np.tile(np.arange(TRAINING + TEST) >= TRAINING, count)
    for training in ("batch", "incremental"):
        model = LatentSubspace(count, use_labels=True, training=training, random_state=seed)
        seconds = cpu_time(model.fit, X[rows], np.where(test, -1, truth))
        score = normalized_mutual_info_score(truth[test], model.labels_[test])
        yield {"classes": count, "training": training, "NMI": score, "CPU ms": 1000 * seconds}


def draw(results):
    figure, (quality, cost) = pyplot.subplots(1, 2, figsize=(9, 3.2))
    lines(quality, results, "classes", "NMI", "training")
    for _, rows in results.group_by("training", maintain_order=True):
        low, high = (rows["NMI"] + sign * rows["standard error"] for sign in (-1, 1))
        quality.fill_between(rows["classes"], low, high, alpha=0.2)
    quality.set_title("NMI, with its standard error")
    lines(cost, results, "classes", "CPU ms", "training")
    cost.set_ylim(0)
    cost.legend()
    return figure
