"""Batches of rows to one CSV or Parquet file."""

import os
from collections.abc import Generator, Iterable
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Self

import polars as pl

from eddyline.errors import InputError
from eddyline.formats.ledger import printable

ROW_GROUP = 1 << 17

_FORMULA = r"^(\s*[=+@]|\s*-.|[\t\r])"  # a lone "-" is how logs say "unset", and harmless
_NUMBER = r"^[-+]?[0-9]+\.?[0-9]*([eE][-+]?[0-9]+)?$"


class TableWriter:
    """A context manager that streams rows to `path`, which must not be one of `inputs`.

    An existing file is untouched until there is something to put in its place. If the run fails
    later, the rows written so far are kept, as a valid file.
    """

    def __init__(self, path: str | os.PathLike[str], inputs: Iterable[Path] = ()) -> None:
        self.path = Path(path)
        self._name = printable(path)
        self._is_csv = self.path.suffix.lower() == ".csv"
        if not self._is_csv and self.path.suffix.lower() != ".parquet":
            raise InputError(f"{self._name}: the output's name must end in .csv or .parquet")
        require_writable(self.path, inputs)
        self._cleanup = ExitStack()
        self._csv: IO[bytes] | None = None
        self._waiting: list[pl.DataFrame] = []  # less than a row group
        self._parts: list[Path] = []  # a row group each, joined at the end

    def __enter__(self) -> Self:
        return self

    def write(self, frame: pl.DataFrame) -> None:
        self._waiting.append(frame)
        rows = sum(map(len, self._waiting))
        if rows >= (1 if self._is_csv else ROW_GROUP):
            with self._blame():
                self._flush()
        elif len(self._waiting) > 100:
            self._waiting = [pl.concat(self._waiting, rechunk=True)]

    def __exit__(self, failure: object, *_: object) -> None:
        with self._blame(), self._cleanup:
            if any(map(len, self._waiting)) or (self._waiting and not failure):
                self._flush()
            if self._parts:
                whole = self._parts[0].with_name("whole")
                parts = pl.scan_parquet(self._parts, glob=False, hive_partitioning=False)
                parts.sink_parquet(whole, row_group_size=ROW_GROUP)
                whole.replace(self.path)

    def _flush(self) -> None:
        rows, self._waiting = pl.concat(self._waiting), []
        if self._is_csv:
            first = self._csv is None
            self._csv = self._csv or self._cleanup.enter_context(self.path.open("wb", 0))
            _defused(rows).write_csv(self._csv, include_header=first)
            return
        if self._parts:
            part = self._parts[0].with_name(str(len(self._parts)))
        else:
            scratch = TemporaryDirectory(prefix=".eddyline-", dir=self.path.parent)
            part = Path(self._cleanup.enter_context(scratch), "0")
        rows.write_parquet(part, compression="lz4", statistics=False)
        self._parts.append(part)

    @contextmanager
    def _blame(self) -> Generator[None, None, None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"{self._name}: {error.strerror or error}") from error


def require_writable(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse, before any work is done, an output that could not be written or is an input."""
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"{printable(path)}: the output must be a file in a folder that exists")
    if path.exists():
        sources = (os.stat(0 if str(file) == "-" else file) for file in inputs)  # noqa: PTH116
        if any(os.path.samestat(path.stat(), source) for source in sources):
            raise InputError(f"{printable(path)}: the output would overwrite an input")


def _defused(frame: pl.DataFrame) -> pl.DataFrame:
    """An apostrophe goes before any text that a spreadsheet would run as a formula."""

    def defuse(text: pl.Series) -> pl.Series:
        risky = text.str.contains(_FORMULA)
        if not risky.any():
            return text
        return ("'" + text).zip_with(risky & ~text.str.contains(_NUMBER), text)

    textual = (pl.String, pl.Categorical, pl.Enum)
    columns = [defuse(c.cast(pl.String)) if c.dtype in textual else c for c in frame]
    return pl.DataFrame(dict(zip(defuse(pl.Series(frame.columns)), columns, strict=True)))
