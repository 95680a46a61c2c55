"""An analyst's decision on an incident, in a form that outlives the incident and the model."""

import dataclasses
import json
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Self

from eddyline.archive import storable
from eddyline.detect.incidents.incident import ADDRESSES, Incident
from eddyline.detect.incidents.region import Region
from eddyline.errors import InputError

Kind = Literal["benign", "malicious"]


@storable("verdict")
@dataclass(frozen=True)
class Verdict:
    incident: str
    kind: Kind
    src: list[str]  # the hosts that it speaks of; none means any
    dst: list[str]
    region: Region
    reason: str = ""
    expires: float | None = None  # epoch seconds, by the records' own time

    @classmethod
    def on(
        cls,
        incident: Incident,
        kind: Kind,
        everywhere: bool = False,
        reason: str = "",
        expires: float | None = None,
    ) -> Self:
        """A benign verdict speaks of the incident's hosts, unless `everywhere`. A side with too
        many to list stands for any. A malicious one always speaks of all hosts."""
        if kind not in ("benign", "malicious"):
            raise InputError(f"a verdict is benign or malicious, not {kind!r}")
        if expires is not None and not (incident.timed and math.isfinite(expires)):
            raise InputError("an expiry must be a finite time, and needs records that have times")
        src, dst = (
            [] if everywhere or kind == "malicious" or len(side) == ADDRESSES else list(side)
            for side in (incident.src, incident.dst)
        )
        return cls(incident.id, kind, src, dst, incident.region, reason, expires)

    def to_json(self) -> str:
        return json.dumps(dataclasses.asdict(self))

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        fields = json.loads(text)
        return cls(**fields | {"region": Region(**fields["region"])})


def dismissed_by(verdicts: Iterable[Verdict]) -> set[str]:
    """The ids of the incidents that are marked benign."""
    return {verdict.incident for verdict in verdicts if verdict.kind == "benign"}
