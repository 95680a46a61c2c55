"""What is taken as normal, as rules in the user's own units.

The trusted records are parted into kinds by their categories. Within each kind CLIQUE finds the
dense regions of the numbers, and each maximal box of its minimal cover becomes a rule.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any

import numpy as np
import polars as pl

from eddyline.cluster import Clique
from eddyline.detect.incidents.words import Wording
from eddyline.kernels.arrays import Floats, Mask

_FLOW_CATEGORIES = ("service", "proto", "dst_port", "direction")
_FLOW_NUMBERS = ("duration", "src_bytes", "dst_bytes")
_MOST_CATEGORIES, _MOST_NUMBERS, _MOST_KINDS = 3, 8, 24
_FEW_NUMBERS = 3  # so few that every rule gives the range of each
_INTERVALS, _DENSITY = 3, 0.02
_LEAST_SHARE = 0.002  # of the trusted records, in a kind or a rule
_LEAST_RULE = 0.05  # of its kind


@dataclass(frozen=True)
class Range:
    """Both ends are inside. A missing number counts as 0."""

    column: str
    low: float
    high: float
    text: str


@dataclass(frozen=True)
class Rule:
    share: float  # of all trusted records: those that meet this rule and none before it
    ranges: list[Range]


@dataclass(frozen=True)
class Kind:
    name: str
    categories: dict[str, Any]
    share: float
    rules: list[Rule]


def kinds_of(normal: pl.DataFrame, flows: bool) -> list[Kind]:
    """The commonest first."""
    categories, numbers = _categories(normal, flows), _numbers(normal, flows)
    groups = normal.partition_by(categories) if categories else [normal]
    kinds = []
    for group in sorted(groups, key=len, reverse=True)[:_MOST_KINDS]:
        if len(group) >= _LEAST_SHARE * len(normal):
            values = {name: group[name][0] for name in categories}
            rules = _rules(group.select(numbers).fill_null(0), len(normal), flows)
            kinds.append(Kind(_name(values, flows), values, len(group) / len(normal), list(rules)))
    return kinds


def names_of(records: pl.DataFrame, flows: bool) -> list[str]:
    """The name of each record's kind."""
    categories = _categories(records, flows)
    rows = records.select(categories).to_dicts() if categories else [{}] * len(records)
    return [_name(row, flows) for row in rows]


def _categories(normal: pl.DataFrame, flows: bool) -> list[str]:
    if flows:
        return [name for name in _FLOW_CATEGORIES if name in normal]
    return [column.name for column in normal if column.dtype == pl.String][:_MOST_CATEGORIES]


def _numbers(normal: pl.DataFrame, flows: bool) -> list[str]:
    """Of a wide table, those that vary over the most orders of magnitude."""
    if flows:
        return [name for name in _FLOW_NUMBERS if name in normal]
    spreads = {
        column.name: np.arcsinh(column.fill_null(0).to_numpy()).std()
        for column in normal
        if column.dtype != pl.String
    }
    widest = sorted(spreads, key=lambda name: -spreads[name])[:_MOST_NUMBERS]
    return [name for name in spreads if name in widest]


def _name(values: dict[str, Any], flows: bool) -> str:
    if not flows:
        return ", ".join(value or "unset" for value in values.values()) or "all records"
    port = values.get("dst_port")
    address = "/".join(filter(None, [values.get("proto"), f"{port:.0f}" if port else None]))
    side = {-1: "inbound", 1: "outbound"}.get(values.get("direction", 0))
    return " ".join(filter(None, [values.get("service"), address, side])) or "all connections"


def _rules(table: pl.DataFrame, total: int, flows: bool) -> Iterator[Rule]:
    if table.is_empty():
        return
    values, left = table.to_numpy(), np.ones(len(table), bool)
    boxes = list(_boxes(values))
    while boxes:
        columns, held = boxes.pop(int(np.argmax([(held & left).sum() for _, held in boxes])))
        if (held & left).sum() < max(_LEAST_RULE * len(table), _LEAST_SHARE * total):
            return
        columns = range(table.width) if table.width <= _FEW_NUMBERS else columns
        ranges = [_range(table.columns[i], values[held & left, i], flows) for i in columns]
        sides = values[:, list(columns)]
        met = ((sides >= [r.low for r in ranges]) & (sides <= [r.high for r in ranges])).all(axis=1)
        yield Rule(int((met & left).sum()) / total, ranges)
        left &= ~met


def _boxes(values: Floats) -> Iterator[tuple[Sequence[int], Mask]]:
    """The columns of each box, and the rows in it. Evenly spread rows make one box."""
    logs = np.arcsinh(values)
    clusters = Clique(_INTERVALS, _DENSITY, max_subspaces=20).fit(logs).clusters_
    for cluster in clusters:
        sides = logs[:, cluster.columns]
        for box in cluster.boxes:
            yield cluster.columns, ((sides >= box[:, 0]) & (sides <= box[:, 1])).all(axis=1)
    if not clusters:
        yield range(values.shape[1]), np.ones(len(values), bool)


def _range(column: str, values: Floats, flows: bool) -> Range:
    """The ends move out to numbers of two digits, or of as many as keep a narrow range narrow."""
    low, high = float(values.min()), float(values.max())
    if low < high:
        digits = 2 + int(np.log10(max(max(abs(low), abs(high)) / (high - low), 1)))
        low = float(Context(digits, ROUND_FLOOR).create_decimal(repr(low)))
        high = float(Context(digits, ROUND_CEILING).create_decimal(repr(high)))
    ends = dict.fromkeys(map(Wording(column, flows).value, (low, high)))
    return Range(column, low, high, " to ".join(ends))
