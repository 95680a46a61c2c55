"""The parameters that a clustering is built on, turned into the cover's terms."""

import math
from typing import NamedTuple

import numpy as np

from eddyline.archive import storable
from eddyline.cluster.settings import require_choice, require_number
from eddyline.kernels.arrays import Floats, Ints

_SMALLEST = 1e-150  # its square is still a normal number
_WEIGHT_BITS = 32  # of min_samples; leaves room to add up 2^31 points
_COSINE_ROUNDING = 2.0**-46  # more than scaling rows to length 1 adds to a squared distance


@storable("dbscan-settings")
class Settings(NamedTuple):
    eps: float | None
    min_samples: float
    metric: str

    def check(self) -> None:
        require_number("eps", self.eps, least=_SMALLEST, most=1 / _SMALLEST, optional=True)
        require_number("min_samples", self.min_samples, least=_SMALLEST, most=1 / _SMALLEST)
        require_choice("metric", self.metric, "euclidean", "cosine")

    def rows(self, points: Floats) -> Floats:
        """The points, placed so that Euclidean distance orders them as the metric does.

        For cosine that is on the unit sphere. A row of zeros has no direction, and gets an axis of
        its own, at right angles to all others.
        """
        if self.metric == "euclidean":
            return points
        largest = np.abs(points).max(axis=1, keepdims=True)
        rows = np.hstack([points / np.where(largest, largest, 1), largest == 0])
        rows /= np.sqrt(np.square(rows).sum(axis=1, keepdims=True))
        return rows

    def limit(self, eps: float) -> float:
        """The greatest squared distance between the rows of neighbours."""
        return eps * eps if self.metric == "euclidean" else 2 * eps + _COSINE_ROUNDING

    def in_metric(self, distances: Floats) -> Floats:
        """Distances between rows, as distances between their points."""
        return distances if self.metric == "euclidean" else distances * distances / 2

    def whole(self, weights: Floats) -> Ints:
        """Weights as integers, rounded up. Weight beyond min_samples can make no difference."""
        least = float(self.min_samples)
        scale = 2.0 ** (_WEIGHT_BITS - math.frexp(least)[1])
        whole: Ints = np.ceil(np.minimum(weights, least) * scale).astype(np.int64)
        return whole

    def threshold(self) -> int:
        return int(self.whole(np.array([math.inf]))[0])
