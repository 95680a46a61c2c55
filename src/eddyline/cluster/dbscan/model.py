"""The estimator."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from eddyline.archive import storable
from eddyline.cluster.base import Clusterer
from eddyline.cluster.dbscan.cover import Cover, empty_cover, trimmed
from eddyline.cluster.dbscan.delete import delete
from eddyline.cluster.dbscan.insert import insert
from eddyline.cluster.dbscan.ledger import Ledger
from eddyline.cluster.dbscan.query import Shortcut, core_distances, row_labels, site_labels
from eddyline.cluster.dbscan.rebuild import rebuild
from eddyline.cluster.dbscan.settings import Settings
from eddyline.cluster.dbscan.shed import is_wasteful, shed
from eddyline.cluster.scale import SAMPLE, neighbourhood_radius
from eddyline.cluster.settings import require_count
from eddyline.kernels.arrays import Floats, Ints, Mask

_WITHOUT_CORES = 2.0  # the least score while there is no cluster: clearly outside one


@storable("incremental-dbscan")
class IncrementalDBSCAN(Clusterer):
    """DBSCAN that stays exact as batches of points are inserted and deleted.

    A point is a core if the points within `eps` of it, itself included, weigh `min_samples`. With
    `eps=None` the radius comes from the data, and is published as `eps_`. `metric` is "euclidean"
    or "cosine". With a `window`, only that many of the newest points are kept.

    Cluster ids last: in a merge or a split, the part with the most core points keeps its id, and
    no id is used twice. `anomaly_score` is the distance to the nearest core, in units of eps.
    docs/algorithms/dbscan.md describes every parameter.

    >>> model = IncrementalDBSCAN(eps=1, min_samples=2)
    >>> ids = model.insert([[0], [1], [2], [3], [4], [5], [9]])
    >>> model.labels(ids).tolist()
    [0, 0, 0, 0, 0, 0, -1]
    >>> model.delete(ids[[2]])
    >>> model.labels(model.ids_).tolist()
    [1, 1, 0, 0, 0, -1]
    >>> model.anomaly_score([[4.5], [8]]).tolist()
    [0.5, 3.0]
    """

    eps_: float
    _cover: Cover

    def __init__(
        self,
        eps: float | None = None,
        min_samples: float = 5,
        *,
        metric: str = "euclidean",
        window: int | None = None,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.metric = metric
        self.window = window

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Start again from these points, whose ids are their row numbers."""
        with self._learning(X, sample_weight, afresh=True) as (points, weights):
            self._insert(points, weights)
        self._label_newest(points)
        return self

    def partial_fit(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """As `insert`, for callers that need no ids."""
        with self._learning(X, sample_weight) as (points, weights):
            self._insert(points, weights)
        return self

    def insert(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> Ints:
        """Add points, and return their ids: their arrival numbers, from 0."""
        if np.shape(X)[:1] == (0,):
            return np.zeros(0, np.int64)
        with self._learning(X, sample_weight) as (points, weights):
            return self._insert(points, weights)

    def delete(self, ids: ArrayLike) -> None:
        """Remove points. If any id is unknown or repeated, nothing is removed."""
        entries = np.sort(self._entries(ids))
        repeated = entries[1:][entries[1:] == entries[:-1]]
        if len(repeated):
            raise ValueError(f"The id {self._ledger.ids[repeated[0]]} is given more than once.")
        with self._changing():
            self._delete(entries)
        self.__dict__.pop("labels_", None)

    def labels(self, ids: ArrayLike) -> Ints:
        """The present cluster of each point, or -1. A border point goes with its nearest core."""
        entries = self._entries(ids)
        return site_labels(self._cover, self._ledger.sites[entries])

    def is_core(self, ids: ArrayLike) -> Mask:
        """Whether each point is a core at present."""
        entries = self._entries(ids)
        return self._cover.sites["core"][self._ledger.sites[entries]].astype(bool)

    @property
    def ids_(self) -> Ints:
        """The ids of the points held, oldest first."""
        self._require_fitted()
        return self._ledger.ids[self._ledger.live_entries()]

    def _predict(self, points: Floats) -> Ints:
        return row_labels(self._cover, self._shortcut, self._settings.rows(points))

    def _anomaly_score(self, points: Floats) -> Floats:
        distances = core_distances(self._cover, self._shortcut, self._settings.rows(points))
        scores = self._settings.in_metric(distances) / self.eps_
        return scores if self._cover.header[0]["core_sites"] else scores + _WITHOUT_CORES

    def _insert(self, points: Floats, weights: Floats) -> Ints:
        settings = self._checked_settings()
        rows, whole = settings.rows(points), settings.whole(weights)
        if first := not hasattr(self, "_cover"):
            self._start(settings, rows, whole)
        with self._changing():
            self._cover, sites = insert(self._cover, rows, whole)
            ids = self._ledger.add(sites, whole)
            if first:
                self._sites_measured = int(self._cover.header[0]["live_sites"])
            if self.window is not None and self._ledger.live > self.window:
                self._delete(self._ledger.oldest(self._ledger.live - self.window))
            if self.eps is None:
                self._revise_eps()
        return ids

    def _start(self, settings: Settings, rows: Floats, weights: Ints) -> None:
        self._settings, self._ledger = settings, Ledger()
        self.eps_ = self._estimate_eps(rows, weights) if self.eps is None else float(self.eps)
        self._cover = empty_cover(rows.shape[1], settings.limit(self.eps_), settings.threshold())

    def _delete(self, entries: Ints) -> None:
        self._cover = delete(self._cover, *self._ledger.remove(entries))
        if is_wasteful(self._cover, self._ledger):
            self._cover = shed(self._cover, self._ledger)

    def _revise_eps(self) -> None:
        """Estimate again whenever the distinct points have doubled, until there are enough."""
        sites, ledger = int(self._cover.header[0]["live_sites"]), self._ledger
        if self._sites_measured < SAMPLE and sites >= 2 * self._sites_measured:
            live = ledger.live_entries()
            distinct, places = np.unique(ledger.sites[live], return_inverse=True)
            weights = np.bincount(places, ledger.weights[live]).astype(np.int64)
            self.eps_ = self._estimate_eps(self._cover.rows[distinct], weights)
            self._sites_measured = sites
            self._cover = rebuild(self._cover, ledger, self._settings.limit(self.eps_))

    def _estimate_eps(self, rows: Floats, weights: Ints) -> float:
        counted = rows[weights > 0] if weights.any() else rows
        radius = neighbourhood_radius(counted, math.ceil(self.min_samples))
        return float(self._settings.in_metric(np.array(radius)))

    def _label_newest(self, points: Floats) -> None:
        """Rows that have already left the window are labelled as `predict` would."""
        ledger = self._ledger
        gone = max(len(points) - ledger.live, 0)
        self.labels_ = site_labels(self._cover, ledger.sites[: ledger.end][gone - len(points) :])
        if gone:
            self.labels_ = np.concatenate([self._predict(points[:gone]), self.labels_])

    def _checked_settings(self) -> Settings:
        settings = Settings(self.eps, self.min_samples, self.metric)
        settings.check()
        if settings != getattr(self, "_settings", settings):
            raise ValueError("eps, min_samples or metric has changed: call fit to start again.")
        require_count("window", self.window, optional=True)
        return settings

    def _entries(self, ids: ArrayLike) -> Ints:
        self._require_fitted()
        return self._ledger.find(ids)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Arrays change in place, so an interrupt halfway cannot be undone, only detected."""
        self._require_fitted()
        self._ledger.agrees, self._shortcut = False, Shortcut()
        yield
        self._ledger.agrees = True

    def _require_fitted(self) -> None:
        super()._require_fitted()
        if not self._ledger.agrees:
            raise RuntimeError("A change to this model was interrupted: fit or load it again.")

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if "_cover" in state:
            self._require_fitted()
            state["_cover"] = trimmed(self._cover)
        return state
