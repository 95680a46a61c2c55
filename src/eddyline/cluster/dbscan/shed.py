"""Dropping the sites, balls and clusters that have died. Nothing is counted or linked again."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eddyline.cluster.dbscan.cover import NONE, Cover
from eddyline.cluster.dbscan.index import indexed
from eddyline.cluster.dbscan.ledger import Ledger
from eddyline.kernels.arrays import Ints

_TOLERATED = 256  # dead entries that are never worth shedding


def is_wasteful(cover: Cover, ledger: Ledger) -> bool:
    """Whether so much has died that the cost of shedding is covered by the work that led to it."""
    entries = max(ledger.end, int(cover.header[0]["clusters"]) // 2)
    return entries > 2 * ledger.live + _TOLERATED


def shed(old: Cover, ledger: Ledger) -> Cover:
    """A cover of what lives, to which the ledger then refers. The old cover is used up."""
    live_balls, ball_numbers = _renumbered(old.balls["points"])
    balls = old.balls.take(live_balls)
    needed = old.sites["points"] > 0
    needed[balls["centre"]] = True  # a centre outlives its points
    live_sites, site_numbers = _renumbered(needed)
    sites = old.sites.take(live_sites)

    roots = old.merged
    while (roots != roots[roots]).any():
        roots = roots[roots]
    homes = roots[balls["cluster"]]
    live_clusters, cluster_numbers = _renumbered(np.bincount(homes, balls["core_points"]))

    sites["ball"], balls["radius"] = ball_numbers[sites["ball"]], 0
    np.maximum.at(balls["radius"], sites["ball"], sites["offset"])
    balls["cluster"] = cluster_numbers[homes]
    ledger.compact()
    for column in (sites["next"], sites["previous"], balls["first"], balls["centre"], ledger.sites):
        column[:] = site_numbers[column]
    old.header[["sites", "balls", "clusters"]] = len(sites), len(balls), len(live_clusters)
    return indexed(
        old._replace(
            sites=sites,
            rows=old.rows[live_sites],
            table=old.table[:0],
            balls=balls,
            clusters=old.clusters[live_clusters],
            merged=np.arange(len(live_clusters)),
        )
    )


def _renumbered(alive: NDArray[Any]) -> tuple[Ints, Ints]:
    """The entries that are not zero, and the new number of every entry. NONE stays NONE."""
    kept, numbers = np.flatnonzero(alive), np.full(len(alive) + 1, NONE)
    numbers[kept] = np.arange(len(kept))
    return kept, numbers
