"""Giving each row its site, and each new site its ball."""

import math

import numpy as np

from eddyline.cluster.dbscan.cover import NONE, Cover, Scratch
from eddyline.cluster.dbscan.index import add_centre, centres_near
from eddyline.kernels.arrays import Floats, Ints
from eddyline.kernels.jit import jit, step

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio
_HALF_WORD = np.uint64(32)


@jit
def place(cover: Cover, scratch: Scratch, rows: Floats, sites: Ints, hashed: int) -> None:
    """Write each row's site to `sites`. The hash table holds the first `hashed` sites so far."""
    header = cover.header[0]
    for site in range(hashed, header.sites):
        cover.table[_slot(cover, cover.rows[site])] = site
    for row in range(len(rows)):
        slot = _slot(cover, rows[row])
        if cover.table[slot] == NONE:
            cover.table[slot] = _new_site(cover, scratch, rows[row])
        sites[row] = cover.table[slot]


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
