"""A bounded, even sample of a stream."""

import numpy as np
import polars as pl

from eddyline.archive import storable
from eddyline.kernels.arrays import Ints, Mask

CAPACITY = 16_384


_GOLDEN = (5**0.5 - 1) / 2


@storable("sample")
class Sample:
    """Record n is kept while the fraction of n times the golden ratio is under a share, which
    halves whenever there are too many. That spreads them evenly, whatever the batches, and unlike
    a stride it cannot fall into step with records that take turns."""

    def __init__(self) -> None:
        self.records = pl.DataFrame()
        self._draws = np.zeros(0)  # (records,)
        self._seen, self._share = 0, 1.0

    def add(self, records: pl.DataFrame, among: Mask | None = None) -> None:
        rows = np.arange(len(records)) if among is None else np.flatnonzero(among)
        draws = (self._seen + np.arange(len(rows))) * _GOLDEN % 1
        self._seen += len(rows)
        if (chosen := draws < self._share).any():
            self.records = appended(self.records, records[rows[chosen]])
            self._draws = np.append(self._draws, draws[chosen])
        while len(self.records) > CAPACITY:
            self._share /= 2
            kept = self._draws < self._share
            self.records, self._draws = self.records.filter(kept), self._draws[kept]


def evenly(records: int, most: int) -> Ints:
    """The places of about `most` of some records, chosen as `Sample` does."""
    return np.flatnonzero(np.arange(records) * _GOLDEN % 1 < most / records)


def appended(records: pl.DataFrame, more: pl.DataFrame) -> pl.DataFrame:
    """Both in one frame, which stays quick to extend however small the pieces."""
    # Text is copied, since Polars would keep the buffers of its whole batch alive for one row.
    more = pl.DataFrame(
        [pl.Series(c.name, c.to_list(), pl.String) if c.dtype == pl.String else c for c in more]
    )
    if records.schema == more.schema:
        whole = records.vstack(more)
    else:  # there are none yet, or a column has shown its type only now
        whole = pl.concat([records, more], how="diagonal_relaxed")
    return whole.rechunk() if whole.n_chunks() > 32 else whole
