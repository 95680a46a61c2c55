"""eddyline demo"""

import os
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Annotated

from typer import Option

from eddyline.cli import options
from eddyline.cli.detect import detect
from eddyline.cli.report import LIMIT
from eddyline.errors import InputError

_REPORT = Path("eddyline-demo.html")


def demo(
    hosts: Annotated[int, Option(help="Workstations in the office.")] = 50,
    days: Annotated[float, Option(help="Days of traffic.")] = 3,
    seed: Annotated[int, Option(help="Another seed gives another office.")] = 0,
    log: Annotated[
        Path | None, Option(metavar="FILE", help="Keep the Zeek log, with labels, in a new file.")
    ] = None,
    report: Annotated[Path, Option(metavar="FILE.html", help="The report.")] = _REPORT,
    state: Annotated[
        Path | None, Option(metavar="DIR", help="Keep the state in a new folder, to try serve on.")
    ] = None,
    scores: options.Scores = None,
    incidents: options.Incidents = None,
) -> None:
    """Generate an office's Zeek log with attacks in it, run the detector, and write a report."""
    from eddyline.cli.desk import desk_at
    from eddyline.cli.terminal import out, say
    from eddyline.report.offline import require_report_path, write_report
    from eddyline.simulate import Office, write_zeek

    for path in (log, state):
        if path and path.exists():
            raise InputError(f"{path} exists already")
    if report == _REPORT and not os.access(".", os.W_OK):
        report = Path(mkdtemp(prefix="eddyline-"), _REPORT)
    require_report_path(report)
    office = Office(hosts, days, seed)
    say(f"Generating {days:g} days of an office with {hosts} workstations")
    with TemporaryDirectory() as folder:
        log, state = log or Path(folder, "conn.log"), state or Path(folder, "state")
        write_zeek(office.batches(), log, labels=True)
        warmup = _warmup(map(len, office.batches()))
        detect([str(log)], warmup=warmup, scores=scores, incidents=incidents, state=state)
        out.print("The attacks that were planted, of which the detector was told nothing:")
        for attack in office.attacks:
            source, target = attack.attacker or "many hosts", attack.victim or "many hosts"
            out.print(f"  {attack.kind:18} from {source} to {target}")
        with desk_at(state) as desk:
            write_report(desk, report, LIMIT)
    say(f"The report is {report}; open it in a browser")


def _warmup(batches: Iterable[int]) -> int:
    """The usual one, or all of a shorter log: with a state, the end of input does not end it."""
    from eddyline.detect.settings import Settings

    records = 0
    for size in batches:
        if (records := records + size) >= Settings.warmup:
            return Settings.warmup
    return max(records, 1)
