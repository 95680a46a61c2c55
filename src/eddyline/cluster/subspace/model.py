"""The estimator: it checks its input, and chooses among the four ways of training."""

from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from eddyline.archive import storable
from eddyline.cluster.base import Clusterer
from eddyline.cluster.distinct import collapse
from eddyline.cluster.settings import require_choice, require_count, require_number
from eddyline.cluster.subspace import labelled, spectral, stream
from eddyline.cluster.subspace.dictionary import directions, from_atoms
from eddyline.cluster.subspace.ksvd import ksvd, seed_atoms
from eddyline.cluster.subspace.labelled import Examples
from eddyline.cluster.subspace.pursuit import Codes, encode, new_pursuit
from eddyline.kernels.arrays import Floats, Ints

UNLABELLED = -1
MOST_ATOMS = 4096  # the Gram matrix and the graph grow with its square, the cut with its cube
MINI_BATCH = 32


@storable("latent-subspace")
class LatentSubspace(Clusterer):
    """Clusters rows by the linear subspace they lie in.

    Each row is coded by `n_nonzero` of `n_atoms` learnt atoms, and rows that share atoms form a
    cluster. A row's length and sign do not affect its cluster. Its anomaly score is the length of
    what its code leaves unexplained, in the units of X.

    As by any scikit-learn clusterer, `y` is ignored, unless `use_labels` is set. It then holds
    whole numbers, with -1 for a row that has no label. docs/algorithms/subspace.md describes
    every parameter.

    >>> random = np.random.default_rng(0)
    >>> planes = random.normal(size=(3, 2, 30))
    >>> X = np.vstack(random.normal(size=(3, 100, 2)) @ planes)
    >>> model = LatentSubspace(n_clusters=3).fit(X)
    >>> np.bincount(model.labels_).tolist()
    [100, 100, 100]
    >>> model.anomaly_score([X[0], random.normal(size=30)]).round().tolist()
    [0.0, 4.0]
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        n_atoms: int | None = None,
        n_nonzero: int | None = None,
        training: Literal["batch", "incremental"] = "batch",
        max_iter: int = 10,
        half_life: float | None = 10_000,
        use_labels: bool = False,
        mu: float = 0.5,
        label_weight: float = 0.1,
        learning_rate: float = 1.0,
        random_state: int | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_atoms = n_atoms
        self.n_nonzero = n_nonzero
        self.training = training
        self.max_iter = max_iter
        self.half_life = half_life
        self.use_labels = use_labels
        self.mu = mu
        self.label_weight = label_weight
        self.learning_rate = learning_rate
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Train a new dictionary as `training` says, and cluster all rows by their codes."""
        with self._learning(X, sample_weight, afresh=True) as (points, weights):
            self._check_settings()
            signals, totals = _signals(*collapse(points, weights))
            if self.use_labels:
                self._start_with_labels(points, y, weights)
            else:
                self._start_with_signals(signals, totals)
            self._learn(signals, totals, None, move_atoms=False)
            self.labels_ = self._predict(points)
        return self

    def partial_fit(
        self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Go on training. With labels, the first batch is trained on as by `fit`, and must hold
        every class."""
        with self._learning(X, sample_weight) as (points, weights):
            self._check_settings()
            if not hasattr(self, "_dictionary"):
                if self.use_labels:
                    self._start_with_labels(points, y, weights)
                else:
                    self._start(self.n_clusters)
            elif self.use_labels and y is not None:
                self._descend(self._examples(points, _as_labels(y, len(points)), weights))
            self._learn(*_signals(points, weights), self.half_life, move_atoms=not self.use_labels)
        return self

    def fit_predict(self, X: ArrayLike, y: Any = None, **options: Any) -> Ints:
        """`fit`, and the cluster of each row. Unlike scikit-learn's, it passes `y` on."""
        return self.fit(X, y, **options).labels_

    def sparse_code(self, X: ArrayLike) -> Floats:
        """The codes, in shape (rows, atoms): X is close to ``codes @ components_``."""
        return self._encode(self._query(X)).dense(len(self._dictionary.atoms))

    @property
    def components_(self) -> Floats:
        """The atoms, one a row. Each has length 1, or is zero until a signal needs it."""
        return self._dictionary.atoms.copy()

    def _check_settings(self) -> None:
        for name in ("n_clusters", "n_atoms", "n_nonzero"):
            require_count(name, getattr(self, name), optional=True)
        require_count("max_iter", self.max_iter)
        require_number("half_life", self.half_life, most=np.inf, optional=True)
        require_number("mu", self.mu, most=1)
        require_number("label_weight", self.label_weight)
        require_number("learning_rate", self.learning_rate)
        require_choice("training", self.training, "batch", "incremental")
        if hasattr(self, "_dictionary") and self.use_labels != hasattr(self, "classes_"):
            raise ValueError("use_labels has changed since training began: call fit.")

    def _start(self, n_clusters: int | None) -> np.random.Generator:
        n_atoms = self.n_atoms or max(64, 12 * (n_clusters or 0))
        if not (n_clusters or 1) <= n_atoms <= MOST_ATOMS:
            raise ValueError(
                f"n_atoms must be between {n_clusters or 1} and {MOST_ATOMS}, not {n_atoms}."
            )
        features = self.n_features_in_
        self.n_nonzero_ = min(self.n_nonzero or min(4, features // 2) or 1, features, n_atoms)
        self.n_iter_ = self.max_iter
        self._dictionary = from_atoms(np.zeros((n_atoms, features)))
        self._usage = stream.new_usage(n_atoms)
        self._seed = check_random_state(self.random_state).randint(2**31)
        return np.random.default_rng(self._seed)

    def _start_with_signals(self, signals: Floats, weights: Floats) -> None:
        random = self._start(self.n_clusters)
        n_atoms = len(self._dictionary.atoms)
        if self.training == "batch":
            seeds = seed_atoms(signals, weights, n_atoms, random)
            self._dictionary = ksvd(seeds, signals, weights, self.n_nonzero_, self.max_iter)
            return
        for _ in range(self.max_iter):
            order = random.permutation(len(signals))
            self._learn(signals[order], weights[order], self.half_life, move_atoms=True)
        self._usage = stream.new_usage(n_atoms)

    def _start_with_labels(self, points: Floats, y: Any, weights: Floats) -> None:
        labels = _as_labels(y, len(points))
        self.classes_ = np.unique(labels[_has_signal(points, weights) & (labels != UNLABELLED)])
        if not len(self.classes_):
            raise ValueError("With use_labels, training must begin with some labelled rows.")
        random = self._start(max(self.n_clusters or 0, len(self.classes_)))
        examples = self._examples(points, labels, weights)
        n_atoms, n_nonzero, rounds = len(self._dictionary.atoms), self.n_nonzero_, self.max_iter
        self._dictionary, self._teacher = labelled.start(
            examples, n_atoms, n_nonzero, self.mu, rounds, random
        )
        self._steps = 0
        self._steady_steps = rounds * -(-len(examples.signals) // MINI_BATCH) / 10
        if self.training == "batch":
            self._dictionary, self._teacher = labelled.stacked_ksvd(
                self._dictionary, self._teacher, examples, n_nonzero, self.label_weight, rounds
            )
        else:
            for _ in range(rounds):
                self._descend(examples.take(random.permutation(len(examples.signals))))

    def _examples(self, points: Floats, labels: Ints, weights: Floats) -> Examples:
        kept = _has_signal(points, weights) & (labels != UNLABELLED)
        if len(unknown := np.setdiff1d(labels[kept], self.classes_)):
            raise ValueError(f"Class {unknown[0]} was not in the first batch, so it has no atoms.")
        classes = np.searchsorted(self.classes_, labels[kept])
        return Examples(directions(points[kept]), weights[kept], classes)

    def _descend(self, examples: Examples) -> None:
        for first in range(0, len(examples.signals), MINI_BATCH):
            self._steps += 1
            rate = self.learning_rate * min(1.0, self._steady_steps / self._steps)
            batch = examples.take(slice(first, first + MINI_BATCH))
            self._dictionary, self._teacher = labelled.descend(
                self._dictionary, self._teacher, batch, self.n_nonzero_, rate
            )

    def _learn(
        self, signals: Floats, weights: Floats, half_life: float | None, move_atoms: bool
    ) -> None:
        half_life = float(half_life or np.inf)
        pursuit = new_pursuit(self._dictionary, self.n_nonzero_)
        stream.learn(
            self._dictionary, self._usage, signals, weights, pursuit, half_life, move_atoms
        )
        self.__dict__.pop("_pulls", None)

    @cached_property
    def _pulls(self) -> Floats:
        """The cut waits until a label is asked for. It follows from the state, and is not saved."""
        n_clusters = self.n_clusters or len(getattr(self, "classes_", ())) or None
        return spectral.cut(self._dictionary, self._usage.graph, n_clusters, self._seed)

    def _encode(self, points: Floats) -> Codes:
        return encode(self._dictionary, points, self.n_nonzero_)

    def _predict(self, points: Floats) -> Ints:
        return spectral.label(self._pulls, self._encode(points))

    def _anomaly_score(self, points: Floats) -> Floats:
        return self._encode(points).errors


def _has_signal(points: Floats, weights: Floats) -> Any:
    return (weights > 0) & (np.einsum("ij,ij->i", points, points) > 0)


def _signals(points: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The directions and weights of the rows that have both."""
    kept = _has_signal(points, weights)
    return directions(points[kept]), weights[kept]


def _as_labels(y: Any, rows: int) -> Ints:
    labels = np.asarray(y)
    if (
        labels.shape != (rows,)
        or labels.dtype.kind not in "biuf"
        or not np.all((np.abs(labels) < 2**53) & (np.trunc(labels) == labels))
    ):
        raise ValueError("With use_labels, y must hold a whole number for each row, or -1.")
    return labels.astype(np.int64)
