"""Allow rules: traffic that the user has said never to alert on."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from ipaddress import ip_address, ip_network
from typing import Any, Self

import numpy as np
import polars as pl

from eddyline.archive import storable
from eddyline.detect.context.addresses import identify, parse_networks
from eddyline.detect.incidents.incident import ADDRESSES, Incident
from eddyline.errors import InputError
from eddyline.kernels.arrays import Mask

_DIRECTIONS = {"inbound": -1.0, "internal": 0.0, "outbound": 1.0}


@storable("allow-rule")
@dataclass(frozen=True)
class AllowRule:
    """A flow is allowed if it meets every condition that is given."""

    address: str | None = None  # or CIDR range, at either end
    src: str | None = None
    dst: str | None = None
    port: int | None = None  # the destination's
    service: str | None = None
    direction: str | None = None
    expires: float | None = None  # epoch seconds, by the records' own time
    reason: str = ""

    @classmethod
    def parse(cls, table: object) -> Self:
        if isinstance(table, cls):
            return table
        keys = [field.name for field in dataclasses.fields(cls)]
        if not isinstance(table, Mapping):
            raise InputError(f"an allow rule is a table of {', '.join(keys)}, not {table!r}")
        if unknown := [key for key in table if key not in keys]:
            raise InputError(f"unknown key {unknown[0]!r} in an allow rule; use {', '.join(keys)}")
        rule = cls(**{key: _checked(key, value) for key, value in table.items()})
        if not rule._conditions():
            raise InputError("an allow rule with no condition would hide everything")
        return rule

    def matches(self, flows: pl.DataFrame) -> Mask:
        def inside(column: str, network: str) -> Mask:
            return identify(flows[column], parse_networks([network]))[1]

        allowed = np.ones(len(flows), bool)
        if self.address:
            allowed &= inside("src_ip", self.address) | inside("dst_ip", self.address)
        for column, network in (("src_ip", self.src), ("dst_ip", self.dst)):
            allowed &= inside(column, network) if network else True
        for column, value in self._values().items():
            allowed &= column in flows and flows[column].eq_missing(value).to_numpy()
        if self.expires is not None:
            allowed &= ~(flows["ts"].to_numpy() >= self.expires)
        return allowed

    def hides(self, incident: Incident) -> bool:
        """Whether it is certain that the rule allows every record of a past incident."""
        src, dst = incident.src, incident.dst
        return (
            bool(src or dst)
            and (_all_in(src, self.address) or _all_in(dst, self.address))
            and _all_in(src, self.src)
            and _all_in(dst, self.dst)
            and all(incident.region.categories.get(c) == [v] for c, v in self._values().items())
            and (self.expires is None or incident.last_seen < self.expires)
        )

    def describe(self) -> str:
        text = ", ".join(f"{key} {value}" for key, value in self._conditions().items())
        if self.expires is not None:
            text += f", until {datetime.fromtimestamp(self.expires, UTC):%Y-%m-%d %H:%M} UTC"
        return f"{text} ({self.reason})" if self.reason else text

    def _conditions(self) -> dict[str, Any]:
        given = {key: value for key, value in vars(self).items() if value is not None}
        return {key: value for key, value in given.items() if key not in ("expires", "reason")}

    def _values(self) -> dict[str, Any]:
        """By the record's column."""
        direction = _DIRECTIONS.get(self.direction or "")
        wanted = {"dst_port": self.port, "service": self.service, "direction": direction}
        return {column: value for column, value in wanted.items() if value is not None}


def _checked(key: str, value: Any) -> Any:
    match key, value:
        case "address" | "src" | "dst", str():
            parse_networks([value.strip()])
            return value.strip()
        case "port", int() if type(value) is int and 0 <= value <= 65_535:
            return value
        case "service", str():
            return value.strip().lower()
        case "direction", str() if value.lower() in _DIRECTIONS:
            return value.lower()
        case "reason", str():
            return value
        case "expires", datetime():
            return value.replace(tzinfo=value.tzinfo or UTC).timestamp()
        case "expires", date():
            return datetime.combine(value, time(), UTC).timestamp()
    wanted = {
        "port": "a number from 0 to 65535",
        "direction": "inbound, outbound or internal",
        "expires": "a date such as 2030-01-31, without quotes",
    }
    raise InputError(f"an allow rule's {key} must be {wanted.get(key, 'text')}, not {value!r}")


def _all_in(addresses: list[str], network: str | None) -> bool:
    """A full list may lack some addresses, so nothing is certain of it."""
    if network is None:
        return True
    try:
        wanted = ip_network(network, strict=False)
        return 0 < len(addresses) < ADDRESSES and all(ip_address(a) in wanted for a in addresses)
    except ValueError:  # a host's name
        return False
