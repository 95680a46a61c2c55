"""The pyramidal time frame: which snapshots to keep, so that the recent past is finely covered.

Snapshots are numbered from 1. Of those whose number is an odd multiple of 2^i, the last four are
kept. So n of them leave under 4 log2(n) + 4, and one that is a steps old has been kept, or one
at most a / 2 steps older.
"""

from collections.abc import Mapping
from typing import Protocol, TypeVar


class _Timed(Protocol):
    @property
    def time(self) -> float: ...


_Snapshot = TypeVar("_Snapshot", bound=_Timed)


def displaced(number: int) -> int:
    """The snapshot that gives way to this one. Early on it is below 1, and none does."""
    return number - 8 * (number & -number)


def latest(snapshots: Mapping[int, _Snapshot], time: float) -> int | None:
    """The number of the last snapshot taken no later than `time`."""
    return max((number for number, kept in snapshots.items() if kept.time <= time), default=None)
