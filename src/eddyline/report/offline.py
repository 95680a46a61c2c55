"""The report: one HTML file that needs nothing else."""

from pathlib import Path
from typing import get_args

from eddyline.errors import InputError
from eddyline.formats.writer import require_writable
from eddyline.report.desk import Desk, Entry, Pile
from eddyline.report.pages import render
from eddyline.store import Query


def require_report_path(path: Path) -> None:
    """The name keeps a slip of the hand from overwriting a log or the state."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: a report's name must end in .html")
    require_writable(path, [])


def write_report(desk: Desk, path: Path, limit: int) -> int:
    """Of the `limit` incidents that fit, the open ones come first. Returns how many it holds."""
    entries: list[Entry] = []
    for pile in get_args(Pile)[:-1]:
        entries += desk.entries(Query(), pile, "severity", limit - len(entries), 0)
    entries.sort(key=lambda entry: -entry.incident.severity)
    page = render("report", desk=desk, entries=entries, piles=desk.piles(Query()), live=False)
    path.write_text(page, "utf-8")
    return len(entries)
