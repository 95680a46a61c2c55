"""The nearest core to any row.

A few rows are answered from the cover itself. Once enough have been asked to pay for it, a k-d tree
of the cores takes over until the next change. Both give the same answers, to the bit.
"""

import math

import numpy as np

from eddyline.archive import storable
from eddyline.cluster.base import NOISE
from eddyline.cluster.dbscan.clusters import label_of
from eddyline.cluster.dbscan.cover import NONE, SLACK, Cover, Scratch, scratch_for
from eddyline.cluster.dbscan.index import balls_near
from eddyline.kernels.arrays import Floats, Ints
from eddyline.kernels.distance import squared_distance
from eddyline.kernels.jit import jit, step
from eddyline.kernels.neighbours import Tree, build_tree, nearest

_SITES_PER_QUERY = 32  # a search of the cover costs about as much as putting these in a tree


@storable("dbscan-shortcut")
class Shortcut:
    """The k-d tree of a cover that has not changed since. It is never saved."""

    _asked = 0
    _tree: tuple[Tree, Ints] | None = None

    def tree(self, cover: Cover, rows: int) -> tuple[Tree, Ints] | None:
        """The tree and the site of each of its points, if `rows` more queries make it pay."""
        header = cover.header[0]
        self._asked += rows
        if self._tree is None and self._asked * _SITES_PER_QUERY > header["sites"]:
            wanted = "core" if header["core_sites"] else "points"
            sites = np.flatnonzero(cover.sites[wanted][: header["sites"]])
            self._tree = build_tree(cover.rows[sites]), sites
        return self._tree

    def __getstate__(self) -> dict[str, object]:
        return {}


def core_distances(cover: Cover, shortcut: Shortcut, rows: Floats) -> Floats:
    """To the nearest core; if there is none, to the nearest point; failing that, zero."""
    if not cover.header[0]["live_sites"]:
        return np.zeros(len(rows))
    if tree := shortcut.tree(cover, len(rows)):
        return nearest(tree[0], rows)[1][:, 0]
    return np.sqrt(_search(cover, rows, math.inf)[1])


def row_labels(cover: Cover, shortcut: Shortcut, rows: Floats) -> Ints:
    """The label of the nearest core within eps, or the lowest label of several as near."""
    header = cover.header[0]
    if not header["core_sites"]:
        return np.full(len(rows), NOISE)
    if not (tree := shortcut.tree(cover, len(rows))):
        return _labels_by_search(cover, rows)
    found, distances = nearest(tree[0], rows, 2)
    first, second = distances.T
    labels = core_labels(cover, tree[1][found[:, 0]])
    labels[first > header["outer"]] = NOISE
    # Two cores within eps / 2 of a row share a cluster, so a tie between them is no matter.
    tied = (first == second) & (first > header["inner"] / 2)
    unsure = (labels != NOISE) & (tied | (first > header["inner"]))
    if unsure.any():
        labels[unsure] = _labels_by_search(cover, rows[unsure])
    return labels


def site_labels(cover: Cover, sites: Ints) -> Ints:
    labels = core_labels(cover, sites)
    others = np.flatnonzero(labels == NOISE)
    if len(others) and cover.header[0]["core_sites"]:
        distinct, inverse = np.unique(sites[others], return_inverse=True)
        labels[others] = _labels_by_search(cover, cover.rows[distinct])[inverse]
    return labels


def core_labels(cover: Cover, sites: Ints) -> Ints:
    """The label of each site that is a core, and NOISE for the rest."""
    labels = np.empty_like(sites)
    _label_each(cover, sites, labels)
    return labels


def _labels_by_search(cover: Cover, rows: Floats) -> Ints:
    return core_labels(cover, _search(cover, rows, cover.header[0]["limit"])[0])


def _search(cover: Cover, rows: Floats, limit: float) -> tuple[Ints, Floats]:
    sites, squares = np.full(len(rows), NONE), np.full(len(rows), limit)
    _search_each(cover, scratch_for(cover), rows, sites, squares)
    return sites, squares


@jit
def _label_each(cover: Cover, sites: Ints, labels: Ints) -> None:
    for place, site in enumerate(sites):
        labels[place] = label_of(cover, site) if site != NONE and cover.sites[site].core else NOISE


@jit
def _search_each(
    cover: Cover, scratch: Scratch, rows: Floats, sites: Ints, squares: Floats
) -> None:
    """Find each row's nearest site within the squared distance given, looking ever farther."""
    for row in range(len(rows)):
        reach = cover.header[0].outer
        while True:
            site, square = _nearest(cover, scratch, rows[row], reach, squares[row])
            sites[row], squares[row] = site, square
            needed = math.sqrt(square) * (1 + SLACK)
            if needed <= reach:
                break
            reach = min(needed, 4 * reach)


@step
def _nearest(
    cover: Cover, scratch: Scratch, row: Floats, reach: float, best: float
) -> tuple[int, float]:
    """The nearest site within `best`, a squared distance, among the balls within `reach`."""
    cores_only, winner = cover.header[0].core_sites > 0, NONE
    margin = cover.header[0].outer - cover.header[0].inner
    bound = math.sqrt(best) * (1 + SLACK) + margin
    for found in range(balls_near(cover, scratch, row, reach)):
        near = scratch.near[found]
        ball = cover.balls[near.ball]
        if near.distance - ball.radius > bound or (cores_only and not ball.core_points):
            continue
        number = ball.first
        while number != NONE:
            site = cover.sites[number]
            if (site.core or not cores_only) and abs(near.distance - site.offset) <= bound:
                square = squared_distance(row, cover.rows[number])
                if square < best or (square == best and _wins_tie(cover, number, winner)):
                    winner, best = number, square
                    bound = math.sqrt(best) * (1 + SLACK) + margin
            number = site.next
    return winner, best


@step
def _wins_tie(cover: Cover, site: int, holder: int) -> bool:
    if holder == NONE:
        return True
    return bool(cover.sites[site].core) and label_of(cover, site) < label_of(cover, holder)
