"""Inserting a batch: count once, find the new cores, and expand from all of them together.

Of the paper's four outcomes, *noise* gains no core, a *new cluster* is one that merges with no
older one, and *absorption* and *merging* are merges with one older cluster and with several.
"""

import numpy as np

from eddyline.cluster.dbscan.clusters import cluster_of, give_label, new_cluster
from eddyline.cluster.dbscan.count import update_support
from eddyline.cluster.dbscan.cover import NONE, Cover, Scratch, scratch_for, with_room
from eddyline.cluster.dbscan.link import candidates, find_owners, linked
from eddyline.cluster.dbscan.members import apply_batch, list_first, unlist
from eddyline.cluster.dbscan.place import place
from eddyline.kernels.arrays import Floats, Ints
from eddyline.kernels.jit import jit, step
from eddyline.kernels.union_find import find

_PATIENCE = 1  # candidates for each ball in the cover, after which `find_owners` pays


def insert(cover: Cover, rows: Floats, weights: Ints) -> tuple[Cover, Ints]:
    """The cover with these points added, and the site of each. The old cover is used up."""
    cover, sites = place(cover, rows)
    cover = with_room(cover, "clusters", len(cover.balls))
    scratch, absorbed = scratch_for(cover), np.empty(len(cover.balls), np.int64)
    apply_batch(cover, scratch, sites, weights, 1)
    update_support(cover, scratch)
    _expand(cover, scratch, sites, absorbed)
    return cover, sites


@jit
def _expand(cover: Cover, scratch: Scratch, sites: Ints, absorbed: Ints) -> None:
    touched = scratch.touched[: cover.header[0].touched]
    _find_cores(cover, sites, touched)
    merges = _connect(cover, scratch, touched, absorbed)

    # Sizes change only now, so that the order of the merges cannot decide which label survives.
    for cluster in absorbed[:merges]:
        root = cover.merged[cluster] = find(cover.merged, cluster)
        cover.clusters[root].core_points += cover.clusters[cluster].core_points
    for number in touched:
        ball = cover.balls[number]
        if ball.core_points:
            ball.cluster = cluster_of(cover, number)
            cover.clusters[ball.cluster].core_points += ball.core_points - ball.cores_before
            if cover.clusters[ball.cluster].label == NONE:
                give_label(cover, ball.cluster)


@step
def _find_cores(cover: Cover, sites: Ints, touched: Ints) -> None:
    """Mark the new cores. From here on, they are their balls' changed sites."""
    for number in touched:
        cover.balls[number].changed = 0
    for site in sites:  # in the order of memory, which spares most dense balls the walk below
        _promote(cover, site)
    for number in touched:
        ball = cover.balls[number]
        following = ball.first
        while following != NONE and ball.core_points < ball.points:
            site, following = following, cover.sites[following].next
            _promote(cover, site)
        if ball.changed and not ball.cores_before:
            ball.cluster = new_cluster(cover)


@step
def _promote(cover: Cover, number: int) -> None:
    header, site = cover.header[0], cover.sites[number]
    ball = cover.balls[site.ball]
    if not site.core and max(ball.weight, site.support) >= header.threshold:
        site.core = 1
        header.core_sites += 1
        ball.core_points += site.points
        ball.changed += 1
        if ball.cores_before or ball.weight < header.threshold:  # else all its sites are new cores
            unlist(cover, number)
            list_first(cover, number)


@step
def _connect(cover: Cover, scratch: Scratch, touched: Ints, absorbed: Ints) -> int:
    """Merge the clusters that new cores link. Lists those absorbed, and counts them.

    In many dimensions each site is a ball, and most of its cluster are its candidates. So once
    that proves costly, searches pass over what is already in the ball's own cluster.
    """
    merges, tried, owners_known = 0, 0, False
    for close_only in (True, False):
        for number in touched:
            ball = cover.balls[number]
            # A lone site is quick anyway, and a ball that had cores has its close links already.
            if not ball.changed or (close_only and (not ball.radius or ball.cores_before)):
                continue
            if tried > _PATIENCE * cover.header[0].balls:
                find_owners(cover, scratch)
                tried, owners_known = 0, True
            own = cluster_of(cover, number) if owners_known else NONE
            count = candidates(cover, scratch, number, close_only, own)
            tried += count
            for found in range(count):
                near = scratch.near[found]
                if cover.balls[near.ball].core_points:
                    mine, theirs = cluster_of(cover, number), cluster_of(cover, near.ball)
                    if mine != theirs and linked(cover, scratch, number, ball.changed, near):
                        absorbed[merges] = _merge(cover, mine, theirs)
                        merges += 1
    return merges


@step
def _merge(cover: Cover, a: int, b: int) -> int:
    """The larger cluster absorbs the other, or at a tie the older. Returns the one absorbed."""
    first, second = cover.clusters[a], cover.clusters[b]
    lead = first.core_points - second.core_points
    if lead < 0 or (lead == 0 and first.label >= second.label):
        a, b = b, a
    cover.merged[b] = a
    return b
