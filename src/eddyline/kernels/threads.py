"""Rows shared among threads, in a way that cannot change a result."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from numba import config


def in_chunks(work: Callable[[slice], object], rows: int, chunk: int = 2048) -> None:
    """Call `work` on each slice of `chunk` rows, on up to ``NUMBA_NUM_THREADS`` threads.

    The slices do not depend on the thread count. No thread outlives the call, so a fork is safe.
    """
    slices = [slice(start, min(start + chunk, rows)) for start in range(0, rows, chunk)]
    threads = min(len(slices), vars(config)["NUMBA_NUM_THREADS"])
    if threads <= 1:
        for part in slices:
            work(part)
        return
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, slices))
