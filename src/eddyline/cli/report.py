"""eddyline report"""

from pathlib import Path
from typing import Annotated

from typer import Option

from eddyline.cli import options

LIMIT = 200  # incidents in a report


def report(
    state: options.State,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.html", help="The report.")],
    limit: Annotated[int, Option(min=1, max=5000, metavar="N", help="Incidents, at most.")] = LIMIT,
    config: options.AllowFile = None,
) -> None:
    """Write the incidents, and what is taken as normal, as one HTML file that opens offline."""
    from eddyline.cli.desk import desk_at
    from eddyline.cli.terminal import announcing_compilation, say
    from eddyline.detect.incidents.words import counted
    from eddyline.report.offline import require_report_path, write_report

    require_report_path(output)
    with desk_at(state, config) as desk, announcing_compilation():
        written, total = write_report(desk, output, limit), desk.store.incidents.count()
    rest = f" of {total:,}; --limit takes more" if total > written else ""
    say(f"Wrote {output}, with {counted(written, 'incident')}{rest}")
