"""The vote of Xu and Xu (2017): a record is an anomaly if enough clusterings find it in a small
cluster."""

import functools
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import check_scalar

from eddyline.archive import storable
from eddyline.cluster.base import NOISE, Clusterer
from eddyline.cluster.cdbdstream import CDBDStream
from eddyline.cluster.dbscan.model import IncrementalDBSCAN
from eddyline.cluster.subspace import LatentSubspace
from eddyline.kernels.arrays import Floats, Ints, Mask

_THETA_SHARE = 0.02


@storable("voting-ensemble")
class VotingEnsemble(Clusterer):
    """Each member votes against the rows that it finds in noise, or in a cluster lighter than
    `theta`. A row with more than `lambda_` votes is an anomaly, and is labelled -1.

    `theta` defaults to 2% of the weight held, and `lambda_` to half the members, rounded down.
    Clusters are weighed over the newest `window` rows, or over all. Other rows take the first
    member's label. `anomaly_score` is the number of votes, plus a fraction that breaks ties.

    >>> members = [IncrementalDBSCAN(eps, min_samples=2) for eps in (1, 2, 8)]
    >>> rows = [[0], [1], [2], [3], [10], [11], [40]]
    >>> model = VotingEnsemble(members, theta=3, lambda_=1).fit(rows)
    >>> model.votes(rows).tolist()
    [0, 0, 0, 0, 2, 2, 3]
    >>> model.labels_.tolist()
    [0, 0, 0, 0, -1, -1, -1]
    """

    members_: list[Clusterer]
    _held: Floats  # (rows, features) the window, oldest first
    _weights: Floats  # (rows,)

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
        anomalous = self._ballots(points).sum(axis=1) > tolerated
        labels = np.full(len(points), NOISE)
        first = self.members_[0].predict(points)
        labels[~anomalous] = np.where(first == NOISE, self._unplaced, first)[~anomalous]
        return labels

    def _anomaly_score(self, points: Floats) -> Floats:
        fraction = np.zeros(len(points))
        for member, usual in zip(self.members_, self._usual_scores, strict=True):
            score = np.maximum(member.anomaly_score(points), 0)
            fraction += score / (score + usual)
        scores: Floats = self._ballots(points).sum(axis=1) + fraction / (len(self.members_) + 1)
        return scores

    def _ballots(self, points: Floats) -> Mask:
        pairs = zip(self.members_, self._large_clusters, strict=True)
        return np.column_stack([~np.isin(member.predict(points), large) for member, large in pairs])

    def _start(self) -> None:
        members = self.members
        if members is None:
            members = [IncrementalDBSCAN(), CDBDStream(decay=0), LatentSubspace()]
        if not len(members):
            raise ValueError("members is empty: a vote needs at least one clusterer.")
        if self.theta is not None:
            check_scalar(self.theta, "theta", Real, min_val=0)
        if self.lambda_ is not None:
            check_scalar(self.lambda_, "lambda_", Integral, min_val=0, max_val=len(members) - 1)
        if self.window is not None:
            check_scalar(self.window, "window", Integral, min_val=1)
        self.members_ = [clone(member) for member in members]
        for member in self.members_:
            if self.window and "window" in member.get_params():
                member.set_params(window=self.window)
        self._held, self._weights = np.empty((0, self.n_features_in_)), np.empty(0)

    def _hold(self, points: Floats, weights: Floats) -> None:
        newest = slice(-(self.window or 0), None)
        self._held = np.concatenate([self._held, points])[newest]
        self._weights = np.concatenate([self._weights, weights])[newest]
        self.__dict__ = self.__getstate__()

    @functools.cached_property
    def _large_clusters(self) -> list[Ints]:
        """For each member, the clusters that it does not vote against."""
        theta = _THETA_SHARE * self._weights.sum() if self.theta is None else self.theta
        large = []
        for member in self.members_:
            clusters, places = np.unique(member.predict(self._held), return_inverse=True)
            heavy = np.bincount(places, self._weights) >= theta
            large.append(clusters[heavy & (clusters != NOISE)])
        return large

    @functools.cached_property
    def _unplaced(self) -> int:
        """The label of rows that pass the vote although the first member takes them for noise."""
        return int(self.members_[0].predict(self._held).max()) + 1

    @functools.cached_property
    def _usual_scores(self) -> list[float]:
        scores = (np.abs(member.anomaly_score(self._held)).mean() for member in self.members_)
        return [float(score) or 1.0 for score in scores]

    def __getstate__(self) -> dict[str, Any]:
        derived = {"_large_clusters", "_unplaced", "_usual_scores"}
        return {name: value for name, value in vars(self).items() if name not in derived}
