"""eddyline report"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from eddyline.report.desk import Desk

LIMIT = 200  # incidents in a report

State = Annotated[Path, Option(metavar="DIR", help="The folder that detect --state keeps.")]
AllowFile = Annotated[
    Path | None,
    Option(
        "--config",
        metavar="FILE.toml",
        help="Hide incidents by this file's allow rules, not by those of the last run.",
    ),
]


def report(
    state: State,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.html", help="The report.")],
    limit: Annotated[int, Option(min=1, max=5000, metavar="N", help="Incidents, at most.")] = LIMIT,
    config: AllowFile = None,
) -> None:
    """Write the incidents, and what is taken as normal, as one HTML file that opens offline."""
    from eddyline.cli.terminal import announcing_compilation, say
    from eddyline.detect.incidents.words import counted
    from eddyline.report.offline import require_report_path, write_report

    require_report_path(output)
    with desk_at(state, config) as desk, announcing_compilation():
        written, total = write_report(desk, output, limit), desk.store.incidents.count()
    rest = f" of {total:,}; --limit takes more" if total > written else ""
    say(f"Wrote {output}, with {counted(written, 'incident')}{rest}")


@contextmanager
def desk_at(state: Path, config: Path | None = None) -> Iterator["Desk"]:
    from eddyline.detect.settings import Settings
    from eddyline.report.desk import Desk
    from eddyline.run.config import load_config
    from eddyline.store import Store

    allow = Settings(**load_config(config).settings).allow if config else None
    with Store(state) as store:
        yield Desk(store, allow)
