"""Keeping the support of each site in a sparse ball: the weight of its neighbourhood.

Support is exact when under the threshold. A core's may be too low, since counting stops once there
is plenty; it is counted again if it sinks under the threshold. A negative support is unknown.
"""

import math

from eddyline.cluster.dbscan.cover import NONE, Cover, Scratch
from eddyline.cluster.dbscan.index import balls_near
from eddyline.cluster.dbscan.members import touch
from eddyline.kernels.distance import squared_distance
from eddyline.kernels.jit import jit, step

_PLENTY = 8  # times the threshold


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
    header, source = cover.header[0], cover.balls[changed]
    reach = header.outer + source.radius
    for found in range(balls_near(cover, scratch, cover.rows[source.centre], reach)):
        near = scratch.near[found]
        ball = cover.balls[near.ball]
        number = ball.first if ball.weight < header.threshold else NONE
        while number != NONE:
            site = cover.sites[number]
            if site.support >= 0 and near.distance - site.offset <= reach:
                change = _change_around(cover, number, changed)
                if change:
                    site.support += change
                    touch(cover, scratch, near.ball)
            number = site.next


@step
def _change_around(cover: Cover, number: int, changed: int) -> int:
    """How much weight a site's neighbourhood has gained within one ball."""
    ball, row = cover.balls[changed], cover.rows[number]
    distance = math.sqrt(squared_distance(row, cover.rows[ball.centre]))
    total, other = 0, ball.first
    if distance - ball.radius <= cover.header[0].outer:
        for _ in range(ball.changed):
            if _is_neighbour(cover, number, distance, other):
                total += cover.sites[other].change
            other = cover.sites[other].next
    return total


@step
def _count(cover: Cover, scratch: Scratch, number: int) -> int:
    header, total = cover.header[0], 0
    for found in range(balls_near(cover, scratch, cover.rows[number], header.outer)):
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
    return bool(squared_distance(cover.rows[site], cover.rows[other]) <= header.limit)
