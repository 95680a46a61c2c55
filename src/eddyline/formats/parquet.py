"""Parquet files, a slice of rows at a time."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from eddyline.errors import InputError
from eddyline.formats import catalog
from eddyline.formats.layouts import Layout, distinct_names
from eddyline.formats.ledger import Parsed, printable
from eddyline.formats.request import Request
from eddyline.formats.table import SAMPLE

MAGIC = b"PAR1"

_CELLS_AT_ONCE = 2 << 20


def read(path: Path, request: Request) -> Iterator[Parsed]:
    try:
        yield from _read(pl.scan_parquet(path.absolute(), glob=False), request)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"is not sound Parquet ({printable(error, 100)})") from error


def _read(table: pl.LazyFrame, request: Request) -> Iterator[Parsed]:
    schema = table.collect_schema()
    names = distinct_names(schema.names())
    table = table.select(
        _cells(pl.nth(position), dtype).alias(name)
        for position, (name, dtype) in enumerate(zip(names, schema.dtypes(), strict=True))
    )
    layout: Layout
    if format := request.recognise(names, catalog.COLUMN_FORMATS):
        layout = request.flow_layout(format, names)
    else:
        layout = request.table_layout(table.head(SAMPLE).collect())
    table, step = table.select(layout.columns), _CELLS_AT_ONCE // len(layout.columns) + 1
    for start in range(0, table.select(pl.len()).collect().item(), step):
        cells = table.slice(start, step).collect()
        yield layout.read(cells, pl.int_range(cells.height, eager=True))


def _cells(column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Numbers as they are, times and spans in seconds, and the rest as text."""
    if isinstance(dtype, pl.Datetime):
        return column.dt.epoch("us").cast(pl.Datetime("us")).cast(pl.String)
    if isinstance(dtype, pl.Duration):
        return column.dt.total_seconds(fractional=True)
    if dtype.is_nested():
        return pl.struct(column.alias("value")).struct.json_encode()
    if dtype == pl.Binary:
        return column.bin.encode("hex")
    if dtype.is_decimal():
        return column.cast(pl.Float64)
    return column if dtype.is_numeric() else column.cast(pl.String)
