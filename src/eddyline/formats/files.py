"""One file to records: unpacked, then read as text, Parquet or a packet capture."""

import io
import os
import shutil
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from eddyline.errors import InputError
from eddyline.formats import capture, parquet, streams
from eddyline.formats.ledger import Account, Ledger, NoRecordsError, printable
from eddyline.formats.parser import Parser
from eddyline.formats.request import Request
from eddyline.formats.streams import Tap

STDIN = Path("-")


def name_of(file: Path) -> str:
    return "standard input" if file == STDIN else printable(file, 500)


@dataclass
class Files:
    request: Request
    ledger: Ledger
    chunk_size: int
    max_chunks: int | None = None  # of each file, for a glance at it
    bytes_read: int = 0

    def read(self, path: Path) -> Generator[pl.DataFrame, None, None]:
        name, before = name_of(path), self.bytes_read
        with blame(name, self.ledger), _open(path) as file:
            source, live = Tap(file.read), not file.seekable()
            stored = None if live or path == STDIN else path
            size = os.fstat(file.fileno()).st_size
            try:
                for frame in self._content(name, source, stored, live):
                    self.bytes_read = before + source.count
                    yield frame
            finally:
                self.bytes_read = before + (size if stored else source.count)

    def _content(
        self, name: str, source: Tap, stored: Path | None, live: bool, zipped: bool = False
    ) -> Iterator[pl.DataFrame]:
        """`stored` is a file that holds the same bytes as `source`, if there is one."""
        stream = streams.unpack(source)
        stored = stored if stream is source else None
        if stream.magic() == streams.ZIP and not zipped:
            with _on_disk(stream, stored) as path:
                for member, content in streams.members(path):
                    with blame(inner := f"{name}/{printable(member)}", self.ledger):
                        yield from self._content(inner, content, None, False, zipped=True)
        elif stream.magic() in (parquet.MAGIC, *capture.MAGICS):
            read = parquet.read if stream.magic() == parquet.MAGIC else capture.read
            account = Account(name, self.ledger)
            with _on_disk(stream, stored) as path:
                for parsed in read(path, self.request):
                    account.enter(parsed)
                    if parsed.records.height:
                        yield parsed.records
            account.close()
        else:
            yield from self._text(name, stream, live)

    def _text(self, name: str, stream: Tap, live: bool) -> Iterator[pl.DataFrame]:
        parser, damage = Parser(name, self.request, self.ledger), None
        with closing(streams.chunks(streams.as_utf8(stream), self.chunk_size, live)) as chunks:
            try:
                for count, chunk in enumerate(chunks):
                    if count == self.max_chunks:
                        return
                    yield from parser.feed(chunk, more=not (live or self.max_chunks))
            except streams.DAMAGE as error:
                damage = cut_short(error)
        yield from parser.finish(damage)


@contextmanager
def blame(name: str, ledger: Ledger) -> Generator[None, None, None]:
    """Put the file's name on its errors, or pass over it if it is no log."""
    try:
        yield
    except NoRecordsError as error:
        ledger.skipped_files[name] = str(error)
    except InputError as error:
        if str(error).startswith(f"{name}/"):  # a member of this archive
            raise
        raise InputError(f"{name}: {error}") from error
    except streams.DAMAGE as error:
        raise InputError(f"{name}: {cut_short(error)}") from error
    except OSError as error:
        raise InputError(f"{name}: {printable(error.strerror or error)}") from error


def _open(path: Path) -> io.FileIO:
    # Unbuffered, so that a read returns what a pipe has, and holds no lock while it waits.
    return io.FileIO(0, closefd=False) if path == STDIN else io.FileIO(path)


def cut_short(error: Exception) -> str:
    return f"the file is truncated or corrupt ({printable(error, 100)})"


@contextmanager
def _on_disk(stream: Tap, stored: Path | None) -> Generator[Path, None, None]:
    """Zip, Parquet and NFStream need a file to move about in."""
    if stored:
        yield stored
        return
    with TemporaryDirectory() as folder:
        with (path := Path(folder, "input")).open("wb") as copy:
            shutil.copyfileobj(stream, copy)
        yield path
