"""DensityPeaks.fit against pydpc, which is given the same 4% quantile and number of clusters."""

import numpy as np
import pydpc
from sklearn.metrics import adjusted_rand_score

from benchmarks.data import points
from benchmarks.speed.timing import Result, best_time
from eddyline.cluster import DensityPeaks

ROWS = 5000
CLUSTERS = 5
SHAPES = ["aggregation", "3-spiral", "flame", "R15"]


def run(data):
    for name in ("kdd99", "nsl-kdd", "luflow"):
        yield compare(data, name)


def compare(data, name):
    X = points(data, name)[0]
    larger = X[np.random.default_rng(0).choice(len(X), 10 * ROWS, replace=False)]
    sample = larger[:ROWS]
    ours = best_time(lambda: DensityPeaks(CLUSTERS).fit(sample))
    theirs = best_time(lambda: peer(sample), 1)
    tenfold = best_time(lambda: DensityPeaks(CLUSTERS).fit(larger), 1)
    stream = best_time(lambda: DensityPeaks().partial_fit(larger), 2)
    note = (
        f"{len(np.unique(sample, axis=0)):,} distinct. Ten times the rows: {tenfold:.2g} s, where "
        f"pydpc needs 20 GB. partial_fit: {len(larger) / stream:,.0f} rows/s."
    )
    if name == "kdd99":
        scores = ", ".join(f"{shape} {shape_score(data, shape):.3f}" for shape in SHAPES)
        note += f" ARI at the default cut-off: {scores}."
    return Result(f"DensityPeaks.fit, {ROWS:,} rows of {name}", "pydpc", ours, theirs, 10, 30, note)


def peer(X):
    """pydpc takes its centres from thresholds, so those let through the points of longest delta."""
    model = pydpc.Cluster(X, fraction=0.04, autoplot=False)
    model.assign(0, np.sort(model.delta)[-CLUSTERS - 1])


def shape_score(data, name):
    lines = (data / "shapes" / f"{name}.arff").read_text().splitlines()
    table = np.array([line.split(",") for line in lines if line and line[0] not in "%@"])
    truth = table[:, -1]
    labels = DensityPeaks(len(set(truth))).fit_predict(table[:, :-1].astype(float))
    return adjusted_rand_score(truth, labels)
