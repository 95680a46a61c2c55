"""The estimator."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_scalar

from eddyline.archive import storable
from eddyline.cluster.base import Clusterer
from eddyline.cluster.subspace.dictionary import directions, from_atoms
from eddyline.cluster.subspace.ksvd import ksvd, seed_atoms
from eddyline.cluster.subspace.pursuit import Codes, encode, new_pursuit
from eddyline.cluster.subspace.spectral import Partition, cut
from eddyline.cluster.subspace.stream import learn, new_usage
from eddyline.kernels.arrays import Floats, Ints


@storable("latent-subspace")
class LatentSubspace(Clusterer):
    """Clusters rows by the linear subspace they lie in."""

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        n_atoms: int | None = None,
        n_nonzero: int | None = None,
        max_iter: int = 10,
        half_life: float = 10_000,
        random_state: int = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_atoms = n_atoms
        self.n_nonzero = n_nonzero
        self.max_iter = max_iter
        self.half_life = half_life
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        with self._learning(X, sample_weight, afresh=True) as (points, weights):
            self._start()
            signals, weights = _signals(points, weights)
            random = np.random.default_rng(self.random_state)
            atoms = seed_atoms(signals, weights, len(self.components_), random)
            self._dictionary = ksvd(atoms, signals, weights, self.n_nonzero_, self.max_iter)
            self._learn(signals, weights, np.inf, move_atoms=False)
            self.labels_ = self._predict(points)
        return self

    def partial_fit(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        with self._learning(X, sample_weight) as (points, weights):
            if not hasattr(self, "_dictionary"):
                self._start()
            self._learn(*_signals(points, weights), self.half_life, move_atoms=True)
        return self

    @property
    def components_(self) -> Floats:
        return self._dictionary.atoms.copy()

    def _start(self) -> None:
        for name in ("n_clusters", "n_atoms", "n_nonzero", "max_iter"):
            if getattr(self, name) is not None:
                check_scalar(getattr(self, name), name, (int, np.integer), min_val=1)
        n_atoms = self.n_atoms or max(64, 12 * (self.n_clusters or 0))
        self.n_nonzero_ = self.n_nonzero or int(np.clip(self.n_features_in_ // 2, 1, 4))
        self._dictionary = from_atoms(np.zeros((n_atoms, self.n_features_in_)))
        self._usage = new_usage(n_atoms)

    def _learn(self, signals: Floats, weights: Floats, half_life: float, move_atoms: bool) -> None:
        pursuit = new_pursuit(self._dictionary, self.n_nonzero_)
        learn(
            self._dictionary, self._usage, signals, weights, pursuit, float(half_life), move_atoms
        )
        self.__dict__.pop("_partition", None)

    @cached_property
    def _partition(self) -> Partition:
        return cut(self._dictionary, self._usage.graph, self.n_clusters, self.random_state)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_partition"}

    def _encode(self, points: Floats) -> Codes:
        return encode(self._dictionary, points, self.n_nonzero_)

    def _predict(self, points: Floats) -> Ints:
        return self._partition.label(self._encode(points))

    def _anomaly_score(self, points: Floats) -> Floats:
        return self._encode(points).errors


def _signals(points: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The directions of the rows that have a direction and a weight."""
    signals = directions(points)
    kept = (weights > 0) & signals.any(axis=1)
    return signals[kept], weights[kept]
