"""A picture of a clustering."""

from pathlib import Path

import numpy as np
import polars.selectors as cs
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.typing import RcKeyType
from sklearn.decomposition import PCA

from eddyline.cluster import DensityPeaks
from eddyline.cluster.base import NOISE, Clusterer
from eddyline.explore.features import Features
from eddyline.kernels.arrays import Floats, Ints

_MOST_POINTS = 30_000
_TAB20 = to_rgba_array(colormaps["tab20"](range(20)))
_COLOURS = np.delete(np.vstack([_TAB20[::2], _TAB20[1::2]]), [7, 17], axis=0)  # grey is for noise
_GREY = to_rgba("0.7")
_STYLE: dict[RcKeyType, object] = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "legend.frameon": False,
    "text.parse_math": False,  # names come from the file
}


def draw(model: Clusterer, features: Features, title: str, path: Path) -> None:
    """Save the clusters of a fitted model, and for density peaks the decision graph too."""
    labels = model.labels_
    shown = np.random.default_rng(0).permutation(len(labels))[:_MOST_POINTS]
    size = float(np.clip(20_000 / len(shown), 3, 24))
    places, names = _plane(features)
    peaks = isinstance(model, DensityPeaks)

    with rc_context(_STYLE):
        figure = Figure(figsize=(13.5 if peaks else 8.5, 6), layout="constrained")
        sampled = f" ({len(shown):,} rows shown)" if len(shown) < len(labels) else ""
        figure.suptitle(title + sampled, x=0.01, ha="left", weight="bold")
        colours = _colour_and_list(labels, figure)
        shown = shown[np.argsort(labels[shown] != NOISE, kind="stable")]  # noise goes underneath
        panels = [(places, names, "Clusters")]
        if isinstance(model, DensityPeaks):
            graph = np.column_stack([model.rho_, model.delta_])
            axis_names = ["rho: density", "delta: distance to a denser point"]
            panels.append((graph, axis_names, "Decision graph: the ringed points are centres"))
        for number, (points, (x, y), heading) in enumerate(panels, 1):
            axes = figure.add_subplot(1, len(panels), number, xlabel=x, ylabel=y)
            across, up = points[shown].T
            axes.scatter(across, up, size, colours[shown], lw=0, rasterized=True)
            if isinstance(model, DensityPeaks):
                axes.set_title(heading)
                _ring(axes, points, colours, model.center_indices_)
        figure.savefig(path, dpi=120)


def _plane(features: Features) -> tuple[Floats, list[str]]:
    """Each row's place in the picture, and the names of the two axes."""
    table = features.table
    if table.select(cs.numeric()).width == table.width <= 2:
        if table.width == 1:
            return np.column_stack([table.to_numpy(), range(len(table))]), [*table.columns, "row"]
        return table.to_numpy(), table.columns
    points = features.points()
    projection = PCA(2, random_state=0)
    places = projection.fit_transform(points / np.ptp(points, axis=0).max())
    shares = enumerate(projection.explained_variance_ratio_, 1)
    return places, [f"principal component {n} ({share:.0%} of variance)" for n, share in shares]


def _colour_and_list(labels: Ints, figure: Figure) -> Floats:
    """Each row's colour. The largest clusters get the strongest, and a line in the legend."""
    clusters, places, counts = np.unique(labels, return_inverse=True, return_counts=True)
    ranked = [place for place in np.argsort(-counts, kind="stable") if clusters[place] != NOISE]
    palette = np.tile(_GREY, (len(clusters), 1))
    palette[ranked] = np.resize(_COLOURS, (len(ranked), 4))

    listed, others = sorted(ranked[: len(_COLOURS)]), ranked[len(_COLOURS) :]
    entries = [(f"{clusters[place]}: {counts[place]:,}", palette[place]) for place in listed]
    if others:
        entries.append((f"{len(others):,} more: {counts[others].sum():,}", np.zeros(4)))
    if clusters[0] == NOISE:
        entries.append((f"noise: {counts[0]:,}", palette[0]))
    keys = [Line2D([], [], ls="", marker="o", color=tuple(c), label=text) for text, c in entries]
    figure.legend(handles=keys, title="cluster: rows", loc="outside right center")
    return palette[places]


def _ring(axes: Axes, points: Floats, colours: Floats, rows: Ints) -> None:
    axes.scatter(points[rows, 0], points[rows, 1], 110, colours[rows], edgecolors="black", lw=1.5)
