"""Each ball's list of live sites, and the record of what a batch has changed."""

from eddyline.cluster.dbscan.cover import NONE, Cover, Scratch
from eddyline.kernels.arrays import Ints
from eddyline.kernels.jit import jit, step


@jit
def apply_batch(cover: Cover, scratch: Scratch, sites: Ints, weights: Ints, sign: int) -> None:
    """Add points to their sites, or with a `sign` of -1 take them away. Cores stay as they were,
    and a site that has lost its last point stays listed."""
    header = cover.header[0]
    header.batch += 1
    header.touched = 0
    for point in range(len(sites)):
        site = cover.sites[sites[point]]
        ball = cover.balls[site.ball]
        if site.batch != header.batch:
            touch(cover, scratch, site.ball)
            if site.points:
                unlist(cover, sites[point])
            else:
                header.live_sites += 1
            list_first(cover, sites[point])
            site.batch, site.change = header.batch, 0
            ball.changed += 1
        weight = sign * weights[point]
        if ball.weight + weight < header.threshold <= ball.weight:
            _forget_support(cover, site.ball)
        site.points += sign
        site.weight += weight
        site.change += weight
        ball.points += sign
        ball.core_points += sign * site.core
        ball.weight += weight


@step
def touch(cover: Cover, scratch: Scratch, number: int) -> None:
    """Add a ball to `scratch.touched`, unless it is there."""
    header, ball = cover.header[0], cover.balls[number]
    if ball.batch != header.batch:
        ball.batch, ball.cores_before, ball.changed = header.batch, ball.core_points, 0
        scratch.touched[header.touched] = number
        header.touched += 1


@step
def list_first(cover: Cover, number: int) -> None:
    site = cover.sites[number]
    ball = cover.balls[site.ball]
    if ball.first != NONE:
        cover.sites[ball.first].previous = number
    site.previous, site.next, ball.first = NONE, ball.first, number


@step
def unlist(cover: Cover, number: int) -> None:
    site = cover.sites[number]
    if site.next != NONE:
        cover.sites[site.next].previous = site.previous
    if site.previous != NONE:
        cover.sites[site.previous].next = site.next
    else:
        cover.balls[site.ball].first = site.next


@step
def _forget_support(cover: Cover, ball: int) -> None:
    """Nothing was counted for these sites while their ball was dense."""
    site = cover.balls[ball].first
    while site != NONE:
        cover.sites[site].support = cover.sites[site].exact = 0
        site = cover.sites[site].next
