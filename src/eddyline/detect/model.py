"""All that is learnt from one baseline, and the judging of records against it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from eddyline.archive import storable
from eddyline.detect.anchors import Anchors, summarise
from eddyline.detect.baseline import Baseline, may_be_trusted
from eddyline.detect.context.addresses import identify, parse_networks
from eddyline.detect.encoding import Encoder
from eddyline.detect.feedback.constraints import Constraints
from eddyline.detect.feedback.verdict import Verdict
from eddyline.detect.incidents.reasons import Explainer
from eddyline.detect.probation import Probation, Sightings
from eddyline.detect.profile import Opinions, Profile
from eddyline.detect.screening import distances_across_time
from eddyline.detect.settings import Settings
from eddyline.detect.threshold import Threshold
from eddyline.detect.volume import Surplus, Volume
from eddyline.detect.vote import tally
from eddyline.kernels.arrays import Floats, Ints, Mask

_EXAMPLES = 4096  # trusted records kept, to say what is usual
_LEAST_USUAL = 0.25


class Judgement(NamedTuple):
    """Arrays have a row for each record."""

    points: Floats
    opinions: Opinions
    surplus: Surplus
    novelty: Floats  # the members' mean distance from normal
    scores: Floats
    ballots: Ints  # bit i is the vote of member i
    alerts: Mask


@storable("model")
class Model:
    """Made from a baseline, whose records must then be shown to `start`."""

    def __init__(
        self, baseline: Baseline, settings: Settings, verdicts: Sequence[Verdict], flows: bool
    ) -> None:
        normal = baseline.records.select(baseline.features).filter(baseline.trusted)
        self.flows = flows
        self.normal = normal.gather_every(-(-len(normal) // _EXAMPLES))
        self.encoder = Encoder(normal)
        points = self.encoder.encode(normal)
        centres, own = summarise(points)
        self.profile = Profile(Anchors.at(centres, np.bincount(own).astype(float)), settings)

        opinions = self.profile.opinions(points)
        distances = opinions.distances[opinions.places]
        if "profile" in settings.members:  # the one member close enough to remember each record
            held_out = distances_across_time(points, centres, own, baseline.spans[baseline.trusted])
            distances[:, settings.members.index("profile")] = held_out
        self._reach = np.quantile(distances, 0.99, axis=0)
        self._usual = max(float(np.quantile(distances.mean(axis=1), 0.99)), _LEAST_USUAL)
        self._tolerated = settings.tolerated
        self._verdicts = list(verdicts)
        self.threshold = Threshold(self._usual)
        self.volume = Volume()
        self.probation = Probation(points.shape[1])

    def start(self, baseline: Baseline) -> Judgement:
        """Learn the usual volumes, and judge the baseline's own records."""
        points = self.encoder.encode(baseline.records)
        surplus = self.volume.start(points, baseline.trusted)
        return self._judge(baseline.records, points, surplus, learn=False)

    def judge(self, records: pl.DataFrame, periods: Ints) -> Judgement:
        """Judge records in order, and count them. What is normal changes only in `refresh`."""
        points = self.encoder.encode(records)
        judged = self._judge(records, points, self.volume.count(points), learn=True)
        alerts, (ids, slots, _, _) = judged.alerts, judged.surplus
        eligible, sources = alerts & may_be_trusted(records), np.full(len(records), -1)
        if self._verdicts and eligible.any():
            eligible[eligible] = ~self._constraints.condemned(
                records.filter(eligible), points[eligible]
            )
        if self.flows and eligible.any():
            keys = identify(records["src_ip"].filter(eligible), parse_networks(()))[0]
            sources[eligible] = keys >> np.uint64(1)
        seen = Sightings(periods, alerts, eligible, sources, ids, slots, judged.novelty, points)
        self.probation.observe(seen, records)
        return judged

    def peek(self, records: pl.DataFrame) -> Judgement:
        """Judge records on their novelty alone, and learn nothing."""
        points = self.encoder.encode(records)
        return self._judge(records, points, Surplus.none(len(records)), learn=False)

    def refresh(self) -> None:
        """Trust what has served its probation, unless a verdict has condemned it meanwhile."""
        ids, centres, weights, _, examples = self.probation.graduate()
        if len(ids) and (kept := ~self._constraints.condemned(examples, centres)).any():
            self.profile.admit(centres[kept], weights[kept], examples.filter(kept))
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

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("explainer", "_constraints")}

    def _judge(
        self, records: pl.DataFrame, points: Floats, surplus: Surplus, *, learn: bool
    ) -> Judgement:
        opinions = self.profile.opinions(points)
        novelty, scores, ballots = tally(opinions, surplus, self._reach, self._usual)
        thresholds = self.threshold.follow(scores) if learn else self.threshold.value
        alerts = (scores > thresholds) & (np.bitwise_count(ballots) > self._tolerated)
        if self._verdicts and alerts.any():
            gaps = self._constraints.excuses(records.filter(alerts), points[alerts])
            excused = np.flatnonzero(alerts)[np.isfinite(gaps)]
            scores[excused] = np.minimum(gaps[np.isfinite(gaps)], self.threshold.base)
            alerts[excused], ballots[excused] = False, 0
        return Judgement(points, opinions, surplus, novelty, scores, ballots, alerts)
