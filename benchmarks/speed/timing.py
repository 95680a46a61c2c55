"""One row of the speed table, and how its times are taken."""

import time
from typing import NamedTuple


class Result(NamedTuple):
    work: str
    peer: str
    ours: float  # seconds
    theirs: float  # seconds for the same work
    floor: float | None = None  # of theirs / ours
    goal: float | None = None
    note: str = ""  # rates, memory and quality, in words


def best_time(work, repeats=3):
    """The shortest of several runs, which leaves out compilation and cold caches."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)
