"""A layout turns a file's cells into records: flows for a known format, or the table's own."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Protocol

import polars as pl
from polars import col

from eddyline.flow import FLOW_SCHEMA
from eddyline.formats import values
from eddyline.formats.catalog import KINDS, Format
from eddyline.formats.ledger import FAULTS, Parsed
from eddyline.formats.sides import PROTOCOLS
from eddyline.formats.values import Kind

REQUIRED = ("ts", "src_ip", "dst_ip")

_BLANKS = {
    field: pl.lit(None, kind.usual(pl.Series(dtype=pl.String)).dtype).alias(field)
    for field, kind in KINDS.items()
}
_DURATION = col("duration").fill_null((col("end") - col("ts")).round(6))
_FORWARDS = pl.when(col("duration") >= 0).then("duration")  # clocks do step back
_FLOW = [col(name).cast(dtype) for name, dtype in FLOW_SCHEMA.items()]


class Layout(Protocol):
    @property
    def columns(self) -> list[str]:
        """Those that it reads."""

    @property
    def native(self) -> dict[str, type[pl.DataType]]:
        """Those that it can take already typed, and with null for "-"."""

    @property
    def trailer(self) -> str:
        """A pattern for the lines that are no records, and no faults either."""

    def read(self, cells: pl.DataFrame, lines: pl.Series) -> Parsed: ...


def read_cells(
    cells: pl.DataFrame, wanted: list[tuple[str, Kind]], unset: Collection[str]
) -> tuple[list[pl.Series], list[pl.DataFrame]]:
    """The values of each wanted column, and tables of the row and reason of each bad cell."""
    columns, bad = [], []
    for name, kind in wanted:
        found, rows = values.read(kind, cells[name], unset)
        columns.append(found)
        if len(rows):
            shown = cells[name].gather(rows).cast(pl.String).str.head(40)
            reasons = f"{name[:40]}: '" + shown + f"' is not {kind.expected}"
            bad.append(pl.DataFrame({"row": rows, "reason": reasons}))
    return columns, bad


def sift(
    records: pl.DataFrame, lines: pl.Series, bad: list[pl.DataFrame], skip: pl.Series
) -> Parsed:
    """Drop the rows to skip, and reject each of the others that is bad, for its first fault."""
    keep, faults = ~skip, FAULTS.to_frame()
    if bad:
        first = pl.concat(bad).unique("row", keep="first").sort("row")
        first = first.filter(keep.gather(first["row"]))
        faults = pl.DataFrame({"line": lines.gather(first["row"]), "reason": first["reason"]})
        keep = keep.scatter(first["row"], False)
    return Parsed(records if keep.all() else records.filter(keep), faults, int(skip.sum()))


@dataclass
class FlowLayout:
    format: Format
    sources: dict[str, list[str]]  # field -> its columns, best first
    extras: list[str]  # labels, passed through

    @property
    def _wanted(self) -> list[tuple[str, str]]:
        return [(field, name) for field, names in self.sources.items() for name in names]

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*(name for _, name in self._wanted), *self.extras]))

    @property
    def native(self) -> dict[str, type[pl.DataType]]:
        types = {name: self.format.kind(field).native for field, name in self._wanted}
        return {name: dtype for name, dtype in types.items() if dtype and name not in self.extras}

    @property
    def trailer(self) -> str:
        return self.format.trailer

    def read(self, cells: pl.DataFrame, lines: pl.Series) -> Parsed:
        if derive := self.format.derive:
            cells = cells.rechunk()  # a copy, which pays when there are many steps to take
        kinds = [(name, self.format.kind(field)) for field, name in self._wanted]
        found, bad = read_cells(cells, kinds, values.UNSET)
        fields: dict[str, pl.Series] = {}
        for (field, _), series in zip(self._wanted, found, strict=True):
            if field not in fields:
                fields[field] = series
            elif fields[field].has_nulls():
                fields[field] = fields[field].fill_null(series)
        for field in REQUIRED:
            if fields[field].has_nulls():
                rows = fields[field].is_null().arg_true()
                bad.append(pl.select(row=rows, reason=pl.lit(f"no {self.sources[field][0]}")))

        absent = (blank for field, blank in _BLANKS.items() if field not in fields)
        reported = pl.DataFrame(fields).lazy().with_columns_seq(absent)
        reported = reported.with_columns_seq(
            skip=self.format.not_flow.fill_null(False), **PROTOCOLS
        )
        flows = (
            (derive(reported) if derive else reported)
            .with_columns_seq(_DURATION)
            .with_columns_seq(_FORWARDS)
            .select_seq("skip", *_FLOW)
            .collect(engine="in-memory", optimizations=pl.QueryOptFlags.none())
        )
        skip = flows.drop_in_place("skip")
        extras = [values.TEXT.usual(cells[name]) for name in self.extras]
        return sift(flows.hstack(extras), lines, bad, skip)


def distinct_names(names: Iterable[str]) -> list[str]:
    """Header cells as column names: trimmed, short, printable, no pattern to Polars, distinct."""
    seen: dict[str, None] = {}
    for position, cell in enumerate(names, 1):
        name = re.sub(r"[\x00-\x1f\x7f-\x9f\ufeff]", "", cell).strip().lstrip("^*")[:200]
        name = name or f"unnamed_{position}"
        while name in seen:
            name = f"{name}_{position}"
        seen[name] = None
    return list(seen)
