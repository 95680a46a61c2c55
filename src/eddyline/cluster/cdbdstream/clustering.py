"""The clusters at one time, and the questions that they answer."""

import numpy as np

from eddyline.cluster.base import NOISE
from eddyline.cluster.cdbdstream.constraints import Point
from eddyline.cluster.cdbdstream.offline import Snapshot, cluster
from eddyline.cluster.cdbdstream.pool import describe
from eddyline.cluster.cdbdstream.rules import Rules
from eddyline.kernels.arrays import Floats, Ints
from eddyline.kernels.neighbours import build_tree, nearest


class Clustering:
    """`labels` gives the cluster of each of `micro_clusters`, or -1, as they were at `time`."""

    def __init__(self, snapshot: Snapshot, rules: Rules, pins: dict[Point, int]) -> None:
        pool = snapshot.pool
        self.time = snapshot.time
        self.micro_clusters = describe(snapshot.slots, pool)
        self.labels = cluster(snapshot, rules)
        self._reach = 2 * rules.eps
        # Until there is a cluster, scores are measured to whatever micro-clusters there are.
        known = (self.labels != NOISE) | (self.labels == NOISE).all()
        self._centres = build_tree(pool.centres[known])
        self._centre_labels = np.append(self.labels[known], NOISE)
        self._group_labels = dict(zip(pool.groups.tolist(), self.labels.tolist(), strict=True))
        self._pins = build_tree(np.array(list(pins)).reshape(-1, pool.centres.shape[1]))
        self._pin_labels = np.array([*map(self.of_group, pins.values()), NOISE])

    def of_group(self, group: int) -> int:
        return int(self._group_labels.get(group, NOISE))

    def predict(self, points: Floats) -> Ints:
        """A constrained record goes with its own micro-cluster, which may not be the nearest."""
        rows, distances = nearest(self._centres, points)
        labels = np.where(distances <= self._reach, self._centre_labels[rows], NOISE)
        rows, distances = nearest(self._pins, points)
        return np.where(distances == 0, self._pin_labels[rows], labels).ravel()

    def distances(self, points: Floats) -> Floats:
        rows, distances = nearest(self._centres, points)
        return np.where(rows < 0, 0.0, distances).ravel()
