"""The vote of Xu and Xu (2017): a record is an anomaly if enough clusterings find it in a small
cluster."""

import functools
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from eddyline.archive import storable
from eddyline.cluster.base import NOISE, Clusterer
from eddyline.cluster.cdbdstream import CDBDStream
from eddyline.cluster.dbscan.model import IncrementalDBSCAN
from eddyline.cluster.settings import require_count, require_number
from eddyline.cluster.subspace import LatentSubspace
from eddyline.kernels.arrays import Floats, Ints, Mask

_THETA_SHARE = 0.02


class _Census(NamedTuple):
    """A member's clusters among the rows held, noise aside."""

    present: Ints
    large: Ints  # those that it does not vote against


@storable("voting-ensemble")
class VotingEnsemble(Clusterer):
    """Each member votes against the rows that it finds in noise, or in a cluster lighter than
    `theta`. A row with more than `lambda_` votes is an anomaly, and is labelled -1.

    `theta` defaults to 2% of the weight held, and `lambda_` to half the members, rounded down.
    Clusters are weighed over the newest `window` rows, or over all. Other rows take the first
    member's label. `anomaly_score` is the number of votes, plus a fraction that breaks ties.
    docs/algorithms/ensemble.md describes every parameter.

    >>> members = [IncrementalDBSCAN(eps, min_samples=2) for eps in (1, 2, 8)]
    >>> rows = [[0], [1], [2], [3], [10], [11], [40]]
    >>> model = VotingEnsemble(members, theta=3, lambda_=1).fit(rows)
    >>> model.votes(rows).tolist()
    [0, 0, 0, 0, 2, 2, 3]
    >>> model.labels_.tolist()
    [0, 0, 0, 0, -1, -1, -1]
    """

    members_: list[Clusterer]
    _blocks: list[Floats]  # (rows, features + 1) points and their weights, oldest first

    def __init__(
        self,
        members: Sequence[Clusterer] | None = None,
        *,
        theta: float | None = None,
        lambda_: int | None = None,
        window: int | None = None,
    ) -> None:
        self.members = members
        self.theta = theta
        self.lambda_ = lambda_
        self.window = window

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit a copy of each member to these rows, and label them by the vote."""
        with self._learning(X, sample_weight, afresh=True) as (points, weights):
            self._start()
            for member in self.members_:
                member.fit(points, sample_weight=weights)
            self._hold(points, weights)
            self.labels_ = self._predict(points)
        return self

    def partial_fit(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Hand the stream's next rows to every member."""
        with self._learning(X, sample_weight) as (points, weights):
            if not hasattr(self, "members_"):
                self._start()
            for member in self.members_:
                member.partial_fit(points, sample_weight=weights)
            self._hold(points, weights)
        return self

    def ballots(self, X: ArrayLike) -> Mask:
        """Whether each member votes against each row, of shape (rows, members)."""
        return self._ballots(self._query(X))

    def votes(self, X: ArrayLike) -> Ints:
        """How many members vote against each row."""
        votes: Ints = self.ballots(X).sum(axis=1)
        return votes

    def _predict(self, points: Floats) -> Ints:
        tolerated = len(self.members_) // 2 if self.lambda_ is None else self.lambda_
        labels, present = self.members_[0].predict(points), self._censuses[0].present
        labels = np.where(np.isin(labels, present), labels, present.max(initial=NOISE) + 1)
        return np.where(self._ballots(points).sum(axis=1) > tolerated, NOISE, labels)

    def _anomaly_score(self, points: Floats) -> Floats:
        fraction = np.zeros(len(points))
        for member, usual in zip(self.members_, self._usual_scores, strict=True):
            score = np.maximum(member.anomaly_score(points), 0)
            fraction += score / (score + usual)
        scores: Floats = self._ballots(points).sum(axis=1) + fraction / (len(self.members_) + 1)
        return scores

    def _ballots(self, points: Floats) -> Mask:
        pairs = zip(self.members_, self._censuses, strict=True)
        return np.column_stack(
            [~np.isin(member.predict(points), census.large) for member, census in pairs]
        )

    def _start(self) -> None:
        members = self.members
        if members is None:
            members = [IncrementalDBSCAN(), CDBDStream(decay=0), LatentSubspace()]
        self._check(members)
        self.members_, self._blocks = [clone(member) for member in members], []
        for member in self.members_:
            if self.window and "window" in member.get_params():
                member.set_params(window=self.window)

    def _check(self, members: Sequence[Clusterer]) -> None:
        listed = isinstance(members, list | tuple) and len(members) > 0
        if not (listed and all(isinstance(member, Clusterer) for member in members)):
            raise ValueError(f"members must list Eddyline clusterers, not {members!r}.")
        require_number("theta", self.theta, least=0, most=np.inf, optional=True)
        require_count("lambda_", self.lambda_, least=0, most=len(members) - 1, optional=True)
        require_count("window", self.window, optional=True)

    def _hold(self, points: Floats, weights: Floats) -> None:
        """Each block is under half the one before, so a row is copied O(log n) times, and the
        blocks hold under two windows."""
        blocks = [*self._blocks, self._newest([np.column_stack([points, weights])])]
        while len(blocks) > 1 and len(blocks[-2]) <= 2 * len(blocks[-1]):
            blocks[-2:] = [self._newest(blocks[-2:])]
        self._blocks = blocks
        self.__dict__ = self.__getstate__()  # drops what was derived from the old rows

    def _newest(self, blocks: list[Floats]) -> Floats:
        return np.concatenate(blocks)[-(self.window or 0) :]

    def _held(self) -> tuple[Floats, Floats]:
        rows = self._newest(self._blocks)
        return np.ascontiguousarray(rows[:, :-1]), rows[:, -1]

    @functools.cached_property
    def _censuses(self) -> list[_Census]:
        points, weights = self._held()
        theta = _THETA_SHARE * weights.sum() if self.theta is None else self.theta
        censuses = []
        for member in self.members_:
            clusters, places = np.unique(member.predict(points), return_inverse=True)
            real, heavy = clusters != NOISE, np.bincount(places, weights) >= theta
            censuses.append(_Census(clusters[real], clusters[real & heavy]))
        return censuses

    @functools.cached_property
    def _usual_scores(self) -> list[float]:
        points, _ = self._held()
        scores = (np.abs(member.anomaly_score(points)).mean() for member in self.members_)
        return [float(score) or 1.0 for score in scores]
