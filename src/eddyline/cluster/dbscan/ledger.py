"""The points by their ids."""

import numpy as np
from numpy.typing import ArrayLike

from eddyline.archive import storable
from eddyline.cluster.dbscan.cover import NONE
from eddyline.kernels.arrays import Ints


@storable("dbscan-ledger")
class Ledger:
    """One *entry* for each point, in order of arrival and so of id."""

    def __init__(self) -> None:
        self.ids = np.zeros(0, np.int64)  # (entries,)
        self.sites = np.zeros(0, np.int64)  # (entries,) NONE once the point is deleted
        self.weights = np.zeros(0, np.int64)  # (entries,)
        self.start = 0  # no entry before this one is live
        self.end = 0  # entries in use
        self.live = 0
        self.next_id = 0
        self.agrees = True  # with the cover: false only in the middle of a change

    def add(self, sites: Ints, weights: Ints) -> Ints:
        """Enter points, and return their ids."""
        ids = np.arange(self.next_id, self.next_id + len(sites))
        end = self.end + len(sites)
        if end > len(self.ids):
            self._keep(slice(self.end), max(end, self.end * 3 // 2))
        new = slice(self.end, end)
        self.ids[new], self.sites[new], self.weights[new] = ids, sites, weights
        self.end, self.live, self.next_id = end, self.live + len(ids), self.next_id + len(ids)
        return ids

    def remove(self, entries: Ints) -> tuple[Ints, Ints]:
        """Strike out distinct live entries, and return their sites and weights."""
        sites = self.sites[entries]
        self.sites[entries] = NONE
        self.live -= len(entries)
        return sites, self.weights[entries]

    def find(self, ids: ArrayLike) -> Ints:
        """The entries of these ids, all of which must be live."""
        wanted = np.atleast_1d(ids)
        if wanted.ndim > 1 or (wanted.size and wanted.dtype.kind not in "iu"):
            raise ValueError("ids must be a flat sequence of integers, as insert returns them.")
        entries = np.searchsorted(self.ids[: self.end], wanted.astype(np.int64))
        known = entries < self.end
        if known.all():
            known = (self.ids[entries] == wanted) & (self.sites[entries] != NONE)
        if not known.all():
            raise ValueError(
                f"No point has the id {wanted[~known][0]}: it was never given out, or the point "
                "was deleted or has left the window."
            )
        return entries

    def live_entries(self) -> Ints:
        return np.flatnonzero(self.sites[: self.end] != NONE)

    def oldest(self, count: int) -> Ints:
        """The first `count` live entries."""
        span = count
        while len(found := np.flatnonzero(self.sites[self.start :][:span] != NONE)) < count:
            span *= 2
        entries = self.start + found[:count]
        self.start = int(entries[0])
        return entries

    def compact(self) -> None:
        """Drop the dead entries, and all spare room."""
        self._keep(self.live_entries(), self.live)
        self.start, self.end = 0, self.live

    def _keep(self, entries: Ints | slice, length: int) -> None:
        for name in ("ids", "sites", "weights"):
            kept, column = getattr(self, name)[entries], np.zeros(length, np.int64)
            column[: len(kept)] = kept
            setattr(self, name, column)
