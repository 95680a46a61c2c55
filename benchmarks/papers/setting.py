"""What the experiments share."""

import time

import numpy as np

from benchmarks.data import points


def four_sets(data):
    """Xu and Xu's test sets: disjoint, shuffled, each of 9,000 normal records and 1,000 attacks."""
    X, labels = points(data, "kdd99")
    random, attack = np.random.default_rng(0), labels != "normal"
    normal = random.choice(np.flatnonzero(~attack), (4, 9000), replace=False)
    attacks = random.choice(np.flatnonzero(attack), (4, 1000), replace=False)
    return [
        (X[rows], attack[rows]) for rows in random.permuted(np.hstack([normal, attacks]), axis=1)
    ]


def cpu_time(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def lines(axes, table, x, y, by):
    """A line of `y` against `x` for each value of the column `by`."""
    for (name,), rows in table.group_by(by, maintain_order=True):
        axes.plot(rows[x], rows[y], marker="o", markersize=4, label=name)
    axes.set(xlabel=x, title=y)
