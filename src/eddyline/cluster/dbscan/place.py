"""Giving each row its site, and each new site its ball."""

import numpy as np

from eddyline.cluster.dbscan.cover import NONE, Cover, Scratch, Table, scratch_for, with_room
from eddyline.cluster.dbscan.index import RUN, add_centre, centres_near, indexed, packed
from eddyline.cluster.dbscan.measure import rough_distance
from eddyline.kernels.arrays import Floats, Ints
from eddyline.kernels.jit import jit, step

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio
_HALF_WORD = np.uint64(32)
_CELLS = 4  # across the radius of a ball


def place(cover: Cover, rows: Floats) -> tuple[Cover, Ints]:
    """The cover with a site for every row, and those sites. New ones have no points yet."""
    cover, header = with_room(cover, "sites", len(rows)), cover.header[0]
    hashed = housed = int(header["sites"])
    if len(cover.table) < (least := len(cover.sites) * 3 // 2 + 1):
        cover, hashed = cover._replace(table=_empty_table(least)), 0
    sites, hints = np.empty(len(rows), np.int64), _empty_table(len(rows) // 8)
    _find_sites(cover, rows, sites, hashed)
    if not len(cover.order):
        cover = indexed(cover)
    while housed < header["sites"]:
        end = (header["balls"] // RUN + 1) * RUN
        cover = with_room(cover, "balls", end - header["balls"])
        housed = _find_balls(cover, scratch_for(cover), hints, housed, end)
        if header["balls"] == end:
            cover = packed(cover)
    return cover, sites


def _empty_table(least: int) -> Table:
    return np.full(1 << least.bit_length(), NONE, np.int32)


@jit
def _find_sites(cover: Cover, rows: Floats, sites: Ints, hashed: int) -> None:
    """The hash table holds the first `hashed` sites so far."""
    header = cover.header[0]
    for site in range(hashed, header.sites):
        cover.table[_slot(cover, cover.rows[site])] = site
    for row in range(len(rows)):
        slot = _slot(cover, rows[row])
        if cover.table[slot] == NONE:
            cover.table[slot] = header.sites
            for feature in range(rows.shape[1]):
                cover.rows[header.sites, feature] = rows[row, feature]
            header.sites += 1
        sites[row] = cover.table[slot]


@jit
def _find_balls(cover: Cover, scratch: Scratch, hints: Table, site: int, end: int) -> int:
    """Put each site from this one on in a ball that can take it, or else in its own.
    Returns the first that is left once there are `end` balls."""
    header = cover.header[0]
    while site < header.sites and header.balls < end:
        ball, offset = _home(cover, scratch, hints, site)
        if ball == NONE:
            ball, offset, header.balls = header.balls, 0.0, header.balls + 1
            cover.balls[ball].centre, cover.balls[ball].first = site, NONE
            add_centre(cover, ball, cover.rows[site])
        cover.sites[site].ball, cover.sites[site].offset = ball, offset
        cover.balls[ball].radius = max(cover.balls[ball].radius, offset)
        site += 1
    return site


@step
def _home(cover: Cover, scratch: Scratch, hints: Table, site: int) -> tuple[int, float]:
    """A ball that can take a site, or NONE, and the distance to its centre. `hints` has the ball
    last found in each cell of a fine grid, by hash. In few dimensions it spares most searches."""
    row, radius, code = cover.rows[site], cover.header[0].inner / 2, np.uint64(0)
    for value in row:
        code = _mixed(code, np.floor(value * (_CELLS / radius)))
    cell = _bucket(code, hints)
    if hints[cell] != NONE:
        offset = rough_distance(cover, site, cover.balls[hints[cell]].centre)
        if offset <= radius:
            return hints[cell], offset
    hints[cell], offset = NONE, np.inf
    for found in range(centres_near(cover, scratch, row, radius, radius, 1, NONE)):
        if scratch.near[found].distance < offset:
            hints[cell], offset = scratch.near[found].ball, scratch.near[found].distance
    return hints[cell], offset


@step
def _slot(cover: Cover, row: Floats) -> int:
    """Where the hash table has, or would have, this row's site."""
    code = np.uint64(0)
    for value in row:
        code = _mixed(code, value)
    slot = _bucket(code, cover.table)
    while cover.table[slot] != NONE and not _equal(cover.rows[cover.table[slot]], row):
        slot = (slot + 1) & (len(cover.table) - 1)
    return slot


@step
def _mixed(code: np.uint64, value: float) -> np.uint64:
    code = (code ^ np.float64(value + 0.0).view(np.uint64)) * _MIXER  # -0.0 + 0.0 is 0.0
    return code ^ (code >> _HALF_WORD)


@step
def _bucket(code: np.uint64, table: Table) -> int:
    return int(np.int64((code * _MIXER) >> _HALF_WORD)) & (len(table) - 1)


@step
def _equal(a: Floats, b: Floats) -> bool:
    feature = 0
    while feature < len(a) and a[feature] == b[feature]:
        feature += 1
    return feature == len(a)
