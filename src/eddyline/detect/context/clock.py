"""Event time that runs forward, from timestamps that are late, missing or absurd."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from eddyline.archive import storable
from eddyline.kernels.arrays import Floats
from eddyline.kernels.jit import jit, step

MINUTE, HOUR, DAY = 60.0, 3600.0, 86_400.0

_WINDOW = 5
_FAR_BEHIND = 30 * MINUTE
_PATIENCE = 1000  # records far behind, in a row, that mean the log itself went back

# The state is one array: these three, then the last `_WINDOW` timestamps, oldest first.
_ELAPSED, _NOW, _BEHIND, _RECENT = range(4)


class Readings(NamedTuple):
    elapsed: Floats  # (records,) seconds on the clock: from 0, and never decreasing
    ts: Floats  # (records,) the timestamp, or the clock's `now` if that is missing or a day off


@storable("clock")
class Clock:
    """Counts the seconds that pass in a stream, following the median of the last five timestamps.

    A gap counts as a day at most. If the log goes back for good, counting goes on from there.

    >>> Clock().advance([4e9, 100, 101, 102, 103, 104, 0, 105, 106, 107]).elapsed
    array([0., 0., 0., 0., 0., 0., 0., 1., 2., 3.])
    """

    def __init__(self) -> None:
        self._state = np.array([0, math.nan, 0] + [math.nan] * _WINDOW)

    @property
    def elapsed(self) -> float:
        return float(self._state[_ELAPSED])

    @property
    def now(self) -> float:
        """The timestamp that the stream has reached; NaN until five have been seen."""
        return float(self._state[_NOW])

    def advance(self, ts: ArrayLike) -> Readings:
        """Take in timestamps, NaN where missing, and read the clock after each."""
        return self._read(ts, learn=True)

    def peek(self, ts: ArrayLike) -> Readings:
        """What `advance` would read for each timestamp if it came next."""
        return self._read(ts, learn=False)

    def _read(self, ts: ArrayLike, learn: bool) -> Readings:
        times = np.array(ts, np.float64)
        elapsed = np.empty_like(times)
        _run(self._state if learn else self._state.copy(), self._state, learn, times, elapsed)
        return Readings(elapsed, times)


@jit
def _run(state: Floats, saved: Floats, learn: bool, ts: Floats, elapsed: Floats) -> None:
    for row in range(len(ts)):
        if not learn:
            for field in range(len(state)):
                state[field] = saved[field]
        if math.isfinite(ts[row]):
            _tick(state, ts[row])
        elapsed[row] = state[_ELAPSED]
        if not math.isfinite(ts[row]) or abs(ts[row] - state[_NOW]) > DAY:
            ts[row] = state[_NOW]


@step
def _tick(state: Floats, ts: float) -> None:
    for field in range(_RECENT, len(state) - 1):
        state[field] = state[field + 1]
    state[-1] = ts
    if math.isnan(state[_RECENT]):
        return
    median = _median(state[-5], state[-4], state[-3], state[-2], state[-1])
    lead = median - state[_NOW]
    state[_BEHIND] = state[_BEHIND] + 1 if lead < -_FAR_BEHIND else 0
    if lead > 0:
        state[_ELAPSED] += min(lead, DAY)
    if lead > 0 or math.isnan(lead) or state[_BEHIND] == _PATIENCE:
        state[_NOW], state[_BEHIND] = median, 0


@step
def _median(a: float, b: float, c: float, d: float, e: float) -> float:
    first, second = max(min(a, b), min(c, d)), min(max(a, b), max(c, d))  # the middle two of four
    return max(min(first, second), min(max(first, second), e))
