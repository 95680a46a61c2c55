"""Filters to paste, that find an incident's rows in the raw logs.

Anything in a log may be an attacker's text. Only numbers and plain addresses go into a filter's own
language, and other text goes only into a quoted argument of a POSIX shell.
"""

import math
import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from eddyline.detect.incidents.incident import Incident

_ADDRESS = re.compile(r"[0-9a-fA-F:.]{2,45}")
_MOST_LISTED = 8


class Snippet(NamedTuple):
    title: str
    text: str


def snippets(incident: Incident) -> Iterator[Snippet]:
    src, dst, ports = _hosts(incident.src), _hosts(incident.dst), _ports(incident)
    if incident.timed and (incident.src or incident.dst):
        start, end = math.floor(incident.first_seen), math.floor(incident.last_seen) + 1
        fields = {"$3": [f'"{a}"' for a in src], "$5": [f'"{a}"' for a in dst], "$6": ports}
        tests = [_any(f"{field} == ", values) for field, values in fields.items() if values]
        program = " && ".join([f"$1 >= {start}", f"$1 < {end}", *tests])
        yield Snippet("Zeek's conn.log", f"awk -F'\\t' {shlex.quote(program)} conn.log")

        fields = {"src_ip": [f"'{a}'" for a in src], "dst_ip": [f"'{a}'" for a in dst]}
        fields["dst_port"] = ports
        tests = [f"{name} IN ({', '.join(values)})" for name, values in fields.items() if values]
        where = " AND ".join([f"ts >= {start}", f"ts < {end}", *tests])
        yield Snippet("SQL, over any log after eddyline convert", where)

    # A log holds a backslash or a control character as an escape, so it would not match anyway.
    uids = [
        u for u in incident.examples if isinstance(u, str) and u.isprintable() and "\\" not in u
    ]
    if uids:
        patterns = " ".join(f"-e {shlex.quote(uid)}" for uid in uids)
        yield Snippet("The examples, in any text log", f"grep -wF {patterns} conn.log")
    elif rows := [record["row"] for record in incident.records]:
        title = "The examples, counting records from the first that the detector saw"
        yield Snippet(title, f"eddyline.read_flows(paths)[{rows}]")


def _hosts(addresses: list[str]) -> list[str]:
    """A side that cannot be listed in full is left open, so a filter may find more but not less."""
    listable = len(addresses) <= _MOST_LISTED and all(map(_ADDRESS.fullmatch, addresses))
    return addresses if listable else []


def _ports(incident: Incident) -> list[str]:
    ports = incident.region.categories.get("dst_port", [])
    numeric = all(isinstance(port, int | float) for port in ports)
    return [f"{port:.0f}" for port in ports] if numeric else []


def _any(test: str, values: list[str]) -> str:
    either = " || ".join(test + value for value in values)
    return f"({either})" if len(values) > 1 else either
