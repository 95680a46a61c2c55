"""How reported behaviour earns trust: by recurring calmly, in the same place, for a long time.

Time is cut into periods. A live micro-cluster with alerts in a period earns up to one credit for
it, however many they are, and none if they are a flood or come during one.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from eddyline.archive import storable
from eddyline.detect.sample import appended
from eddyline.detect.volume import FLOOD_SHARE, SLOTS
from eddyline.kernels.arrays import Floats, Ints, Mask
from eddyline.kernels.jit import jit, step

TERM = 24.0  # credits that earn trust
_ALONE = 0.25  # of the credit, for what only one source does
_DRIFT = 4.0  # standard errors by which novelty may rise between the halves of a term

_CASE = np.dtype(
    [
        ("id", np.int64),  # of the micro-cluster, or -1
        ("example", np.int64),  # the place of its first record
        ("credit", np.float64),
        ("recent", np.int64),  # its alerts in this period
        ("source", np.int64),  # of the first of those
        ("shared", np.bool_),  # whether another source had one too
        ("count", np.float64, 2),  # its alerts in each half of the term
        ("novelty", np.float64, 2),  # their sum
        ("squares", np.float64, 2),  # their sum of squares
    ]
)
_PERIOD, _RECORDS, _ALERTS, _EXAMPLES = range(4)

Case = Any


class Sightings(NamedTuple):
    """Each is (records,), but for the points."""

    periods: Ints
    alerts: Mask
    eligible: Mask  # false for what must never earn trust
    sources: Ints
    ids: Ints
    slots: Ints
    novelty: Floats
    points: Floats


class Candidates(NamedTuple):
    """Each has a row for each micro-cluster."""

    ids: Ints
    centres: Floats
    alerts: Floats
    served: Floats  # the share of the term
    examples: pl.DataFrame  # the first record of each


@storable("probation")
class Probation:
    def __init__(self, axes: int) -> None:
        self._cases = np.zeros(SLOTS, _CASE)  # (slots,) one for each live micro-cluster
        self._cases["id"] = -1
        self._sums = np.zeros((SLOTS, axes))  # (slots, axes) of the points of its alerts
        self._tally = np.zeros(4, np.int64)  # the period, its records and alerts, and the examples
        self._examples = pl.DataFrame()  # the record that opened each case, some since closed

    def observe(self, sightings: Sightings, records: pl.DataFrame) -> None:
        openers = np.zeros(len(records), bool)
        _observe(self._cases, self._sums, self._tally, sightings, openers)
        if openers.any():
            self._examples = appended(self._examples, records[openers.nonzero()[0]])

    def pending(self) -> Candidates:
        """What has been reported, and is on its way to being trusted."""
        return self._candidates(np.flatnonzero(self._cases["id"] >= 0))

    def graduate(self) -> Candidates:
        """End the terms that are served, and return those that did not drift away meanwhile."""
        served = np.flatnonzero(self._cases["credit"] >= TERM)
        graduates = self._candidates(served[_are_steady(self._cases[served])])
        self._cases["id"][served], self._cases["credit"][served] = -1, 0
        if len(self._examples) > 2 * SLOTS:
            live = self._cases["id"] >= 0
            self._examples = self._examples[self._cases["example"][live]]
            self._cases["example"][live] = np.arange(len(self._examples))
            self._tally[_EXAMPLES] = len(self._examples)
        return graduates

    def _candidates(self, slots: Ints) -> Candidates:
        cases = self._cases[slots]
        alerts = cases["count"].sum(axis=1)
        centres, served = self._sums[slots] / alerts[:, None], np.minimum(cases["credit"] / TERM, 1)
        examples = self._examples[cases["example"]] if len(cases) else self._examples[:0]
        return Candidates(cases["id"], centres, alerts, served, examples)


def _are_steady(cases: NDArray[np.void]) -> Mask:
    counts = np.maximum(cases["count"], 1)
    means = cases["novelty"] / counts
    variances = np.maximum(cases["squares"] / counts - means**2, 0)
    error = np.sqrt((variances / counts).sum(axis=1))
    steady: Mask = means[:, 1] - means[:, 0] <= _DRIFT * error + 1e-9
    return steady


@jit
def _observe(
    cases: NDArray[np.void], sums: Floats, tally: Ints, seen: Sightings, openers: Mask
) -> None:
    for row in range(len(seen.periods)):
        if seen.periods[row] != tally[_PERIOD]:
            _close_period(cases, tally[_RECORDS], tally[_ALERTS])
            tally[_PERIOD], tally[_RECORDS], tally[_ALERTS] = seen.periods[row], 0, 0
        tally[_RECORDS] += 1
        tally[_ALERTS] += seen.alerts[row]
        if seen.alerts[row] and seen.eligible[row]:
            slot = seen.slots[row]
            if cases[slot]["id"] != seen.ids[row]:
                _open(cases[slot], sums[slot], seen.ids[row], tally[_EXAMPLES])
                tally[_EXAMPLES] += 1
                openers[row] = True
            _note(cases[slot], seen.sources[row], seen.novelty[row])
            _add(sums[slot], seen.points[row])


@step
def _open(case: Case, total: Floats, micro_cluster: int, example: int) -> None:
    case.id, case.example, case.credit, case.recent = micro_cluster, example, 0.0, 0
    for half in range(2):
        case.count[half] = case.novelty[half] = case.squares[half] = 0.0
    for axis in range(len(total)):
        total[axis] = 0.0


@step
def _add(total: Floats, point: Floats) -> None:
    for axis in range(len(total)):
        total[axis] += point[axis]


@step
def _note(case: Case, source: int, novelty: float) -> None:
    if case.recent == 0:
        case.source, case.shared = source, False
    case.recent += 1
    case.shared |= source != case.source or source < 0
    half = int(case.credit >= TERM / 2)
    case.count[half] += 1
    case.novelty[half] += novelty
    case.squares[half] += novelty * novelty


@step
def _close_period(cases: NDArray[np.void], records: int, alerts: int) -> None:
    if alerts == 0:
        return
    calm = math.pow(max(1 - 2 * alerts / records, 0.0), 2.0)
    for slot in range(len(cases)):
        case: Case = cases[slot]
        if 0 < case.recent <= FLOOD_SHARE * records:
            case.credit += calm if case.shared else calm * _ALONE
        case.recent = 0
