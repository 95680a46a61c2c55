"""The detector of one key, as an executor runs it: records in, rows of output out."""

import io
from typing import Literal, NamedTuple, cast

import polars as pl
import pyarrow as pa

from eddyline import archive
from eddyline.detect.detector import SCORES, Detector

KEY, FAULT = "eddyline key", "eddyline fault"
_WHICH = pl.Schema({"ts": pl.Float64, "uid": pl.String})  # ties a score to its record

Output = Literal["scores", "incidents"]
OUTPUTS: dict[str, pl.Schema] = {
    "scores": pl.Schema(
        [("key", pl.String), *_WHICH.items(), *SCORES.items(), ("rejected", pl.String)]
    ),
    "incidents": pl.Schema(
        {
            "key": pl.String,
            "id": pl.String,
            "version": pl.Int64,
            "severity": pl.Float64,
            "count": pl.Int64,
            "summary": pl.String,
            "incident": pl.String,
            "rejected": pl.String,
        }
    ),
}


class State(NamedTuple):
    """What Spark keeps of a key. Each is an archive, compressed with Zstandard."""

    detector: bytes
    held: bytes  # ts and uid of the records that the warm-up holds


class Sensor:
    def __init__(self, key: str | None, output: Output, state: State) -> None:
        self._key, self._output = key, output
        self._detector = cast(Detector, _unpacked(state.detector))
        self._held = cast(pl.DataFrame, _unpacked(state.held))
        self._reported = self._detector.rows
        self._withdrawn = set(self._detector.changes(self._reported)[1])

    def state(self) -> State:
        return State(_packed(self._detector), _packed(self._held))

    def take(self, records: pl.DataFrame) -> pl.DataFrame:
        """Judge records, in the order given. Incidents wait for `report`."""
        rejected = records.select("ts", "uid", rejected=FAULT).drop_nulls("rejected")
        sound = records.filter(pl.col(FAULT).is_null()).drop(KEY, FAULT)
        self._held = pl.concat([self._held, sound.select("ts", "uid")])
        scores = self._identified(self._detector.process(sound))
        if self._output == "scores":
            return self._rows(scores, rejected)
        return self._rows(rejected.group_by("rejected").len("count"))

    def report(self, *, last: bool) -> pl.DataFrame:
        """The rest of a batch's output. The `last` batch ends the warm-up."""
        scores = self._identified(self._detector.finish() if last else SCORES.to_frame())
        if self._output == "scores":
            return self._rows(scores)
        changed, withdrawn = self._detector.changes(self._reported)
        rows = [{**vars(incident), "incident": incident.to_json()} for incident in changed]
        rows += [{"id": id} for id in withdrawn if id not in self._withdrawn]
        self._reported, self._withdrawn = self._detector.rows, set(withdrawn)
        incidents = pl.DataFrame(rows, schema=OUTPUTS["incidents"])
        return self._rows(incidents.with_columns(version=self._reported))

    def _identified(self, scores: pl.DataFrame) -> pl.DataFrame:
        """Scores come in the order of the records, but after the warm-up."""
        scored, self._held = self._held[: len(scores)], self._held[len(scores) :]
        return scored.hstack(scores)

    def _rows(self, *parts: pl.DataFrame) -> pl.DataFrame:
        rows = pl.concat([OUTPUTS[self._output].to_frame(), *parts], how="diagonal_relaxed")
        return rows.with_columns(key=pl.lit(self._key, pl.String))


def first_state(detector: Detector) -> State:
    return State(_packed(detector), _packed(_WHICH.to_frame()))


def in_order(records: pl.DataFrame) -> pl.DataFrame:
    """By time, then uid. The other columns, which are slow to sort by, settle what ties remain."""
    records = records.sort("ts", "uid")
    tied = pl.all_horizontal(pl.col("ts", "uid").eq_missing(pl.col("ts", "uid").shift()))
    return records.sort(pl.all()) if records.select(tied.any()).item() else records


def _packed(value: object) -> bytes:
    archive.write(value, file := io.BytesIO())
    return cast(bytes, pa.compress(file.getbuffer(), "zstd", asbytes=True))


def _unpacked(data: bytes) -> object:
    return archive.read(io.BytesIO(pa.input_stream(pa.py_buffer(data), "zstd").read()))
