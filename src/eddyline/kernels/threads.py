"""Rows shared among threads, in a way that cannot change a result."""

import functools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import TypeVar

from numba import config
from threadpoolctl import ThreadpoolController

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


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


def one_ahead(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """Like `map`, but another thread makes the next result while one is in use."""
    if _threads() == 1:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(1) as pool:
        coming: deque[Future[_Result]] = deque()
        for item in items:
            coming.append(pool.submit(work, item))
            if len(coming) > 1:
                yield coming.popleft().result()
        yield from map(Future.result, coming)


def libraries_on_one_thread() -> AbstractContextManager[object]:
    """BLAS and OpenMP. Their sums vary with the thread count, and their idle threads spin."""
    limit: AbstractContextManager[object] = _pools().limit(limits=1)
    return limit


_pools = functools.cache(ThreadpoolController)


def _threads() -> int:
    return int(vars(config)["NUMBA_NUM_THREADS"])
