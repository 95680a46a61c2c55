"""eddyline detect"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from eddyline.cli import options

_Inputs = Annotated[
    list[str],
    Argument(
        metavar="INPUT...", help="Files, folders, - for standard input, or kafka://HOST:PORT/TOPIC."
    ),
]
_State = Annotated[
    Path | None, Option(metavar="DIR", help="Keep everything here, and resume from it next time.")
]
_Follow = Annotated[
    bool, Option("--follow", help="Wait for more records, through rotations, until stopped.")
]
_Metrics = Annotated[
    str | None,
    Option(metavar="[HOST:]PORT", help="Serve Prometheus metrics, by default on loopback."),
]


def detect(
    inputs: _Inputs,
    baseline: options.Baseline = None,
    warmup: options.Warmup = None,
    scores: options.Scores = None,
    incidents: options.Incidents = None,
    state: _State = None,
    follow: _Follow = False,
    metrics: _Metrics = None,
    ignore: options.Ignore = None,
    home_net: options.HomeNet = None,
    budget: options.Budget = None,
    format: options.Format = None,
    config: options.ConfigFile = None,
) -> None:
    """Score every record of some logs, and list the incidents."""
    from eddyline.cli import running

    job = running.Job(list(map(str, inputs)), format, baseline, scores, incidents, state, follow)
    running.run(
        job, config, metrics, warmup=warmup, ignore=ignore, home_net=home_net, budget=budget
    )
