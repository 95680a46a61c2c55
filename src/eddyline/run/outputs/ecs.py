"""An incident in the Elastic Common Schema."""

import ipaddress
import json
import time
from datetime import UTC, datetime

from eddyline.detect.incidents.incident import Incident

VERSION = "8.11.0"


def to_ecs(incident: Incident) -> str:
    """One line of JSON. What the schema has no field for is under `eddyline`."""
    src, dst = (list(filter(_is_ip, side)) for side in (incident.src, incident.dst))
    span = {"start": incident.first_seen, "end": incident.last_seen} if incident.timed else {}
    document = {
        "@timestamp": _date(span.get("start", time.time())),
        "message": incident.summary,
        "ecs": {"version": VERSION},
        "event": {
            "id": incident.id,
            "kind": "alert",
            "category": ["intrusion_detection", "network"],
            "type": ["info"],
            "module": "eddyline",
            "dataset": "eddyline.incident",
            "severity": round(incident.severity),
            "risk_score": incident.severity,
            "reason": "; ".join(incident.reasons),
            **{name: _date(seconds) for name, seconds in span.items()},
        },
        "rule": {"name": incident.kind, "description": incident.rule},
        "observer": {"type": "ids", "product": "Eddyline"},
        # These hold one address each, so a side with many is only in `related`.
        **({"source": {"ip": src[0]}} if len(src) == 1 else {}),
        **({"destination": {"ip": dst[0]}} if len(dst) == 1 else {}),
        "related": {"ip": list(dict.fromkeys(src + dst))},
        "eddyline": {
            "count": incident.count,
            "src": incident.src,
            "dst": incident.dst,
            "examples": list(map(str, incident.examples)),
        },
    }
    return json.dumps(document)


def _date(seconds: float) -> str:
    moment = datetime.fromtimestamp(min(max(seconds, 0), 2**37), UTC)  # a log's may be absurd
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _is_ip(address: str) -> bool:
    """Elasticsearch refuses a whole document for one bad address."""
    try:
        ipaddress.ip_address(address)
    except ValueError:
        return False
    return "%" not in address
