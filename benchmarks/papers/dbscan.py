"""Xu and Xu, figure 4: inserting into DBSCAN in batches against one record at a time."""

import numpy as np
import polars as pl
from matplotlib import pyplot
from sklearn.metrics import adjusted_rand_score

from benchmarks.papers.setting import cpu_time, four_sets, lines
from eddyline.cluster import IncrementalDBSCAN

START, STEP = 2000, 1000
BATCHES = (1, 10, 100, 1000)


def run(data):
    sets = [X for X, _ in four_sets(data)]
    list(trial(sets[0][: START + STEP]))  # compiles
    trials = pl.DataFrame(result for X in sets for result in trial(X))
    return trials.group_by("batch", "inserted", maintain_order=True).mean()


def trial(X):
    cores = []
    for batch in BATCHES:
        model, seconds = IncrementalDBSCAN(eps=0.25, min_samples=10).fit(X[:START]), 0
        for end in range(START + STEP, len(X) + 1, STEP):
            seconds += cpu_time(insert, model, np.split(X[end - STEP : end], STEP // batch))
            yield {"batch": batch, "inserted": end - START, "CPU ms": 1000 * seconds}
        cores.append(np.where(model.is_core(model.ids_), model.labels(model.ids_), -1))
    if any(adjusted_rand_score(cores[0], other) != 1 for other in cores):
        raise AssertionError("the clusters depend on the batch size")


def insert(model, batches):
    for batch in batches:
        model.insert(batch)


def draw(results):
    figure, axes = pyplot.subplots(figsize=(6, 3.2))
    lines(axes, results, "inserted", "CPU ms", "batch")
    axes.set(yscale="log", title="CPU ms so far", xlabel="records inserted after the first 2,000")
    figure.legend(title="batch", loc="outside right center")
    return figure
