"""What a request may say."""

import ipaddress
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from eddyline.detect.feedback.verdict import Kind
from eddyline.report.desk import Pile
from eddyline.store import Query
from eddyline.store.incidents import CAPACITY


class Search(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    text: str = Field("", max_length=1000)
    kind: str | None = None
    key: str | None = None
    severity: float | None = None
    since: float | None = None
    until: float | None = None
    pile: Pile = "open"
    order: Literal["severity", "newest", "oldest", "count"] = "severity"
    limit: int = Field(100, ge=1, le=1000)
    offset: int = Field(0, ge=0, le=CAPACITY)

    def query(self) -> Query:
        """The first word that is an address or a range is matched as one, and not as text."""
        words = self.text.split()
        address = next(filter(_is_network, words), None)
        text = " ".join(word for word in words if word != address)
        return Query(text, address, self.kind, self.key, self.severity, self.since, self.until)


class Decision(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, strict=True)

    kind: Kind
    everywhere: bool = False
    reason: str = Field("", max_length=1000)
    expires: float | None = None


def _is_network(word: str) -> bool:
    try:
        ipaddress.ip_network(word, strict=False)
    except ValueError:
        return False
    return True
