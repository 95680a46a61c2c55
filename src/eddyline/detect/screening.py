"""Judging the first records against each other, across time.

A record is measured only against records from well before or after it. A burst therefore cannot
vouch for itself, and the distances of the rest show how far normal traffic wanders.
"""

import numpy as np
import polars as pl

from eddyline.detect.anchors import summarise
from eddyline.detect.nearness import Gauge
from eddyline.detect.volume import kinds_of
from eddyline.kernels.arrays import Floats, Ints, Mask

_SPANS = 8
_STRAY = 2.0  # times the distance that is large in a typical span
_LEAST_LARGE = 0.5
_UNLIKE = 3.0  # a distance about that of the usual thresholds
SEVERAL = 3  # hosts
_CROWD = 0.005  # of the records, in one live micro-cluster


def clock_of_changes(points: Floats) -> Floats:
    """For records with no times. It ticks as the traffic changes from one kind to another, and so
    all but stops in a flood."""
    return np.cumsum((np.diff(kinds_of(points), prepend=-1) != 0) + 1e-3)


def spans_of(clock: Floats) -> Ints:
    """Which of some equal stretches of time each record falls in."""
    passed = (clock - clock[0]) / max(clock[-1] - clock[0], 1e-9)
    spans: Ints = np.minimum(passed * _SPANS, _SPANS - 1).astype(np.int64)
    return spans


def distances_across_time(
    points: Floats, centres: Floats, own: Ints, spans: Ints, some: Ints | slice = slice(None)
) -> Floats:
    """From `some` points to all those neither in their span nor beside it. `own` is each point's
    place among the `centres`."""
    chosen, their_spans = points[some], spans[some]
    distances = np.zeros(len(chosen))
    for span in np.unique(their_spans):
        here, far = their_spans == span, np.abs(spans - span) > 1
        distances[here] = _distances(chosen[here], centres, own[far])
    return distances


def is_ordinary(points: Floats, spans: Ints) -> Mask:
    """Whether something like each point came at another time too. Normal traffic has its
    oddities, so a lone one is allowed twice the distance of one in a crowd."""
    distances = distances_across_time(points, *summarise(points), spans)
    large = [np.quantile(distances[spans == span], 0.95) for span in np.unique(spans)]
    limit = _STRAY * max(float(np.quantile(large, 0.5, method="lower")), _LEAST_LARGE)
    return distances <= np.where(_are_crowded(kinds_of(points)), limit, 2 * limit)


def is_private_burst(points: Floats, spans: Ints, sources: pl.Series) -> Mask:
    """Whether each point is in a crowd that a host or two made, unlike anything at other times."""
    kinds = kinds_of(points)
    far = distances_across_time(points, *summarise(points), spans) > _UNLIKE
    return far & _are_crowded(kinds) & (variety(kinds, sources) < SEVERAL)


def variety(kinds: Ints, *columns: pl.Series) -> Ints:
    """For each record, how many different values of these columns its kind has."""
    table = pl.DataFrame({str(place): column for place, column in enumerate(columns)})
    counts = table.select(pl.struct(pl.all()).n_unique().over(pl.Series("kind", kinds)))
    return counts.to_series().to_numpy()


def _are_crowded(kinds: Ints) -> Mask:
    return np.bincount(kinds)[kinds] > max(_CROWD * len(kinds), 20)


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
    return Gauge.of(centres[present], weights.astype(np.float64)).measure(points).means
