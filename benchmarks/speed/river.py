"""One dict at a time, against River's own model of the same kind. Needs river."""

import time

from river import cluster as river_cluster

from benchmarks.data import points
from benchmarks.speed.timing import Result
from eddyline import cluster
from eddyline.river import to_river

WARM, ROWS = 2_000, 1_000

# name -> makers of our model and of River's
PAIRS = {
    "KMeans": (lambda: cluster.KMeans(8), lambda: river_cluster.KMeans(8, seed=0)),
}


def run(data):
    for name in ("kdd99", "nsl-kdd", "luflow"):
        X = points(data, name)[0][: WARM + 2 * ROWS]
        rows = [{f"x{column}": value for column, value in enumerate(row)} for row in X.tolist()]
        for kind, (ours, theirs) in PAIRS.items():
            yield from compare(f"{kind} in River, {name}", to_river(ours()), theirs(), rows)


def compare(work, ours, theirs, rows, query="predict_one"):
    peer = f"River {type(theirs).__name__}"
    times = zip(timed(ours, rows, query), timed(theirs, rows, query), strict=True)
    for calls, (mine, its) in zip(["learn_one", f"{query} and learn_one"], times, strict=True):
        yield Result(
            f"{work}, {calls}", peer, mine, its, floor=1, note=f"{ROWS / mine:,.0f} rows/s"
        )


def timed(model, rows, query):
    """Seconds to learn ROWS rows, and to judge and learn as many, once the model is warm."""
    for x in rows[:WARM]:
        model.learn_one(x)
    ask = getattr(model, query)
    ask(rows[0])
    start = time.perf_counter()
    for x in rows[WARM : WARM + ROWS]:
        model.learn_one(x)
    middle = time.perf_counter()
    for x in rows[WARM + ROWS :]:
        ask(x)
        model.learn_one(x)
    return middle - start, time.perf_counter() - middle
