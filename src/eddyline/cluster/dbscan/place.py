"""Giving each row its site, and each new site its ball."""

import math

import numpy as np

from eddyline.cluster.dbscan.cover import NONE, Cover, Scratch, scratch_for, with_room
from eddyline.cluster.dbscan.index import add_centre, centres_near
from eddyline.kernels.arrays import Floats, Ints
from eddyline.kernels.jit import jit, step
from eddyline.kernels.lanes import WIDTH

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio
_HALF_WORD = np.uint64(32)
_NEW_BALLS = 256  # room made at a time, since most rows need none


def place(cover: Cover, rows: Floats) -> tuple[Cover, Ints]:
    """The cover with a site for every row, and those sites."""
    cover, header = with_room(cover, "sites", len(rows)), cover.header[0]
    hashed = int(header["sites"])
    if len(cover.table) < (least := len(cover.sites) * 3 // 2 + 1):
        cover, hashed = cover._replace(table=np.full(1 << least.bit_length(), NONE, np.int32)), 0
    sites, done = np.empty(len(rows), np.int64), 0
    while done < len(rows):
        cover = with_room(cover, "balls", min(len(rows) - done, _NEW_BALLS))
        # All nodes but the root are at least half full.
        cover = with_room(
            cover, "nodes", len(cover.balls) // (WIDTH // 2 - 1) + 2 - header["nodes"]
        )
        done += _place(cover, scratch_for(cover), rows[done:], sites[done:], hashed)
        hashed = int(header["sites"])
    return cover, sites


@jit
def _place(cover: Cover, scratch: Scratch, rows: Floats, sites: Ints, hashed: int) -> int:
    """Place rows until there is no room for another ball, and count them. The hash table holds
    the first `hashed` sites so far."""
    header = cover.header[0]
    for site in range(hashed, header.sites):
        cover.table[_slot(cover, cover.rows[site])] = site
    for row in range(len(rows)):
        if header.balls == len(cover.balls):
            return row
        slot = _slot(cover, rows[row])
        if cover.table[slot] == NONE:
            cover.table[slot] = _new_site(cover, scratch, rows[row])
        sites[row] = cover.table[slot]
    return len(rows)


@step
def _slot(cover: Cover, row: Floats) -> int:
    """Where the hash table has, or would have, this row's site."""
    code = np.uint64(0)
    for value in row:
        code = (code ^ np.float64(value + 0.0).view(np.uint64)) * _MIXER  # -0.0 + 0.0 is 0.0
        code ^= code >> _HALF_WORD
    mask = len(cover.table) - 1
    slot = int(np.int64((code * _MIXER) >> _HALF_WORD)) & mask
    while cover.table[slot] != NONE and not _equal(cover.rows[cover.table[slot]], row):
        slot = (slot + 1) & mask
    return slot


@step
def _equal(a: Floats, b: Floats) -> bool:
    feature = 0
    while feature < len(a) and a[feature] == b[feature]:
        feature += 1
    return feature == len(a)


@step
def _new_site(cover: Cover, scratch: Scratch, row: Floats) -> int:
    """A site with no points yet, in the nearest ball that can take it, or else in its own."""
    header = cover.header[0]
    site: int = header.sites
    header.sites += 1
    for feature in range(len(row)):
        cover.rows[site, feature] = row[feature]

    ball, offset = header.balls, math.inf
    for found in range(centres_near(cover, scratch, row, math.inf, header.inner / 2)):
        if scratch.near[found].distance < offset:
            ball, offset = scratch.near[found].ball, scratch.near[found].distance
    if ball == header.balls:
        header.balls += 1
        cover.balls[ball].centre, cover.balls[ball].first, offset = site, NONE, 0.0
        add_centre(cover, ball, row)
    cover.sites[site].ball, cover.sites[site].offset = ball, offset
    cover.balls[ball].radius = max(cover.balls[ball].radius, offset)
    return site
