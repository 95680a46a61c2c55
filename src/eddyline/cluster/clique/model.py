"""The estimator."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from eddyline.archive import storable
from eddyline.cluster.base import LARGEST_VALUE, Clusterer
from eddyline.cluster.clique.counts import Counts, Rows
from eddyline.cluster.clique.grid import Layout
from eddyline.cluster.clique.matching import Region
from eddyline.cluster.clique.profile import Profile
from eddyline.cluster.clique.rules import SubspaceCluster, publish
from eddyline.cluster.clique.search import Search
from eddyline.cluster.clique.text import encode_text
from eddyline.cluster.fading import Clock, fading_rate
from eddyline.cluster.settings import require_count, require_number
from eddyline.kernels.arrays import Floats, Ints

MOST_INTERVALS = 1000


@storable("clique")
class Clique(Clusterer):
    """Finds clusters in subsets of the columns, and describes each by a rule.

    Each column is cut into `intervals`, and a unit of that grid is dense when its share of the
    weight exceeds `density`. The columns named in `categorical` may hold text. The anomaly score
    grows with the distance to the nearest rule, and with the rarity of each value.
    docs/algorithms/clique.md describes every parameter.

    >>> X = np.random.default_rng(0).uniform(0, 100, (2000, 20))
    >>> X[:600, [3, 11]] = X[:600, [3, 11]] / 10 + [20, 70]
    >>> model = Clique(bounds=(0, 100)).fit(X)
    >>> [cluster.describe() for cluster in model.clusters_]
    ['20 <= x3 < 30 and 70 <= x11 < 80']
    """

    _counts: Counts
    _search: Search
    _clock: Clock

    def __init__(
        self,
        intervals: int = 10,
        density: float = 0.02,
        *,
        categorical: Sequence[str | int] | None = None,
        bounds: tuple[ArrayLike, ArrayLike] | None = None,
        prune: bool = True,
        max_subspaces: int | None = 70,
        half_life: float | None = None,
        capacity: int = 50_000,
    ) -> None:
        self.intervals = intervals
        self.density = density
        self.categorical = categorical
        self.bounds = bounds
        self.prune = prune
        self.max_subspaces = max_subspaces
        self.half_life = half_life
        self.capacity = capacity

    def fit(
        self,
        X: ArrayLike,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        *,
        timestamps: ArrayLike | None = None,
    ) -> Self:
        """Forget everything, and cluster `X` by exact counts."""
        X, texts = encode_text(X, self._categorical())
        with self._learning(X, sample_weight, afresh=True) as (points, weights):
            rows = self._admit(points, weights, timestamps)
            self._counts.start(rows, texts)
            self.labels_ = self._predict(points)
        return self

    def partial_fit(
        self,
        X: ArrayLike,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        *,
        timestamps: ArrayLike | None = None,
    ) -> Self:
        """Add `X` to the counts. The next query finds the clusters again."""
        X, texts = encode_text(X, self._categorical())
        with self._learning(X, sample_weight) as (points, weights):
            rows = self._admit(points, weights, timestamps)
            self._counts.add(rows, texts)
            self.__dict__.pop("_profile", None)
        return self

    @property
    def clusters_(self) -> list[SubspaceCluster]:
        """The clusters worth reading, best first. A label is a position in this list."""
        return self._publish(self._profile.regions)

    @property
    def all_clusters_(self) -> list[SubspaceCluster]:
        """Every cluster of every subspace that the search kept, projections included."""
        return self._publish(self._profile.all_regions())

    @property
    def evictions_(self) -> int:
        """Rows that were sampled away to stay within `capacity`."""
        self._require_fitted()
        return self._counts.evicted

    def _query(self, X: ArrayLike) -> Floats:
        return super()._query(encode_text(X, self._categorical())[0])

    def _predict(self, points: Floats) -> Ints:
        return self._profile.predict(points)

    def _anomaly_score(self, points: Floats) -> Floats:
        return self._profile.score(points)

    @cached_property
    def _profile(self) -> Profile:
        self._require_fitted()
        return Profile(self._counts, self._search)

    def _publish(self, regions: list[Region]) -> list[SubspaceCluster]:
        grid, names = self._profile.grid, self._names()
        return [publish(region, grid, names, self._counts.texts) for region in regions]

    def _categorical(self) -> list[str | int]:
        if self.categorical is not None and np.ndim(self.categorical) != 1:
            raise ValueError(f"categorical must be a list of columns, not {self.categorical!r}.")
        return [] if self.categorical is None else list(self.categorical)

    def _names(self) -> list[str | int]:
        return list(getattr(self, "feature_names_in_", range(self.n_features_in_)))

    def _admit(self, points: Floats, weights: Floats, timestamps: ArrayLike | None) -> Rows:
        if not hasattr(self, "_counts"):
            self._start()
        self._clock, times = self._clock.advance(len(points), timestamps)
        rows = Rows(points, weights, times)
        return rows if weights.all() else rows.take(weights > 0)

    def _start(self) -> None:
        require_count("intervals", self.intervals, least=2, most=MOST_INTERVALS)
        require_number("density", self.density, least=0, most=1)
        require_count("max_subspaces", self.max_subspaces, optional=True)
        require_count("capacity", self.capacity, least=2)
        if self.density == 1:
            raise ValueError("density must be under 1: no unit holds more than all the weight.")
        self._search = Search(float(self.density), bool(self.prune), self.max_subspaces)
        self._counts = Counts(self._layout(), fading_rate(self.half_life), int(self.capacity))
        self._clock = Clock()

    def _layout(self) -> Layout:
        places = {name: place for place, name in enumerate(self._names())}
        places |= {place: place for place in places.values()}
        categorical = np.zeros(self.n_features_in_, bool)
        for column in self._categorical():
            if column not in places or isinstance(column, bool | np.bool_):
                raise ValueError(f"categorical names {column!r}, which is not a column of X.")
            categorical[places[column]] = True

        bounds = np.full((2, self.n_features_in_), np.nan)
        try:
            bounds[0], bounds[1] = bounds if self.bounds is None else self.bounds
        except (TypeError, ValueError) as error:
            raise ValueError("bounds must be (low, high): numbers, or one a column.") from error
        if (bounds[0] > bounds[1]).any() or (np.abs(bounds) > LARGEST_VALUE).any():
            raise ValueError("bounds must be finite, and low no more than high.")
        return Layout(int(self.intervals), categorical, bounds)
