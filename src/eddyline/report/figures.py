"""The geometry of the figures. Places across are percentages, so that they fit any width."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from eddyline.detect.incidents.incident import Evidence
from eddyline.detect.overview.chart import WIDTH, Cluster
from eddyline.report import wording
from eddyline.store import Store, Stretch, Timeline

_BARS, _TICKS = 220, 12
_MINUTES = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720]
_SECONDS = [60 * m for m in _MINUTES] + [86_400 * d for d in (1, 2, 7, 14, 30, 90, 365)]
_STRAYS = 0.001  # of the records, at each end
_BELOW = math.log(100)  # how far a strip reaches under the value and the top of the usual range


class Bar(NamedTuple):
    stretch: Stretch
    x: float
    records: float  # heights, from 0 to 1
    alerts: float
    score: float


class Strip(NamedTuple):
    low: float
    high: float
    value: float


class Plot:
    """Of a timeline that has stretches. Heights go by the square root, so that one flood does not
    flatten the rest."""

    def __init__(self, timeline: Timeline, threshold: float | None, since: float | None) -> None:
        self.timed = timeline.timed
        stretches = _without_strays(timeline.stretches)
        stretches = [s for s in stretches if since is None or s.start >= since] or stretches[-1:]
        first, last = stretches[0].start, stretches[-1].start + timeline.width
        self.step = timeline.width * math.ceil((last - first) / _BARS / timeline.width)
        merged = _merged(stretches, self.step)
        self.start, self.end = merged[0].start, merged[-1].start + self.step
        self.width = self._x(self.start + self.step)
        self.most = max(stretch.records for stretch in merged)
        self.top = max(threshold or 1, *(stretch.top_score for stretch in merged))
        self.threshold = threshold and math.sqrt(threshold / self.top)
        self.bars = [self._bar(stretch) for stretch in merged]

    @property
    def ticks(self) -> list[tuple[float, str, bool]]:
        """Each one's place and label, and whether it is among the few that a narrow page shows."""
        least = (self.end - self.start) / _TICKS
        decade = 10 ** math.floor(math.log10(least))
        gaps = [*(_SECONDS if self.timed else []), *(m * decade for m in (1, 2, 5, 10))]
        gap = next(gap for gap in gaps if gap >= least)
        places = np.arange(math.ceil(self.start / gap) * gap, self.end - least / 2, gap)
        return [(self._x(p), self._label(p, gap), p % (4 * gap) == 0) for p in places.tolist()]

    def _label(self, place: float, gap: float) -> str:
        if not self.timed:
            return f"{place:,.0f}"
        layout = "%H:%M" if place % 86_400 else "%b %d" if gap < 30 * 86_400 else "%Y-%m-%d"
        return f"{wording.utc(place):{layout}}"

    def _x(self, place: float) -> float:
        return 100 * (place - self.start) / (self.end - self.start)

    def _bar(self, stretch: Stretch) -> Bar:
        start, records, alerts, score = stretch
        shares = records / self.most, alerts / self.most, score / self.top
        return Bar(stretch, self._x(start), *map(math.sqrt, shares))


def plot(store: Store, since: float | None) -> Plot | None:
    timeline, status = store.timeline(), store.status()
    return (
        Plot(timeline, status.threshold if status else None, since) if timeline.stretches else None
    )


def _without_strays(stretches: list[Stretch]) -> list[Stretch]:
    """A few records with a wrong clock would squeeze all the rest into one bar."""
    starts, records = np.array(stretches).T[:2]
    low, high = np.quantile(starts, [_STRAYS, 1 - _STRAYS], weights=records, method="inverted_cdf")
    reach = 4 * (high - low) + 86_400
    return [stretch for stretch in stretches if low - reach <= stretch.start <= high + reach]


def _merged(stretches: list[Stretch], step: int) -> list[Stretch]:
    merged = []
    for start, group in groupby(stretches, lambda stretch: stretch.start // step * step):
        _, records, alerts, scores = zip(*group, strict=True)
        merged.append(Stretch(start, sum(records), sum(alerts), max(scores)))
    return merged


def strip(evidence: Evidence) -> Strip | None:
    """The usual range and the value, on a scale that is logarithmic far from zero."""
    if isinstance(evidence.value, str):
        return None
    places = np.arcsinh(np.array([*evidence.usual, evidence.value], float))
    least = max(min(places.min(), 0), places[1:].min() - _BELOW)
    return Strip(*(2 + 96 * np.maximum(places - least, 0) / (places.max() - least or 1)))


def captions(clusters: Sequence[Cluster]) -> list[tuple[float, float, str]]:
    """Where the map names its clusters: above or below, the heaviest first, covering nothing."""
    taken = [(x, y, r, r) for cluster in clusters for x, y, r in cluster.dots]  # half-sizes
    placed: dict[str, tuple[float, float, str]] = {}
    for cluster in clusters:
        name = cluster.name[:48]
        across, down, radii = np.array(cluster.dots).T
        x, half = inside(np.average(across, weights=radii**2), name), _half_width(name)
        tops, bottoms, heart = down - radii - 11, down + radii + 11, radii.argmax()
        for y in (tops.min(), bottoms.max(), tops[heart], bottoms[heart]):
            covers = (abs(x - a) < half + w and abs(y - b) < 8 + h for a, b, w, h in taken)
            if name not in placed and not any(covers):
                placed[name] = x, y + 5, name  # text stands on its baseline
                taken.append((x, y, half, 8))
    return list(placed.values())


def inside(x: float, text: str) -> float:
    """The nearest place at which centred text is all on the map."""
    return min(max(x, _half_width(text)), WIDTH - _half_width(text))


def _half_width(text: str) -> float:
    return 3.7 * len(text) + 6
