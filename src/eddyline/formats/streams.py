"""From files and pipes to their bytes: decompressed, within limits, as soon as they arrive."""

import gzip
import io
import queue
import sys
import threading
import time
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from typing import IO, Any

from eddyline.errors import InputError
from eddyline.formats.ledger import printable

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CHUNK = 8 << 20
MAX_EXPANSION = 500  # times, once FREE_EXPANSION bytes have come out
FREE_EXPANSION = 64 << 20
MAGIC_SIZE = 4
DAMAGE = (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, zstd.ZstdError, UnicodeError)

_BLOCK = 1 << 20
_LULL = 0.02  # seconds of silence on a pipe after which what has arrived is passed on
_MAX_DELAY = 0.25


class Tap(io.RawIOBase):
    """Counts the bytes read from a stream, and can look at the first few without using them up."""

    def __init__(self, read: Callable[[int], bytes]) -> None:
        self.count = 0
        self._read = read
        self._ahead = b""

    def magic(self) -> bytes:
        while len(self._ahead) < MAGIC_SIZE and (more := self._read(MAGIC_SIZE - len(self._ahead))):
            self._ahead += more
        return self._ahead

    def read(self, size: int = _BLOCK) -> bytes:
        data, self._ahead = self._ahead[:size], self._ahead[size:]
        data = data or self._read(size)
        self.count += len(data)
        return data

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def unpack(stream: Tap, source: Tap) -> Tap:
    """What a stream holds, if it is compressed. `source` counts the bytes that it all came from."""
    if stream.magic().startswith(b"\x1f\x8b"):
        inner = gzip.GzipFile(fileobj=stream).read1
    elif stream.magic() == b"\x28\xb5\x2f\xfd":
        inner = zstd.ZstdFile(stream).read1
    else:
        return stream
    return limited(inner, lambda: source.count)


def limited(read: Callable[[int], bytes], packed_size: Callable[[], int]) -> Tap:
    def checked(size: int) -> bytes:
        if tap.count > max(FREE_EXPANSION, MAX_EXPANSION * packed_size()):
            raise InputError(
                f"expands more than {MAX_EXPANSION} times, as a decompression bomb does; "
                "if it is a log, decompress it first"
            )
        return read(size)

    tap = Tap(checked)
    return tap


def members(file: IO[bytes]) -> Iterator[tuple[str, Tap]]:
    """The files in a zip archive, by name."""
    with zipfile.ZipFile(file) as archive:
        for member in sorted(archive.infolist(), key=lambda member: member.filename):
            if member.is_dir() or "/." in f"/{member.filename}":
                continue
            try:
                opened = archive.open(member)
            except (RuntimeError, NotImplementedError) as error:  # encrypted, or an odd method
                raise InputError(printable(error)) from error
            with opened:
                yield member.filename, limited(opened.read1, member.compress_size.__int__)  # type: ignore[attr-defined]


def chunks(stream: Tap, size: int, live: bool) -> Generator[bytes, None, None]:
    """About `size` bytes at a time; from a `live` pipe, less rather than later.

    A thread reads ahead, so decompression overlaps parsing and a silent pipe blocks nothing.
    """
    blocks: queue.Queue[bytes | Exception] = queue.Queue(16)
    stopped = threading.Event()

    def produce() -> None:
        try:
            while not stopped.is_set():
                blocks.put(block := stream.read(min(size, _BLOCK)))
                if not block:
                    return
        except Exception as error:
            blocks.put(error)

    reader = threading.Thread(target=produce, daemon=True)
    reader.start()
    try:
        while True:
            block = blocks.get()
            parts, total, deadline = [], 0, time.monotonic() + _MAX_DELAY
            while isinstance(block, bytes) and block:
                parts.append(block)
                total += len(block)
                if total >= size or (live and time.monotonic() > deadline):
                    break
                try:
                    block = blocks.get(timeout=_LULL if live else None)
                except queue.Empty:
                    break
            if parts:
                yield b"".join(parts)
            if isinstance(block, Exception):
                raise block
            if not block:
                return
    finally:
        stopped.set()
        while not blocks.empty():
            blocks.get()
        if not live:
            reader.join()
