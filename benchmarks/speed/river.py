"""One dict at a time, against River's own model of the same kind. Needs river."""

import time

from river import anomaly, base
from river import cluster as river_cluster

from benchmarks.data import points
from benchmarks.speed.timing import Result
from eddyline import cluster
from eddyline.detect.detector import Detector
from eddyline.river import to_river

WARM = 2_000
EPS, DECAY, BETA, MU = 0.25, 0.01, 0.5, 10


def run(data):
    for name in ("kdd99", "nsl-kdd", "luflow"):
        X = points(data, name)[0][:50_000]
        rows = [{f"x{column}": value for column, value in enumerate(row)} for row in X.tolist()]
        for ours, theirs, count in pairs():
            work = f"{type(ours).__name__} in River, {name}"
            yield from compare(work, to_river(ours), theirs, rows, count)


def pairs():
    """Our model, River's, and how many rows to time."""
    yield cluster.KMeans(8), river_cluster.KMeans(8, seed=0), 20_000
    yield cluster.CluStream(8), river_cluster.CluStream(8, seed=0), 500
    stream = cluster.CDBDStream(EPS, decay=DECAY, beta=BETA, mu=MU)
    yield stream, river_cluster.DenStream(DECAY, BETA, MU, EPS), 2_000
    yield Detector(warmup=WARM), anomaly.HalfSpaceTrees(seed=0), 5_000


def compare(work, ours, theirs, rows, count):
    peer = f"River {type(theirs).__name__}"
    times = zip(timed(ours, rows, count), timed(theirs, rows, count), strict=True)
    for calls, (mine, its) in zip(["learn", "judge and learn"], times, strict=True):
        yield Result(f"{work}, {calls}", peer, mine, its, 1, note=f"{count / mine:,.0f} rows/s")


def timed(model, rows, count):
    """Seconds to learn `count` rows, and to judge and learn as many, once the model is warm."""
    judge = model.score_one if isinstance(model, base.AnomalyDetector) else model.predict_one
    for x in rows[:WARM]:
        model.learn_one(x)
    judge(rows[0])
    start = time.perf_counter()
    for x in rows[WARM : WARM + count]:
        model.learn_one(x)
    getattr(model, "model", None)  # ours learns what is waiting
    middle = time.perf_counter()
    for x in rows[WARM + count : WARM + 2 * count]:
        judge(x)
        model.learn_one(x)
    getattr(model, "model", None)
    return middle - start, time.perf_counter() - middle
