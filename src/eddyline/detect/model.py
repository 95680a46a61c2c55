"""All that is learnt from one baseline, and the judging of records against it."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from eddyline.archive import storable
from eddyline.detect.anchors import Anchors, summarise
from eddyline.detect.baseline import Baseline, may_be_trusted
from eddyline.detect.context.addresses import identify, parse_networks
from eddyline.detect.encoding import Encoder
from eddyline.detect.incidents.reasons import Explainer
from eddyline.detect.probation import Probation, Sightings
from eddyline.detect.profile import Profile
from eddyline.detect.screening import distances_across_time
from eddyline.detect.settings import Settings
from eddyline.detect.threshold import Threshold
from eddyline.detect.volume import Surplus, Volume
from eddyline.detect.vote import tally
from eddyline.kernels.arrays import Floats, Ints, Mask

_EXAMPLES = 4096  # trusted records kept, to say what is usual
_LEAST_USUAL = 0.25


class Judgement(NamedTuple):
    """Each has a row for each record."""

    points: Floats
    novelty: Floats  # the members' mean distance from normal
    surplus: Surplus
    scores: Floats
    ballots: Ints  # bit i is the vote of member i
    alerts: Mask


@storable("model")
class Model:
    """Made from a baseline, whose records must then be shown to `start`."""

    def __init__(self, baseline: Baseline, settings: Settings, flows: bool) -> None:
        normal = baseline.features.filter(baseline.trusted)
        self.settings, self.flows = settings, flows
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
        self.threshold = Threshold(self._usual)
        self.volume = Volume()
        self._probation = Probation(points.shape[1])

    def start(self, baseline: Baseline) -> Judgement:
        """Learn the usual volumes, and judge the baseline's own records."""
        points = self.encoder.encode(baseline.features)
        return self._judge(points, self.volume.start(points, baseline.trusted), learn=False)

    def judge(self, records: pl.DataFrame, periods: Ints) -> Judgement:
        """Judge records in order, and count them. What is normal changes only in `refresh`."""
        points = self.encoder.encode(records)
        judged = self._judge(points, self.volume.count(points), learn=True)
        sources = np.full(len(records), -1)
        if "src_ip" in records and judged.alerts.any():
            sources[judged.alerts] = _fingerprints(records["src_ip"].filter(judged.alerts))
        eligible, (ids, slots, _, _) = may_be_trusted(records), judged.surplus
        self._probation.observe(
            Sightings(periods, judged.alerts, eligible, sources, ids, slots, judged.novelty, points)
        )
        return judged

    def peek(self, records: pl.DataFrame) -> Judgement:
        """Judge records on their novelty alone, and learn nothing."""
        return self._judge(self.encoder.encode(records), Surplus.none(len(records)), learn=False)

    def refresh(self) -> None:
        """Trust what has served its probation."""
        ids, centres, weights = self._probation.graduate()
        if len(ids):
            self.profile.admit(centres, weights)
            self.volume.expect(ids)

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self.encoder, self.normal, self.flows)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "explainer"}

    def _judge(self, points: Floats, surplus: Surplus, *, learn: bool) -> Judgement:
        opinions = self.profile.opinions(points)
        novelty, scores, ballots = tally(opinions, surplus, self._reach, self._usual)
        thresholds = self.threshold.follow(scores) if learn else self.threshold.value
        alerts = (scores > thresholds) & (np.bitwise_count(ballots) > self.settings.tolerated)
        return Judgement(points, novelty, surplus, scores, ballots, alerts)


def _fingerprints(addresses: pl.Series) -> Ints:
    keys, _ = identify(addresses, parse_networks(()))
    return (keys >> np.uint64(1)).astype(np.int64)
