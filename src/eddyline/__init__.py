"""Intrusion detection in streams of network connections, by incremental clustering."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eddyline.detect.detector import Detector
    from eddyline.detect.incidents.incident import Incident
    from eddyline.errors import InputError
    from eddyline.formats import read_flows

__all__ = ["Detector", "Incident", "InputError", "read_flows"]

# Imported on first use, so that `eddyline --help` waits for neither Numba nor Polars.
_HOMES = {
    "Detector": "eddyline.detect.detector",
    "Incident": "eddyline.detect.incidents.incident",
    "InputError": "eddyline.errors",
    "read_flows": "eddyline.formats",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'eddyline' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
