"""The estimator."""

from collections.abc import Sequence
from functools import cached_property
from numbers import Real
from typing import Any, Self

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
from eddyline.cluster.settings import require_count
from eddyline.kernels.arrays import Floats, Ints

MOST_INTERVALS = 1000


@storable("clique")
class Clique(Clusterer):
    """Finds clusters in subsets of the columns, and describes each by a rule.

    Parameters
    ----------
    intervals : equal parts into which each column's range is cut.
    density : a unit of the grid is dense when its share of the weight exceeds this.
    categorical : names or positions of the columns whose values are categories, as numbers or, in a
        data frame, as text.
    bounds : ``(low, high)``, each one number or one a column, to fix the range. NaN, like the
        default, leaves an end to the data.
    prune : whether to prune subspaces by minimum description length.
    max_subspaces : kept at each level, which bounds the time. The default can reach 8 dimensions.
    half_life : rows, or units of `timestamps`, in which a weight halves. None never fades.
    capacity : weighted rows that `partial_fit` holds.

    Examples
    --------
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
    def n_evicted_(self) -> int:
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

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_profile"}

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
        require_count("intervals", self.intervals, MOST_INTERVALS)
        require_count("capacity", self.capacity)
        if min(self.intervals, self.capacity) < 2:
            raise ValueError("intervals and capacity must each be at least 2.")
        if not (isinstance(self.density, Real) and 0 <= float(self.density) < 1):
            raise ValueError(f"density must be at least 0 and under 1, not {self.density!r}.")
        if self.max_subspaces is not None:
            require_count("max_subspaces", self.max_subspaces)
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
