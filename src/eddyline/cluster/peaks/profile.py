"""The points that a model keeps, and the queries that they answer.

The distance from a row to a kept point's ball is the length of the tangent. In many dimensions the
distance to the surface would flatter a ball, since its rows do not lie on the side that faces out.
"""

from typing import NamedTuple

import numpy as np

from eddyline.archive import storable
from eddyline.cluster.base import NOISE
from eddyline.kernels.arrays import Floats, Ints, Mask
from eddyline.kernels.neighbours import build_tree, nearest


@storable("peaks-profile")
class Profile(NamedTuple):
    """A centre of the stream has a radius, an outlier the label -1. The rest are edge points."""

    points: Floats  # (points, features)
    weights: Floats  # (points,) of the rows that each stands for
    rho: Floats  # (points,) local density
    radii: Floats  # (points,) rows within it are only counted
    reaches: Floats  # (points,) rows within it take the label
    labels: Ints  # (points,)

    def take(self, which: slice | Ints | Mask) -> "Profile":
        return Profile._make(array[which] for array in self)

    def peaks(self) -> Ints:
        """The densest point of each cluster, in order of label."""
        order = np.lexsort((-self.rho, self.labels))
        labels, firsts = np.unique(self.labels[order], return_index=True)
        peaks: Ints = order[firsts[labels != NOISE]]
        return peaks

    def distances_from(self, point: int) -> Floats:
        gaps = self.points - self.points[point]
        distances: Floats = np.sqrt(np.einsum("ij,ij->i", gaps, gaps))
        return distances


class Lookup:
    def __init__(self, profile: Profile, cutoff: float) -> None:
        self._profile, self._cutoff = profile, cutoff
        # One more coordinate, lower for a larger ball, makes the nearest point the nearest ball.
        self._widest = float(profile.radii.max(initial=0))
        self._tree = build_tree(self._lifted(profile.points, profile.radii))
        logs = np.log(profile.rho + min(profile.weights.max(initial=0), 1))
        self._thinness = logs.max(initial=-np.inf) - logs

    def predict(self, points: Floats) -> Ints:
        if not len(self._thinness):
            return np.full(len(points), NOISE)
        rows, distances = self.nearest(points)
        reached = distances <= np.hypot(self._profile.radii, self._profile.reaches)[rows]
        return np.where(reached, self._profile.labels[rows], NOISE)

    def score(self, points: Floats) -> Floats:
        """The log of how far the density is under the highest peak, if it falls by a factor of e
        with each cut-off from the nearest point."""
        if not len(self._thinness):
            return np.zeros(len(points))
        rows, distances = self.nearest(points)
        scores: Floats = self._thinness[rows] + distances / self._cutoff
        return scores

    def nearest(self, points: Floats) -> tuple[Ints, Floats]:
        """The kept point whose ball is nearest to each row, and the distance to its middle."""
        found, lifted = nearest(self._tree, self._lifted(points, self._widest))
        rows = found[:, 0]
        squares = lifted[:, 0] ** 2 - (self._widest**2 - self._profile.radii[rows] ** 2)
        return rows, np.sqrt(np.maximum(squares, 0))

    def _lifted(self, points: Floats, radii: Floats | float) -> Floats:
        if not self._widest:
            return points
        heights = np.sqrt(np.square(self._widest) - np.square(radii))
        return np.column_stack([points, np.broadcast_to(heights, len(points))])
