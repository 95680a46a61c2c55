"""Whether two balls are in one cluster: is a core of one within eps of a core of the other?

A link is usually quick to find, and slow to rule out. So callers first try the balls whose centres
are close, and by the time they come to the others, most are known to be connected already.
"""

import math

from eddyline.cluster.dbscan.clusters import cluster_of
from eddyline.cluster.dbscan.cover import NONE, SLACK, Cover, Record, Scratch
from eddyline.cluster.dbscan.index import ALL, centres_near
from eddyline.cluster.dbscan.measure import are_neighbours, rough_distance
from eddyline.kernels.jit import step
from eddyline.kernels.lanes import WIDTH

_PROBES = 32  # sites of each ball that are tried blindly


@step
def candidates(cover: Cover, scratch: Scratch, number: int, close_only: bool, own: int) -> int:
    """List in `scratch.near` the balls that this one may be linked to, and count them. Those
    of the cluster `own`, unless it is NONE, may be left out."""
    ball, eps = cover.balls[number], cover.header[0].outer
    reach = eps + ball.radius
    most = eps if close_only else reach + eps / 2
    return centres_near(cover, scratch, cover.rows[ball.centre], reach, most, ALL, own)


@step
def find_owners(cover: Cover, scratch: Scratch) -> None:
    """Note the leaves of the index whose cores are all in one cluster. Merges keep that true."""
    for leaf in range(len(cover.leaves)):
        owner, mixed = NONE, False
        for place in range(leaf * WIDTH, min((leaf + 1) * WIDTH, cover.header[0].balls)):
            ball = cover.order[place]
            if cover.balls[ball].core_points:
                cluster = cluster_of(cover, ball)
                owner, mixed = cluster, mixed or (owner != NONE and owner != cluster)
        scratch.owners[leaf] = NONE if mixed else owner


@step
def linked(cover: Cover, scratch: Scratch, number: int, leading: int, near: Record) -> bool:
    """Whether a core among a ball's `leading` first sites reaches a core of one of its candidates.

    A site's *height* is its position along the line through the two centres, times twice their
    distance. Sites whose positions differ by more than eps need not be measured.
    """
    header, ball, other = cover.header[0], cover.balls[number], cover.balls[near.ball]
    if near.distance + ball.radius + other.radius <= header.inner:
        return True
    if _probe(cover, ball.first, other.first):
        return True

    facing, highest, site = 0, -math.inf, ball.first
    while site != NONE and leading:
        square = _square_to_centre(cover, site, other, near.distance)
        if square < math.inf:
            height = cover.sites[site].offset ** 2 - square
            scratch.facing[facing].site, scratch.facing[facing].height = site, height
            facing, highest = facing + 1, max(highest, height)
        site, leading = cover.sites[site].next, leading - 1

    span = 2 * near.distance * header.outer + SLACK * header.limit
    site = other.first if facing else NONE
    while site != NONE:
        square = _square_to_centre(cover, site, ball, near.distance)
        lowest = square - cover.sites[site].offset ** 2 - span
        for place in range(facing if lowest <= highest else 0):
            mine = scratch.facing[place]
            if mine.height >= lowest and are_neighbours(cover, mine.site, site):
                return True
        site = cover.sites[site].next
    return False


@step
def _probe(cover: Cover, site: int, other: int) -> bool:
    for _ in range(_PROBES):
        if site == NONE or other == NONE:
            break
        mine, theirs = cover.sites[site], cover.sites[other]
        if mine.core and theirs.core and are_neighbours(cover, site, other):
            return True
        site, other = mine.next, theirs.next
    return False


@step
def _square_to_centre(cover: Cover, number: int, ball: Record, apart: float) -> float:
    """From a site to the centre of another ball, which is `apart` from its own. Infinite unless
    the site is a core that may reach into that ball."""
    site, reach = cover.sites[number], cover.header[0].outer + ball.radius
    if not site.core or apart - site.offset > reach:
        return math.inf
    distance = rough_distance(cover, number, ball.centre)
    return distance * distance if distance <= reach else math.inf
