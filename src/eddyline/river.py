"""Eddyline's models as River's, which take one dict at a time. Needs the ``river`` extra."""

import copy
import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import polars as pl

from eddyline.cluster.base import LARGEST_VALUE, NOISE, Clusterer, in_range
from eddyline.cluster.settings import require_count, require_number
from eddyline.detect.detector import Detector
from eddyline.detect.epochs import EPOCH_RECORDS
from eddyline.extras import needing
from eddyline.kernels.arrays import Floats

with needing("river"):
    from river import base

Row = dict[Any, Any]

_MOST_WAITING = EPOCH_RECORDS // 16  # so that the record which begins an epoch never waits
_PLAIN = str, int, float, type(None), np.number, np.bool_  # the types whose values may wait


def to_river(
    model: Clusterer | Detector, features: Sequence[Hashable] | None = None, batch_size: int = 100
) -> "RiverClusterer | RiverDetector":
    """A copy of a clusterer or a `Detector` as a River model. Its `model` is the trained copy.

    >>> from eddyline.cluster import KMeans
    >>> model = to_river(KMeans(n_clusters=2))
    >>> for size in (1, 3, 100, 102):
    ...     model.learn_one({"bytes": size})
    >>> model.predict_one({"bytes": 90}), model.score_one({"bytes": 90})
    (1, 11.0)
    """
    if isinstance(model, Clusterer):
        return RiverClusterer(model, features, batch_size)
    if features is not None:
        raise ValueError("`features` is for clusterers: a Detector has the setting `ignore`.")
    return RiverDetector(model)


class _Adapter(base.Estimator):
    def __init__(self, model: Any) -> None:
        self._model = copy.deepcopy(model)
        self._as_given = copy.deepcopy(model)

    @property
    def model(self) -> Any:
        return self._model

    def _get_params(self) -> dict[str, Any]:
        """River clones by copying the parameters, and a clone must not inherit what was learnt."""
        return {"model": self._as_given}


class RiverClusterer(_Adapter, base.Clusterer):
    """Its columns are `features`, and other keys are ignored. Without `features` they are the keys
    of the first row learnt, and other keys are refused. A missing key counts as 0.

    Rows are learnt in batches that grow to `batch_size`, so an answer may leave out the newest
    rows: fewer than that, and at most 1% of all. Most clusterers must cluster again after learning.
    """

    def __init__(
        self, model: Clusterer, features: Sequence[Hashable] | None = None, batch_size: int = 100
    ) -> None:
        require_count("batch_size", batch_size)
        super().__init__(model)
        self.features = features
        self.batch_size = batch_size
        self._named = hasattr(model, "feature_names_in_")
        names = getattr(model, "feature_names_in_", features)
        if names is None and model.__sklearn_is_fitted__():
            raise ValueError("The model was fitted on an array: name its columns in `features`.")
        self._zeros: Row = dict.fromkeys(() if names is None else names, 0.0)
        self._learnt = 0
        self._rows: list[Floats] = []  # waiting to be learnt
        self._weights: list[float] = []

    @property
    def model(self) -> Any:
        """The clusterer, once it has learnt any rows that were waiting."""
        if self._rows:
            self._flush()
        return self._model

    def learn_one(self, x: Row, w: float = 1.0) -> None:
        row = self._row(x)
        # Refused later, a bad row would take the rest of its batch with it.
        if not in_range(row):
            raise ValueError(f"{x} holds NaN, or a value beyond ±{LARGEST_VALUE:g}.")
        if w != 1:
            require_number("w", w, least=0)
        self._rows.append(row)
        self._weights.append(w)
        if len(self._rows) >= min(self.batch_size, 1 + self._learnt // 100):
            self._flush()
        self._zeros = self._zeros or dict.fromkeys(x, 0.0)

    def predict_one(self, x: Row) -> int:
        """The cluster, or -1 for noise and before anything is learnt."""
        if not self._model.__sklearn_is_fitted__():
            return NOISE
        return int(self._model.predict(self._table(self._row(x)))[0])

    def score_one(self, x: Row) -> float:
        """The anomaly score, or 0 before anything is learnt."""
        if not self._model.__sklearn_is_fitted__():
            return 0.0
        return float(self._model.anomaly_score(self._table(self._row(x)))[0])

    @property
    def centers(self) -> dict[int, Row]:
        """For River's `Silhouette`, if the model has `cluster_centers_`."""
        fitted = self._model.__sklearn_is_fitted__()
        centres = self._model.cluster_centers_.tolist() if fitted else []
        return dict(enumerate(dict(zip(self._zeros, row, strict=True)) for row in centres))

    def _get_params(self) -> dict[str, Any]:
        return super()._get_params() | {"features": self.features, "batch_size": self.batch_size}

    def _flush(self) -> None:
        rows, weights, self._rows, self._weights = self._rows, self._weights, [], []
        self._model.partial_fit(self._table(np.concatenate(rows)), sample_weight=weights)
        self._learnt += len(rows)

    def _row(self, x: Row) -> Floats:
        row = {**self._zeros, **x}
        width = len(self._zeros or row)
        if len(row) > width and self.features is None:
            raise ValueError(f"{list(row)[width]!r} is a new key: list all columns in `features`.")
        return np.fromiter(row.values(), np.float64, width)[None]

    def _table(self, rows: Floats) -> Floats | pl.DataFrame:
        return pl.DataFrame(rows, list(self._zeros), orient="row") if self._named else rows


class RiverDetector(_Adapter, base.AnomalyDetector):
    """A record is a dict of the columns that `Detector.process` takes.

    Records wait to be learnt together until an answer could depend on them, so none lags.
    """

    def __init__(self, model: Detector) -> None:
        super().__init__(model)
        self._rows: list[list[Any]] = []  # the values of the records that wait to be learnt
        self._keys: list[Any] = []  # of those, and of the last record that was checked
        self._types: list[type] | None = None  # of its values, if others like it may wait

    @property
    def model(self) -> Any:
        """The detector, once it has learnt any records that were waiting."""
        if self._rows:
            rows, self._rows = self._rows, []
            self._model.process(dict(zip(self._keys, zip(*rows, strict=True), strict=True)))
        return self._model

    def learn_one(self, x: Row) -> None:
        keys, values, detector = list(x), list(x.values()), self._model
        types = list(map(type, values))
        alike = keys == self._keys and types == self._types
        row = detector.rows + detector.held + len(self._rows)
        ends_warmup = detector.held + len(self._rows) + 1 == detector.settings.warmup
        if alike and _is_sound(x) and row % _MOST_WAITING and not ends_warmup:
            self._rows.append(values)
        else:  # alone, since a bad record would take the rest of its batch with it
            self.model.process([x])
            plain = all(issubclass(kind, _PLAIN) for kind in types)
            self._keys, self._types = keys, types if plain else None

    def predict_one(self, x: Row) -> bool:
        """Whether the record's score is over the threshold."""
        return bool(self.model.threshold < self.score_one(x))

    def score_one(self, x: Row) -> float:
        """The record's score, or 0 until warm-up ends."""
        if not (learnt := self._model.model):
            return 0.0
        # Within an epoch, earlier records reach a score only through a flow's context, and through
        # the threshold, above which a verdict excuses it.
        depends = learnt.flows or self._model.verdicts
        return float((self.model if depends else self._model).score([x])[0])


def _is_sound(x: Row) -> bool:
    """Whether a record is certain to be accepted, if one of the same form was."""
    numbers = []
    try:
        for value in x.values():
            if type(value) is str:
                value.encode()  # fails on the surrogates that stand for undecodable bytes
            elif value is not None:
                numbers.append(value)
        return math.hypot(*numbers) < 2**63 and not isinstance(x.get("ts"), str)
    except (TypeError, OverflowError, UnicodeError):
        return False
