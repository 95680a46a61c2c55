"""One open log, from its bookmark to wherever it ends for now."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from eddyline.formats import Ledger, Parser, streams
from eddyline.formats.files import Files, cut_short, name_of
from eddyline.formats.request import Request
from eddyline.run.logs.bookmarks import Bookmark, Bookmarks
from eddyline.run.logs.content import Content, Log, OverwrittenError
from eddyline.run.source import QUIET

_ENOUGH = 100  # lines from which to type a table that is still short
_NUMBER = re.compile(rb"-?[0-9.]+")


@dataclass
class Reading:
    """What the logs of one source share."""

    request: Request
    ledger: Ledger
    bookmarks: Bookmarks
    header: bytes  # of the latest log, for a successor that truncation left without one

    @classmethod
    def resumed(cls, request: Request, ledger: Ledger, position: dict[str, Any]) -> "Reading":
        bookmarks = Bookmarks(**position.get("bookmarks", {}))
        return cls(request, ledger, bookmarks, position.get("header", "").encode("latin-1"))

    def position(self) -> dict[str, Any]:
        return {"bookmarks": self.bookmarks.to_dict(), "header": self.header.decode("latin-1")}

    def is_finished(self, log: Log) -> bool:
        return self.bookmarks.get(log.fingerprint).size == log.stat.st_size

    def unlined(self, log: Log) -> Iterator[pl.DataFrame]:
        """Such a file is read from its start, and the records that were seen before are dropped."""
        records, seen = 0, self.bookmarks.get(log.fingerprint).lines
        for frame in Files(self.request, self.ledger, streams.CHUNK).read(log.path):
            new, records = frame[max(seen - records, 0) :], records + len(frame)
            self.ledger.records -= len(frame) - len(new)
            self.bookmarks.advance(log.fingerprint, Bookmark(records))
            yield new
        self.bookmarks.advance(log.fingerprint, Bookmark(records, log.stat.st_size))


class Tail:
    """The bookmark moves before each batch is yielded, so that the two commit together. It may
    also be moved by the tail of a copy, and then the lines up to it are skipped."""

    def __init__(self, log: Log, reading: Reading) -> None:
        self.log, self.content = log, Content(log.path)
        self.stat = log.stat  # as of the latest `read`
        self._reading = reading
        header = reading.header if _lacks(reading.header, log.opening) else b""
        self._parser = Parser(name_of(log.path), reading.request, reading.ledger, header)
        first = b"".join(log.opening[:1])
        if not first.lstrip().startswith((b"{", b"[")):  # JSON may show its flows only later
            familiar = header or reading.header == first + b"\n"
            self._parser.enough = 2 if familiar else _ENOUGH
        self._whole = True  # whether the last line has its newline

    def close(self) -> None:
        self.content.close()

    def read(self, ahead: bool = True) -> Iterator[pl.DataFrame]:
        """What the file holds now. Unless it reads `ahead`, no line is in flight at a `QUIET`.
        May raise `OverwrittenError`, or one of `streams.DAMAGE`."""
        self.stat, known = self.content.stat(), self.log.fingerprint
        if not os.path.samestat(self.stat, self.log.stat):
            raise OverwrittenError
        for data in filter(None, self.content.chunks(self.stat.st_size)):
            if not all(map(str.__eq__, self.content.fingerprint, known)):
                raise OverwrittenError
            self._whole = data.endswith(b"\n")
            yield from self._marked(self._parser.feed(data, more=ahead))
            yield QUIET
        yield from self._marked(self._parser.feed(b""))

    def finish(self, damage: Exception | None = None) -> Iterator[pl.DataFrame]:
        """A last line without its newline counts if it is a record. If not, it may be
        half-written, and a later run reads it again."""
        parser, ledger = self._parser, self._reading.ledger
        yield from self._marked(parser.feed(b""))
        rejected = ledger.rejected
        self._skip_to_bookmark()
        frames = list(parser.finish(cut_short(damage) if damage else None))
        sound = not damage and (self._whole or ledger.rejected == rejected)
        lines = parser.lines if sound else parser.lines - 1
        self._advance(Bookmark(lines, self.content.offset if sound else None))
        if frames:
            yield pl.concat(frames, how="diagonal")

    def _marked(self, frames: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        self._skip_to_bookmark()
        before = self._parser.lines
        for frame in frames:
            self._reading.header = self._parser.header
            self._advance(Bookmark(self._parser.lines))
            yield frame
        if self._parser.lines > max(before, self._parser.skip):
            self._reading.header = self._reading.header or self._parser.header
            self._advance(Bookmark(self._parser.lines))

    def _skip_to_bookmark(self) -> None:
        self._parser.skip = self._reading.bookmarks.get(self.content.fingerprint).lines

    def _advance(self, mark: Bookmark) -> None:
        self._reading.bookmarks.advance(self.content.fingerprint, mark)


def _lacks(header: bytes, opening: list[bytes]) -> bool:
    """Whether a log opens with a record of the kind that this header stood above."""
    if not header or not opening or opening[0].startswith((b"#", b"{")):
        return False
    names = re.sub(rb"^#\w+\t", b"", header.splitlines()[-1])
    separator = max([b"\t", b",", b";", b"|", b" "], key=names.count)
    # Truncation may leave half a line first. Only under a "#" header can that not be a new header.
    lines = opening if header.startswith(b"#") else opening[:1]
    rows = [line.rstrip(b"\r").split(separator) for line in lines]
    columns = names.split(separator)
    return any(
        len(cells) == len(columns) and cells != columns and any(map(_NUMBER.fullmatch, cells))
        for cells in rows
    )
