"""An incident as users see it."""

import dataclasses
import json
from dataclasses import dataclass


@dataclass(frozen=True)
class Incident:
    """`first_seen` and `last_seen` are epoch seconds, or rows for records that have no time."""

    id: str
    first_seen: float
    last_seen: float
    count: int  # of alerting records
    severity: float  # from 0 to 100
    src: list[str]  # the first hundred
    dst: list[str]
    summary: str
    reasons: list[str]
    examples: list[str | int]  # uids, or else rows: the strangest record, then the first few
    kind: str
    rule: str  # every one of its records satisfies this
    members: list[str]  # those that voted against the strangest record
    first_row: int
    last_row: int
    timed: bool  # false if the times are rows

    def to_json(self) -> str:
        """One line, in ASCII."""
        return json.dumps(dataclasses.asdict(self))
