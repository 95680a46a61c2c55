"""Values in words."""

import math

from eddyline.detect.context import FEATURES

_FLOW_FIELDS = {
    "duration": ("long", "seconds"),
    "src_bytes": ("sent", "bytes"),
    "dst_bytes": ("received", "bytes"),
    "src_packets": ("packets sent", ""),
    "dst_packets": ("packets received", ""),
}
_LABELS = {"long": "duration"}
_CODES = {
    "flag": {0: "no", 1: "yes"},
    "direction": {-1: "inbound", 0: "neither in nor out", 1: "outbound"},
}
_SCALES = {
    "bytes": [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB"), (1, "B")],
    "seconds": [(86_400, "days"), (3600, "h"), (60, "min"), (1, "s"), (1e-3, "ms")],
}


class Wording:
    """A flow's fields have units and phrases. Any other column goes by its name."""

    def __init__(self, column: str, flows: bool) -> None:
        self.is_flow = flows
        self._column, self._phrase, self._unit = column, "", ""
        if flows and column in FEATURES:
            self._phrase, self._unit, _ = FEATURES[column]
        elif flows and column in _FLOW_FIELDS:
            self._phrase, self._unit = _FLOW_FIELDS[column]

    @property
    def is_code(self) -> bool:
        """Whether its numbers are names, which have no order."""
        return self._unit in _CODES

    @property
    def label(self) -> str:
        return _LABELS.get(self._phrase, self._phrase) or self._column

    def statement(self, value: float | str) -> str:
        """Such as "4.2 GB sent" or "service is 'irc'"."""
        if self._unit in _CODES:
            return f"{self._phrase}: {self.value(value)}"
        if self._phrase:
            return f"{self.value(value)} {self._phrase}"
        return f"{self._column} is {self.value(value)}"

    def value(self, value: float | str) -> str:
        if isinstance(value, str):
            return repr(value[:60]) if value else "unset"
        if self._unit in _CODES:
            return _CODES[self._unit][round(value)]
        if self._column.endswith("port"):
            return f"{value:.0f}"
        if scales := _SCALES.get(self._unit):
            size, name = next((scale for scale in scales if abs(value) >= scale[0]), scales[-1])
            return f"{number(value / size, digits=2)} {name}"
        return number(value, digits=2 if self._phrase else 4)


def number(value: float, digits: int = 3) -> str:
    """With thousands separated, every digit before the point, and `digits` significant ones."""
    if not 1e-4 <= abs(value) < 1e15:
        return f"{value + 0.0:.{digits}g}"
    places = max(digits - 1 - math.floor(math.log10(abs(value))), 0)
    return f"{value:,.{places}f}".rstrip("0").rstrip(".") if places else f"{value:,.0f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
