"""The score above which a record alerts."""

import numpy as np

from eddyline.archive import storable
from eddyline.kernels.arrays import Floats
from eddyline.kernels.jit import jit

_MARGIN = 1.2  # over the baseline's 99th percentile
_LOWEST = 1.0  # under a constant column's first change, or a new category
_MOST_RISE = 1.6
_FADE = 2 ** (-1 / 32_768)  # for each record
_INERTIA = 1000.0  # records' worth of weight that holds the loud mean at the base

_QUIET_SUM, _QUIET_WEIGHT, _LOUD_SUM, _LOUD_WEIGHT = range(4)


@storable("threshold")
class Threshold:
    """Starts just above the baseline's scores. While a great many records score far above that, it
    moves to midway between their mean and that of the rest, as in Ridler and Calvard's method.

    It never falls below its base, and rises by a bounded factor, so a flood can hide only what
    was marginal anyway.
    """

    def __init__(self, usual: float) -> None:
        self.base = self.value = max(_MARGIN * usual, _LOWEST)
        self._sums = np.zeros(4)  # fading, of the scores on each side of the base

    def follow(self, scores: Floats) -> Floats:
        """The threshold that each score meets, from the scores before it."""
        thresholds = np.empty(len(scores) + 1)
        thresholds[0] = self.value
        _follow(self._sums, self.base, scores, thresholds)
        self.value = float(thresholds[-1])
        return thresholds[:-1]


@jit
def _follow(sums: Floats, base: float, scores: Floats, thresholds: Floats) -> None:
    for row, score in enumerate(scores):
        for place in range(len(sums)):
            sums[place] = max(sums[place] * _FADE, 1e-30)  # subnormal numbers are slow
        side = _LOUD_SUM if score > base else _QUIET_SUM
        sums[side] += min(score, 10 * base)
        sums[side + 1] += 1
        quiet = sums[_QUIET_SUM] / (sums[_QUIET_WEIGHT] + 1)
        loud = (sums[_LOUD_SUM] + _INERTIA * base) / (sums[_LOUD_WEIGHT] + _INERTIA)
        thresholds[row + 1] = min(max((quiet + loud) / 2, base), _MOST_RISE * base)
