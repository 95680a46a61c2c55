"""Deleting a batch: count once, find the lost cores, and see which clusters they held together."""

from eddyline.cluster.dbscan.clusters import cluster_of
from eddyline.cluster.dbscan.count import update_support
from eddyline.cluster.dbscan.cover import NONE, Cover, Scratch, scratch_for, with_room
from eddyline.cluster.dbscan.members import apply_batch, unlist
from eddyline.cluster.dbscan.split import split
from eddyline.kernels.arrays import Ints
from eddyline.kernels.jit import jit


def delete(cover: Cover, sites: Ints, weights: Ints) -> Cover:
    """The cover less one point of each of these sites and weights. The old cover is used up."""
    cover = with_room(cover, "clusters", len(cover.balls))
    scratch = scratch_for(cover)
    apply_batch(cover, scratch, sites, weights, -1)
    update_support(cover, scratch)
    if damaged := _demote(cover, scratch):
        split(cover, scratch, scratch.touched[:damaged])
    return cover


@jit
def _demote(cover: Cover, scratch: Scratch) -> int:
    """Drop the empty sites and unmark the lost cores. The *damaged* balls, those that lost any,
    are moved to the start of `scratch.touched` and counted."""
    header, damaged = cover.header[0], 0
    for touched in scratch.touched[: header.touched]:
        ball, cores = cover.balls[touched], header.core_sites
        dense = ball.weight >= header.threshold
        number = ball.first
        while number != NONE and (ball.changed or not dense):
            site = cover.sites[number]
            if not site.points:
                unlist(cover, number)
                header.live_sites -= 1
            if site.core and not (site.points and (dense or site.support >= header.threshold)):
                ball.lost = number if header.core_sites == cores else NONE
                site.core = 0
                header.core_sites -= 1
                ball.core_points -= site.points
            number, ball.changed = site.next, ball.changed - 1
        if ball.cores_before:
            cluster = cover.clusters[cluster_of(cover, touched)]
            cluster.core_points += ball.core_points - ball.cores_before
        if header.core_sites < cores:
            scratch.touched[damaged] = touched
            damaged += 1
    return damaged
