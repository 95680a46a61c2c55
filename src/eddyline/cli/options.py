"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Inputs = Annotated[
    list[Path], Argument(metavar="INPUT...", help="Files, folders, or - for standard input.")
]
Format = Annotated[str | None, Option(help="The input's format, if it is not recognised.")]
Baseline = Annotated[
    Path | None, Option(metavar="FILE", help="Learn normal from this, and have no warm-up.")
]
Warmup = Annotated[
    int | None,
    Option(metavar="N", help="Records to learn normal from, with no baseline.  [default: 5000]"),
]
Ignore = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="Do not judge by this column. Repeatable.")
]
HomeNet = Annotated[
    list[str] | None,
    Option(metavar="CIDR", help="An inside network. Repeatable.  [default: the private ranges]"),
]
Budget = Annotated[int | None, Option(metavar="N", help="Incidents a day, at most.  [default: 20]")]
ConfigFile = Annotated[Path | None, Option("--config", metavar="FILE.toml", help="More settings.")]
Scores = Annotated[
    Path | None, Option(metavar="FILE", help="Write each record's score, as .csv or .parquet.")
]
Incidents = Annotated[Path | None, Option(metavar="FILE", help="Write incidents as JSON lines.")]
State = Annotated[Path, Option(metavar="DIR", help="The folder that detect --state keeps.")]
AllowFile = Annotated[
    Path | None,
    Option(
        "--config",
        metavar="FILE.toml",
        help="Hide incidents by this file's allow rules, not by those of the last run.",
    ),
]
