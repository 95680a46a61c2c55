"""eddyline convert: logs of any supported format, as one table."""

from pathlib import Path
from typing import Annotated

import typer


def convert(
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="INPUT...", help="Files, folders, or - for standard input."),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="A .csv or .parquet file.")],
    format: Annotated[
        str | None, typer.Option(help="The input's format, if it is not recognised.")
    ] = None,
    keep: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="A column to add, such as a label.")
    ] = None,
) -> None:
    """Write logs of any supported format as one table, a row per flow record."""
    from eddyline.flow import FLOW_SCHEMA
    from eddyline.formats import FlowReader, TableWriter

    reader = FlowReader(inputs, format=format, keep=keep)
    with TableWriter(output, reader.files) as writer:
        for frame in reader:
            if frame.columns[: len(FLOW_SCHEMA)] == FLOW_SCHEMA.names():
                frame = frame.select(c for c in frame.columns if c in FLOW_SCHEMA or c == keep)
            writer.write(frame)
    ledger = reader.ledger
    for rejection in ledger.rejections:
        typer.echo(f"rejected {rejection}", err=True)
    for name, why in ledger.skipped_files.items():
        typer.echo(f"skipped {name}: {why}", err=True)
    typer.echo(
        f"{ledger.records:,} records written, {ledger.skipped:,} skipped as not flows, "
        f"{ledger.rejected:,} rejected",
        err=True,
    )
