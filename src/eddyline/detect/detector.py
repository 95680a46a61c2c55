"""The detector: records in, scores and incidents out."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from sklearn.exceptions import NotFittedError

from eddyline.archive import Archivable, storable
from eddyline.detect import baseline
from eddyline.detect.baseline import Baseline
from eddyline.detect.context import CLOCK
from eddyline.detect.epochs import EPOCH_RECORDS, Part, Stretch, parts, stretches
from eddyline.detect.feedback.verdict import Kind, Verdict, dismissed_by
from eddyline.detect.incidents.alerts import Alerts
from eddyline.detect.incidents.case import Case
from eddyline.detect.incidents.docket import Docket
from eddyline.detect.incidents.incident import Incident
from eddyline.detect.intake import Intake, Table, as_frame
from eddyline.detect.model import Judgement, Model
from eddyline.detect.sample import Sample, appended
from eddyline.detect.settings import Settings
from eddyline.detect.settling import Settling
from eddyline.detect.volume import Surplus
from eddyline.errors import InputError
from eddyline.kernels.arrays import Floats
from eddyline.kernels.threads import one_ahead

SCORES = pl.Schema(
    {
        "row": pl.Int64,
        "score": pl.Float64,
        "votes": pl.Int64,
        "alert": pl.Boolean,
        "warmup": pl.Boolean,
    }
)


@storable("detector")
class Detector(Archivable):
    """Scores each record of a stream against what came before it, and groups the alerts.

    Keyword arguments are the fields of `Settings`. Normal is learnt from `fit`, or else from the
    first `warmup` records, whose scores come back when the last of them has arrived.

    >>> traffic = np.random.default_rng(0).poisson(100, size=(3000, 4))
    >>> traffic[2500, 2] *= 1000
    >>> detector = Detector().fit(traffic[:2000])
    >>> detector.process(traffic[2000:])["score"].arg_max()
    500
    >>> detector.incidents()[0].reasons
    ['column_2 is 98,000; usually at most 127']
    """

    def __init__(self, **settings: Any) -> None:
        self.settings = Settings(**settings)
        self.rows = 0  # records scored so far
        self.model: Model | None = None  # until the warm-up ends
        self.verdicts: list[Verdict] = []
        self.allowed: dict[str, int] = {}  # alerts hidden, by the allow rule's description
        self._intake: Intake | None = None
        self._held = pl.DataFrame()
        self._settling: Settling | None = None
        self._docket = Docket()
        self._epoch = 0
        self._evicted: dict[str, int] = {}  # by earlier models

    def fit(self, records: Table | Iterator[Table]) -> Self:
        """Start again, with these records as normal. They may come as an iterator of batches.
        Verdicts are kept."""
        intake, sample = None, Sample()
        for frame in map(as_frame, records if isinstance(records, Iterator) else [records]):
            if len(frame):
                intake = intake or Intake(frame, self.settings)
                sample.add(intake.take(frame))
        if intake is None:
            raise InputError("the baseline has no records")
        fresh = type(self)(**vars(self.settings))
        fresh._intake, fresh.verdicts = intake, self.verdicts
        fresh._learn(baseline.given(sample.records, intake.features))
        self.__dict__ = vars(fresh)
        return self

    def process(self, records: Table) -> pl.DataFrame:
        """Judge records, then learn from them. Returns the columns of `SCORES` for the records that
        can be judged now, in order. If any record is unusable, none is taken."""
        frame = as_frame(records)
        scores = list(self._scores([frame], one_ahead if len(frame) > EPOCH_RECORDS else map))
        return pl.concat(scores or [SCORES.to_frame()], rechunk=True)

    def process_all(self, batches: Iterable[Table]) -> Iterator[pl.DataFrame]:
        """The scores of `process` on each batch and then of `finish`, in pieces. It is quicker
        because it reads ahead, so a detector that it leaves midway is of no further use."""
        yield from self._scores(map(as_frame, batches), one_ahead)
        yield self.finish()

    def finish(self) -> pl.DataFrame:
        """End the warm-up early, and return the scores of the records that it held."""
        if self._intake is None or not self.held:
            return SCORES.to_frame()
        normal = baseline.screened(self._held, self._intake.features)
        surplus, self._held = self._learn(normal), pl.DataFrame()
        assert self.model
        if self._intake.context:
            self._settling = Settling(normal)
        return self._report(normal.records, self.model.peek(normal.records, surplus), warmup=True)

    def score(self, records: Table) -> Floats:
        """Each record's score if it came next and alone, so with no evidence from volume. Learns
        nothing."""
        if self._intake is None or self.model is None:
            raise NotFittedError("This Detector is not fitted yet: call fit, or end its warm-up.")
        if (frame := as_frame(records)).is_empty():
            return np.zeros(len(frame))
        return self.model.peek(
            self._intake.take(frame, learn=False), Surplus.none(len(frame))
        ).scores

    def incidents(self) -> list[Incident]:
        """Up to `budget` for each day, the most severe first."""
        return self._published(self._docket.listed(self.settings.budget))

    def changes(self, since_row: int) -> tuple[list[Incident], list[str]]:
        """The incidents with alerts from this row on, and the ids of all that more severe ones have
        pushed out of their day's budget."""
        listed = self._docket.listed(self.settings.budget)
        withdrawn = sorted(self._docket.cases.keys() - {case.id for case in listed})
        return self._published(case for case in listed if case.last_row >= since_row), withdrawn

    def feedback(self, incident: str, verdict: Kind | Literal["undo"], **details: Any) -> None:
        """Give, replace or undo the verdict on an incident. `details` are `Verdict.on`'s."""
        others = [given for given in self.verdicts if given.incident != incident]
        if verdict == "undo":
            if len(others) == len(self.verdicts):
                raise InputError(f"there is no verdict on {incident!r} to undo")
        elif case := self._docket.cases.get(incident):
            others.append(Verdict.on(self._published([case])[0], verdict, **details))
        else:
            raise InputError(f"there is no incident {incident!r}")
        self.set_verdicts(others)

    def set_verdicts(self, verdicts: Sequence[Verdict]) -> None:
        """Replace all verdicts, from the next record on."""
        if list(verdicts) != self.verdicts:
            self.verdicts = list(verdicts)
            if self.model:
                self.model.constrain(self.verdicts)

    def relearn(self) -> None:
        """Learn normal again from the next `warmup` records. Verdicts and incidents are kept."""
        self._retire()
        self._settling = None

    def reconfigure(self, *, budget: int | None = None, allow: Any = None) -> None:
        """Change the settings that nothing learnt depends on."""
        given = {"budget": budget, "allow": allow}
        changed = {name: value for name, value in given.items() if value is not None}
        self.settings = dataclasses.replace(self.settings, **changed)

    @property
    def held(self) -> int:
        """Records that wait for the warm-up to end."""
        return len(self._held)

    @property
    def threshold(self) -> float:
        """The score that the next record must exceed to alert; infinite during the warm-up."""
        return self.model.threshold.value if self.model else np.inf

    @property
    def features(self) -> list[str]:
        """The columns that records are judged on; none during the warm-up."""
        return self.model.normal.columns if self.model else []

    @property
    def evictions(self) -> dict[str, int]:
        """For each bounded table, the entries that have had to make room."""
        context = self._intake and self._intake.context
        counts = Counter(self._evicted) + Counter(self.model.evictions if self.model else {})
        return {
            "context": context.evictions if context else 0,
            "micro_clusters": counts["micro_clusters"],
            "profile": counts["profile"],
            "incidents": self._docket.evictions,
        }

    def _learn(self, normal: Baseline) -> Surplus:
        normal = baseline.without_condemned(normal, self.verdicts)
        model = Model(normal, self.settings, self.verdicts)
        self._retire()
        self.model = model
        return model.start(normal)

    def _retire(self) -> None:
        if self.model:
            self._docket.part_with(self.model)
            self._evicted = dict(Counter(self._evicted) + Counter(self.model.evictions))
            self.model = None

    def _scores(self, frames: Iterable[pl.DataFrame], each: Any) -> Iterator[pl.DataFrame]:
        """Context, appraisal and judgement: in turn if `each` is `map`, and else all at once."""
        taken = each(lambda part: (part.take(part.rows), part.first_row), self._parts(frames))
        prepared = each(lambda part: stretches(*part, model=self.model), taken)
        for stretch in chain.from_iterable(prepared):
            if self.model:
                yield self._judge(stretch)
            else:
                self._held = appended(self._held, stretch.records)
                if self.held == self.settings.warmup:
                    yield self.finish()

    def _parts(self, frames: Iterable[pl.DataFrame]) -> Iterator[Part]:
        row, warm = self.rows + self.held, 0 if self.model else self.rows + self.settings.warmup
        for frame in filter(len, frames):
            intake = self._intake or Intake(frame, self.settings)
            intake.require_ignored(frame)
            take, self._intake = intake.check(frame), intake
            for rows in parts(row, len(frame), max(warm - row, 0)):
                yield Part(take, rows, row + rows.start)
            row += len(frame)

    def _judge(self, stretch: Stretch) -> pl.DataFrame:
        records, epoch, periods, appraisal = stretch
        if epoch != self._epoch:
            self._epoch = epoch
            self._refresh(float(records[CLOCK][0]))
        if self._settling:
            self._settling.add(records)
        assert self.model
        return self._report(records, self.model.judge(records, periods, appraisal), warmup=False)

    def _refresh(self, clock: float) -> None:
        if self._settling and self._settling.is_due(clock):
            self._learn(self._settling.widen(clock))
            self._settling = None if self._settling.is_over(clock) else self._settling
        assert self.model
        self.model.refresh()
        self._docket.refresh(clock)

    def _report(self, records: pl.DataFrame, judged: Judgement, *, warmup: bool) -> pl.DataFrame:
        assert self.model
        alerts = judged.alerts
        for rule in self.settings.allow if self.model.flows and alerts.any() else ():
            hidden = np.flatnonzero(alerts)[rule.matches(records.filter(alerts))]
            alerts[hidden] = False
            if len(hidden):
                self.allowed[rule.describe()] = self.allowed.get(rule.describe(), 0) + len(hidden)
        if alerts.any():
            entered = Alerts(records, self.rows, judged, self.model)
            self._docket.enter(entered, self.settings.budget, dismissed_by(self.verdicts))
        rows = self.rows + np.arange(len(records))
        self.rows += len(records)
        votes = np.bitwise_count(judged.ballots).astype(np.int64)
        columns = rows, judged.scores, votes, alerts, np.full(len(rows), warmup)
        return pl.DataFrame(list(map(pl.Series, SCORES, columns)))

    def _published(self, cases: Iterable[Case]) -> list[Incident]:
        return [case.publish(self.model, self.settings.members) for case in cases]
