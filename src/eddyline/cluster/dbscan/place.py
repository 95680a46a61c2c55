"""Giving each row its site, and each new site its ball."""

import numpy as np

from eddyline.cluster.dbscan.cover import NONE, Cover, Scratch, scratch_for, with_room
from eddyline.cluster.dbscan.index import add_centre, any_centre_within
from eddyline.kernels.arrays import Floats, Ints
from eddyline.kernels.jit import jit, step
from eddyline.kernels.lanes import WIDTH

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio
_HALF_WORD = np.uint64(32)
_NEW_BALLS = 256  # room made at a time, since most rows need none


def place(cover: Cover, rows: Floats) -> tuple[Cover, Ints]:
    """The cover with a site for every row, and those sites. New ones have no points yet."""
    cover, header = with_room(cover, "sites", len(rows)), cover.header[0]
    hashed = housed = int(header["sites"])
    if len(cover.table) < (least := len(cover.sites) * 3 // 2 + 1):
        cover, hashed = cover._replace(table=np.full(1 << least.bit_length(), NONE, np.int32)), 0
    sites = np.empty(len(rows), np.int64)
    _find_sites(cover, rows, sites, hashed)
    while housed < header["sites"]:
        cover = with_room(cover, "balls", min(int(header["sites"]) - housed, _NEW_BALLS))
        nodes = len(cover.balls) // (WIDTH // 2 - 1) + 2  # all but the root are half full or more
        cover = with_room(cover, "nodes", nodes - int(header["nodes"]))
        housed = _find_balls(cover, scratch_for(cover), housed)
    return cover, sites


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
def _find_balls(cover: Cover, scratch: Scratch, site: int) -> int:
    """Put each site from this one on in a ball that can take it, or else in its own.
    Returns the first that is left when there is no room for another ball."""
    header = cover.header[0]
    while site < header.sites and header.balls < len(cover.balls):
        row = cover.rows[site]
        ball, offset = any_centre_within(cover, scratch.stack, row, header.inner / 2)
        if ball == NONE:
            ball, header.balls = header.balls, header.balls + 1
            cover.balls[ball].centre, cover.balls[ball].first = site, NONE
            add_centre(cover, ball, row)
        cover.sites[site].ball, cover.sites[site].offset = ball, offset
        cover.balls[ball].radius = max(cover.balls[ball].radius, offset)
        site += 1
    return site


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
