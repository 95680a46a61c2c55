"""The occupied units of the full space, from which every subspace is counted."""

from typing import NamedTuple

import numpy as np

from eddyline.cluster.clique.counts import Counts, Rows
from eddyline.cluster.clique.grid import Codes, Grid, locate
from eddyline.kernels.arrays import Floats
from eddyline.kernels.equal_rows import group_equal_rows


class Cells(NamedTuple):
    grid: Grid
    codes: Codes  # (cells, columns)
    weights: Floats  # (cells,)
    total: float  # of the weights
    rows: float  # how many rows they are worth as evidence


def count_cells(counts: Counts) -> Cells:
    held = counts.rows
    if not counts.size:  # one row is too few for a cluster, so the origin can stand in for none
        held = Rows(np.zeros((1, held.points.shape[1])), np.ones(1), np.zeros(1))
    grid = counts.layout.grid(held.points)
    codes = locate(grid, held.points)
    firsts, groups = group_equal_rows(codes)
    weights = np.bincount(groups, held.faded(counts.rate)).astype(np.float64)
    total = float(weights.sum())
    # Weights count rows. Where they were scaled down, Kish's effective sample size says more.
    rows = max(total, 1 / float(np.square(weights / total).sum()))
    if counts.evicted:
        rows = min(rows, len(groups))
    return Cells(grid, codes[firsts], weights, total, rows)
