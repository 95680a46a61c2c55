"""The online stage: each record joins a micro-cluster or founds one."""

from typing import Any, NamedTuple

import numpy as np

from eddyline.cluster.cdbdstream import index
from eddyline.cluster.cdbdstream.index import Index
from eddyline.cluster.cdbdstream.pool import Pool
from eddyline.cluster.cdbdstream.rules import Rules
from eddyline.cluster.cdbdstream.tournament import Tournament, build_tournament, rekey, winner
from eddyline.cluster.micro import NONE
from eddyline.cluster.micro.moments import joint_variance, place, pull
from eddyline.kernels.arrays import Floats, Ints, Mask
from eddyline.kernels.distance import squared_distance
from eddyline.kernels.jit import jit, step

_RUN = 6  # records in a row to one micro-cluster, after which more are expected

Tally = Any  # an array of one record, so that kernels update it in place


def new_tally() -> Tally:
    """`swept` is the number of the period in which the last sweep fell. The rest are counts."""
    fields = [("swept", "f8"), ("founded", "i8"), ("named", "i8"), ("evictions", "i8")]
    return np.array([(-np.inf, 0, 0, 0)], fields)


class Finders(NamedTuple):
    """Short cuts into a pool. They change no result, and are built again after loading."""

    potentials: Index
    outliers: Index
    lightest: Tournament  # keys never exceed `_heft`, which grows until a slot is freed
    barred: Mask  # (slots,) those that the record at hand may not join


class Batch(NamedTuple):
    points: Floats
    weights: Floats
    times: Floats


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
    batch: Batch,
    out: Absorption,
    row: int,
    stop: int,
) -> int:
    """Absorb rows until `stop`, or until the pool must be enlarged. Returns the row reached."""
    counts, previous, streak = tally[0], NONE, 0
    while row < stop:
        point, weight, now = batch.points[row], batch.weights[row], batch.times[row]
        if _period(rules, now) > counts.swept:
            _sweep(pool, finders, rules, now)
            counts.swept = _period(rules, now)
        if weight == 0:
            out.ids[row], out.slots[row], out.weights[row] = NONE, NONE, 0.0
            row += 1
            continue
        slot = _join(pool, finders, rules, point, weight, now)
        if slot == NONE:
            slot = _lightest(pool, finders.lightest, rules.decay)
            if pool.ids[slot] != NONE:
                if len(pool.ids) < rules.capacity:
                    break
                _drop(pool, finders, slot)
                counts.evictions += 1
            _found(pool, finders, slot, counts.founded, point, weight, now)
            counts.founded += 1
        if not pool.potential[slot] and pool.weights[slot] >= rules.potential:
            counts.named = _promote(pool, finders, rules, slot, counts.named)
        _report(out, row, pool, slot)
        row += 1
        previous, streak = slot, streak + 1 if slot == previous else 0
        if streak >= _RUN and pool.potential[slot]:
            row, streak = _follow_run(pool, finders, rules, slot, batch, out, row, stop), 0
    return row


@step
def _join(
    pool: Pool, finders: Finders, rules: Rules, point: Floats, weight: float, now: float
) -> int:
    """Try the nearest potential micro-cluster, then the nearest outlier."""
    for tier in (finders.potentials, finders.outliers):
        if index.is_worn(tier):
            index.pack(tier, pool.centres)
        slot, square = index.nearest(tier, point, rules.max_distance**2, finders.barred)
        if slot != NONE and _merge(pool, rules, slot, point, square, weight, now):
            index.move(tier, slot, pool.centres[slot])
            return slot
    return NONE


@step
def _follow_run(
    pool: Pool,
    finders: Finders,
    rules: Rules,
    slot: int,
    batch: Batch,
    out: Absorption,
    row: int,
    stop: int,
) -> int:
    """Absorb a flood with no search, for as long as `_join` would certainly choose `slot`: while
    each record is under half-way to the nearest other centre. Returns the row reached."""
    centre, period = pool.centres[slot], _period(rules, batch.times[row - 1])
    limit = (4 * rules.eps) ** 2
    gap = np.sqrt(index.neighbour(finders.potentials, slot, pool.centres, limit, finders.barred)[1])
    while row < stop and batch.weights[row] > 0 and _period(rules, batch.times[row]) == period:
        point, weight, now = batch.points[row], batch.weights[row], batch.times[row]
        square = squared_distance(centre, point)
        if np.sqrt(square) >= 0.499 * gap or square > rules.max_distance**2:
            break
        if not _merge(pool, rules, slot, point, square, weight, now):
            break
        gap -= 2 * np.sqrt(square) * weight / pool.weights[slot]  # rounding can double a step
        _report(out, row, pool, slot)
        row += 1
    index.move(finders.potentials, slot, centre)
    return row


@step
def _merge(
    pool: Pool, rules: Rules, slot: int, point: Floats, square: float, weight: float, now: float
) -> bool:
    """Add a record at a squared distance `square`, unless the radius would pass eps."""
    total = _faded(pool, slot, rules.decay, now) + weight
    variance = joint_variance(pool.variances[slot], 0.0, square, weight / total)
    if variance > rules.eps**2:
        return False
    pull(pool.centres[slot], point, weight / total)
    pool.weights[slot], pool.variances[slot], pool.updated[slot] = total, variance, now
    return True


@step
def _report(out: Absorption, row: int, pool: Pool, slot: int) -> None:
    out.ids[row], out.slots[row], out.weights[row] = pool.ids[slot], slot, pool.weights[slot]


@step
def _period(rules: Rules, time: float) -> float:
    return float(np.floor(time / rules.period))


@step
def _found(
    pool: Pool, finders: Finders, slot: int, id_: int, point: Floats, weight: float, now: float
) -> None:
    place(pool.centres[slot], point)
    pool.ids[slot], pool.weights[slot], pool.variances[slot] = id_, weight, 0.0
    pool.updated[slot] = pool.since[slot] = now
    index.enter(finders.outliers, slot, pool.centres)


@step
def _promote(pool: Pool, finders: Finders, rules: Rules, slot: int, unused: int) -> int:
    """Give out cluster ids from `unused` on, and return the next. No name is ever a lineage."""
    reach = (2 * rules.eps) ** 2
    kin, _ = index.neighbour(finders.potentials, slot, pool.centres, reach, finders.barred)
    pool.lineages[slot] = unused if kin == NONE else pool.lineages[kin]
    pool.potential[slot], pool.names[slot] = True, unused + 1
    index.leave(finders.outliers, slot)
    index.enter(finders.potentials, slot, pool.centres)
    return unused + 2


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
    pool.ids[slot], pool.potential[slot], pool.groups[slot] = NONE, False, NONE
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
