"""The offline stage: micro-clusters become clusters, by density and under constraints."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from eddyline.archive import storable
from eddyline.cluster.base import NOISE
from eddyline.cluster.cdbdstream.index import Index, build_index, nearest
from eddyline.cluster.cdbdstream.pool import Pool
from eddyline.cluster.cdbdstream.rules import Rules
from eddyline.cluster.cdbdstream.tournament import Tournament, build_tournament, rekey, winner
from eddyline.cluster.micro import NONE
from eddyline.kernels.arrays import Floats, Ints, Mask
from eddyline.kernels.jit import jit, step


@storable("cdbdstream-snapshot")
class Snapshot(NamedTuple):
    time: float
    slots: Ints  # (live,) where each micro-cluster lay
    pool: Pool  # of the live ones alone, with weights faded to `time`
    foes: Ints  # (pairs, 2) groups that cannot link


def cluster(snapshot: Snapshot, rules: Rules) -> Ints:
    """The lasting cluster id of each micro-cluster, or NOISE."""
    return _name(snapshot.pool, connect(snapshot, rules))


def connect(snapshot: Snapshot, rules: Rules) -> Ints:
    """For each micro-cluster, a number shared by just those of its cluster, or NOISE."""
    pool = snapshot.pool
    core = _cores(pool, rules)
    sets = np.arange(len(core))
    if not core.any():
        return np.full_like(sets, NOISE)
    groups, firsts, inverse = np.unique(pool.groups, return_index=True, return_inverse=True)
    constrained = pool.groups != NONE
    sets[constrained] = firsts[inverse[constrained]]
    foes = firsts[np.searchsorted(groups, snapshot.foes)]
    cores, queue = build_index(pool.centres, core), build_tournament(len(core))
    seeking, reaches = pool.potential | constrained, _reaches(pool, rules)
    _join_closest_first(pool.centres, core, seeking, reaches, cores, queue, foes, sets)
    return np.where(np.isin(sets, sets[core]), sets, NOISE)


def _reaches(pool: Pool, rules: Rules) -> Floats:
    """The squared distance within which each micro-cluster joins a core: 2 eps, or its diameter.

    An even ball in d dimensions extends to ``sqrt(1 + 2 / d)`` RMS radii. In few dimensions, then,
    full-grown micro-clusters that touch are well over 2 eps apart.
    """
    features = pool.centres.shape[1]
    squares: Floats = 4 * np.maximum(rules.eps**2, (1 + 2 / features) * pool.variances)
    return squares


def _cores(pool: Pool, rules: Rules) -> Mask:
    """Potential micro-clusters that are adjacent and must link count their weight together."""
    core = pool.potential & (pool.weights >= rules.core)
    for light in np.flatnonzero(pool.potential & ~core & (pool.groups != NONE)):
        bound = pool.potential & (pool.groups == pool.groups[light])
        distances = np.linalg.norm(pool.centres[bound] - pool.centres[light], axis=1)
        core[light] = pool.weights[bound][distances <= 2 * rules.eps].sum() >= rules.core
    return core


@jit
def _join_closest_first(
    centres: Floats,
    core: Mask,
    seeking: Mask,
    reaches: Floats,
    cores: Index,
    queue: Tournament,
    foes: Ints,
    sets: Ints,
) -> None:
    """Kruskal's algorithm with no list of edges. A key in `queue` is at most the distance to
    the nearest core that is still allowed, and is made exact when it comes first. One that is
    not core itself joins a single core, so it never bridges two clusters."""
    shunned, barred = np.empty(len(sets), np.bool_), np.empty(len(sets), np.bool_)
    while queue.keys[winner(queue)] < np.inf:
        seeker = winner(queue)
        found, square = NONE, np.inf
        if seeking[seeker]:
            _bar(sets, foes, sets[seeker], core[seeker], shunned, barred)
            found, square = nearest(cores, centres[seeker], reaches[seeker], barred)
        if found != NONE and square <= queue.keys[seeker]:
            lost, kept = sets[seeker], sets[found]
            for member in range(len(sets)):
                sets[member] = kept if sets[member] == lost else sets[member]
            square = square if core[seeker] else np.inf
        rekey(queue, seeker, np.inf if found == NONE else square)


@step
def _bar(sets: Ints, foes: Ints, own: int, own_too: bool, shunned: Mask, barred: Mask) -> None:
    """Mark in `barred` the members of every set that cannot link with `own`."""
    shunned[:] = False
    shunned[own] = own_too
    for pair in range(len(foes)):
        a, b = sets[foes[pair, 0]], sets[foes[pair, 1]]
        shunned[a] |= b == own
        shunned[b] |= a == own
    for member in range(len(sets)):
        barred[member] = shunned[sets[member]]


def _name(pool: Pool, sets: Ints) -> Ints:
    """Ids that depend on the state alone, and not on when clusters were last asked for.

    A lineage belongs to the cluster that holds most of its weight. A cluster takes the lowest
    lineage that belongs to it, or failing that, the lowest name among its members.
    """
    members = np.flatnonzero(pool.potential & (sets != NOISE))
    fields = (pool.lineages, pool.names, pool.weights, sets)
    shares: defaultdict[tuple[int, int], float] = defaultdict(float)
    ids = {NOISE: NOISE}
    for lineage, name, weight, set_ in zip(*(f[members].tolist() for f in fields), strict=True):
        shares[lineage, set_] += weight
        ids[set_] = min(name, ids.get(set_, name))
    owners = dict(sorted(shares, key=shares.__getitem__))
    ids |= {owners[lineage]: lineage for lineage in sorted(owners, reverse=True)}
    return np.array([ids[set_] for set_ in sets.tolist()], np.int64)


def first_names(snapshot: Snapshot, rules: Rules) -> tuple[Ints, Ints]:
    """Lineages and names for the first micro-clusters, under which clusters count from 0."""
    sets = connect(snapshot, rules)
    clusters = np.unique(sets[sets != NOISE])
    spare = len(clusters) + 2 * np.arange(len(sets))
    return np.where(sets == NOISE, spare, clusters.searchsorted(sets)), spare + 1
