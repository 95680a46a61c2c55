"""The spectral cut of the bipartite graph that joins each signal to the atoms of its code.

With B the atom-by-signal matrix and D1, D2 its degrees, the left singular vectors of
``D1^-1/2 B D2^-1/2`` are the eigenvectors of ``D1^-1/2 (B D2^-1 B') D1^-1/2``. The matrix in
brackets is `Usage.graph`, so the cut needs no signal, and any signal can be placed afterwards.
"""

from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans

from eddyline.cluster.base import NOISE
from eddyline.cluster.subspace.dictionary import Dictionary, directions
from eddyline.cluster.subspace.pursuit import Codes
from eddyline.kernels.arrays import Floats, Ints

SHARPNESS = 8  # atoms 23 degrees apart are half alike; at 60 degrees, hardly at all
MOST_CLUSTERS = 16  # when their number is not given
ROUNDING = 1e-9


class Partition(NamedTuple):
    positions: Floats  # (atoms, vectors): a signal lies in the direction of its atoms' sum
    centres: Floats  # (clusters, vectors): of length 1

    def label(self, codes: Codes) -> Ints:
        labels = np.full(len(codes.support), NOISE)
        if len(self.centres):
            pulls = self.positions @ self.centres.T
            sizes = np.abs(codes.coefficients)
            votes = np.einsum("sp,spc->sc", sizes, pulls[codes.support])
            coded = sizes.any(axis=1)
            labels[coded] = votes[coded].argmax(axis=1)
        return labels


def cut(dictionary: Dictionary, graph: Floats, n_clusters: int | None, seed: int) -> Partition:
    """Split the graph into at most `n_clusters`, or where its spectrum has the widest gap."""
    degrees = graph.sum(axis=1)
    used = degrees > ROUNDING * degrees.sum()
    if not used.any():
        return Partition(np.zeros((len(graph), 0)), np.zeros((0, 0)))

    # Signals on one line each take one of its near-parallel atoms, and no code would join them.
    likeness = dictionary.gram[:, np.flatnonzero(used)] ** SHARPNESS
    totals = likeness.sum(axis=1, keepdims=True)
    likeness /= np.where(totals > 0, totals, 1.0)
    joined = likeness.T @ (graph / degrees.sum()) @ likeness
    roots = np.sqrt(joined.sum(axis=1))

    values, vectors = np.linalg.eigh(joined / np.outer(roots, roots))
    values, vectors = values[::-1], vectors[:, ::-1]
    count = min(n_clusters or _widest_gap(values), np.count_nonzero(values > ROUNDING))
    embedding = vectors[:, :count] / roots[:, None]
    means = KMeans(count, n_init=4, random_state=seed)
    groups = means.fit_predict(directions(embedding), sample_weight=roots**2)
    order = list(dict.fromkeys(groups))  # by first atom, so that labels tend to last
    return Partition(likeness @ embedding, directions(means.cluster_centers_[order]))


def _widest_gap(values: Floats) -> int:
    return int(np.argmax(-np.diff(values, append=0.0)[:MOST_CLUSTERS])) + 1
