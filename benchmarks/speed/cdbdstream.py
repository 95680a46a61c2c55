"""CDBDStream.partial_fit against Sesame's BIRCH and the DenStream of River and of MOA."""

import numpy as np
from river.cluster import DenStream
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix

from benchmarks.data import points
from benchmarks.speed.timing import Result, best_time
from benchmarks.stream_peers import thinned, time_birch, time_moa, time_river
from eddyline.cluster import CDBDStream

EPS, DECAY, SPEED, BETA, MU = 0.25, 0.01, 100, 0.5, 10
WINDOW = 10_000


def run(data):
    for name in ("kdd99", "nsl-kdd", "luflow"):
        X, labels = points(data, name)
        floor, goal = (100, 2) if name == "kdd99" else (None, None)
        for work, batches in [(name, [X]), (f"{name} ten times over", [X] * 10)]:
            ours = time_ours(batches)
            note = f"{len(X) * len(batches) / ours:,.0f} rows/s"
            if len(batches) == 1:
                note += f"; {quality(X, labels)}"
            theirs = time_birch(batches, EPS)
            yield Result(f"CDBDStream, {work}", "Sesame BIRCH", ours, theirs, None, goal, note)

        sample = thinned(X, 50_000)
        work, ours = f"CDBDStream, {len(sample):,} rows of {name}", time_ours([sample])
        river = DenStream(DECAY, BETA, MU, EPS, stream_speed=SPEED)
        yield Result(work, "River DenStream", ours, time_river(river, sample), floor)
        moa = f"denstream.WithDBSCAN -e {EPS} -l {DECAY} -s {SPEED} -b {BETA} -m {MU}"
        yield Result(work, "MOA DenStream", ours, time_moa(moa, sample))


def new_model():
    return CDBDStream(EPS, decay=DECAY, speed=SPEED, beta=BETA, mu=MU)


def time_ours(batches):
    def learn():
        model = new_model()
        for batch in batches:
            model.partial_fit(batch)

    return best_time(learn)


def quality(X, labels):
    """Each window is labelled just after it is learnt. Noise counts as one more cluster."""
    model, figures = new_model(), []
    for start in range(0, len(X), WINDOW):
        rows, truth = X[start : start + WINDOW], labels[start : start + WINDOW]
        found = model.partial_fit(rows).predict(rows)
        purity = contingency_matrix(truth, found).max(axis=0).sum() / len(rows)
        figures.append((purity, len(set(found) - {-1}), adjusted_rand_score(truth, found)))
    purity, clusters, rand = np.mean(figures, axis=0)
    return f"mean per {WINDOW:,} rows: purity {purity:.3f}, {clusters:.0f} clusters, ARI {rand:.2f}"
