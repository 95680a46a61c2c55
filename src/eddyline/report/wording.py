"""Times, hosts and verdicts in words, for the pages and the terminal. All times are UTC."""

from datetime import UTC, datetime

from eddyline.detect.feedback.verdict import Verdict
from eddyline.detect.incidents.incident import ADDRESSES, Incident
from eddyline.detect.incidents.words import Wording
from eddyline.flow import FLOW_SCHEMA

_LAST_DAY = datetime(9999, 12, 31, tzinfo=UTC).timestamp()
_FLOW_COLUMNS = [name for name in FLOW_SCHEMA if not name.endswith("packets")]
_MOST_COLUMNS = 10
_TONES = [(75, "high"), (50, "medium"), (0, "low")]


def utc(seconds: float) -> datetime:
    return datetime.fromtimestamp(min(max(seconds, 0), _LAST_DAY), UTC)


def moment(place: float, timed: bool = True, layout: str = "%Y-%m-%d %H:%M") -> str:
    return f"{utc(place):{layout}}" if timed else f"row {place:,.0f}"


def period(incident: Incident) -> str:
    first, last = (moment(t, incident.timed) for t in (incident.first_seen, incident.last_seen))
    zone = " UTC" if incident.timed else ""
    if first == last:
        return first + zone
    day, _, _ = first.partition(" ")  # or the word "row"
    return f"{first} to {last.removeprefix(day).lstrip()}{zone}"


def hosts(addresses: list[str]) -> str:
    if len(addresses) <= 1:
        return addresses[0] if addresses else "any host"
    return f"{len(addresses)}{'+' if len(addresses) == ADDRESSES else ''} hosts"


def scope(verdict: Verdict) -> str:
    if verdict.src or verdict.dst:
        return f"from {hosts(verdict.src)} to {hosts(verdict.dst)}"
    return "for all hosts"


def terms(verdict: Verdict) -> str:
    until = "" if verdict.expires is None else f", until {moment(verdict.expires)} UTC"
    return scope(verdict) + until + (f" ({verdict.reason})" if verdict.reason else "")


def columns(incident: Incident) -> list[str]:
    """Those of the examples that fit in a table."""
    record = incident.records[0]
    if "src_ip" in record:
        return [name for name in _FLOW_COLUMNS if name in record]
    telling = [item.column for item in incident.evidence]
    return list(dict.fromkeys(["row", *telling, *record]))[:_MOST_COLUMNS]


def field(name: str, value: object, flows: bool) -> str:
    if value is None:
        return "\N{EN DASH}"
    if name == "ts" and isinstance(value, float):
        return moment(value, layout="%b %d %H:%M:%S")
    return Wording(name, flows).value(value) if isinstance(value, float) else str(value)


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def tone(severity: float) -> str:
    return next(tone for least, tone in _TONES if round(severity) >= least)
