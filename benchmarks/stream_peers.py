"""The seconds that other libraries' stream clusterers take to learn an array, conversion aside."""

import contextlib
import subprocess
import tempfile
from importlib.metadata import distribution
from pathlib import Path

import pysame

from benchmarks.speed.timing import best_time


def thinned(X, rows):
    """About `rows` rows from all over a stream, in order, for a peer too slow for the whole."""
    return X[:: max(1, len(X) // rows)].copy()


def time_river(model, X):
    rows = [dict(enumerate(row)) for row in X.tolist()]
    return best_time(lambda: [model.learn_one(row) for row in rows], repeats=1)


def time_moa(clusterer, X):
    """Needs a JDK, and the jar that ``pip install --no-deps capymoa`` brings."""
    jar = distribution("capymoa").locate_file("capymoa/jar/moa.jar")
    driver = Path(__file__).with_name("Moa.java")
    command = ["java", "-cp", jar, driver, f"moa.clusterers.{clusterer}", str(X.shape[1])]
    done = subprocess.run(
        command, input=X.astype(">f8").tobytes(), stdout=subprocess.PIPE, check=True
    )
    return float(done.stdout)


def time_birch(batches, threshold):
    def learn():
        model = pysame.Birch(dim=batches[0].shape[1], distance_threshold=threshold)
        for batch in batches:
            model.partial_fit(batch)

    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):  # Sesame writes a log
        return best_time(learn)
