"""The state of a clustering: the points, covered by balls of diameter eps.

Equal rows share a *site*, and each site lies in one *ball*. Any two sites of a ball are neighbours,
so its cores are in one cluster, and a *dense* ball, one that weighs min_samples, is all core. Only
the sites of sparse balls need their neighbours counted, and clusters are sets of balls. No pair of
sites or of balls is ever stored.

Tables only grow; shed.py drops what has died. Weights are integers, so sums of them are exact.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eddyline.archive import storable
from eddyline.kernels.arrays import Floats, Ints
from eddyline.kernels.lanes import WIDTH
from eddyline.kernels.neighbours import STACK

Records = NDArray[np.void]
Record = Any
Table = NDArray[np.int32]  # a hash table, whose length is a power of two

NONE = -1
# Rounding bends the triangle inequality, so each shortcut leaves this relative margin. Whatever
# falls inside it is measured directly.
SLACK = 1e-9

HEADER = np.dtype(
    [
        ("limit", "f8"),  # neighbours have a squared distance of at most this
        ("inner", "f8"),  # a bound on a distance that is under this proves it within eps
        ("outer", "f8"),  # a bound over this proves it beyond eps
        ("threshold", "i8"),  # min_samples
        ("sites", "i8"),  # entries in use, in each table
        ("balls", "i8"),
        ("clusters", "i8"),
        ("live_sites", "i8"),
        ("core_sites", "i8"),
        ("next_label", "i8"),
        ("batch", "i8"),  # number of the latest batch
        ("touched", "i8"),  # balls that it has touched
    ]
)
SITE = np.dtype(
    [
        ("ball", "i8"),
        ("next", "i8"),  # in the ball's list of live sites
        ("previous", "i8"),
        ("offset", "f8"),  # distance from the ball's centre
        ("points", "i4"),
        ("core", "i2"),
        ("exact", "i2"),  # whether `support` is
        ("weight", "i8"),
        ("support", "i8"),  # in a sparse ball, the neighbourhood's weight; see count.py
        ("batch", "i8"),  # the last to change it
        ("change", "i8"),  # in weight, by that batch
    ]
)
BALL = np.dtype(
    [
        ("centre", "i8"),  # a site, perhaps a dead one
        ("radius", "f8"),  # the greatest offset that it has held
        ("first", "i8"),  # site
        ("points", "i8"),
        ("core_points", "i8"),
        ("weight", "i8"),
        ("cluster", "i8"),  # meaningful while it has cores
        ("batch", "i8"),  # the last to touch it
        ("cores_before", "i8"),  # core_points before that batch
        ("changed", "i8"),  # sites that the batch changed; they lead the list
        ("lost", "i8"),  # the core that the batch cost it, or NONE if several
        ("visit", "i8"),  # place in the latest search for splits
    ]
)
CLUSTER = np.dtype(
    [
        ("label", "i8"),  # the id that users see
        ("core_points", "i8"),
        ("heir", "i8"),  # during a split, its largest part
    ]
)


@storable("dbscan-cover")
class Cover(NamedTuple):
    header: Records  # (1,) HEADER
    sites: Records  # (sites,) SITE
    rows: Floats  # (sites, features) where each site is
    table: Table  # sites by the hash of their rows
    balls: Records  # (balls,) BALL
    order: Ints  # (leaves * WIDTH,) the ball at each place in the leaves of the index
    leaves: Floats  # (leaves, features, WIDTH) their centres, in blocks; see index.py
    low: Floats  # (nodes, features, WIDTH) lower corner of each child's box
    high: Floats  # (nodes, features, WIDTH) upper corner
    clusters: Records  # (clusters,) CLUSTER
    merged: Ints  # (clusters,) union-find parents: only a root stands for a cluster


class Scratch(NamedTuple):
    stack: Ints  # (STACK,) nodes yet to search
    near: Records  # (balls,) what the latest search of the index found
    facing: Records  # (sites,) the cores of one ball that may reach another
    touched: Ints  # (balls,) those that this batch may have changed
    owners: Ints  # (leaves,) a cluster that has all the cores of a leaf, or NONE; see `find_owners`


_NEAR = np.dtype([("ball", "i8"), ("distance", "f8")])
_FACING = np.dtype([("site", "i8"), ("height", "f8")])
_TABLES = {
    "sites": ("sites", "rows"),
    "balls": ("balls",),
    "clusters": ("clusters", "merged"),
}


def empty_cover(features: int, limit: float, threshold: int) -> Cover:
    header = np.zeros(1, HEADER)
    header["limit"], header["threshold"] = limit, threshold
    header["inner"] = math.sqrt(limit) * (1 - SLACK)
    header["outer"] = math.sqrt(limit) * (1 + SLACK)
    return Cover(
        header=header,
        sites=np.zeros(0, SITE),
        rows=np.zeros((0, features)),
        table=np.zeros(0, np.int32),
        balls=np.zeros(0, BALL),
        order=np.zeros(0, np.int64),
        leaves=np.zeros((0, features, WIDTH)),
        low=np.zeros((0, features, WIDTH)),
        high=np.zeros((0, features, WIDTH)),
        clusters=np.zeros(0, CLUSTER),
        merged=np.zeros(0, np.int64),
    )


def scratch_for(cover: Cover) -> Scratch:
    return Scratch(
        stack=np.empty(STACK, np.int64),
        near=np.empty(len(cover.balls), _NEAR),
        facing=np.empty(len(cover.sites), _FACING),
        touched=np.empty(len(cover.balls), np.int64),
        owners=np.empty(len(cover.leaves), np.int64),
    )


def with_room(cover: Cover, table: str, more: int) -> Cover:
    """The cover, with room for `more` entries in one table. A new entry starts as zeros."""
    used, length = int(cover.header[0][table]), len(getattr(cover, table))
    if used + more <= length:
        return cover
    return _resized(cover, table, max(used + more, length * 3 // 2))


def trimmed(cover: Cover) -> Cover:
    """The cover without its spare room and its hash table, which the next insertion restores."""
    for table in _TABLES:
        cover = _resized(cover, table, cover.header[0][table])
    return cover._replace(table=cover.table[:0])


def _resized(cover: Cover, table: str, length: int) -> Cover:
    used, arrays = cover.header[0][table], {}
    for name in _TABLES[table]:
        old = getattr(cover, name)
        arrays[name] = np.zeros((length, *old.shape[1:]), old.dtype)
        arrays[name][:used] = old[:used]
    return cover._replace(**arrays)
