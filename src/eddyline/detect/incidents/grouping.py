"""Which alerts belong together. Those with the same key make one incident."""

from typing import NamedTuple

import numpy as np

from eddyline.archive import storable
from eddyline.detect.anchors import micro_clusters
from eddyline.detect.context import SIGNS
from eddyline.detect.incidents.alerts import SIGN_NAMES, Alerts
from eddyline.detect.volume import SLOTS
from eddyline.kernels.arrays import Ints
from eddyline.kernels.equal_rows import group_equal_rows

_SHARED = {  # whether the records of one incident share their source, destination and port
    "service": (False, True, True),
    "source": (True, False, False),
    "pair": (True, True, False),
    "victim": (False, True, False),
}
_SUBJECTS, _MASKS = list(_SHARED), np.array(list(_SHARED.values()))
_SUBJECT_OF_SIGN = np.array([0, *(_SUBJECTS.index(s.subject) for s in SIGNS.values())], np.uint64)
_CLUSTERS = 256
_BREADTH = 1.2  # the radius of a cluster of alerts

Groups = tuple[list[str], Ints]  # the different keys, and each alert's place among them


def by_subject(alerts: Alerts) -> Groups:
    """A flow's strongest sign says whose records belong together. With none, they are those to one
    service."""
    subjects, known = _SUBJECT_OF_SIGN[alerts.signs], "dst_port" in alerts.numbers
    ports = alerts.column("dst_port", slice(None)) if known else np.zeros(len(subjects))
    fields = np.column_stack([subjects, *alerts.addresses.values(), ports.view(np.uint64)])
    fields[:, 1:] *= _MASKS[subjects]
    firsts, places = group_equal_rows(fields)
    groups = fields[firsts].tolist()
    return [
        f"{_SUBJECTS[kind]} {src:x} {dst:x} {port:x}" for kind, src, dst, port in groups
    ], places


@storable("onset")
class Onset(NamedTuple):
    """The alert with which a key opens."""

    clock: float
    sign: str
    src: int
    dst: int

    @staticmethod
    def at(alerts: Alerts, alert: int) -> "Onset":
        src, dst = (int(keys[alert]) for keys in alerts.addresses.values())
        return Onset(float(alerts.clock[alert]), SIGN_NAMES[alerts.signs[alert]], src, dst)

    def is_twin_of(self, other: "Onset") -> bool:
        """Whether two that come close together are one event. An attack's first flows show no sign
        yet, and a fast one on a single host trips its source's rates as well as its own sign."""
        signs = {self.sign, other.sign}
        subjects = {SIGNS[sign].subject for sign in signs if sign}
        if "victim" in subjects:
            return self.dst == other.dst and "" in signs
        if self.src != other.src:
            return False
        if "pair" in subjects:
            return self.dst == other.dst and bool(signs & {"", "source_rate", "source_failures"})
        return True


@storable("alert-clusters")
class AlertClusters:
    """For records without addresses: clusters of the live micro-clusters that have had alerts.

    Their distance from the usual record is taken in logarithms, so an attack that grows stays one.
    """

    def __init__(self) -> None:
        self._clusters = micro_clusters(_BREADTH, _CLUSTERS, np.inf)
        self._owners = np.full(SLOTS, -1)  # (slots,) the micro-cluster that `_homes` speaks of
        self._homes = np.zeros(SLOTS, np.int64)  # (slots,) its cluster

    def group(self, alerts: Alerts) -> Groups:
        surplus = alerts.judged.surplus
        firsts, places = group_equal_rows(surplus.ids[alerts.places][:, None])
        leaders = alerts.places[firsts]
        ids, slots = surplus.ids[leaders], surplus.slots[leaders]
        homes = self._homes[slots]
        if (new := self._owners[slots] != ids).any():
            points = alerts.judged.encoded.points[leaders[new]]
            lengths = np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-9)
            homes[new] = self._clusters.absorb(points / lengths * np.log1p(lengths)).ids
            np.maximum.at(self._owners, slots, ids)
            alive = self._owners[slots] == ids
            self._homes[slots[alive]] = homes[alive]
        clusters, of_leader = np.unique(homes, return_inverse=True)
        return [f"cluster {cluster}" for cluster in clusters], of_leader[places]
