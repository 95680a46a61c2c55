"""Judging the first records against each other, across time.

A record is measured only against records from well before or after it. A burst therefore cannot
vouch for itself, and the distances of the rest show how far normal traffic wanders.
"""

import numpy as np

from eddyline.detect.anchors import Anchors, summarise
from eddyline.detect.volume import kinds_of
from eddyline.kernels.arrays import Floats, Ints, Mask

_SPANS = 8
_STRAY = 2.0  # times the distance that is large in a typical span
_LEAST_LARGE = 0.5


def clock_of_changes(points: Floats) -> Floats:
    """For records with no times. It ticks as the traffic changes from one kind to another, and so
    all but stops in a flood."""
    return np.cumsum((np.diff(kinds_of(points), prepend=-1) != 0) + 1e-3)


def spans_of(clock: Floats) -> Ints:
    """Which of some equal stretches of time each record falls in."""
    passed = (clock - clock[0]) / max(clock[-1] - clock[0], 1e-9)
    spans: Ints = np.minimum(passed * _SPANS, _SPANS - 1).astype(np.int64)
    return spans


def distances_across_time(points: Floats, centres: Floats, own: Ints, spans: Ints) -> Floats:
    """From each point to those neither in its span nor beside it. `own` indexes the `centres`."""
    distances = np.zeros(len(points))
    for span in np.unique(spans):
        here, far = spans == span, np.abs(spans - span) > 1
        distances[here] = _distances(points[here], centres, own[far])
    return distances


def is_ordinary(points: Floats, spans: Ints) -> Mask:
    """Whether something like each point came at another time too."""
    return _are_small(distances_across_time(points, *summarise(points), spans), spans)


def is_steady(points: Floats, spans: Ints) -> Mask:
    """Whether something like each point came in both the first and the last quarter."""
    centres, own = summarise(points)
    ends = spans < _SPANS // 4, spans >= _SPANS - _SPANS // 4
    early, late = (_distances(points, centres, own[end]) for end in ends)
    return np.maximum(early, late) <= _STRAY * _LEAST_LARGE


def _distances(points: Floats, centres: Floats, witnesses: Ints) -> Floats:
    """`witnesses` has the centre of each record that counts. With none, all distances are 0."""
    if not len(witnesses):
        return np.zeros(len(points))
    present, weights = np.unique(witnesses, return_counts=True)
    return Anchors.at(centres[present], weights.astype(np.float64)).measure(points)[0]


def _are_small(distances: Floats, spans: Ints) -> Mask:
    large = [np.quantile(distances[spans == span], 0.95) for span in np.unique(spans)]
    return distances <= _STRAY * max(float(np.quantile(large, 0.5, method="lower")), _LEAST_LARGE)
