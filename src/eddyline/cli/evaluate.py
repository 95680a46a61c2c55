"""eddyline evaluate"""

import dataclasses
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from typer import Option

from eddyline.cli import options
from eddyline.errors import InputError

if TYPE_CHECKING:
    from eddyline.evaluate import Evaluation


def evaluate(
    inputs: options.Inputs,
    label: Annotated[str, Option(metavar="COLUMN", help="The column with the truth.")] = "label",
    kind: Annotated[
        str | None, Option(metavar="COLUMN", help="The attack's kind, if that has its own column.")
    ] = None,
    normal: Annotated[
        list[str] | None,
        Option(metavar="VALUE", help="A label that means no attack.  [default: normal, benign, 0]"),
    ] = None,
    baseline: options.Baseline = None,
    warmup: options.Warmup = None,
    ignore: options.Ignore = None,
    home_net: options.HomeNet = None,
    format: options.Format = None,
    config: options.ConfigFile = None,
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Run the detector on labelled records, and compare its scores with the labels."""
    import polars as pl

    from eddyline import evaluate as metrics
    from eddyline.cli import detection, terminal
    from eddyline.cli.compiling import compiling_on_two_cores
    from eddyline.formats import FlowReader
    from eddyline.run.config import load_config

    chosen = load_config(config)
    answers = list(dict.fromkeys([label, kind or label]))
    reader = FlowReader(inputs, format=format, columns=chosen.columns, keep=label)
    known = FlowReader(baseline, format=format, columns=chosen.columns) if baseline else None
    truth: list[pl.DataFrame] = []

    def labelled() -> Iterator[pl.DataFrame]:
        for frame in terminal.with_progress(reader, lambda: detection.status(detector)):
            if missing := [name for name in answers if name not in frame]:
                raise InputError(f"no column {missing[0]!r} among {', '.join(frame.columns)}")
            truth.append(frame.select(pl.col(name).cast(pl.String) for name in answers))
            yield frame

    with compiling_on_two_cores():
        hidden = [*(ignore or chosen.settings.get("ignore", ())), *answers]
        detector = detection.prepared(
            chosen, known, warmup=warmup, ignore=hidden, home_net=home_net
        )
        scores = pl.concat(detection.summarised(detector.process_all(labelled()), reader, detector))
    labels = pl.concat(truth)
    result = metrics.evaluate(
        scores["score"], scores["alert"], labels[label], normal=normal, kinds=labels[kind or label]
    )
    if as_json:
        terminal.out.print(json.dumps(dataclasses.asdict(result)), soft_wrap=True)
    else:
        _show(result)


def _show(result: "Evaluation") -> None:
    from rich.table import Column, Table

    from eddyline.cli.terminal import out
    from eddyline.formats import printable

    out.print(
        f"{result.normal:,} normal, {result.attacks:,} attack, {result.unjudged:,} unlabelled"
    )
    figures = {
        "Detection rate": result.detection_rate,
        "False-positive rate": result.false_positive_rate,
        "ROC-AUC": result.roc_auc,
        "Average precision": result.average_precision,
        "Detection rate at 1% false positives": result.detection_at_1_percent,
        "The same, averaged over attack kinds": result.mean_kind_rate_at_1_percent,
    }
    for name, value in figures.items():
        out.print(f"{name:38}{'undefined' if value is None else f'{value:.4f}'}")
    if result.kinds:
        headings = ("Records", "Detected", "At 1% false positives")
        table = Table("Attack kind", *(Column(h, justify="right") for h in headings), box=None)
        for kind in result.kinds:
            rates = f"{kind.detection_rate:.1%}", f"{kind.detection_at_1_percent:.1%}"
            table.add_row(printable(kind.name), f"{kind.count:,}", *rates)
        out.print()
        out.print(table)
