"""The parameters that a clustering is built on, turned into the cover's terms."""

import math
from numbers import Real
from typing import NamedTuple

import numpy as np

from eddyline.archive import storable
from eddyline.kernels.arrays import Floats, Ints

_WEIGHT_BITS = 32  # of min_samples; leaves room to add up 2^31 points
_COSINE_ROUNDING = 2.0**-46  # more than scaling rows to length 1 adds to a squared distance


@storable("dbscan-settings")
class Settings(NamedTuple):
    eps: float | None
    min_samples: float
    metric: str

    def check(self) -> None:
        if self.eps is not None and not _is_usable(self.eps):
            raise ValueError(f"eps must be None or between 1e-150 and 1e150, not {self.eps!r}.")
        if not _is_usable(self.min_samples):
            raise ValueError(f"min_samples must be a positive number, not {self.min_samples!r}.")
        if self.metric not in ("euclidean", "cosine"):
            raise ValueError(f"metric must be 'euclidean' or 'cosine', not {self.metric!r}.")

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


def _is_usable(value: object) -> bool:
    return isinstance(value, Real) and 1e-150 <= float(value) <= 1e150
