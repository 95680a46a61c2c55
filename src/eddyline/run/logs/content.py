"""A file's text, whether it is stored as it is or packed."""

import os
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from eddyline.formats import capture, parquet, streams
from eddyline.formats.streams import Tap
from eddyline.run.logs.bookmarks import HEAD, Fingerprint, fingerprint

_GLANCE = 1 << 16
_HEAD_BYTES = 16 << 20
_OVERLAP = 512
_BINARY = (streams.ZIP, parquet.MAGIC, *capture.MAGICS)


class OverwrittenError(OSError):
    """The file no longer holds what was read from it."""

    def __init__(self) -> None:
        super().__init__("was rewritten while it was being read; a live log needs --follow")


class Content:
    """Read from the start. A plain file may grow between reads; a packed one may not."""

    def __init__(self, path: Path) -> None:
        self.offset = 0  # on disk
        self.head = b""  # the text so far, until it holds `HEAD` lines
        self.fingerprint: Fingerprint = []
        self._file = path.open("rb", 0)
        self._last = b""  # the bytes just before the offset
        self._unpacked: Tap | None = None

    def close(self) -> None:
        self._file.close()

    def stat(self) -> os.stat_result:
        return os.fstat(self._file.fileno())

    @property
    def packed(self) -> bool:
        return self._unpacked is not None

    @property
    def identified(self) -> bool:
        return len(self.fingerprint) == HEAD or len(self.head) == _HEAD_BYTES

    def read(self, size: int) -> bytes:
        """At most `size` bytes, and none at the end. May raise one of `streams.DAMAGE`."""
        if not self.offset:
            self._begin()
        take = self._unpacked.read if self._unpacked else self._stored
        data = take(size)
        # After a truncation, a writer that keeps its old offset leaves a hole before its next line.
        while not self.head and data.startswith(b"\0"):
            data = data.lstrip(b"\0") or take(size)
        if data and not self.identified:
            self.head = (self.head + data)[:_HEAD_BYTES]
            self.fingerprint = fingerprint(self.head.split(b"\n", HEAD)[:-1])
        return data

    def chunks(self, size: int) -> Iterator[bytes]:
        """The rest of a packed file, or of a plain one up to `size`."""
        if not self.offset:
            self._begin()
        if self.packed:
            yield from streams.chunks(Tap(self.read), streams.CHUNK, live=False)
            return
        while data := self.read(min(max(size - self.offset, 0), streams.CHUNK)):
            yield data

    def _begin(self) -> None:
        stored = Tap(self._stored)
        if (text := streams.as_utf8(streams.unpack(stored))) is stored:
            self.offset, self._last = 0, b""
        else:
            self._unpacked = text

    def _stored(self, size: int) -> bytes:
        """Reading a little of the old with the new shows a file cut short, even if it regrew."""
        overlap = len(self._last)
        data = os.pread(self._file.fileno(), overlap + size, self.offset - overlap)
        if not data.startswith(self._last):
            raise OverwrittenError
        self.offset, self._last = self.offset + len(data) - overlap, data[-_OVERLAP:]
        return data[overlap:]


class Log(NamedTuple):
    """A file as it was found."""

    path: Path
    stat: os.stat_result
    fingerprint: Fingerprint
    opening: list[bytes]  # the first two lines
    packed: bool
    lined: bool  # false for Parquet, zip, a capture, or text without line feeds


def identify(path: Path) -> Log:
    with closing(Content(path)) as content:
        stat = content.stat()
        with suppress(*streams.DAMAGE):
            while not content.identified and content.read(_GLANCE):
                pass
    head, digests, packed = content.head, content.fingerprint, content.packed
    if head.startswith(_BINARY) or (not digests and (b"\r" in head[:-1] or head[:1] == b"[")):
        return Log(path, stat, fingerprint([head]), [], packed, lined=False)
    return Log(path, stat, digests, head.split(b"\n", 2)[:-1], packed, lined=True)
