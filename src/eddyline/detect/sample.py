"""A bounded, even sample of a stream."""

import polars as pl

from eddyline.archive import storable

CAPACITY = 32_768


@storable("sample")
class Sample:
    """Every n-th record, whatever the batches, with n doubling whenever there are too many."""

    def __init__(self) -> None:
        self.records = pl.DataFrame()
        self._seen, self._stride = 0, 1

    def add(self, records: pl.DataFrame) -> None:
        chosen = records.gather_every(self._stride, -self._seen % self._stride)
        self.records = appended(self.records, chosen)
        self._seen += len(records)
        while len(self.records) > CAPACITY:
            self.records, self._stride = self.records.gather_every(2), 2 * self._stride


def appended(records: pl.DataFrame, more: pl.DataFrame) -> pl.DataFrame:
    """Both in one frame, which stays quick to extend however small the pieces."""
    whole = pl.concat([records, more], how="diagonal_relaxed")
    return whole.rechunk() if whole.n_chunks() > 32 else whole
