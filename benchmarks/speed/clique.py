"""Clique.fit against pyclustering's C++ core.

The peer builds every unit of the full grid, so it finishes only in a few dimensions. It gets the
columns that vary most, as a list made beforehand. It searches no subspace and writes no rule.
"""

import tracemalloc

import numpy as np
from pyclustering.cluster.clique import clique
from pyclustering.core.wrapper import ccore_library

from benchmarks.data import points
from benchmarks.speed.timing import Result, best_time
from eddyline.cluster import Clique

INTERVALS, DENSITY = 10, 0.02
SIZES = [(10_000, 2), (10_000, 4), (100_000, 4), (10_000, 5)]


def run(data):
    if not ccore_library.workable():
        raise RuntimeError("pyclustering's C++ core does not load, and its Python is no fair peer")
    for name in ("kdd99", "nsl-kdd", "luflow"):
        X = points(data, name)[0]
        for rows, columns in SIZES:
            note = whole(X) if (rows, columns) == SIZES[-1] else ""
            yield compare(X, name, rows, columns, note)


def compare(X, name, rows, columns, note):
    chosen = np.random.default_rng(0).choice(len(X), rows, replace=False)
    sample = X[np.ix_(chosen, X.std(axis=0).argsort()[-columns:])]
    listed = sample.tolist()
    ours = best_time(lambda: Clique(INTERVALS, DENSITY).fit(sample).clusters_, 5)
    theirs = best_time(lambda: clique(listed, INTERVALS, int(DENSITY * rows)).process(), 2)
    work = f"Clique.fit, {rows:,} rows and {columns} columns of {name}"
    return Result(work, "pyclustering", ours, theirs, 10, 50, note)


def whole(X):
    seconds = best_time(lambda: Clique(INTERVALS, DENSITY).fit(X).clusters_, 2)
    tracemalloc.start()
    Clique(INTERVALS, DENSITY).fit(X)
    peak = tracemalloc.get_traced_memory()[1] + X.nbytes
    tracemalloc.stop()
    rows, columns = X.shape
    return f"All {rows:,} rows and {columns} columns: {seconds:.2g} s, {peak / 1e6:.0f} MB with X."
