"""What each context feature means, and what a high value of it suggests."""

from typing import Literal, NamedTuple

Subject = Literal["source", "pair", "victim"]


class Sign(NamedTuple):
    ordinary: float  # healthy hosts stay under this, so the detector sees only what exceeds it
    kind: str  # of incident
    subject: Subject  # whose records make one incident


class Feature(NamedTuple):
    phrase: str
    unit: str = ""
    sign: Sign | None = None


FEATURES = {
    "source_rate": Feature(
        "connections by the source in a minute", sign=Sign(300, "Burst of connections", "source")
    ),
    "source_failures": Feature(
        "failed connections by the source in a minute",
        sign=Sign(20, "Burst of failed connections", "source"),
    ),
    "dead_ends": Feature(
        "dead services tried by the source in 6 hours", sign=Sign(10, "Scan", "source")
    ),
    "hosts_minute": Feature(
        "hosts contacted on this port in a minute", sign=Sign(100, "Sweep of hosts", "source")
    ),
    "inside_hosts": Feature(
        "inside hosts contacted on this port in an hour",
        sign=Sign(3, "Lateral movement", "source"),
    ),
    "ports_minute": Feature(
        "ports tried on this host in a minute", sign=Sign(5, "Port scan", "source")
    ),
    "ports_hour": Feature(
        "ports tried on this host in an hour", sign=Sign(8, "Port scan", "source")
    ),
    "repeats": Feature(
        "same-sized or login connections to this service in an hour",
        sign=Sign(15, "Repeated connections", "pair"),
    ),
    "heavy_use": Feature(
        "times the average client's use of this service",
        sign=Sign(6, "Heavy use of a service", "pair"),
    ),
    "upload": Feature(
        "uploaded to this service in an hour", "bytes", Sign(50e6, "Large upload", "pair")
    ),
    "beats": Feature(
        "evenly spaced connections to this service in 6 hours", sign=Sign(10, "Beacon", "pair")
    ),
    "clients": Feature("clients of this service in an hour"),
    "newcomers": Feature(
        "new clients of the destination in a minute", sign=Sign(50, "Flood", "victim")
    ),
    "probers": Feature(
        "sources that tried dead services of the destination in 6 hours",
        sign=Sign(8, "Background scanning", "victim"),
    ),
    "first_contact": Feature("first contact between these hosts in an hour", "flag"),
    "direction": Feature("direction", "direction"),
}

SIGNS = {name: feature.sign for name, feature in FEATURES.items() if feature.sign}
