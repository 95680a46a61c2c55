"""Where the logs of a followed file or folder may be, under any name that rotation gives them."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_CONN = re.compile(r"conn(\.|[-_][0-9])")  # in a Zeek folder, the other logs hold no flows


def candidates(followed: Path) -> list[Path]:
    if not followed.is_dir():
        return _rotated(followed)
    paths = list(_under(str(followed), set()))
    zeek = [path for path in paths if _CONN.match(path.name)]
    return [Path(path) for path in zeek or paths]


def _rotated(live: Path) -> list[Path]:
    """For conn.log: conn.log, conn.log.1, conn.log-20240304.gz, conn.2024-03-04-10-00-00.log."""
    name = re.compile(rf"{re.escape(live.name)}($|[-._])|{re.escape(live.stem)}[-._][0-9]")
    with suppress(FileNotFoundError), os.scandir(live.parent) as entries:
        return [live.with_name(e.name) for e in entries if name.match(e.name) and e.is_file()]
    return []


def _under(folder: str, visited: set[tuple[int, int]]) -> Iterator[os.DirEntry[str]]:
    """Links are followed, since Zeek's `current` is one."""
    with suppress(FileNotFoundError), os.scandir(folder) as listing:
        status = Path(folder).stat()
        if (status.st_dev, status.st_ino) in visited:
            return
        visited.add((status.st_dev, status.st_ino))
        for entry in listing:
            if entry.name.startswith("."):
                continue
            if entry.is_dir():
                yield from _under(entry.path, visited)
            elif entry.is_file():
                yield entry
