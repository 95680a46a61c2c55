"""What is taken as normal: the trusted micro-clusters, and the members that cluster them."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from eddyline.archive import Archivable, storable
from eddyline.cluster import IncrementalDBSCAN, VotingEnsemble
from eddyline.detect.anchors import Anchors, folded
from eddyline.detect.members import MAKERS, unit_of
from eddyline.detect.nearness import Gauge
from eddyline.detect.sample import appended
from eddyline.detect.settings import Settings
from eddyline.kernels.arrays import Floats, Ints, Mask
from eddyline.kernels.equal_rows import group_equal_rows
from eddyline.kernels.threads import libraries_on_one_thread

NEWCOMERS = 1024  # anchors beyond the baseline's
_WELL_FOUNDED = 10  # trusted records
_WITHIN = 0.75


class Opinions(NamedTuple):
    """Equal records share a place."""

    places: Ints  # (records,)
    distances: Floats  # (places, members) how far each member finds the record from normal
    slight: Mask  # (places, members) whether it lies by a cluster with under theta of the trust


@storable("profile")
class Profile(Archivable):
    """The baseline's anchors come first and stay. Newcomers follow, oldest first."""

    _pardons: Floats  # (anchors, members) distance that is not held against records near each
    _slight: Mask  # (anchors, members)
    _used: Mask  # (axes,) those on which some anchor is not 0
    _folded: Anchors  # as the members see them

    def __init__(self, anchors: Anchors, settings: Settings) -> None:
        self.anchors = anchors
        self.evictions = 0
        self._founders = len(anchors.weights)
        self._examples = pl.DataFrame()  # a record for each newcomer
        self._usual = np.inf
        self._names = settings.members
        self._columns = [column for column, name in enumerate(self._names) if name in MAKERS]
        self._ensemble = VotingEnsemble(
            [MAKERS[self._names[column]](anchors) for column in self._columns],
            theta=settings.theta * float(anchors.weights.sum()),
        )
        self._cluster(known=0)

    def opinions(self, points: Floats) -> Opinions:
        firsts, places = group_equal_rows(points)
        distances, anchors = self._measure(folded(points, firsts, self._used))
        distances = np.maximum(distances - self._pardons.take(anchors, axis=0), 0)
        return Opinions(places, distances, self._slight.take(anchors, axis=0))

    @property
    def newcomers(self) -> tuple[pl.DataFrame, Floats]:
        """An example of each, and its centre."""
        return self._examples, self.anchors.centres[self._founders :]

    def clusters(self) -> Ints:
        """The cluster of each anchor by the first member that has clusters, or -1."""
        if not self._columns:
            return np.zeros(len(self.anchors.weights), np.int64)
        return self._ensemble.members_[0].predict(self._folded.centres)

    def admit(self, centres: Floats, weights: Floats, examples: pl.DataFrame) -> None:
        """Trust more micro-clusters. When there is no room the oldest newcomers go, a quarter at
        once, since the members must then start again. They can earn their place back."""
        known = len(self.anchors.weights)
        centres = np.vstack([self.anchors.centres, centres])
        self.anchors = Anchors(centres, np.append(self.anchors.weights, weights))
        self._examples = appended(self._examples, examples)
        if (count := len(self._examples)) <= NEWCOMERS:
            self._cluster(known)
        else:
            self.evictions += (surplus := count - NEWCOMERS * 3 // 4)
            self.expel(np.arange(count) < surplus)

    def expel(self, newcomers: Mask) -> None:
        if newcomers.any():
            kept = np.append(np.ones(self._founders, bool), ~newcomers)
            self.anchors = Anchors(self.anchors.centres[kept], self.anchors.weights[kept])
            self._examples = self._examples.filter(~newcomers)
            self._cluster(known=0)

    def _cluster(self, known: int) -> None:
        """Show the members all anchors but the first `known`."""
        centres, weights = self.anchors
        used = np.count_nonzero(centres, axis=0) > 0
        known = known if known and (used == self._used).all() else 0
        self._used = used
        self._folded = Anchors(folded(centres, np.arange(len(centres)), used), weights)
        self.__dict__.pop("_gauge", None)
        centres = self._folded.centres
        founders = slice(self._founders)
        self._slight = np.zeros((len(weights), len(self._names)), bool)
        if self._columns:
            learn = self._ensemble.partial_fit if known else self._ensemble.fit
            with libraries_on_one_thread():
                learn(centres[known:], sample_weight=weights[known:])
                self._slight[founders, self._columns] = self._ensemble.ballots(centres[founders])
            if not known:
                self._units = [unit_of(member, self._folded) for member in self._ensemble.members_]
        self.pardon(self._usual)

    def pardon(self, usual: float) -> None:
        """A coarse member finds even a trusted anchor far if it is off on its own. A newcomer is
        forgiven all of that, and a well-founded anchor enough to bring it within `usual`."""
        self._usual = usual
        own = self._measure(self._folded.centres)[0]
        forgiven = 1 - np.minimum(_WITHIN * usual / np.maximum(own.mean(axis=1), 1e-9), 1)
        forgiven[self.anchors.weights < _WELL_FOUNDED] = 0
        forgiven[self._founders :] = 1
        self._pardons = own * forgiven[:, None]

    @cached_property
    def _gauge(self) -> Gauge:
        for member in self._ensemble.members_ if self._columns else ():
            if isinstance(member, IncrementalDBSCAN):
                return Gauge.of(*self._folded, cores=member.is_core(member.ids_))
        return Gauge.of(*self._folded)

    def _measure(self, points: Floats) -> tuple[Floats, Ints]:
        """Distances of shape (points, members), and the nearest anchors. The search that finds
        those also gives DBSCAN's score, the distance to its nearest core."""
        near = self._gauge.measure(points)
        distances = np.repeat(near.means[:, None], len(self._names), axis=1)  # the profile's own
        for place, column in enumerate(self._columns):
            member = self._ensemble.members_[place]
            if isinstance(member, IncrementalDBSCAN):
                distances[:, column] = near.cores
            else:
                distances[:, column] = member.anomaly_score(points) * self._units[place]
        return distances, near.anchors
