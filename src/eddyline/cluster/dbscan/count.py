"""Keeping the support of each site in a sparse ball: the weight of its neighbourhood.

Counting stops once there is plenty, so support is only a lower bound unless it is marked exact.
One that is neither exact nor enough for a core is counted again.
"""

from eddyline.cluster.dbscan.cover import NONE, Cover, Scratch
from eddyline.cluster.dbscan.index import balls_near, centres_near
from eddyline.cluster.dbscan.measure import are_neighbours, rough_distance
from eddyline.cluster.dbscan.members import touch
from eddyline.kernels.jit import jit, step

_PLENTY = 8  # times the threshold
_GLANCE = 128  # balls, among which a site deep in a cluster finds plenty


@jit
def update_support(cover: Cover, scratch: Scratch) -> None:
    """Bring support up to date with a batch, and touch the balls that may gain or lose a core."""
    header = cover.header[0]
    if header.batch > 1:  # before the first batch there is no support to adjust
        for changed in range(header.touched):
            _pass_on_changes(cover, scratch, scratch.touched[changed])
    for touched in range(header.touched):
        ball = cover.balls[scratch.touched[touched]]
        number = ball.first if ball.weight < header.threshold else NONE
        while number != NONE:
            _recount(cover, scratch, number)
            number = cover.sites[number].next


@step
def _pass_on_changes(cover: Cover, scratch: Scratch, changed: int) -> None:
    """Add the changes in one ball to the support around them. In a sparse ball the changed sites
    are counted on the way."""
    header, source = cover.header[0], cover.balls[changed]
    pivot, radius = (source.first, 0.0) if source.changed == 1 else (source.centre, source.radius)
    balls = balls_near(cover, scratch, cover.rows[pivot], header.outer + radius)
    sparse, number = source.weight < header.threshold, source.first
    if not sparse:  # then only sparse balls matter
        listed, balls = balls, 0
        for found in range(listed):
            scratch.near[balls] = scratch.near[found]
            balls += cover.balls[scratch.near[found].ball].weight < header.threshold
    for _ in range(source.changed):
        site = cover.sites[number]
        _walk(cover, scratch, number, pivot, balls, site.change, sparse and site.points > 0)
        number = site.next


@step
def _recount(cover: Cover, scratch: Scratch, number: int) -> None:
    """First only a glance at the balls with close centres, which mostly settles it: a large ball
    that is merely grazed takes a long walk for little weight."""
    header, site = cover.header[0], cover.sites[number]
    eps = most = header.outer
    enough = _GLANCE
    while site.points and not site.exact and site.support < header.threshold:
        balls = centres_near(cover, scratch, cover.rows[number], eps, most, enough, NONE)
        _walk(cover, scratch, number, number, balls, 0, True)
        site.exact &= balls < enough and most > eps
        most, enough = eps + eps / 2, enough * 16


@step
def _walk(
    cover: Cover, scratch: Scratch, number: int, pivot: int, balls: int, change: int, counting: bool
) -> None:
    """Visit a site's neighbours in the first `balls` found near `pivot`, to add `change` to their
    support and, if `counting`, to sum its own. Those the batch changed count for themselves."""
    header, site = cover.header[0], cover.sites[number]
    total, plenty = 0, _PLENTY * header.threshold * counting
    for found in range(balls):
        near = scratch.near[found]
        ball, distance = cover.balls[near.ball], near.distance
        giving, reach = change != 0 and ball.weight < header.threshold, header.outer + ball.radius
        if not giving and total >= plenty:
            continue
        if number != pivot and distance - site.offset <= reach:
            distance = rough_distance(cover, number, ball.centre)
        following = ball.first if distance <= reach else NONE
        if not giving and distance + ball.radius <= header.inner:
            total, following = total + ball.weight, NONE
        while following != NONE and (giving or total < plenty):
            other = cover.sites[following]
            if _is_neighbour(cover, number, distance, following):
                total += other.weight
                other.support += change * (giving & (other.batch != header.batch))
                if giving and other.core != (other.support >= header.threshold):
                    touch(cover, scratch, near.ball)
            following = other.next
    site.support, site.exact = total, total < plenty


@step
def _is_neighbour(cover: Cover, site: int, distance: float, other: int) -> bool:
    """`distance` is from `site` to the centre of the ball that holds `other`."""
    header, offset = cover.header[0], cover.sites[other].offset
    if distance - offset > header.outer:
        return False
    if distance + offset <= header.inner:
        return True
    return are_neighbours(cover, site, other)
