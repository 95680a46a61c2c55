"""The detector: records in, scores and incidents out."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, Self

import numpy as np
import polars as pl

from eddyline.archive import Archivable, storable
from eddyline.detect import baseline
from eddyline.detect.baseline import Baseline
from eddyline.detect.context import CLOCK
from eddyline.detect.context.clock import HOUR
from eddyline.detect.incidents.docket import Docket
from eddyline.detect.incidents.incident import Incident
from eddyline.detect.intake import Intake, Table, as_frame
from eddyline.detect.model import Judgement, Model
from eddyline.detect.sample import Sample, appended
from eddyline.detect.settings import Settings
from eddyline.detect.settling import Settling
from eddyline.errors import InputError
from eddyline.kernels.arrays import Floats

SCORES = pl.Schema(
    {
        "row": pl.Int64,
        "score": pl.Float64,
        "votes": pl.Int64,
        "alert": pl.Boolean,
        "warmup": pl.Boolean,
    }
)

# What is normal changes only between epochs. They end at fixed points of the stream, never with a
# batch, which is what makes the output independent of batch size.
_EPOCH_RECORDS, _EPOCH_SECONDS = 16_384, 4 * HOUR
_PERIOD_RECORDS, _PERIOD_SECONDS = 1024, HOUR  # of probation, without and with a clock


@storable("detector")
class Detector(Archivable):
    """Scores each record of a stream against what came before it, and groups the alerts.

    Keyword arguments are the fields of `Settings`. Normal is learnt from `fit`, or else from the
    first `warmup` records, whose scores come back when the last of them has arrived.

    >>> traffic = np.random.default_rng(0).lognormal(size=(3000, 4))
    >>> traffic[2500, 2] = 5e6
    >>> detector = Detector().fit(traffic[:2000])
    >>> detector.process(traffic[2000:])["score"].arg_max()
    500
    >>> detector.incidents()[0].reasons[0][:35]
    'column_2 is 5,000,000; usually at m'
    """

    def __init__(self, **settings: Any) -> None:
        self.settings = Settings(**settings)
        self.rows = 0  # records scored so far
        self._intake: Intake | None = None
        self._held = pl.DataFrame()
        self._model: Model | None = None
        self._settling: Settling | None = None
        self._docket: Docket | None = None
        self._epoch = 0

    def fit(self, records: Table | Iterator[Table]) -> Self:
        """Start again, with these records as normal. They may come as an iterator of batches."""
        intake, sample = None, Sample()
        for frame in map(as_frame, records if isinstance(records, Iterator) else [records]):
            if len(frame):
                intake = intake or Intake(frame, self.settings)
                sample.add(intake.take(frame))
        if intake is None:
            raise InputError("the baseline has no records")
        fresh = type(self)(**vars(self.settings))
        fresh._intake = intake
        fresh._learn(baseline.given(intake.settle(sample.records), intake.features))
        self.__dict__ = vars(fresh)
        return self

    def process(self, records: Table) -> pl.DataFrame:
        """Judge records, then learn from them. Returns the columns of `SCORES` for the records that
        can be judged now, in order. If any record is unusable, none is taken."""
        frame = as_frame(records)
        if frame.is_empty():
            return SCORES.to_frame()
        intake = self._intake or Intake(frame, self.settings)
        intake.require_ignored(frame)
        taken, self._intake = intake.take(frame), intake
        scores = []
        if self._model is None:
            wanted = self.settings.warmup - self.held
            self._held, taken = appended(self._held, taken[:wanted]), taken[wanted:]
            scores.append(self.finish() if self.held == self.settings.warmup else SCORES.to_frame())
        scores += [self._judge(part, epoch) for part, epoch in self._epochs(taken)]
        return pl.concat(scores, rechunk=True)

    def finish(self) -> pl.DataFrame:
        """End the warm-up early, and return the scores of the records that it held."""
        if self._intake is None or not self.held:
            return SCORES.to_frame()
        records, features = self._intake.settle(self._held), self._intake.features
        self._held = pl.DataFrame()
        normal = baseline.screened(records, features)
        if self._intake.context:
            self._settling = Settling(records.filter(normal.trusted), features, len(records))
        return self._report(records, self._learn(normal), warmup=True)

    def score(self, records: Table) -> Floats:
        """Each record's score if it came next and alone, so with no evidence from volume. Learns
        nothing, and gives 0 during the warm-up."""
        frame = as_frame(records)
        if self._intake is None or self._model is None or frame.is_empty():
            return np.zeros(len(frame))
        return self._model.peek(self._intake.take(frame, learn=False)).scores

    def incidents(self) -> list[Incident]:
        """Up to `budget` for each day, the most severe first."""
        return self._docket.incidents(self._model) if self._docket and self._model else []

    @property
    def held(self) -> int:
        """Records that wait for the warm-up to end."""
        return len(self._held)

    @property
    def threshold(self) -> float:
        """The score that the next record must exceed to alert; infinite during the warm-up."""
        return self._model.threshold.value if self._model else np.inf

    @property
    def features(self) -> list[str]:
        """The columns that records are judged on; none during the warm-up."""
        return self._model.normal.columns if self._model else []

    @property
    def evictions(self) -> dict[str, int]:
        """For each bounded table, the entries that have had to make room."""
        context = self._intake and self._intake.context
        return {
            "context": context.evictions if context else 0,
            "micro_clusters": self._model.volume.evictions if self._model else 0,
            "profile": self._model.profile.evictions if self._model else 0,
            "incidents": self._docket.evictions if self._docket else 0,
        }

    def _learn(self, normal: Baseline) -> Judgement:
        flows = bool(self._intake and self._intake.context)
        self._model = Model(normal, self.settings, flows)
        self._docket = self._docket or Docket(self._model, flows)
        return self._model.start(normal)

    def _epochs(self, records: pl.DataFrame) -> Iterator[tuple[pl.DataFrame, int]]:
        if len(records):
            rows, clock = self.rows + np.arange(len(records)), records[CLOCK].to_numpy()
            epochs = rows // _EPOCH_RECORDS + (clock // _EPOCH_SECONDS).astype(np.int64)
            for start, end in pairwise([0, *np.flatnonzero(np.diff(epochs)) + 1, len(rows)]):
                yield records[start:end], int(epochs[start])

    def _judge(self, records: pl.DataFrame, epoch: int) -> pl.DataFrame:
        clock = records[CLOCK].to_numpy()
        if epoch != self._epoch:
            self._epoch = epoch
            self._refresh(float(clock[0]))
        if self._settling:
            self._settling.add(records)
        by_count = (self.rows + np.arange(len(records))) // _PERIOD_RECORDS
        periods = np.where(clock > 0, -1 - clock // _PERIOD_SECONDS, by_count).astype(np.int64)
        assert self._model
        return self._report(records, self._model.judge(records, periods), warmup=False)

    def _refresh(self, clock: float) -> None:
        assert self._model
        assert self._docket
        if self._settling and self._settling.is_due(clock):
            self._learn(self._settling.widen(clock))
            self._settling = None if self._settling.is_over(clock) else self._settling
        self._model.refresh()
        self._docket.refresh(clock)

    def _report(self, records: pl.DataFrame, judged: Judgement, *, warmup: bool) -> pl.DataFrame:
        assert self._model
        assert self._docket
        self._docket.enter(records, self.rows, judged, self._model)
        rows = self.rows + np.arange(len(records))
        self.rows += len(records)
        votes = np.bitwise_count(judged.ballots).astype(np.int64)
        columns = rows, judged.scores, votes, judged.alerts, np.full(len(rows), warmup)
        return pl.DataFrame(dict(zip(SCORES, columns, strict=True)))
