"""What the commands that run a detector share: setting it up, and showing its results."""

import dataclasses
import math
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import polars as pl
from rich.table import Table
from rich.text import Text

from eddyline.cli.terminal import account_for, err, out, say, with_progress
from eddyline.detect.detector import Detector
from eddyline.detect.incidents.incident import Incident
from eddyline.detect.incidents.words import counted
from eddyline.formats import FlowReader, printable
from eddyline.report.wording import period, tone
from eddyline.run.config import Config
from eddyline.run.source import Source

_SHOWN = 20
_COLOURS = {"high": "bold red", "medium": "yellow", "low": ""}


def overridden(config: Config, **options: Any) -> Config:
    """Options that were given on the command line win over the file's."""
    given = {name: value for name, value in options.items() if value is not None}
    return dataclasses.replace(config, settings=config.settings | given)


def prepared(config: Config, baseline: FlowReader | None, **options: Any) -> Detector:
    detector = Detector(**overridden(config, **options).settings)
    if baseline:
        detector.fit(iter(with_progress(baseline, lambda: "Learning the baseline")))
        account_for(baseline.ledger, "in the baseline")
    return detector


def status(detector: Detector) -> str:
    if detector.threshold == float("inf"):
        return f"Warming up: {detector.held:,} of {detector.settings.warmup:,} records"
    return f"{detector.rows:,} records"


def narrated(scores: Iterable[pl.DataFrame], detector: Detector) -> Iterator[pl.DataFrame]:
    """Progress with no known end: on a terminal all along, and elsewhere that of the warm-up."""
    told, warming = time.monotonic(), False
    with err.status("") if err.is_terminal else nullcontext() as line:
        for batch in scores:
            if line:
                line.update(Text(status(detector)))
            elif detector.held and (not warming or time.monotonic() > told + 60):
                say(status(detector))
                told, warming = time.monotonic(), True
            elif warming and not detector.held:
                say("The warm-up is over")
                warming = False
            yield batch


def now_and_then(verb: str) -> Callable[[object], None]:
    """Says the first thing it is told in each minute."""
    told = -math.inf

    def tell(what: object) -> None:
        nonlocal told
        if time.monotonic() > told + 60:
            told = time.monotonic()
            say(f"{verb} {what}")

    return tell


def summarised(
    scores: Iterable[pl.DataFrame], reader: FlowReader | Source, detector: Detector
) -> Iterator[pl.DataFrame]:
    """Pass the scores on, and after the last say what they came to."""
    start, alerts, held, before = time.perf_counter(), 0, 0, detector.rows
    for batch in scores:
        alerts, held = alerts + int(batch["alert"].sum()), held + int(batch["warmup"].sum())
        yield batch
    account_for(
        reader.ledger,
        f"{'read' if detector.held else 'scored'} in {time.perf_counter() - start:.1f} s",
    )
    if detector.held:
        say(f"{status(detector)}, which are scored when a later run has brought the rest")
    warmup = f"; the first {held:,} were the warm-up" if held else ""
    if scored := detector.rows - before:
        say(f"{counted(alerts, 'alert')} ({alerts / scored:.1%} of the records){warmup}")
    for rule in (rule.describe() for rule in detector.settings.allow):
        say(f"{detector.allowed.get(rule, 0):,} alerts hidden by the allow rule: {rule}")
    if evicted := {table: count for table, count in detector.evictions.items() if count}:
        say("Evicted from full tables: " + ", ".join(f"{n:,} {t}" for t, n in evicted.items()))


def write_incidents(incidents: list[Incident], path: Path) -> None:
    text = "".join(f"{incident.to_json()}\n" for incident in incidents)
    if path.is_symlink() or not path.is_file():
        path.write_text(text)
        return
    draft = path.with_name(f".{path.name}.draft")  # so that no reader meets half a file
    draft.write_text(text)
    shutil.copymode(path, draft)
    draft.replace(path)


def announce(opened: list[Incident]) -> None:
    for incident in opened:
        what = "; ".join([incident.summary, *incident.reasons])
        out.print(f"{incident.id} {incident.severity:3.0f} {printable(what, 1000)}", soft_wrap=True)


def show_incidents(incidents: list[Incident]) -> None:
    if not incidents:
        out.print("No incidents.")
        return
    table = Table("Severity", "Id", "When", box=None, pad_edge=False, padding=(0, 1, 1, 1))
    table.add_column("What, and why", overflow="fold")
    for incident in incidents[:_SHOWN]:
        colour = _COLOURS[tone(incident.severity)]
        what = Text().append(printable(incident.summary), "bold")
        for reason in incident.reasons:
            what.append(f"\n- {printable(reason)}")
        when = period(incident).replace(" to ", "\nto ")
        table.add_row(Text(f"{incident.severity:.0f}", colour), incident.id, when, what)
    out.print(table)
    if len(incidents) > _SHOWN:
        out.print(f"The {_SHOWN} most severe of {len(incidents):,}; --incidents FILE writes all.")
