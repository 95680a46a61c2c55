"""Spark's plan for each kind of frame, and the functions that its executors call."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import polars as pl
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.streaming.state import GroupState, GroupStateTimeout

from eddyline.detect.detector import Detector
from eddyline.errors import InputError
from eddyline.spark.records import records_of
from eddyline.spark.sensor import KEY, OUTPUTS, Output, Sensor, State, first_state, in_order

if TYPE_CHECKING:
    import pandas as pd

_MILLISECOND = timedelta(milliseconds=1)
_SPARK_TYPES = {pl.String: "string", pl.Float64: "double", pl.Int64: "long", pl.Boolean: "boolean"}


def detect(
    frame: DataFrame,
    key: str,
    *,
    output: Output = "scores",
    detector: Detector | None = None,
    idle: timedelta | None = None,
) -> DataFrame:
    """Run a detector for each value of the column `key`, and give its scores or its incidents.

    Each key starts as a copy of `detector`, with its settings and any baseline. It sees its records
    by micro-batch, then `ts`, then `uid`. In a stream, a key that has had no record for `idle` on
    the wall clock is forgotten. A malformed record comes out with a reason in `rejected`.
    """
    detector = detector or Detector()
    if output not in OUTPUTS:
        raise InputError(f"output must be {' or '.join(map(repr, OUTPUTS))}, not {output!r}")
    if idle is not None and not (isinstance(idle, timedelta) and idle >= _MILLISECOND):
        raise InputError(f"idle must be a timedelta of a millisecond or more, not {idle!r}")
    if detector.held:
        raise InputError("the detector is partway through its warm-up; call finish() first")

    records, schema = records_of(frame, key, detector.settings.ignore)
    job = _Job(schema, output, first_state(detector), idle)
    columns = ", ".join(f"{n} {_SPARK_TYPES[type(t)]}" for n, t in OUTPUTS[output].items())
    keys = records.columns[0]
    if not frame.isStreaming:
        # Spark sorts, on disk if need be, so a key's records need not fit in memory.
        ordered = records.repartition(keys).sortWithinPartitions(*records.columns)
        return ordered.mapInArrow(job.partition, columns)
    return records.groupBy(keys).applyInPandasWithState(
        job.micro_batch,
        columns,
        "detector binary, held binary",
        "append",
        GroupStateTimeout.ProcessingTimeTimeout if idle else GroupStateTimeout.NoTimeout,
    )


@dataclass(frozen=True)
class _Job:
    schema: pl.Schema
    output: Output
    start: State
    idle: timedelta | None

    def partition(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        frames = (self._named(pl.DataFrame(batch)) for batch in batches)
        parts = (part for frame in frames for part in frame.partition_by(KEY))
        for key, own in itertools.groupby(parts, lambda part: part[0, KEY]):
            sensor = Sensor(key, self.output, self.start)
            for part in own:
                yield from _for_arrow(sensor.take(part))
            yield from _for_arrow(sensor.report(last=True))

    def micro_batch(
        self, key: Any, parts: Iterable["pd.DataFrame"], kept: GroupState
    ) -> Iterator["pd.DataFrame"]:
        name = key[0] if isinstance(key[0], str) else None  # pandas has several ways to say null
        sensor = Sensor(name, self.output, State(*kept.get) if kept.exists else self.start)
        if kept.hasTimedOut:
            yield sensor.report(last=True).to_pandas()
            kept.remove()
            return
        records = pl.concat(self._named(pl.from_pandas(part)) for part in parts)
        yield sensor.take(in_order(records)).to_pandas()
        yield sensor.report(last=False).to_pandas()
        kept.update(sensor.state())
        if self.idle:
            kept.setTimeoutDuration(self.idle // _MILLISECOND)

    def _named(self, frame: pl.DataFrame) -> pl.DataFrame:
        frame.columns = self.schema.names()
        return frame.cast(self.schema)


def _for_arrow(rows: pl.DataFrame) -> Any:
    """Spark takes only the narrow string type."""
    table = rows.to_arrow()
    fields = [f.with_type(pa.string()) if f.type == pa.large_string() else f for f in table.schema]
    return table.cast(pa.schema(fields)).to_batches()
