"""How much more of a kind of traffic there is than the baseline would lead one to expect."""

from typing import NamedTuple

import numpy as np

from eddyline.archive import storable
from eddyline.detect.anchors import micro_clusters
from eddyline.kernels.arrays import Floats, Ints, Mask

SLOTS = 2048
FLOOD_SHARE = 0.1  # of the records; one micro-cluster with more earns no trust
_RADIUS = 1.5
_HALF_LIFE = 100_000  # records
_UNSEEN = 0.3  # of one baseline record: the share expected of what the baseline did not show


class Surplus(NamedTuple):
    """Each is (records,), and speaks of the live micro-cluster that the record joined."""

    ids: Ints
    slots: Ints
    excess: Floats  # log of its weight over the weight expected, at least 0
    share: Floats  # of all recent records, beyond the share expected

    @staticmethod
    def none(records: int) -> "Surplus":
        nowhere, nothing = np.full(records, -1), np.zeros(records)
        return Surplus(nowhere, nowhere, nothing, nothing)


@storable("volume")
class Volume:
    """Live micro-clusters of all traffic, trusted or not. They only count: none is ever normal."""

    def __init__(self) -> None:
        self._stream = micro_clusters(_RADIUS, SLOTS, _HALF_LIFE)
        self._seen = 0
        self._unseen = 0.0
        self._owners = np.full(SLOTS, -1)  # (slots,) the micro-cluster that `_usual` speaks of
        self._usual = np.zeros(SLOTS)  # (slots,) its expected share of records

    @property
    def evictions(self) -> int:
        return self._stream.evictions_

    def start(self, points: Floats, trusted: Mask) -> Surplus:
        """Take in the first records, and expect the shares of the trusted ones from now on."""
        ids, slots, weights = self._stream.absorb(points)
        np.maximum.at(self._owners, slots, ids)
        alive = trusted & (self._owners[slots] == ids)
        self._usual = np.bincount(slots[alive], minlength=SLOTS) / trusted.sum()
        self._unseen = _UNSEEN / int(trusted.sum())
        return self._surplus(ids, slots, weights)

    def count(self, points: Floats) -> Surplus:
        return self._surplus(*self._stream.absorb(points))

    def expect(self, ids: Ints) -> None:
        """Take the present shares of these micro-clusters as usual."""
        live = self._stream.micro_clusters_
        chosen = np.isin(live.ids, ids)
        self._owners[live.slots[chosen]] = live.ids[chosen]
        self._usual[live.slots[chosen]] = live.weights[chosen] / _total_weight(self._seen)

    def _surplus(self, ids: Ints, slots: Ints, weights: Floats) -> Surplus:
        total = _total_weight(self._seen + np.arange(1, len(ids) + 1))
        self._seen += len(ids)
        usual = np.where(self._owners[slots] == ids, self._usual[slots], 0) + self._unseen
        excess = np.log(np.maximum(weights / (1 + usual * total), 1))
        return Surplus(ids, slots, excess, np.maximum((weights - 1) / total - usual, 0))


def kinds_of(points: Floats, radius: float = _RADIUS) -> Ints:
    """The live micro-cluster that each point would fall in."""
    return micro_clusters(radius, SLOTS, np.inf).absorb(points).ids


def _total_weight(records: Ints | int) -> Floats:
    """The faded weight of a stream of this length."""
    rate = np.log(2) / _HALF_LIFE
    total: Floats = np.expm1(-rate * records) / np.expm1(-rate)
    return total
