"""What is normal changes only between epochs. They end at fixed points of the stream, never with
a batch, which is what makes the output independent of batch size."""

from collections.abc import Callable
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np
import polars as pl

from eddyline.detect.context import CLOCK
from eddyline.detect.context.clock import HOUR
from eddyline.detect.model import Appraisal, Model
from eddyline.kernels.arrays import Ints

EPOCH_RECORDS, _EPOCH_SECONDS = 16_384, 4 * HOUR
_PERIOD_RECORDS, _PERIOD_SECONDS = 1024, HOUR  # of probation, without and with a clock


class Part(NamedTuple):
    """Of a batch that has been checked, and not yet taken in."""

    take: Callable[[slice], pl.DataFrame]
    rows: slice  # of the batch
    first_row: int  # in the stream


class Stretch(NamedTuple):
    """Consecutive records of one epoch. It is made ready while the one before is judged."""

    records: pl.DataFrame
    epoch: int
    periods: Ints  # (records,)
    appraisal: Appraisal | None  # by the profile of that moment, which may since have gone


def parts(first_row: int, rows: int, warmup: int) -> list[slice]:
    """A batch, cut where the count of records ends an epoch, and after `warmup` more of them."""
    ends = range(EPOCH_RECORDS - first_row % EPOCH_RECORDS, rows, EPOCH_RECORDS)
    return list(starmap(slice, pairwise(sorted({0, min(warmup, rows), *ends, rows}))))


def stretches(part: pl.DataFrame, first_row: int, *, model: Model | None) -> list[Stretch]:
    """One of the `parts`, cut where the clock ends an epoch."""
    clock, rows = part.get_column(CLOCK).to_numpy(), np.arange(first_row, first_row + len(part))
    periods = rows // _PERIOD_RECORDS
    if clock[-1] > 0:
        periods = np.where(clock > 0, -1 - (clock / _PERIOD_SECONDS).astype(np.int64), periods)
    start, found = 0, []
    while start < len(part):
        watch = int(clock[start] // _EPOCH_SECONDS)
        end = int(clock.searchsorted((watch + 1) * _EPOCH_SECONDS))
        records, epoch = part.slice(start, end - start), first_row // EPOCH_RECORDS + watch
        appraisal = model.appraise(records) if model else None
        found.append(Stretch(records, epoch, periods[start:end], appraisal))
        start = end
    return found
