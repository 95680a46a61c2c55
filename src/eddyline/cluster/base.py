"""What every clusterer shares: input checks, the scikit-learn protocol, saving and loading."""

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_array, validate_data

from eddyline.archive import Archivable
from eddyline.kernels.arrays import Floats, Ints
from eddyline.kernels.jit import jit

NOISE = -1
LARGEST_VALUE = 1e100  # leaves room for weighted sums of squares


class Clusterer(ClusterMixin, BaseEstimator, Archivable):
    """A subclass writes `fit` and `partial_fit` inside `_learning`, and the two queries."""

    n_features_in_: int
    labels_: Ints

    def predict(self, X: ArrayLike) -> Ints:
        """The cluster of each row, or -1 for noise. Learns nothing."""
        return self._predict(self._query(X))

    def anomaly_score(self, X: ArrayLike) -> Floats:
        """How strange each row is: finite, and higher for stranger rows. Learns nothing."""
        return self._anomaly_score(self._query(X))

    def _predict(self, points: Floats) -> Ints:
        raise NotImplementedError

    def _anomaly_score(self, points: Floats) -> Floats:
        raise NotImplementedError

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_features_in_")

    @contextmanager
    def _learning(
        self, X: ArrayLike, sample_weight: ArrayLike | None, *, afresh: bool = False
    ) -> Iterator[tuple[Floats, Floats]]:
        """Check a batch, and yield its points and weights, which may be the caller's own arrays.

        With `afresh`, all that was learnt is forgotten first. If the block raises, the attributes
        are put back, so a block that checks before it writes to an array leaves no trace.
        Any `labels_` is dropped, since the clusters that it names are about to change.
        """
        before = vars(self).copy()
        try:
            if afresh:
                self._forget()
            self.__dict__.pop("labels_", None)
            points = self._points(X)
            self.n_features_in_ = points.shape[1]
            weights = as_weights(sample_weight, len(points))
            if afresh and not weights.any():
                raise ValueError("Every sample_weight is zero, so there is nothing to fit.")
            yield points, weights
        except BaseException:
            self.__dict__ = before
            raise

    def _forget(self) -> None:
        for name in vars(self).keys() - _kept_by(type(self).__init__):
            delattr(self, name)

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(
                f"This {type(self).__name__} is not fitted yet: call fit or partial_fit first."
            )

    def _query(self, X: ArrayLike) -> Floats:
        self._require_fitted()
        return self._points(X, fewest=0)

    def _points(self, X: Any, fewest: int = 1) -> Floats:
        # scikit-learn's checks cost more than a small batch's work, so a plain array skips them.
        if self._is_plain(X) and in_range(points := _laid_out(X)):
            return points
        points = _laid_out(
            check_array(X, dtype=np.float64, ensure_min_samples=fewest, estimator=self)
        )
        if not in_range(points):
            raise ValueError(f"X holds a value beyond ±{LARGEST_VALUE:g}.")
        shaped = X if hasattr(X, "shape") else points
        validate_data(self, shaped, reset=not self.__sklearn_is_fitted__(), skip_check_array=True)
        return points

    def _is_plain(self, X: Any) -> bool:
        return (
            type(X) is np.ndarray
            and X.dtype == np.float64
            and X.ndim == 2
            and X.size > 0
            and X.shape[1] == getattr(self, "n_features_in_", X.shape[1])
            and not hasattr(self, "feature_names_in_")
        )


@functools.cache
def _kept_by(initialiser: Callable[..., None]) -> set[str]:
    """The attributes that are not learnt: the parameters, and scikit-learn's own."""
    parameters = inspect.signature(initialiser).parameters
    return {*parameters, "_metadata_request", "_parent_callback_ctx", "_skl_callbacks"}


def as_weights(sample_weight: ArrayLike | None, rows: int) -> Floats:
    """One finite weight a row, none negative."""
    if sample_weight is None:
        return np.ones(rows)
    weights = np.array(sample_weight, dtype=np.float64)
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {rows} rows.")
    if not in_range(weights[None]) or weights.min() < 0:
        raise ValueError(f"Each sample_weight must lie between 0 and {LARGEST_VALUE:g}.")
    return weights


def _laid_out(points: Floats) -> Floats:
    return points if points.flags.carray else points.copy()


@jit
def in_range(points: Floats) -> bool:
    """False for NaN too. Compiled, because NumPy's reductions cost more than learning one row."""
    within = True
    for value in points.ravel():
        within &= bool(abs(value) <= LARGEST_VALUE)
    return within
