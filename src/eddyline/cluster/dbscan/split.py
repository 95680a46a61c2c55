"""Finding the parts into which clusters fall when they lose cores.

Each ball of cores beside the damage (the paper's d_link) starts a *front*. Fronts take turns to
grow, and join when they meet. One that can grow no more is a whole part, and *closes*.

Fronts around the same damage form a *group*, and groups join when their fronts do. A group rests
once it has one open front left, because any path that crossed its damage can now go round. So the
search stays near the damage, and never walks the bulk of a cluster.
"""

from typing import NamedTuple

import numpy as np

from eddyline.cluster.dbscan.clusters import cluster_of, give_label, new_cluster
from eddyline.cluster.dbscan.cover import NONE, Cover, Record, Records, Scratch
from eddyline.cluster.dbscan.index import balls_near
from eddyline.cluster.dbscan.link import candidates, linked
from eddyline.kernels.arrays import Ints
from eddyline.kernels.jit import jit, step
from eddyline.kernels.union_find import find, union

_VISIT = np.dtype(
    [
        ("ball", "i8"),
        ("origin", "i8"),  # the ball's cluster before the search
        ("next", "i8"),  # in its front's queue of visits to grow from
        ("head", "i8"),  # of that queue, at a front's root
        ("tail", "i8"),
        ("part", "i8"),  # at a closed front's root, its new cluster
        ("open", "i8"),  # at a group's root, its open fronts
    ]
)


class _Search(NamedTuple):
    visited: Ints  # (1,) how many balls
    visits: Records  # (balls,) _VISIT
    fronts: Ints  # (balls,) union-find parents, by visit
    groups: Ints  # (balls,) union-find parents, by visit
    turns: Ints  # (balls,) the fronts still growing


def split(cover: Cover, scratch: Scratch, damaged: Ints) -> None:
    balls = len(cover.balls)
    search = _Search(
        np.zeros(1, np.int64), np.empty(balls, _VISIT), *np.empty((3, balls), np.int64)
    )
    _split(cover, scratch, search, damaged)


@jit
def _split(cover: Cover, scratch: Scratch, search: _Search, damaged: Ints) -> None:
    growing = _start_fronts(cover, scratch, search, damaged)
    close_only = True
    while growing:
        turns, growing = growing, 0
        for front in search.turns[:turns]:
            if search.fronts[front] == front and _group(search, front).open > 1:
                _take_turn(cover, scratch, search, front, close_only)
                if search.visits[front].part == NONE:
                    search.turns[growing] = front
                    growing += 1
        close_only = False
    _label_parts(cover, search)


@step
def _start_fronts(cover: Cover, scratch: Scratch, search: _Search, damaged: Ints) -> int:
    """Visit the damaged balls and the cores beside them. Returns the number of fronts."""
    for ball in damaged:
        _visit(cover, search, ball)
    for visit in range(len(damaged)):
        ball = cover.balls[damaged[visit]]
        pivot, radius = (ball.centre, ball.radius) if ball.lost == NONE else (ball.lost, 0.0)
        reach = cover.header[0].outer + radius
        for found in range(balls_near(cover, scratch, cover.rows[pivot], reach)):
            other = scratch.near[found].ball
            if (
                cover.balls[other].core_points or _visited(cover, search, other) != NONE
            ) and cluster_of(cover, other) == search.visits[visit].origin:
                union(search.groups, visit, _visit(cover, search, other))
    fronts = 0
    for visit in range(search.visited[0]):
        if cover.balls[search.visits[visit].ball].core_points:
            _group(search, visit).open += 1
            search.turns[fronts] = visit
            fronts += 1
    return fronts


@step
def _take_turn(
    cover: Cover, scratch: Scratch, search: _Search, front: int, close_only: bool
) -> None:
    """Grow a front from the next ball in its queue. The first round only joins close fronts."""
    root = search.visits[front]
    source = search.visits[root.head]
    points = cover.balls[source.ball].points
    for found in range(candidates(cover, scratch, source.ball, close_only, NONE)):
        near = scratch.near[found]
        if not cover.balls[near.ball].core_points or cluster_of(cover, near.ball) != source.origin:
            continue
        visit = _visited(cover, search, near.ball)
        wanted = not close_only if visit == NONE else find(search.fronts, visit) != front
        if wanted and linked(cover, scratch, source.ball, points, near):
            if visit == NONE:
                visit = _visit(cover, search, near.ball)
                _group(search, visit).open = 1
            _join(search, front, find(search.fronts, visit))
            if _group(search, front).open == 1:
                return  # the ball stays queued, in case another group wakes this front
    if not close_only:
        root.head = source.next
    if root.head == NONE:
        root.part = new_cluster(cover)
        _group(search, front).open -= 1


@step
def _join(search: _Search, front: int, other: int) -> None:
    """`front` stays the root, and so keeps its turn."""
    root, joining = search.visits[front], search.visits[other]
    search.fronts[other] = front
    search.visits[root.tail].next = joining.head
    root.tail = joining.tail

    fronts = _group(search, front).open - 1
    if find(search.groups, front) != find(search.groups, other):
        fronts += _group(search, other).open
    search.visits[union(search.groups, front, other)].open = fronts


@step
def _label_parts(cover: Cover, search: _Search) -> None:
    """Move each closed front to its new cluster, then let the largest part have the old label."""
    visits, clusters = search.visits[: search.visited[0]], cover.clusters
    for number, visit in enumerate(visits):
        clusters[visit.origin].heir = visit.origin
        part, ball = visits[find(search.fronts, number)].part, cover.balls[visit.ball]
        if part != NONE:
            ball.cluster = part
            clusters[part].core_points += ball.core_points
            clusters[visit.origin].core_points -= ball.core_points
    for visit in visits:
        if visit.part != NONE:
            give_label(cover, visit.part)
            part, origin = clusters[visit.part], clusters[visit.origin]
            heir = clusters[origin.heir]
            if part.core_points > heir.core_points:
                part.label, heir.label, origin.heir = heir.label, part.label, visit.part


@step
def _visit(cover: Cover, search: _Search, ball: int) -> int:
    """The number of a ball's visit. A new one is a front and a group of its own."""
    number = _visited(cover, search, ball)
    if number == NONE:
        number = cover.balls[ball].visit = search.visited[0]
        search.visited[0] += 1
        visit = search.visits[number]
        visit.ball, visit.origin, visit.open = ball, cluster_of(cover, ball), 0
        visit.next = visit.part = NONE
        visit.head = visit.tail = search.fronts[number] = search.groups[number] = number
    return number


@step
def _visited(cover: Cover, search: _Search, ball: int) -> int:
    number: int = cover.balls[ball].visit
    return number if number < search.visited[0] and search.visits[number].ball == ball else NONE


@step
def _group(search: _Search, visit: int) -> Record:
    return search.visits[find(search.groups, visit)]
