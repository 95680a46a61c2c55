"""A map of the trusted micro-clusters, on which any record can be placed."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.manifold import TSNE

from eddyline.detect.model import Model
from eddyline.detect.overview.rules import names_of
from eddyline.kernels.arrays import Floats, Mask
from eddyline.kernels.neighbours import build_tree, nearest
from eddyline.kernels.threads import libraries_on_one_thread

WIDTH, HEIGHT = 600, 380
_MARGIN = 40
_PERPLEXITY = 30
_TETHER, _LONGEST_TETHER = 34, 130  # for each factor of e in one plus a distance; at most
_BEARINGS = np.exp(2j * np.pi * np.arange(24) / 24)


class Cluster(NamedTuple):
    name: str  # of its commonest kind of record
    share: float  # of the trusted weight
    dots: list[tuple[float, float, float]]  # x, y and radius of each micro-cluster


class Pin(NamedTuple):
    """A record, and the trusted micro-cluster that is nearest to it."""

    x: float
    y: float
    anchor_x: float
    anchor_y: float
    distance: float
    neighbour: str  # the kind of record there


class Chart:
    """t-SNE lays the micro-clusters out, so near on the map means alike. No flat map can show the
    direction in which a strange record lies, so it is tethered to its nearest micro-cluster
    instead, by a line that grows with their true distance."""

    def __init__(self, model: Model) -> None:
        self._encoder, self._schema = model.encoder, model.normal.schema
        self._anchors = centres, weights = model.profile.anchors
        self._tree = build_tree(centres)
        self._places = _layout(centres)  # (anchors,) x + yi
        examples, _ = model.profile.newcomers
        founders = centres[: len(centres) - len(examples)]
        rows, _ = nearest(build_tree(model.encoder.encode(model.normal)), founders.copy(), 1)
        self._names = names_of(model.normal[rows[:, 0]], model.flows)
        self._names += names_of(examples, model.flows)

        labels = model.profile.clusters()
        groups = [labels == label for label in np.unique(labels[labels >= 0])]
        groups.sort(key=lambda members: -weights[members].sum())
        self.clusters = [self._cluster(members) for members in groups]  # the heaviest first
        self.scattered = self._dots(labels < 0)  # trusted, and in no cluster

    def pins(self, records: list[dict[str, Any]]) -> list[Pin]:
        """None for records that lack the model's columns."""
        if not records or not set(self._schema) <= set(records[0]):
            return []
        table = pl.DataFrame(records, self._schema, strict=False)
        rows, gaps = nearest(self._tree, self._encoder.encode(table), 1)
        return list(map(self._pin, rows[:, 0].tolist(), gaps[:, 0].tolist()))

    def _pin(self, anchor: int, distance: float) -> Pin:
        start = self._places[anchor]
        ends = start + _BEARINGS * min(_TETHER * np.log1p(distance), _LONGEST_TETHER)
        room = np.abs(ends[:, None] - self._places).min(axis=1)
        edge = np.min([ends.real, WIDTH - ends.real, ends.imag, HEIGHT - ends.imag], axis=0)
        end = ends[np.minimum(room, edge - _MARGIN / 2).argmax()]
        return Pin(end.real, end.imag, start.real, start.imag, distance, self._names[anchor])

    def _cluster(self, members: Mask) -> Cluster:
        weights, kinds = self._anchors.weights, Counter[str]()
        for anchor in np.flatnonzero(members):
            kinds[self._names[anchor]] += weights[anchor]
        share = float(weights[members].sum() / weights.sum())
        return Cluster(kinds.most_common(1)[0][0], share, self._dots(members))

    def _dots(self, members: Mask) -> list[tuple[float, float, float]]:
        weights, places = self._anchors.weights, self._places[members]
        radii = np.minimum(1.6 + 50 * np.sqrt(weights[members] / weights.sum()), 15)
        return list(zip(places.real, places.imag, radii, strict=True))


def _layout(centres: Floats) -> NDArray[np.complex128]:
    if len(centres) > _PERPLEXITY and centres.shape[1] > 1:
        tsne = TSNE(perplexity=_PERPLEXITY, max_iter=300, angle=0.8, random_state=0)
        with libraries_on_one_thread():
            flat = tsne.fit_transform(centres).astype(float)
    else:  # the two principal components
        padded = np.pad(centres - centres.mean(axis=0), ((0, 0), (0, 1)))
        flat = padded @ np.linalg.svd(padded)[2][:2].T
    low, spread = flat.min(axis=0), np.ptp(flat, axis=0)
    shares = np.divide(flat - low, spread, out=np.full_like(flat, 0.5), where=spread > 1e-9)
    x, y = (_MARGIN + shares * [WIDTH - 2 * _MARGIN, HEIGHT - 2 * _MARGIN]).T
    return np.asarray(x + 1j * y)
