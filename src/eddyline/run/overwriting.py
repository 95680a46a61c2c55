"""Keeping what a run writes away from what it reads."""

from contextlib import suppress
from pathlib import Path

from eddyline.errors import InputError
from eddyline.formats import FlowReader
from eddyline.formats.writer import require_writable
from eddyline.run.logs.content import identify

_OUR_OPENINGS = (b"row,score,", b'{"id": ', b'{"@timestamp": ')  # no log begins like these


def require_apart(
    outputs: list[Path], inputs: list[str], baseline: Path | None, config: Path | None
) -> None:
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError("--scores, --incidents and the outputs must each have a file of its own")
    read = [Path(name) for name in inputs if name == "-" or Path(name).is_file()]
    read += [config] if config else []
    with suppress(InputError):  # a resumed run needs no baseline, and any other will complain
        read += FlowReader(baseline).files if baseline else []
    folders = [Path(name).resolve() for name in inputs]
    for path in outputs:
        among_logs = any(map(path.resolve().is_relative_to, folders)) and not _is_an_output(path)
        require_writable(path, [*read, path] if among_logs else read)


def _is_an_output(path: Path) -> bool:
    opening = identify(path).opening if path.is_file() else []
    return not opening or opening[0].startswith(_OUR_OPENINGS)
