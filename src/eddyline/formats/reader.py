"""Files, folders and pipes of any supported format, as batches of records."""

import os
import warnings
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

import polars as pl

from eddyline.errors import InputError
from eddyline.formats import streams
from eddyline.formats.ledger import Ledger, NoRecordsError, printable
from eddyline.formats.parser import Parser
from eddyline.formats.request import Request
from eddyline.formats.streams import Tap

Input = str | os.PathLike[str]


class FlowReader:
    """Iterate, once, for DataFrames in input order. `inputs` are files, folders or "-".

    `format` overrides recognition, `columns` maps flow fields to a table's columns, and `keep`
    names a column to pass through untouched, as labels are.
    """

    def __init__(
        self,
        inputs: Input | Iterable[Input],
        *,
        format: str | None = None,
        columns: Mapping[str, str] | None = None,
        keep: str | None = None,
        chunk_size: int = streams.CHUNK,
    ) -> None:
        self.ledger = Ledger()
        self._request = Request(format, columns, keep)
        self._chunk_size = chunk_size
        given = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
        self.files = [file for name in given for file in _expand(Path(name))]
        sized = all(file != Path("-") and file.is_file() for file in self.files)
        self.total_bytes = sum(file.stat().st_size for file in self.files) if sized else None
        self.bytes_read = 0

    def __iter__(self) -> Iterator[pl.DataFrame]:
        for file in self.files:
            yield from self._file(file)
        if not self.ledger.records:
            reasons = [f"{name} {why}" for name, why in self.ledger.skipped_files.items()]
            raise InputError("; ".join(reasons[:3]) or "no input")

    def _file(self, path: Path) -> Iterator[pl.DataFrame]:
        name = "standard input" if path == Path("-") else printable(path)
        before = self.bytes_read
        with (
            self._blame(name),
            open(0 if path == Path("-") else path, "rb", 0, closefd=path != Path("-")) as file,
        ):
            source = Tap(file.read)
            if source.magic() == b"PK\x03\x04":
                file.seek(0)
                for member, stream in streams.members(file):
                    yield from self._text(f"{name}/{printable(member)}", stream, False)
                return
            for frame in self._text(name, streams.unpack(source, source), not file.seekable()):
                self.bytes_read = before + source.count
                yield frame

    def _text(self, name: str, stream: Tap, live: bool) -> Iterator[pl.DataFrame]:
        parser, damage = Parser(name, self._request, self.ledger), None
        with closing(streams.chunks(stream, self._chunk_size, live)) as chunks:
            try:
                for chunk in chunks:
                    yield from parser.feed(chunk)
            except streams.DAMAGE as error:
                damage = f"is cut short or corrupt, and nothing further can be read ({error})"
        yield from parser.finish(damage)

    @contextmanager
    def _blame(self, name: str) -> Generator[None, None, None]:
        try:
            yield
        except NoRecordsError as error:
            self.ledger.skipped_files[name] = str(error)
        except (InputError, *streams.DAMAGE) as error:
            raise InputError(f"{name}: {error}") from error
        except OSError as error:
            raise InputError(f"{name}: {error.strerror or error}") from error


def _expand(path: Path) -> list[Path]:
    if path.is_dir():
        return sorted(file for file in path.rglob("[!.]*") if file.is_file())
    if path != Path("-") and not path.exists():
        raise InputError(f"{printable(path)}: no such file")
    return [path]


def read_flows(
    *inputs: Input, format: str | None = None, columns: Mapping[str, str] | None = None
) -> pl.DataFrame:
    """Every record of these files or folders, in one DataFrame. Warns of what was left out."""
    reader = FlowReader(inputs, format=format, columns=columns)
    flows = pl.concat(reader, how="diagonal")
    if rejected := reader.ledger.rejected:
        first = reader.ledger.rejections[0]
        warnings.warn(f"{rejected:,} lines were rejected; the first is {first}", stacklevel=2)
    for name, why in reader.ledger.skipped_files.items():
        warnings.warn(f"skipped {name}: {why}", stacklevel=2)
    return flows
