"""The stored incidents, and questions about them."""

import dataclasses
import hashlib
import ipaddress
import json
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from eddyline.detect.feedback.verdict import Verdict
from eddyline.detect.incidents.incident import Incident
from eddyline.errors import InputError
from eddyline.store.database import Database

CAPACITY = 250_000
ORDERS = {
    "severity": "severity DESC",
    "newest": "last_seen DESC",
    "oldest": "first_seen",
    "count": "count DESC",
}

_JUDGED = "incidents LEFT JOIN verdicts ON verdicts.incident = id"
_VERDICT = "coalesce(verdicts.kind, 'none')"
_GROUPS = {"kind": "incidents.kind", "key": "key", "verdict": _VERDICT}


class Stored(NamedTuple):
    incident: Incident
    key: str  # the sensor of an incident found elsewhere; "" for the folder's own
    verdict: Verdict | None


@dataclasses.dataclass(frozen=True)
class Query:
    """Incidents that meet every condition that is given."""

    text: str = ""  # each word, in the id, key, summary, reasons, rule, addresses or examples
    address: str | None = None  # or CIDR range, on either side
    kind: str | None = None
    key: str | None = None
    severity: float | None = None  # at least
    since: float | None = None  # still going on at this time, or later
    until: float | None = None  # begun by this time
    verdict: str | None = None  # "benign", "malicious" or "none"
    among: Sequence[str] | None = None  # ids
    without: Sequence[str] | None = None
    changed_after: float | None = None  # a value of `last_change`


EVERYTHING = Query()


class Incidents:
    def __init__(self, database: Database) -> None:
        self._database = database

    def __contains__(self, id: str) -> bool:
        return bool(self._database.value("SELECT true FROM incidents WHERE id = ?", id))

    def get(self, id: str) -> Stored | None:
        return next(iter(self._fetch("id = ?", [id], "severity")), None)

    def find(
        self,
        query: Query = EVERYTHING,
        order: str = "severity",
        limit: int | None = None,
        offset: int = 0,
    ) -> list[Stored]:
        """`order` is one of `ORDERS`."""
        if order not in ORDERS:
            raise InputError(f"the order must be one of {', '.join(ORDERS)}")
        where, values = _conditions(query)
        page = f"SELECT number FROM {_JUDGED} WHERE {where} ORDER BY {ORDERS[order]}, id"
        values += [CAPACITY if limit is None else min(limit, CAPACITY), min(offset, CAPACITY)]
        return self._fetch(f"number IN ({page} LIMIT ? OFFSET ?)", values, order)

    def each(self, query: Query = EVERYTHING) -> Iterator[Incident]:
        """In no order, and with only one in memory at a time."""
        where, values = _conditions(query)
        for (id,) in self._database.run(f"SELECT id FROM {_JUDGED} WHERE {where}", *values):
            if text := self._database.value("SELECT json FROM incidents WHERE id = ?", id):
                yield Incident.from_json(text)

    def last_change(self) -> float:
        return float(self._database.value("SELECT coalesce(max(changed), 0) FROM incidents"))

    def count(self, query: Query = EVERYTHING) -> int:
        where, values = _conditions(query)
        return int(self._database.value(f"SELECT count(*) FROM {_JUDGED} WHERE {where}", *values))

    def counts(
        self, by: Literal["kind", "key", "verdict"], query: Query = EVERYTHING
    ) -> dict[str, int]:
        """The commonest first."""
        where, values = _conditions(query)
        sql = f"SELECT {_GROUPS[by]}, count(*) FROM {_JUDGED} WHERE {where}"
        return dict(self._database.run(f"{sql} GROUP BY 1 ORDER BY 2 DESC, 1", *values))

    def put(self, incidents: Iterable[Incident], key: str = "") -> None:
        """Add incidents, or replace their earlier forms. Two sensors may use one id, so under a
        `key` the id gains a suffix that stands for the key."""
        with self._database.transaction():
            for incident in incidents:
                self._put(dataclasses.replace(incident, id=incident.id + _suffix(key)), key)
            self._database.run(
                "DELETE FROM incidents WHERE number IN"
                " (SELECT number FROM incidents ORDER BY changed LIMIT ?)",
                max(self._database.value("SELECT count(*) FROM incidents") - CAPACITY, 0),
            )

    def remove(self, ids: Iterable[str], key: str = "") -> None:
        rows = ([id + _suffix(key)] for id in ids)
        with self._database.transaction():
            self._database.run_each("DELETE FROM incidents WHERE id = ?", rows)

    def expire(self, before: float) -> None:
        """Forget those that last changed before this time on the wall clock, which no log's
        timestamps can move."""
        self._database.run("DELETE FROM incidents WHERE changed < ?", before)

    def _put(self, incident: Incident, key: str) -> None:
        addresses = [*incident.src, *incident.dst]
        words = [incident.id, key, incident.summary, incident.rule, *incident.reasons, *addresses]
        number = self._database.value(
            "REPLACE INTO incidents VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING number",
            *(incident.id, key, incident.kind, incident.severity),
            *(incident.first_seen, incident.last_seen, incident.count, time.time()),
            " ".join([*words, *map(str, incident.examples)]).casefold(),
            incident.to_json(),
        )
        rows = {(number, _span(address)[0]) for address in addresses}
        self._database.run_each("INSERT INTO addresses VALUES (?, ?)", rows)

    def _fetch(self, where: str, values: list[object], order: str) -> list[Stored]:
        sql = f"SELECT incidents.json, key, verdicts.json FROM {_JUDGED} WHERE {where}"
        rows = self._database.run(f"{sql} ORDER BY {ORDERS[order]}, id", *values)
        return [
            Stored(Incident.from_json(incident), key, verdict and Verdict.from_json(verdict))
            for incident, key, verdict in rows
        ]


def _suffix(key: str) -> str:
    return f"-{hashlib.blake2s(key.encode(), digest_size=3).hexdigest()}" if key else ""


def _conditions(query: Query) -> tuple[str, list[object]]:
    tests = {
        "incidents.kind = ?": query.kind,
        "key = ?": query.key,
        "severity >= ?": query.severity,
        "last_seen >= ?": query.since,
        "first_seen <= ?": query.until,
        f"{_VERDICT} = ?": query.verdict,
        # With the plus, SQLite does not look up every pair of an id and an address's incident.
        "+id IN (SELECT value FROM json_each(?))": _array(query.among),
        "id NOT IN (SELECT value FROM json_each(?))": _array(query.without),
        "changed > ?": query.changed_after,
    }
    given = [(test, value) for test, value in tests.items() if value is not None]
    given += [("instr(words, ?)", word) for word in query.text.casefold().split()[:50]]
    clauses = ["true", *(test for test, _ in given)]
    values: list[object] = [value for _, value in given]
    if query.address:
        clauses += ["number IN (SELECT incident FROM addresses WHERE address BETWEEN ? AND ?)"]
        values += _span(query.address)
    return " AND ".join(clauses), values


def _array(ids: Sequence[str] | None) -> str | None:
    return None if ids is None else json.dumps(ids)


def _span(address: str) -> tuple[bytes, bytes]:
    """The first and last address of a range, as bytes that sort as addresses do."""
    try:
        network = ipaddress.ip_network(address.strip(), strict=False)
    except ValueError:
        return (b"\0" + address.encode(),) * 2
    version = bytes([network.version])
    return version + network.network_address.packed, version + network.broadcast_address.packed
