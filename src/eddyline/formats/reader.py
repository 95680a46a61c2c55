"""Files, folders and pipes of any supported format, as batches of records."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from functools import partial
from itertools import filterfalse
from pathlib import Path

import polars as pl

from eddyline.errors import InputError
from eddyline.flow import FLOW_SCHEMA
from eddyline.formats.files import STDIN, Files, name_of
from eddyline.formats.ledger import Ledger
from eddyline.formats.request import Request
from eddyline.formats.streams import CHUNK

Input = str | os.PathLike[str]

_GLANCE = 1 << 16  # bytes at a time, when only a file's first flows are wanted
_GLANCES = 64


class FlowReader:
    """Iterate, once, for DataFrames in input order. `inputs` are files, folders or "-".

    `format` overrides recognition, `columns` maps flow fields to a table's columns, and `keep`
    names a column to pass through untouched, as labels are. `ledger` accounts for every line.
    """

    def __init__(
        self,
        inputs: Input | Iterable[Input],
        *,
        format: str | None = None,
        columns: Mapping[str, str] | None = None,
        keep: str | None = None,
        chunk_size: int = CHUNK,
        leave_out: Callable[[Path], bool] = lambda file: False,
    ) -> None:
        self.ledger = Ledger()
        self.request = Request(format, columns, keep)
        self._start = partial(start_of, format=format, columns=columns)
        self._files = Files(self.request, self.ledger, chunk_size)
        given = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
        self._groups = [list(filterfalse(leave_out, _expand(Path(name)))) for name in given]
        self.files = [file for group in self._groups for file in group]
        sized = all(map(_is_regular, self.files))
        self.total_bytes = sum(file.stat().st_size for file in self.files) if sized else None

    @property
    def bytes_read(self) -> int:
        """As stored, so that it compares with `total_bytes` for compressed files too."""
        return self._files.bytes_read

    def __iter__(self) -> Iterator[pl.DataFrame]:
        shape = None
        for file in self.in_order():
            for frame in self._files.read(file):
                shape = shape or _shape(frame)
                if _shape(frame) != shape:
                    raise InputError(f"{name_of(file)}: has other columns than the input before it")
                yield frame
        self.ledger.require_records()

    def in_order(self) -> list[Path]:
        """The inputs as given, but a folder's logs by time. Among flow logs, tables are strays."""
        if len(self.files) == 1 and self.files[0].suffix != ".zip":
            return self.files
        starts = {file: self._start(file) for file in self.files if _is_regular(file)}
        if all(start is None for start in starts.values()):
            return self.files
        self.request.tables = False

        def start(file: Path) -> float:
            known = starts.get(file, 0.0)
            return file.stat().st_mtime if known is None else known

        return [file for group in self._groups for file in sorted(group, key=start)]


def start_of(file: Path, format: str | None, columns: Mapping[str, str] | None) -> float | None:
    """About when a flow log was begun. Its first flows include some that began long before."""
    request = Request(format, columns)
    request.tables = False
    files = Files(request, Ledger(), _GLANCE, _GLANCES)
    with suppress(InputError), closing(files.read(file)) as frames:
        for flows in frames:
            return flows["ts"].head(50).quantile(0.9)
    return None


def _is_regular(file: Path) -> bool:
    return file != STDIN and file.is_file()


def _expand(path: Path) -> list[Path]:
    try:
        if path != STDIN and path.is_dir():
            return _files_under(path)
        if path != STDIN:
            path.stat()
    except OSError as error:
        raise InputError(f"{name_of(Path(error.filename))}: {error.strerror}") from error
    return [path]


def _files_under(folder: Path) -> list[Path]:
    def fail(error: OSError) -> None:
        raise error

    files: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = [name for name in folders if not name.startswith(".")]
        files += (Path(parent, name) for name in names if not name.startswith("."))
    if not any(map(_is_regular, files)):
        raise InputError(f"{name_of(folder)}: the folder holds no files")
    return sorted(filter(_is_regular, files))


def _shape(frame: pl.DataFrame) -> list[tuple[str, pl.DataType]]:
    """What must be alike in all batches. Flow logs may differ in their labels."""
    columns = list(frame.schema.items())
    flows = list(FLOW_SCHEMA.items())
    return flows if columns[: len(flows)] == flows else columns


def read_flows(
    *inputs: Input, format: str | None = None, columns: Mapping[str, str] | None = None
) -> pl.DataFrame:
    """Every record of these files or folders, in one DataFrame. Warns of what was left out."""
    reader = FlowReader(inputs, format=format, columns=columns)
    flows = pl.concat(reader, how="diagonal")
    if rejected := reader.ledger.rejected:
        first = reader.ledger.rejections[0]
        warnings.warn(f"rejected lines: {rejected:,}; the first is {first}", stacklevel=2)
    for name, why in reader.ledger.skipped_files.items():
        warnings.warn(f"skipped {name}: {why}", stacklevel=2)
    return flows
