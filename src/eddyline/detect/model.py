"""All that is learnt from one baseline, and the judging of records against it."""

import copy
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from eddyline.archive import Archivable, storable
from eddyline.detect.anchors import Anchors, summarise
from eddyline.detect.baseline import Baseline, may_be_trusted
from eddyline.detect.context.addresses import fingerprints
from eddyline.detect.encoding import Encoded, Encoder
from eddyline.detect.feedback.constraints import Constraints
from eddyline.detect.feedback.verdict import Verdict
from eddyline.detect.incidents.reasons import Explainer
from eddyline.detect.probation import Probation, Sightings
from eddyline.detect.profile import Opinions, Profile
from eddyline.detect.sample import evenly
from eddyline.detect.screening import distances_across_time
from eddyline.detect.settings import Settings
from eddyline.detect.threshold import Threshold
from eddyline.detect.volume import Surplus, Volume
from eddyline.detect.vote import tally
from eddyline.kernels.arrays import Floats, Ints, Mask

_EXAMPLES = 4096  # trusted records that set the threshold, and are kept to say what is usual
_LEAST_USUAL = 0.25


class Appraisal(NamedTuple):
    """What can be said of some records without knowing those before them."""

    profile: Profile  # that said it
    encoded: Encoded
    opinions: Opinions


class Judgement(NamedTuple):
    """Of some consecutive records."""

    encoded: Encoded
    opinions: Opinions
    surplus: Surplus
    novelty: Floats  # the members' mean distance from normal
    scores: Floats
    ballots: Ints  # bit i is the vote of member i
    alerts: Mask


@storable("model")
class Model(Archivable):
    """Made from a baseline, whose records must then be shown to `start`."""

    def __init__(self, baseline: Baseline, settings: Settings, verdicts: Sequence[Verdict]) -> None:
        normal = baseline.records.select(baseline.features).filter(baseline.trusted)
        self.flows = baseline.flows
        some = evenly(len(normal), _EXAMPLES)
        self.normal = normal[some]
        self.encoder = Encoder(normal, baseline.flows)
        points = self.encoder.encode(normal)
        centres, own = summarise(points)
        self.profile = Profile(Anchors(centres, np.bincount(own).astype(float)), settings)

        opinions = self.profile.opinions(points[some])
        distances = opinions.distances[opinions.places]
        if "profile" in settings.members:  # the one member close enough to remember each record
            spans = baseline.spans[baseline.trusted]
            held_out = distances_across_time(points, centres, own, spans, some)
            distances[:, settings.members.index("profile")] = held_out
        self._reach = np.quantile(distances, 0.99, axis=0)
        self._usual = max(float(np.quantile(distances.mean(axis=1), 0.99)), _LEAST_USUAL)
        self.profile.pardon(self._usual)
        self._tolerated = settings.tolerated
        self._verdicts = list(verdicts)
        self.threshold = Threshold(self._usual)
        self.volume = Volume()
        self.probation = Probation(points.shape[1])

    def start(self, baseline: Baseline) -> Surplus:
        """Learn the usual volumes."""
        return self.volume.start(self.encoder.encode(baseline.records), baseline.trusted)

    def appraise(self, records: pl.DataFrame) -> Appraisal:
        """Changes nothing, and may run on one thread while another judges or refreshes."""
        profile, encoded = self.profile, self.encoder.read(records)
        return Appraisal(profile, encoded, profile.opinions(encoded.points))

    def judge(self, records: pl.DataFrame, periods: Ints, early: Appraisal | None) -> Judgement:
        """Judge records in order, and count them. What is normal changes only in `refresh`."""
        appraisal = early if early and early.profile is self.profile else self.appraise(records)
        points = appraisal.encoded.points
        ids, slots, _, _ = surplus = self.volume.count(points)
        judged = self._judge(records, appraisal, surplus, self.threshold.follow)
        alerts = judged.alerts
        eligible = alerts & may_be_trusted(records) if self.flows else alerts.copy()
        sources = np.full(len(records), -1)
        if self._verdicts and eligible.any():
            eligible[eligible] = ~self._constraints.condemned(
                records.filter(eligible), points[eligible]
            )
        if self.flows and eligible.any():
            addresses = records["src_ip"][eligible.nonzero()[0]]
            sources[eligible] = fingerprints(addresses) >> np.uint64(1)
        seen = Sightings(periods, alerts, eligible, sources, ids, slots, judged.novelty, points)
        self.probation.observe(seen, records)
        return judged

    def peek(self, records: pl.DataFrame, surplus: Surplus) -> Judgement:
        """Judge records, and learn nothing."""
        return self._judge(records, self.appraise(records), surplus, lambda _: self.threshold.value)

    def refresh(self) -> None:
        """Trust what has served its probation, unless a verdict has condemned it meanwhile."""
        ids, centres, weights, _, examples = self.probation.graduate()
        if len(ids) and (kept := ~self._constraints.condemned(examples, centres)).any():
            profile = copy.deepcopy(self.profile)  # `appraise` may be using it
            profile.admit(centres[kept], weights[kept], examples.filter(kept))
            self.profile = profile
            self.volume.expect(ids[kept])

    def constrain(self, verdicts: Sequence[Verdict]) -> None:
        """Put these verdicts in force, and take back any earned trust that they condemn."""
        self._verdicts = list(verdicts)
        self.__dict__.pop("_constraints", None)
        self.profile.expel(self._constraints.condemned(*self.profile.newcomers))

    @property
    def evictions(self) -> dict[str, int]:
        return {"micro_clusters": self.volume.evictions, "profile": self.profile.evictions}

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self.encoder, self.normal, self.flows)

    @cached_property
    def _constraints(self) -> Constraints:
        return Constraints(self._verdicts, self.encoder)

    def _judge(
        self,
        records: pl.DataFrame,
        appraisal: Appraisal,
        surplus: Surplus,
        thresholds: Callable[[Floats], Floats | float],
    ) -> Judgement:
        _, encoded, opinions = appraisal
        novelty, scores, ballots = tally(opinions, surplus, self._reach, self._usual)
        alerts = (scores > thresholds(scores)) & (np.bitwise_count(ballots) > self._tolerated)
        if self._verdicts and alerts.any():
            gaps = self._constraints.excuses(records.filter(alerts), encoded.points[alerts])
            excused = np.flatnonzero(alerts)[np.isfinite(gaps)]
            scores[excused] = np.minimum(gaps[np.isfinite(gaps)], self.threshold.base)
            alerts[excused], ballots[excused] = False, 0
        return Judgement(encoded, opinions, surplus, novelty, scores, ballots, alerts)
