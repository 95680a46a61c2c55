"""Fu, Chen, Chun and Nian, figures 2 to 4: the purity of C-DBDStream against CluStream's, as the
stream speeds up and as more of its records are constrained."""

import numpy as np
import polars as pl
from matplotlib import pyplot
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix

from benchmarks.data import KDD_FILE, KDD_LABEL, KDD_SYMBOLIC, points, table
from benchmarks.papers.setting import lines
from eddyline.cluster import CDBDStream, CluStream

SPEEDS = (200, 500, 1000, 2000)  # records in a unit of time
SHARES = (0, 0.02, 0.04, 0.08)  # of records in a constraint
HORIZON = 5  # units of time: one half-life at the paper's lambda
NOISE_SHARE = 0.1
NOISE = -1  # the class of added records, which are learnt and not scored


def run(data):
    results = pl.DataFrame(
        {"units": units, "speed": speed, **result}
        for units, eps, X, truth in streams(data)
        for speed in SPEEDS
        for result in trial(X, truth, eps, speed)
    )
    return results.group_by("units", "method", "speed", maintain_order=True).agg(
        pl.col("purity").log().mean().exp(), pl.mean("ARI", "clusters"), windows=pl.len()
    )


def streams(data):
    """The paper gives eps = 16 and no scaling, so first the file's own units, and then KDD-34."""
    scaled, labels = points(data, "kdd99")
    raw = table(data / KDD_FILE, has_header=False)
    raw = raw[:, [i for i in range(KDD_LABEL) if i not in KDD_SYMBOLIC]].to_numpy(order="c")
    random = np.random.default_rng(0)
    count = round(len(raw) * NOISE_SHARE / (1 - NOISE_SHARE))
    places = random.integers(len(raw), size=count)
    noise = random.uniform(0, scaled.max(axis=0), (count, scaled.shape[1]))
    truth = np.insert(pl.Series(labels).rank("dense").cast(int).to_numpy(), places, NOISE)
    raw_noise = np.expm1(noise * np.log1p(raw.max(axis=0)))
    yield "raw", 16, np.insert(raw, places, raw_noise, axis=0), truth
    yield "scaled", 0.25, np.insert(scaled, places, noise, axis=0), truth


def trial(X, truth, eps, speed):
    """Learn a window, then cluster it. A window of one class is pure whatever happens, and is
    neither constrained nor scored."""
    size, random = HORIZON * speed, np.random.default_rng(speed)
    paper = {"eps": eps, "mu": 10, "beta": 0.5, "xi": 0.2, "decay": 0.2, "speed": speed}
    models = {share: CDBDStream(**paper, snapshot_every=None) for share in SHARES}
    baseline = CluStream(lifetime=size, snapshot_every=speed)
    for start in range(0, len(X) - size + 1, size):
        window, classes = X[start : start + size], truth[start : start + size]
        real = np.flatnonzero(classes != NOISE)
        mixed = len(np.unique(classes[real])) > 1
        baseline.partial_fit(window)
        for share, model in models.items():
            pairs = constraints(classes[real], round(mixed * share * len(real) / 4), random)
            must, cannot = start + real[pairs]
            model.partial_fit(window, must_link=must, cannot_link=cannot)
        if mixed:
            rows = window[real]
            found = {f"C-DBDStream, {s:.0%}": model.predict(rows) for s, model in models.items()}
            count = len(np.unique(found["C-DBDStream, 0%"]))
            found["CluStream, 5 clusters"] = baseline.over(size, 5).predict(rows)
            found["CluStream, as many"] = baseline.over(size, count).predict(rows)
            for method, labels in found.items():
                yield {"method": method, **quality(classes[real], labels)}


def constraints(classes, count, random):
    """`count` random pairs of one class, and as many of two classes: shape (2, count, 2)."""
    pairs = np.empty((2, count, 2), int)
    for kind, same in zip(pairs, (True, False), strict=True):
        for pair in kind:
            pair[0] = random.integers(len(classes))
            pair[1] = random.choice(np.flatnonzero((classes == classes[pair[0]]) == same))
    return pairs


def quality(classes, labels):
    """Records that a model calls noise count as one more cluster, so that none is left out."""
    counts = contingency_matrix(classes, labels)
    purity = counts.max(axis=0).sum() / counts.sum()
    score = adjusted_rand_score(classes, labels)
    return {"purity": purity, "ARI": score, "clusters": counts.shape[1]}


def draw(results):
    figure, grid = pyplot.subplots(2, 3, figsize=(12, 6))
    for (units, title), row in zip([("raw", "eps 16"), ("scaled", "eps 0.25")], grid, strict=True):
        for axes, measure in zip(row, ("purity", "ARI", "clusters"), strict=True):
            lines(axes, results.filter(units=units), "speed", measure, "method")
            axes.set(title=f"{measure}: {units}, {title}", xscale="log")
            axes.set_xticks(SPEEDS, map(str, SPEEDS))
            axes.minorticks_off()
    figure.legend(handles=grid[0, 0].lines, loc="outside right center")
    return figure
