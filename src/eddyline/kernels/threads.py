"""Rows shared among threads, in a way that cannot change a result."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from numba import config

from eddyline.kernels.arrays import Floats

_First = TypeVar("_First")
_Second = TypeVar("_Second")


def in_chunks(work: Callable[[slice], object], rows: int, chunk: int = 2048) -> None:
    """Call `work` on each slice of `chunk` rows, on up to ``NUMBA_NUM_THREADS`` threads.

    The slices do not depend on the thread count. No thread outlives the call, so a fork is safe.
    """
    slices = [slice(start, min(start + chunk, rows)) for start in range(0, rows, chunk)]
    threads = min(len(slices), _threads())
    if threads <= 1:
        for part in slices:
            work(part)
        return
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, slices))


def side_by_side(
    first: Callable[[Floats], _First], second: Callable[[Floats], _Second], points: Floats
) -> tuple[_First, _Second]:
    """Two independent jobs on the same rows, at once if there are enough rows to pay for it."""
    if len(points) < 1024 or _threads() == 1:
        return first(points), second(points)
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(second, points)
        return first(points), other.result()


def one_ahead(work: Callable[[slice], _First], parts: list[slice]) -> Iterator[_First]:
    """The results of `work` on each part in turn, the next being made while one is in use."""
    if len(parts) == 1 or _threads() == 1:
        yield from map(work, parts)
        return
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(work, parts[0])
        for part in parts[1:]:
            result, coming = coming.result(), pool.submit(work, part)
            yield result
        yield coming.result()


def _threads() -> int:
    return int(vars(config)["NUMBA_NUM_THREADS"])
