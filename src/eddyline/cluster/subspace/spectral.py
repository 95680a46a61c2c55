"""The spectral cut of the bipartite graph that joins each signal to the atoms of its code.

With B the atom-by-signal matrix of gains and D1, D2 its degrees, the left singular vectors of
``D1^-1/2 B D2^-1/2`` are the eigenvectors of ``D1^-1/2 (B D2^-1 B') D1^-1/2``. The matrix in
brackets is `Usage.graph`, so the cut needs no signal, and any signal can be placed afterwards.
"""

import numpy as np

from eddyline.cluster.base import NOISE
from eddyline.cluster.kmeans.batch import lloyd
from eddyline.cluster.subspace.dictionary import Dictionary, directions
from eddyline.cluster.subspace.pursuit import Codes
from eddyline.kernels.arrays import Floats, Ints

SHARPNESS = 16  # atoms 17 degrees apart are half alike; at 45 degrees, hardly at all
REGULARISER = 0.05  # of the mean degree
MOST_CLUSTERS = 16  # when their number is not given
ROUNDING = 1e-9


def cut(dictionary: Dictionary, graph: Floats, n_clusters: int | None, seed: int) -> Floats:
    """How strongly each atom pulls a signal to each cluster, in shape (atoms, clusters).

    There are at most `n_clusters`, or without it as many as come before the spectrum's widest gap.
    """
    degrees = graph.sum(axis=1)
    used = np.flatnonzero(degrees > ROUNDING * degrees.sum())
    if not len(used):
        return np.zeros((len(graph), 0))

    # Signals on one line each take one of its near-parallel atoms, and no code would join them.
    likeness = dictionary.gram[:, used] ** SHARPNESS
    totals = likeness.sum(axis=1, keepdims=True)
    likeness /= np.where(totals > 0, totals, 1.0)
    joined = likeness.T @ (graph / degrees.sum()) @ likeness
    # Raising every degree a little keeps a stray signal's atom from being a cluster of its own.
    roots = np.sqrt(joined.sum(axis=1) + REGULARISER / len(used))

    values, vectors = np.linalg.eigh(joined / np.outer(roots, roots))
    values, vectors = values[::-1], vectors[:, ::-1]
    count = min(n_clusters or _widest_gap(values), int(np.sum(values > ROUNDING)))
    embedding = vectors[:, :count] / roots[:, None]
    centres, _ = lloyd(directions(embedding), roots**2, count, seed)
    pulls: Floats = likeness @ embedding @ directions(centres).T
    # Numbering clusters by the atoms that favour them lets labels last from one cut to the next.
    favoured = pulls[used].argmax(axis=1)
    return pulls[:, list(dict.fromkeys([*favoured, *range(len(centres))]))]


def label(pulls: Floats, codes: Codes) -> Ints:
    """The cluster that each signal's atoms pull it to most. A signal with no code is noise."""
    votes = np.zeros((len(codes.gains), pulls.shape[1]))
    for atoms, gains in zip(codes.support.T, codes.gains.T, strict=True):
        votes += gains[:, None] * pulls[atoms]
    if not votes.size:
        return np.full(len(votes), NOISE)
    return np.where(votes.any(axis=1), votes.argmax(axis=1), NOISE)


def _widest_gap(values: Floats) -> int:
    """The gap after the first value is left out: rows that share an offset make it the widest."""
    gaps = -np.diff(values, append=[0.0, 0.0])
    return int(np.argmax(gaps[1:MOST_CLUSTERS])) + 2
