"""Traffic and scores over the whole life of a state, in a bounded number of stretches."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl

CAPACITY = 4096

_SCHEMA = pl.Schema(
    {"start": pl.Float64, "records": pl.Int64, "alerts": pl.Int64, "top_score": pl.Float64}
)


class Stretch(NamedTuple):
    start: float  # epoch seconds, or a row
    records: int
    alerts: int
    top_score: float


class Timeline:
    """Stretches are `width` long, in seconds if `timed` and else in rows. The width doubles
    whenever there would be too many. Those without a record are left out."""

    def __init__(
        self, timed: bool = False, width: int = 60, stretches: Sequence[Sequence[float]] = ()
    ) -> None:
        self.timed, self.width = timed, width
        self._table = pl.DataFrame(stretches, _SCHEMA, orient="row")

    @property
    def stretches(self) -> list[Stretch]:
        return list(map(Stretch._make, self._table.iter_rows()))

    def add(self, scores: pl.DataFrame, times: pl.Series | None = None) -> None:
        """`scores` as `Detector.process` returns them, and the time of each, if it has one."""
        self.timed = times is not None
        records = scores.lazy().select(
            start=pl.col("row").cast(pl.Float64) if times is None else times,
            records=pl.lit(1, pl.Int64),
            alerts=pl.col("alert").cast(pl.Int64),
            top_score="score",
        )
        self._gather(pl.concat([self._table.lazy(), records.drop_nulls("start")]))
        while len(self._table) > CAPACITY:
            self.width *= 2
            self._gather(self._table.lazy())

    def to_dict(self) -> dict[str, Any]:
        return {"timed": self.timed, "width": self.width, "stretches": self._table.rows()}

    def _gather(self, rows: pl.LazyFrame) -> None:
        stretches = rows.group_by(pl.col("start") // self.width * self.width)
        totals = stretches.agg(pl.sum("records", "alerts"), pl.max("top_score"))
        self._table = totals.sort("start").collect()
