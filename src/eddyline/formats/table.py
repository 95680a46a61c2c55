"""Tables of unknown columns: numbers and categories, told apart by the first rows."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl
import polars.selectors as cs

from eddyline.errors import InputError
from eddyline.flow import is_identifier, is_label, plain_name
from eddyline.formats import values
from eddyline.formats.layouts import read_cells, sift
from eddyline.formats.ledger import Parsed
from eddyline.formats.values import Kind

SAMPLE = 1000  # the first lines of a table, from which its types are taken

_NOT_FINITE = frozenset({"NaN", "nan", "Infinity", "-Infinity", "inf", "-inf"})
_TOTAL = r"(?i)^(grand )?totals?:?$"


@dataclass
class TableLayout:
    kinds: Mapping[str, Kind]
    unset: frozenset[str] = values.UNSET
    trailer: str = "^$"

    @property
    def columns(self) -> list[str]:
        return list(self.kinds)

    @property
    def native(self) -> dict[str, type[pl.DataType]]:
        return {name: kind.native for name, kind in self.kinds.items() if kind.native}

    def read(self, cells: pl.DataFrame, lines: pl.Series) -> Parsed:
        found, bad = read_cells(cells, list(self.kinds.items()), self.unset)
        records = pl.DataFrame(dict(zip(self.kinds, found, strict=True)))
        if any(column.has_nulls() for column in found):
            bad += _not_records(records)
        return sift(records, lines, bad, pl.repeat(False, cells.height, eager=True))


def _not_records(records: pl.DataFrame) -> list[pl.DataFrame]:
    """The rows of units and of totals that people add to a spreadsheet."""
    blank = pl.all_horizontal(cs.float().is_null(), cs.string().is_in(["-"]).fill_null(True))
    tests = {"holds no values": blank}
    if records.dtypes[0] == pl.String:
        tests["is a total, not a record"] = pl.first().str.contains(_TOTAL)
    has_gap = pl.any_horizontal(pl.all().is_null())
    return [
        records.select(row=(has_gap & test).arg_true()).with_columns(reason=pl.lit(reason))
        for reason, test in tests.items()
    ]


def infer_table(sample: pl.DataFrame, keep: str | None) -> TableLayout:
    """A column is numeric if most of what is set in the sample is. Labels and identifiers
    stay text, whatever they look like, so they can never be why a record is rejected."""
    measured = [n for n in sample.columns if not (n == keep or is_label(n) or is_identifier(n))]
    text = pl.col(measured).cast(pl.String).str.strip_chars()
    cells = sample.select(pl.when(~text.is_in([*values.UNSET, *_NOT_FINITE])).then(text)).to_dict()
    number = _number_style(pl.concat([pl.Series(dtype=pl.String), *cells.values()]))
    kinds = {}
    for name in sample.columns:
        if name in cells and sample[name].dtype.is_numeric():
            kinds[name] = values.NUMBER
        elif name in cells and _mostly(number, cells[name]):
            kinds[name] = number
        elif sample[name].count() or not re.fullmatch(r"unnamed_[0-9]+", name):
            kinds[name] = values.TEXT  # the column left out is the one after a trailing separator
    # CICFlowMeter divides by a duration of zero, and the rate that results is merely unknown.
    divides_by_zero = "flowduration" in map(plain_name, sample.columns)
    return TableLayout(kinds, values.UNSET | _NOT_FINITE if divides_by_zero else values.UNSET)


def _mostly(number: Kind, cells: pl.Series) -> bool:
    _, unreadable = values.read(number, cells, ())
    return 0 < cells.count() >= 2 * len(unreadable)


def _number_style(cells: pl.Series) -> Kind:
    """Whether the decimal mark is a point or a comma, by the cells that read just one way."""
    marked = cells.filter(cells.str.contains("[.,]"))
    with_point = values.GROUPED_NUMBER.usual(marked).is_not_null()
    with_comma = values.COMMA_NUMBER.usual(marked).is_not_null()
    points, commas = (with_point & ~with_comma).sum(), (with_comma & ~with_point).sum()
    if commas > points:
        return values.COMMA_NUMBER
    unclear = marked.filter(with_point & with_comma & marked.str.contains(",", literal=True))
    if len(unclear) and not points:
        raise InputError(
            f"the comma in '{unclear[0]}' could mark decimals or thousands; "
            "save the numbers with a decimal point and no grouping"
        )
    return values.NUMBER._replace(unusual=values.GROUPED_NUMBER.usual)
