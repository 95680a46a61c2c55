"""A weighted sample of a stream, of fixed size."""

from typing import NamedTuple

import numpy as np

from eddyline.archive import storable
from eddyline.cluster.distinct import collapse
from eddyline.kernels.arrays import Floats
from eddyline.kernels.jit import jit


@storable("k-means-sample")
class Sample(NamedTuple):
    """The rows of highest priority: weight over a uniform draw (Duffield, Lund and Thorup)."""

    points: Floats  # (size, features)
    weights: Floats  # (size,): 0 for a free place
    priorities: Floats  # (size,): 0 for a free place
    threshold: Floats  # (1,): the highest priority left out

    def weighted(self) -> tuple[Floats, Floats]:
        """Rows, with weights whose sums estimate the whole stream's."""
        return collapse(self.points, np.maximum(self.weights, self.threshold))


@jit
def draw(sample: Sample, points: Floats, weights: Floats, draws: Floats) -> None:
    for row in range(len(points)):
        priority = weights[row] / (1 - draws[row])
        if priority <= sample.threshold[0]:
            continue
        place, lowest = 0, np.inf
        for other in range(len(sample.priorities)):
            if sample.priorities[other] < lowest:
                place, lowest = other, sample.priorities[other]
        sample.threshold[0] = min(priority, lowest)
        if priority > lowest:
            sample.weights[place], sample.priorities[place] = weights[row], priority
            for feature in range(points.shape[1]):
                sample.points[place, feature] = points[row, feature]
