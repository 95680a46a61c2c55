"""The online stage: each record joins a micro-cluster or founds one."""

from typing import NamedTuple

import numpy as np

from eddyline.archive import storable
from eddyline.cluster.cdbdstream.pool import Pool
from eddyline.cluster.cdbdstream.tournament import Tournament, build_tournament, rekey, winner
from eddyline.cluster.micro import index
from eddyline.cluster.micro.index import NONE, Index
from eddyline.cluster.micro.moments import joint_variance, place, pull
from eddyline.kernels.arrays import Floats, Ints, Mask
from eddyline.kernels.jit import jit, step


@storable("cdbdstream-rules")
class Rules(NamedTuple):
    eps: float
    max_distance: float
    decay: float
    core: float  # mu
    potential: float  # beta * mu
    negligible: float  # xi * mu
    lifetime: float
    period: float  # time between sweeps
    capacity: int


@storable("cdbdstream-tally")
class Tally(NamedTuple):
    swept: float = -np.inf  # the number of the period in which the last sweep fell
    founded: int = 0
    named: int = 0
    evictions: int = 0


class Finders(NamedTuple):
    """Short cuts into a pool. They change no result, and are built again after loading."""

    potentials: Index
    outliers: Index
    lightest: Tournament  # keys never exceed `_heft`, which grows until a slot is freed
    barred: Mask  # (slots,) those that the record at hand may not join


class Absorption(NamedTuple):
    """Where each record went. A record of weight zero goes nowhere: -1, -1 and 0."""

    ids: Ints  # of the micro-cluster that it joined or founded; never reused
    slots: Ints  # of that micro-cluster: below `capacity`, and fixed while it lives
    weights: Floats  # of that micro-cluster, just after the record


def build_finders(pool: Pool) -> Finders:
    return Finders(
        index.build_index(pool.centres, pool.potential),
        index.build_index(pool.centres, (pool.ids != NONE) & ~pool.potential),
        build_tournament(len(pool.ids)),
        np.zeros(len(pool.ids), np.bool_),
    )


@jit
def learn(
    pool: Pool,
    finders: Finders,
    rules: Rules,
    tally: Tally,
    points: Floats,
    weights: Floats,
    times: Floats,
    out: Absorption,
    start: int,
    stop: int,
) -> tuple[int, Tally]:
    """Absorb rows until `stop`, or until the pool must be enlarged. Returns the row reached."""
    swept, founded, named, evictions = tally
    for row in range(start, stop):
        point, weight, now = points[row], weights[row], times[row]
        period = np.floor(now / rules.period)
        if period > swept:
            _sweep(pool, finders, rules, now)
            swept = period
        if weight == 0:
            out.ids[row], out.slots[row], out.weights[row] = NONE, NONE, 0.0
            continue
        slot = _join(pool, finders, rules, point, weight, now)
        if slot == NONE:
            slot = _lightest(pool, finders.lightest, rules.decay)
            if pool.ids[slot] != NONE:
                if len(pool.ids) < rules.capacity:
                    return row, Tally(swept, founded, named, evictions)
                _drop(pool, finders, slot)
                evictions += 1
            _found(pool, finders, slot, founded, point, weight, now)
            founded += 1
        if not pool.potential[slot] and pool.weights[slot] >= rules.potential:
            _promote(pool, finders, rules, slot, named)
            named += 1
        out.ids[row], out.slots[row], out.weights[row] = pool.ids[slot], slot, pool.weights[slot]
    return stop, Tally(swept, founded, named, evictions)


@step
def _join(
    pool: Pool, finders: Finders, rules: Rules, point: Floats, weight: float, now: float
) -> int:
    """Try the nearest potential micro-cluster, then the nearest outlier."""
    for tier in (finders.potentials, finders.outliers):
        if index.is_worn(tier):
            index.pack(tier, pool.centres)
        slot, square = index.nearest(tier, point, rules.max_distance**2, finders.barred)
        if slot == NONE:
            continue
        total = _faded(pool, slot, rules.decay, now) + weight
        variance = joint_variance(pool.variances[slot], 0.0, square, weight / total)
        if variance <= rules.eps**2:
            pull(pool.centres[slot], point, weight / total)
            pool.weights[slot], pool.variances[slot], pool.updated[slot] = total, variance, now
            index.move(tier, slot, pool.centres[slot])
            return slot
    return NONE


@step
def _found(
    pool: Pool, finders: Finders, slot: int, id_: int, point: Floats, weight: float, now: float
) -> None:
    place(pool.centres[slot], point)
    pool.ids[slot], pool.weights[slot], pool.variances[slot] = id_, weight, 0.0
    pool.updated[slot] = pool.since[slot] = now
    index.enter(finders.outliers, slot, pool.centres)


@step
def _promote(pool: Pool, finders: Finders, rules: Rules, slot: int, name: int) -> None:
    pool.potential[slot] = True
    pool.names[slot] = pool.lineages[slot] = name
    index.leave(finders.outliers, slot)
    index.enter(finders.potentials, slot, pool.centres)


@step
def _sweep(pool: Pool, finders: Finders, rules: Rules, now: float) -> None:
    """Demote the potential micro-clusters that have faded, and drop spent outliers."""
    for slot in range(len(pool.ids)):
        if pool.ids[slot] == NONE:
            continue
        weight = _faded(pool, slot, rules.decay, now)
        if pool.potential[slot]:
            if weight >= rules.potential:
                continue
            pool.potential[slot], pool.since[slot] = False, now
            index.leave(finders.potentials, slot)
            index.enter(finders.outliers, slot, pool.centres)
        if weight < rules.negligible or now - pool.since[slot] > rules.lifetime:
            _drop(pool, finders, slot)


@step
def _drop(pool: Pool, finders: Finders, slot: int) -> None:
    index.leave(finders.potentials if pool.potential[slot] else finders.outliers, slot)
    pool.ids[slot], pool.potential[slot], finders.barred[slot] = NONE, False, False
    rekey(finders.lightest, slot, -np.inf)


@step
def _lightest(pool: Pool, tournament: Tournament, decay: float) -> int:
    """The first free slot, or else the lightest. A key is brought up to date only when it wins."""
    slot = winner(tournament)
    while pool.ids[slot] != NONE and _heft(pool, slot, decay) > tournament.keys[slot]:
        rekey(tournament, slot, _heft(pool, slot, decay))
        slot = winner(tournament)
    return slot


@step
def _heft(pool: Pool, slot: int, decay: float) -> float:
    """Orders micro-clusters as their faded weights do, at whatever time."""
    return float(np.log2(pool.weights[slot]) + decay * pool.updated[slot])


@step
def _faded(pool: Pool, slot: int, decay: float, now: float) -> float:
    return float(pool.weights[slot] * np.exp2(-decay * (now - pool.updated[slot])))
