"""python -m benchmarks.interfaces [CLASS...]: time every call of every clusterer, as Markdown.

The input is generated blobs, and the models are at their defaults. A cell gives the CPU time for
the larger input, and in brackets how many times that is the time for a tenth of the rows.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.datasets import make_blobs

from eddyline import cluster
from eddyline.cluster.base import Clusterer

INPUTS = [  # rows, features, and the share of rows that are distinct
    (20_000, 2, 1),
    (20_000, 30, 1),
    (20_000, 30, 0.01),
    (1_000, 1000, 1),
]
BATCHES = 10
SINGLE_ROWS = 3


def main():
    classes = {cls.__name__: cls for cls in Clusterer.__subclasses__()}
    names = [name for name in cluster.__all__ if name in classes]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(names)}; all by default")
    for place, name in enumerate(parser.parse_args().names or names):
        calls = times(classes[name], blobs(2_000, 2, 1))  # compiles
        if not place:
            print(f"| Class | Input | {' | '.join(calls)} |\n" + "|---" * (len(calls) + 2) + "|")
        for rows, features, share in INPUTS:
            X = blobs(rows, features, share)
            small, large = times(classes[name], X[: rows // 10]), times(classes[name], X)
            cells = [f"{1000 * large[c]:,.2f} ms ({large[c] / small[c]:.1f})" for c in calls]
            shape = f"{rows:,} x {features:,}, {share:.0%} distinct"
            print(f"| {name} | {shape} | {' | '.join(cells)} |", flush=True)


def blobs(rows, features, share):
    distinct, _ = make_blobs(int(rows * share), features, centers=5, random_state=1)
    return distinct[np.random.default_rng(0).permutation(rows) % len(distinct)]


def times(cls, X):
    """Seconds for each call. Learning includes one query, since some models put work off."""
    model, streamed = cls(), cls()
    unseen = X + X.std() / 10 * np.random.default_rng(0).normal(size=X.shape)

    def stream():
        for batch in np.array_split(X, BATCHES):
            streamed.partial_fit(batch)
        streamed.predict(X[:1])

    def row_by_row():
        for row in X[:SINGLE_ROWS, None]:
            streamed.partial_fit(row).predict(row)

    with tempfile.TemporaryDirectory() as folder:
        return {
            "fit": seconds(lambda: model.fit(X).anomaly_score(X[:1])),
            "partial_fit": seconds(stream),
            "predict": seconds(lambda: model.predict(unseen)),
            "anomaly_score": seconds(lambda: model.anomaly_score(unseen)),
            "Learn and predict a row": seconds(row_by_row) / SINGLE_ROWS,
            "save": seconds(lambda: model.save(Path(folder, "model"))),
            "load": seconds(lambda: cls.load(Path(folder, "model"))),
        }


def seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


if __name__ == "__main__":
    main()
