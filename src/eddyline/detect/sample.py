"""A bounded, even sample of a stream."""

import numpy as np
import polars as pl

from eddyline.archive import storable
from eddyline.kernels.arrays import Mask

CAPACITY = 16_384


@storable("sample")
class Sample:
    """Every n-th record, whatever the batches, with n doubling whenever there are too many."""

    def __init__(self) -> None:
        self.records = pl.DataFrame()
        self._seen, self._stride = 0, 1

    def add(self, records: pl.DataFrame, among: Mask | None = None) -> None:
        rows = np.arange(len(records)) if among is None else np.flatnonzero(among)
        if len(chosen := rows[-self._seen % self._stride :: self._stride]):
            self.records = appended(self.records, records[chosen])
        self._seen += len(rows)
        while len(self.records) > CAPACITY:
            self.records, self._stride = self.records.gather_every(2), 2 * self._stride


def appended(records: pl.DataFrame, more: pl.DataFrame) -> pl.DataFrame:
    """Both in one frame, which stays quick to extend however small the pieces."""
    if records.schema == more.schema:
        whole = records.vstack(more)
    else:  # there are none yet, or a column has shown its type only now
        whole = pl.concat([records, more], how="diagonal_relaxed")
    return whole.rechunk() if whole.n_chunks() > 32 else whole
