"""What the caller asked for, and the layout that this gives a file with certain columns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from eddyline.errors import InputError
from eddyline.flow import FLOW_SCHEMA, is_label, plain_name
from eddyline.formats import catalog, times
from eddyline.formats.catalog import FORMAT_NAMES, Format
from eddyline.formats.layouts import REQUIRED, FlowLayout
from eddyline.formats.ledger import NoRecordsError, printable
from eddyline.formats.table import TableLayout, infer_table

_MAPPABLE = (*FLOW_SCHEMA, "end", "ts_format")


class Request:
    """Shared by the files of a run, so that the first table's types hold for the others."""

    def __init__(
        self,
        format: str | None = None,
        columns: Mapping[str, str] | None = None,
        keep: str | None = None,
    ) -> None:
        if format not in (None, *FORMAT_NAMES):
            raise InputError(f"no format '{printable(format)}'; choose from {_list(FORMAT_NAMES)}")
        self.format, self.keep = format, keep
        self._columns = dict(columns or {})
        for field, column in self._columns.items():
            if field not in _MAPPABLE:
                raise InputError(f"columns: no field '{printable(field)}' in {_list(_MAPPABLE)}")
            if not isinstance(column, str):
                raise InputError(f"columns: {field} must be text")
        layout = self._columns.pop("ts_format", None)
        self._times = dict.fromkeys(["ts", "end"], times.laid_out(layout)) if layout else {}
        self._mapped = replace(
            catalog.FLOWS,
            fields={**catalog.FLOWS.fields, **self._columns},
            marks=(" ".join([*REQUIRED, *self._columns]),),
        )
        self.tables = True  # whether a table of unknown columns is input, or a stray
        self._table: TableLayout | None = None
        self._table_names: set[str] = set()

    def allows(self, name: str) -> bool:
        return self.format in (None, name)

    def recognise(self, names: Sequence[str], formats: Sequence[Format]) -> Format | None:
        """The flow format that has these columns."""
        if self._columns and self.allows("flows") and self._mapped.matches(names):
            return self._mapped
        for format in formats:
            if self.allows(format.name) and format.matches(names):
                return format
            if self.format == format.name and format.locate(names).keys() >= set(REQUIRED):
                return format
        return None

    def flow_layout(self, format: Format, names: Sequence[str], sparse: bool = False) -> FlowLayout:
        """In a `sparse` file, later records may have keys that are not among `names`."""
        sources = format.locate(names)
        if sparse:
            for field in format.fields:
                seen = {plain_name(name): name for name in sources.get(field, [])}
                sources[field] = [seen.get(plain_name(s), s) for s in format.spellings(field)]
        elif self.keep not in FLOW_SCHEMA:
            self._check_kept(names)
        kept = dict.fromkeys([*filter(is_label, names), self.keep])
        extras = [name for name in kept if name and name not in FLOW_SCHEMA]
        return FlowLayout(replace(format, kinds={**format.kinds, **self._times}), sources, extras)

    def table_layout(self, sample: pl.DataFrame) -> TableLayout:
        names = sample.columns
        if not self.tables:
            raise NoRecordsError("is not a flow log")
        if self._columns and self.allows("flows"):
            found = self._mapped.locate(names)
            missing = [
                self._mapped.fields[f] for f in (*REQUIRED, *self._columns) if f not in found
            ]
            raise InputError(f"the column mapping needs {_list(missing)}; found {_list(names)}")
        if not self.allows("table") and self.format not in ("kdd", "cicflowmeter"):
            raise InputError(f"is not in the {self.format} format; found {_list(names)}")
        self._check_kept(names)
        if self._table is None or self._table_names != set(names):
            self._table, self._table_names = infer_table(sample, self.keep), set(names)
        return self._table

    def _check_kept(self, names: Sequence[str]) -> None:
        if self.keep is not None and self.keep not in names:
            raise InputError(f"has no column '{printable(self.keep)}'; found {_list(names)}")


def _list(names: Sequence[str]) -> str:
    return printable(", ".join(dict.fromkeys(names)), 600)
