"""eddyline convert"""

from pathlib import Path
from typing import Annotated

from typer import Option

from eddyline.cli import options


def convert(
    inputs: options.Inputs,
    output: Annotated[Path, Option("--output", "-o", help="A .csv or .parquet file.")],
    format: options.Format = None,
    keep: Annotated[
        str | None, Option(metavar="COLUMN", help="A column to add, such as a label.")
    ] = None,
    config: options.ConfigFile = None,
) -> None:
    """Write logs of any supported format as one table, a row per flow record."""
    from eddyline.cli.terminal import account_for, with_progress
    from eddyline.flow import FLOW_SCHEMA
    from eddyline.formats import FlowReader, TableWriter
    from eddyline.run.config import load_config

    reader = FlowReader(inputs, format=format, columns=load_config(config).columns, keep=keep)
    with TableWriter(output, reader.files) as writer:
        for frame in with_progress(reader, lambda: f"{reader.ledger.records:,} records"):
            if frame.columns[: len(FLOW_SCHEMA)] == FLOW_SCHEMA.names():
                frame = frame.select(c for c in frame.columns if c in FLOW_SCHEMA or c == keep)
            writer.write(frame)
    account_for(reader.ledger, "written")
