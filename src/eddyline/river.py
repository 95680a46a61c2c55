"""Eddyline's models as River's, which take one dict at a time. Needs the ``river`` extra."""

import copy
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import polars as pl
from river import base

from eddyline.cluster.base import NOISE, Clusterer
from eddyline.detect.detector import Detector

Row = dict[Any, Any]


def to_river(
    model: Clusterer | Detector, features: Sequence[Hashable] | None = None
) -> "RiverClusterer | RiverDetector":
    """A clusterer or a `Detector` as a River model, which trains it in place.

    >>> from eddyline.cluster import KMeans
    >>> model = to_river(KMeans(n_clusters=2))
    >>> for size in (1, 3, 100, 102):
    ...     model.learn_one({"bytes": size})
    >>> model.predict_one({"bytes": 90}), model.score_one({"bytes": 90})
    (1, 11.0)
    """
    if isinstance(model, Clusterer):
        return RiverClusterer(model, features)
    if features is not None:
        raise ValueError("`features` is for clusterers: a Detector has the setting `ignore`.")
    return RiverDetector(model)


class _Adapter(base.Estimator):
    def __init__(self, model: Any) -> None:
        self.model = model
        self._as_given = copy.deepcopy(model)

    def _get_params(self) -> dict[str, Any]:
        """River clones by copying the parameters, and a clone must not inherit what was learnt."""
        return super()._get_params() | {"model": self._as_given}


class RiverClusterer(_Adapter, base.Clusterer):
    """Its columns are `features`, and other keys are ignored. Without `features` they are the keys
    of the first row learnt, and other keys are refused. A missing key counts as 0."""

    def __init__(self, model: Clusterer, features: Sequence[Hashable] | None = None) -> None:
        super().__init__(model)
        self.features = features
        self._named = hasattr(model, "feature_names_in_")
        names = getattr(model, "feature_names_in_", features)
        if names is None and model.__sklearn_is_fitted__():
            raise ValueError("The model was fitted on an array: name its columns in `features`.")
        self._zeros: Row = dict.fromkeys(() if names is None else names, 0.0)

    def learn_one(self, x: Row, w: float = 1.0) -> None:
        self.model.partial_fit(self._batch(x), sample_weight=None if w == 1 else [w])
        self._zeros = self._zeros or dict.fromkeys(x, 0.0)

    def predict_one(self, x: Row) -> int:
        """The cluster, or -1 for noise and before anything is learnt."""
        if not self.model.__sklearn_is_fitted__():
            return NOISE
        return int(self.model.predict(self._batch(x))[0])

    def score_one(self, x: Row) -> float:
        """The anomaly score, or 0 before anything is learnt."""
        if not self.model.__sklearn_is_fitted__():
            return 0.0
        return float(self.model.anomaly_score(self._batch(x))[0])

    @property
    def centers(self) -> dict[int, Row]:
        """For River's `Silhouette`, if the model has `cluster_centers_`."""
        fitted = self.model.__sklearn_is_fitted__()
        centres = self.model.cluster_centers_.tolist() if fitted else []
        return dict(enumerate(dict(zip(self._zeros, row, strict=True)) for row in centres))

    def _batch(self, x: Row) -> Any:
        row = {**self._zeros, **x}
        width = len(self._zeros or row)
        if len(row) > width and self.features is None:
            raise ValueError(f"{list(row)[width]!r} is a new key: list all columns in `features`.")
        batch = np.fromiter(row.values(), np.float64, width)[None]
        return pl.DataFrame(batch, list(self._zeros), orient="row") if self._named else batch


class RiverDetector(_Adapter, base.AnomalyDetector):
    """A record is a dict of the columns that `Detector.process` takes."""

    def learn_one(self, x: Row) -> None:
        self.model.process([x])

    def predict_one(self, x: Row) -> bool:
        """Whether the record would alert."""
        return bool(self.score_one(x) > self.model.threshold)

    def score_one(self, x: Row) -> float:
        """The record's score, or 0 until warm-up ends."""
        return float(self.model.score([x])[0])
