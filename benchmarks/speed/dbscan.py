"""IncrementalDBSCAN against incdbscan, a refit by scikit-learn, and the static `dbscan`."""

import time
import tracemalloc

import dbscan
import incdbscan
import numpy as np
from sklearn.cluster import DBSCAN

from benchmarks.data import points
from benchmarks.speed.timing import Result, best_time
from eddyline.cluster import IncrementalDBSCAN

EPS, MIN_SAMPLES = 0.25, 10
STARTS = {"kdd99": 75_000, "nsl-kdd": 0, "luflow": 0}
BLOB_EPS = 40


def run(data):
    slide_time(np.random.default_rng(0).random((4000, 2)), 1000, 100, 0.02)  # compiles
    for name, start in STARTS.items():
        rows = points(data, name)[0][start:]
        yield short_window(name, rows)
        yield long_window(name, rows)
    yield from blobs(15_000, floor=1 / 3, goals=(1, 10))
    yield from blobs(150_000)


def short_window(name, rows, window=2000, slide=200):
    peer = incdbscan.IncrementalDBSCAN(eps=EPS, min_pts=MIN_SAMPLES)
    peer.insert(rows[:window])

    def peer_slide(first):
        peer.insert(rows[first : first + slide])
        peer.delete(rows[first - window : first - window + slide])

    theirs = mean_time(peer_slide, len(rows), window, slide)
    ours = min(slide_time(rows, window, slide, EPS) for _ in range(3))
    targets = (100, 300) if name == "kdd99" else ()
    work = f"DBSCAN, slide {slide} in {window:,}, {name}"
    return Result(work, "incdbscan", ours, theirs, *targets)


def long_window(name, rows, window=50_000, slide=1000):
    # Elsewhere scikit-learn's neighbour lists can outgrow the machine, so it gets fewer rows.
    share = 1 if name == "kdd99" else 2
    refit = DBSCAN(EPS, min_samples=MIN_SAMPLES, n_jobs=-1)
    theirs = best_time(lambda: refit.fit(rows[slide:][: window // share]), repeats=1)
    ours = slide_time(rows, window, slide, EPS)
    tracemalloc.start()  # sees all of our memory: NumPy allocates it, the kernels do not
    slide_time(rows, window, slide, EPS)
    note = f"our peak is {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB"
    tracemalloc.stop()
    if name == "kdd99":
        wider = slide_time(rows, 7 * window, slide, EPS)  # as far as the file goes
        note += f"; {wider:.2g} s in a window of {7 * window:,}"
    peer = "scikit-learn refit" + ("" if share == 1 else " of half the window")
    targets = (100, 500) if name == "kdd99" else ()
    work = f"DBSCAN, slide {slide:,} in {window:,}, {name}"
    return Result(work, peer, ours, theirs, *targets, note=note)


def blobs(size, floor=None, goals=(None, None)):
    random = np.random.default_rng(0)
    centres = random.uniform(0, 20_000, (12, 2))
    count = len(centres) * size
    stream = centres[random.integers(len(centres), size=3 * count)]
    stream += random.normal(0, 15, stream.shape)
    rows, model = stream[:count], IncrementalDBSCAN(BLOB_EPS, MIN_SAMPLES)
    theirs = best_time(lambda: dbscan.DBSCAN(rows, eps=BLOB_EPS, min_samples=MIN_SAMPLES))
    ours = best_time(lambda: model.fit(rows))
    work, note = f"12 2-D blobs of {size:,}", f"{model.labels_.max() + 1} clusters"
    yield Result(f"DBSCAN.fit, {work}", "dbscan", ours, theirs, floor, goals[0], note)
    ours = slide_time(stream, count, count // 100, BLOB_EPS)
    yield Result(f"DBSCAN, 1% slide, {work}", "dbscan refit", ours, theirs, goal=goals[1])


def slide_time(rows, window, slide, eps):
    """Ours also labels the new rows."""
    model = IncrementalDBSCAN(eps, MIN_SAMPLES, window=window).fit(rows[:window])
    return mean_time(lambda at: model.partial_fit(rows[at : at + slide]), len(rows), window, slide)


def mean_time(slide_to, rows, window, slide):
    """Of one slide. Where there are rows enough the window turns over more than once, so that our
    cost of shedding dead points is included."""
    firsts = range(window, min(rows, window * 9 // 4 + slide) - slide + 1, slide)
    start = time.perf_counter()
    for first in firsts:
        slide_to(first)
    return (time.perf_counter() - start) / len(firsts)
