"""The adaptive version: a bounded profile of centres, edge points and outliers."""

from typing import NamedTuple

import numpy as np

from eddyline.archive import storable
from eddyline.cluster.base import NOISE
from eddyline.cluster.peaks import factors
from eddyline.cluster.peaks.centres import FEWEST_ROWS
from eddyline.cluster.peaks.density import local_density
from eddyline.cluster.peaks.graph import choose_cutoff
from eddyline.cluster.peaks.online import NO_CANDIDATE, learn, new_table
from eddyline.cluster.peaks.profile import Lookup, Profile
from eddyline.cluster.peaks.review import lasting_labels, regroup
from eddyline.kernels.arrays import Floats, Ints

_CALIBRATION = 512  # distinct rows that settle the cut-off
_SOON = 32  # rows
_FORGOTTEN = 2.0**-8  # of a row's weight


@storable("peaks-settings")
class Settings(NamedTuple):
    n_clusters: int | None
    cutoff: float | None
    theta: float
    centre_step: float | None
    outlier_step: float | None
    rate: float  # halvings in a unit of time
    capacity: int


@storable("peaks-stream")
class Stream:
    """Reviews fall at fixed rows or times, so batch sizes make no difference."""

    def __init__(self, settings: Settings, features: int, now: float) -> None:
        self.settings = settings
        self.table = new_table(settings.capacity, features)
        self.cutoff = settings.cutoff or 1.0
        self.settled = settings.cutoff is not None
        self.now = self.reviewed_at = now
        self.rows = 0  # learnt
        self.review_row = 1
        self.heaviest = 0.0  # of the rows' weights
        self.row_weight = 1.0  # what counts as one row: 1, unless all were lighter at the review
        self.unused_label = 0

    def resume(self, fitted: Profile, cutoff: float) -> None:
        """Start from a batch's clusters. Past the capacity, a sample takes the rest's weight."""
        lottery = np.random.default_rng(0).random(len(fitted.points))
        lottery[fitted.peaks()] = -1
        profile = fitted.take(np.sort(lottery.argsort(kind="stable")[: self.settings.capacity]))
        owners = Lookup(profile, cutoff).nearest(fitted.points)[0]
        weights = np.bincount(owners, fitted.weights, len(profile.points)).astype(np.float64)
        self.cutoff, self.rows = cutoff, len(fitted.points)
        self.heaviest = float(fitted.weights.max())
        self.row_weight = min(self.heaviest, 1.0)
        self.settled |= self.rows >= min(_CALIBRATION, self.settings.capacity)
        self.unused_label = int(fitted.labels.max()) + 1
        self._hold(profile._replace(weights=weights))

    def learn(self, points: Floats, weights: Floats, times: Floats) -> None:
        """Learn rows of positive weight."""
        rate, capacity = self.settings.rate, self.settings.capacity
        fades = np.exp2((np.append(self.now, times[:-1]) - times) * rate)
        start = 0
        while start < len(points):
            stop = min(start + self.review_row - self.rows, len(points))
            if rate:  # or at the first row after a half-life
                stop = min(
                    stop, start + 1 + int(times[start:stop].searchsorted(self._review_time()))
                )
            batch = points[start:stop], weights[start:stop], fades[start:stop]
            count, candidate = learn(self.table, *batch, self.cutoff, capacity, self._centre_step())
            self.heaviest = max(self.heaviest, float(weights[start : start + count].max()))
            start += count
            self.rows, self.now = self.rows + count, float(times[start - 1])
            if candidate != NO_CANDIDATE:
                self._try_centre(candidate)
            if self.rows == self.review_row or (rate and self.now >= self._review_time()):
                self._review()

    def _review_time(self) -> float:
        return self.reviewed_at + 1 / self.settings.rate

    def _centre_step(self) -> float:
        if self.settings.n_clusters or not self.settled:
            return np.inf
        return float(self.settings.centre_step or FEWEST_ROWS * self.row_weight)

    def _try_centre(self, point: int) -> None:
        profile = self.table.profile()
        sequence = factors.selection_factors(profile, self.settings.theta)
        if factors.steps_up(profile, sequence, point, self.cutoff, self._centre_step()):
            radius = factors.grown_radius(profile, point, self.cutoff)
            profile.labels[point] = self.unused_label
            self.unused_label += 1
            self.table.hold(factors.covered(profile, point, radius))
        else:  # perhaps one of several summits of a broad cluster, which hide each other's step
            self.review_row = min(self.review_row, self.rows + _SOON)

    def _review(self) -> None:
        profile = self.table.profile()
        self.row_weight = min(self.heaviest, 1.0)
        faint = _FORGOTTEN * min(self.row_weight, profile.weights.max())
        profile = profile.take(profile.weights >= faint)
        if not self.settled:
            self.cutoff = choose_cutoff(profile.points)
            profile.rho[:] = local_density(profile.points, profile.weights, self.cutoff)
            self.settled = len(profile.points) >= min(_CALIBRATION, self.settings.capacity)
        profile = profile.take((-profile.rho).argsort(kind="stable"))
        count = self.settings.n_clusters
        groups, profile.reaches[:] = regroup(profile, self.cutoff, count, self.row_weight)
        groups[self._below_step(profile)] = NOISE
        profile.labels[:] = lasting_labels(profile, groups, self.unused_label)
        self.unused_label = max(self.unused_label, int(profile.labels.max()) + 1)
        profile.radii[profile.labels == NOISE] = 0
        self._hold(profile)

    def _below_step(self, profile: Profile) -> Ints:
        """The outliers by the step test. It passes over dense points, whose factors are low only
        because they lie next to a centre."""
        others = np.flatnonzero(profile.radii == 0)
        sequence = factors.selection_factors(profile, self.settings.theta)[others]
        low = others[factors.below_step(sequence, self.settings.outlier_step)]
        return low[profile.rho[low] < self.row_weight]

    def _hold(self, profile: Profile) -> None:
        """Give each cluster a centre if it has none, and set the next review."""
        if self.settled:
            for label in np.setdiff1d(profile.labels, [NOISE, *profile.labels[profile.radii > 0]]):
                if len(members := np.flatnonzero(profile.labels == label)):
                    peak = members[profile.rho[members].argmax()]
                    profile = factors.covered(profile, peak, self.cutoff)
        self.table.hold(profile)
        self.reviewed_at = self.now
        self.review_row = self.rows + min(1 + self.rows // 8, max(self.settings.capacity // 2, 256))
