"""An incident as users see it."""

import dataclasses
import json
from dataclasses import dataclass
from typing import Any, Self

from eddyline.archive import storable
from eddyline.detect.incidents.region import Region

ADDRESSES = 100  # listed on each side


@storable("evidence")
@dataclass(frozen=True)
class Evidence:
    """One column of a strange record, against what is usual there."""

    column: str
    label: str
    value: float | str
    usual: list[float] | list[str]  # the ends of a range, or the commonest category
    value_text: str
    usual_text: str
    reason: str


@dataclass(frozen=True)
class Incident:
    """`first_seen` and `last_seen` are epoch seconds, or rows for records that have no time."""

    id: str
    first_seen: float
    last_seen: float
    count: int  # of alerting records
    severity: float  # from 0 to 100
    src: list[str]  # the first to appear
    dst: list[str]
    summary: str
    reasons: list[str]
    examples: list[str | int]  # uids, or else rows: the strangest record, then the first few
    kind: str
    rule: str  # every one of its records satisfies this
    members: list[str]  # those that voted against the strangest record
    distances: dict[str, float]  # of that record from normal, by each member's measure
    evidence: list[Evidence]
    records: list[dict[str, Any]]  # the examples' fields, and their `row`
    region: Region
    first_row: int
    last_row: int
    timed: bool  # false if the times are rows

    def to_json(self) -> str:
        """One line, in ASCII."""
        return json.dumps(dataclasses.asdict(self))

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        fields = json.loads(text)
        fields["evidence"] = [Evidence(**item) for item in fields["evidence"]]
        fields["region"] = Region(**fields["region"])
        return cls(**fields)
