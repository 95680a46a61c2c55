"""Keeping the support of each site in a sparse ball: the weight of its neighbourhood.

Support is exact when under the threshold. A core's may be too low, since counting stops once there
is plenty; it is counted again if it sinks under the threshold. A negative support is unknown.
"""

from eddyline.cluster.dbscan.cover import NONE, Cover, Record, Scratch
from eddyline.cluster.dbscan.index import balls_near, first_balls_near
from eddyline.cluster.dbscan.measure import are_neighbours, rough_distance
from eddyline.cluster.dbscan.members import touch
from eddyline.kernels.jit import jit, step

_PLENTY = 8  # times the threshold
_GLANCE = 128  # balls, among which a site deep in a cluster finds plenty


@jit
def update_support(cover: Cover, scratch: Scratch) -> None:
    """Bring support up to date with a batch, and touch the balls in which it changes."""
    header = cover.header[0]
    if header.batch > 1:  # before the first batch there is no support to adjust
        for changed in range(header.touched):
            _pass_on_changes(cover, scratch, scratch.touched[changed])
    for touched in range(header.touched):
        ball = cover.balls[scratch.touched[touched]]
        number = ball.first if ball.weight < header.threshold else NONE
        while number != NONE:
            site = cover.sites[number]
            if site.points and site.support < (header.threshold if site.core else 0):
                site.support = _count(cover, scratch, number)
            number = site.next


@step
def _pass_on_changes(cover: Cover, scratch: Scratch, changed: int) -> None:
    """Add the changes in one ball to the support of the sites around them."""
    header, source = cover.header[0], cover.balls[changed]
    pivot, radius = (source.first, 0.0) if source.changed == 1 else (source.centre, source.radius)
    for found in range(balls_near(cover, scratch, cover.rows[pivot], header.outer + radius)):
        near = scratch.near[found]
        ball, number = cover.balls[near.ball], source.first
        for _ in range(source.changed if ball.weight < header.threshold else 0):
            site, distance = cover.sites[number], near.distance
            if distance - site.offset <= header.outer + ball.radius:
                if number != pivot:
                    distance = rough_distance(cover, number, ball.centre)
                if _pass_on(cover, number, distance, ball):
                    touch(cover, scratch, near.ball)
            number = site.next


@step
def _pass_on(cover: Cover, changed: int, distance: float, ball: Record) -> bool:
    """Add one site's change to its neighbours in a ball, and say whether there were any."""
    reached, number = False, ball.first
    while number != NONE and distance - ball.radius <= cover.header[0].outer:
        site = cover.sites[number]
        if site.support >= 0 and _is_neighbour(cover, changed, distance, number):
            site.support += cover.sites[changed].change
            reached = True
        number = site.next
    return reached


@step
def _count(cover: Cover, scratch: Scratch, number: int) -> int:
    header, enough = cover.header[0], _GLANCE
    while True:
        balls = first_balls_near(cover, scratch, cover.rows[number], header.outer, enough)
        total = _weigh(cover, scratch, number, balls)
        if balls < enough or total >= _PLENTY * header.threshold:
            return total
        enough *= 16


@step
def _weigh(cover: Cover, scratch: Scratch, number: int, balls: int) -> int:
    """A site's neighbours in the first `balls` of `scratch.near`."""
    header, total = cover.header[0], 0
    for found in range(balls):
        near = scratch.near[found]
        ball = cover.balls[near.ball]
        if near.distance + ball.radius <= header.inner:
            total += ball.weight
            continue
        other = ball.first
        while other != NONE and total < _PLENTY * header.threshold:
            if _is_neighbour(cover, number, near.distance, other):
                total += cover.sites[other].weight
            other = cover.sites[other].next
    return total


@step
def _is_neighbour(cover: Cover, site: int, distance: float, other: int) -> bool:
    """`distance` is from `site` to the centre of the ball that holds `other`."""
    header, offset = cover.header[0], cover.sites[other].offset
    if distance - offset > header.outer:
        return False
    if distance + offset <= header.inner:
        return True
    return are_neighbours(cover, site, other)
