"""The parts of the overview, each worked out when it is first wanted."""

from collections import Counter
from dataclasses import asdict
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from eddyline.detect.context import FEATURES, SIGNS
from eddyline.detect.incidents.incident import Evidence
from eddyline.detect.incidents.words import Wording
from eddyline.detect.model import Model
from eddyline.detect.overview.chart import Chart
from eddyline.detect.overview.rules import Kind, kinds_of, names_of


class Ceiling(NamedTuple):
    what: str
    most: str


class Candidate(NamedTuple):
    """A micro-cluster on probation, described by the record that began it."""

    name: str
    origin: str  # its hosts, if it has any
    reason: str
    served: float  # the share of its term
    alerts: int


class Overview:
    """The slow parts of an `earlier` overview are kept for as long as the same is trusted."""

    def __init__(self, model: Model, earlier: "Overview | None" = None) -> None:
        centres = model.profile.anchors.centres
        if earlier and np.array_equal(centres, earlier.model.profile.anchors.centres):
            vars(self).update(vars(earlier))
        self.model: Model = model

    @cached_property
    def kinds(self) -> list[Kind]:
        return kinds_of(self.model.normal, self.model.flows)

    @cached_property
    def chart(self) -> Chart:
        return Chart(self.model)

    @property
    def columns(self) -> list[str]:
        """Those of every rule, if all rules have the same, and so make a table."""
        found = {tuple(r.column for r in rule.ranges) for kind in self.kinds for rule in kind.rules}
        return list(found.pop()) if len(found) == 1 else []

    @property
    def coverage(self) -> float:
        """The share of trusted records that meet a rule."""
        return sum(rule.share for kind in self.kinds for rule in kind.rules)

    @property
    def ceilings(self) -> list[Ceiling]:
        """The most that trusted traffic shows of each sign of attack, or that any host may."""
        normal = self.model.normal
        return [
            Ceiling(
                FEATURES[name].phrase,
                Wording(name, True).value(max(sign.ordinary, normal[name].to_numpy().max())),
            )
            for name, sign in SIGNS.items()
            if self.model.flows and name in normal
        ]

    @property
    def earned(self) -> dict[str, int]:
        """For each kind of traffic, the micro-clusters trusted since the baseline."""
        names = names_of(self.model.profile.newcomers[0], self.model.flows)
        return dict(Counter(names).most_common())

    def probation(self, limit: int = 12) -> tuple[list[Candidate], int]:
        """Those that are nearest to being trusted, and how many there are in all."""
        pending = self.model.probation.pending()
        order = np.lexsort((-pending.alerts, -pending.served))[:limit]
        examples = pending.examples[order]
        names = names_of(examples, self.model.flows)
        candidates = []
        for place, name, record in zip(order, names, examples.to_dicts(), strict=True):
            evidence = self.model.explainer.evidence(record, pending.centres[place], sign="")
            hosts = " to ".join(filter(None, [record.get("src_ip"), record.get("dst_ip")]))
            reasons = (item.reason for item in evidence if _is_unusual(item))
            reason = next(reasons, "little that is trusted is like it")
            served, alerts = float(pending.served[place]), int(pending.alerts[place])
            candidates.append(Candidate(name, hosts, reason, served, alerts))
        return candidates, len(pending.ids)

    def to_dict(self) -> dict[str, Any]:
        candidates, total = self.probation()
        return {
            "sample": len(self.model.normal),
            "coverage": self.coverage,
            "kinds": list(map(asdict, self.kinds)),
            "ceilings": [ceiling._asdict() for ceiling in self.ceilings],
            "earned": self.earned,
            "on_probation": total,
            "probation": [candidate._asdict() for candidate in candidates],
        }


def _is_unusual(item: Evidence) -> bool:
    """A micro-cluster can differ from normal where the record that began it does not."""
    if isinstance(item.value, str):
        return item.value not in item.usual
    return not float(item.usual[0]) <= item.value <= float(item.usual[1])
