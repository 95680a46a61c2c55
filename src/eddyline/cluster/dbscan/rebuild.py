"""Covering the live points afresh, when eps changes."""

import numpy as np

from eddyline.cluster.base import NOISE
from eddyline.cluster.dbscan.cover import Cover, empty_cover
from eddyline.cluster.dbscan.insert import insert
from eddyline.cluster.dbscan.ledger import Ledger
from eddyline.cluster.dbscan.query import core_labels
from eddyline.kernels.arrays import Ints


def rebuild(old: Cover, ledger: Ledger, limit: float) -> Cover:
    """A cover of the live points, to which the ledger then refers. Clusters keep their labels."""
    ledger.compact()
    header, before = old.header[0], core_labels(old, ledger.sites)
    cover = empty_cover(old.rows.shape[1], limit, header["threshold"])
    cover, ledger.sites = insert(cover, old.rows[ledger.sites], ledger.weights)

    labels = _inherited(before, core_labels(cover, ledger.sites))
    new = np.flatnonzero(labels == NOISE)
    labels[new] = header["next_label"] + np.arange(len(new))
    cover.header["next_label"] = header["next_label"] + len(new)
    named = cover.clusters["label"][: cover.header[0]["clusters"]]
    named[named != NOISE] = labels[named[named != NOISE]]
    return cover


def _inherited(before: Ints, after: Ints) -> Ints:
    """For each label in `after`, the one from `before` that it takes, or NOISE. The pairs of
    clusters that share the most cores are matched first."""
    labels = np.full(after.max(initial=NOISE) + 1, NOISE)
    shared = (before != NOISE) & (after != NOISE)
    pairs, counts = np.unique(before[shared] * len(labels) + after[shared], return_counts=True)
    taken = set()
    for pair in pairs[np.argsort(-counts, kind="stable")].tolist():
        old, new = divmod(pair, len(labels))
        if old not in taken and labels[new] == NOISE:
            labels[new] = old
            taken.add(old)
    return labels
