"""From files and pipes to their bytes: decompressed, within limits, as soon as they arrive."""

import bz2
import codecs
import gzip
import io
import lzma
import queue
import sys
import threading
import time
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED

from eddyline.errors import InputError
from eddyline.formats.lines import count_lines, whole_lines

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CHUNK = 8 << 20
MAX_EXPANSION = 500  # times, once FREE_EXPANSION bytes have come out
FREE_EXPANSION = 32 << 20
MAGIC_SIZE = 4
ZIP = b"PK\x03\x04"
DAMAGE = (
    *(EOFError, zlib.error, gzip.BadGzipFile, zstd.ZstdError, lzma.LZMAError),
    *(zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError),  # from a zip's headers
)

_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
    b"\xfd7zX": lzma.open,
    b"BZh": bz2.open,
}
_BLOCK = 1 << 20
_LONG_LINE = 200  # bytes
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


def unpack(source: Tap) -> Tap:
    """What a stream holds, if it is compressed."""
    for magic, decompress in _DECOMPRESSORS.items():
        if source.magic().startswith(magic):
            return _within_limits(decompress(source).read1, source)
    return source


def _within_limits(read: Callable[[int], bytes], source: Tap) -> Tap:
    def checked(size: int) -> bytes:
        _refuse_bomb(source.count, unpacked.count)
        return read(size)

    unpacked = Tap(checked)
    return unpacked


def _refuse_bomb(packed: int, unpacked: int) -> None:
    if unpacked > max(FREE_EXPANSION, MAX_EXPANSION * packed):
        raise InputError(
            f"expands more than {MAX_EXPANSION} times, as a decompression bomb does; "
            "if it is a log, decompress it first"
        )


def members(path: Path) -> Iterator[tuple[str, Tap]]:
    """The files in a zip archive, by name."""
    with zipfile.ZipFile(path) as archive:
        listed = sorted(archive.infolist(), key=lambda member: member.filename)
        _refuse_bomb(path.stat().st_size, sum(member.file_size for member in listed))
        for member in listed:
            if member.is_dir() or any(part.startswith(".") for part in Path(member.filename).parts):
                continue
            # Only for these methods does zipfile stop at the declared size.
            if member.flag_bits & 1 or member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                raise InputError("is encrypted or compressed in an unusual way; unzip it first")
            with archive.open(member) as content:
                yield member.filename, Tap(content.read)


def as_utf8(stream: Tap) -> Tap:
    """Windows tools write UTF-16, and say so in the first bytes."""
    if stream.magic().startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return Tap(codecs.EncodedFile(stream, "utf-8", "utf-16", "replace").read)
    return stream


def chunks(stream: Tap, size: int, live: bool) -> Generator[bytes, None, None]:
    """About `size` bytes at a time; from a `live` pipe, less rather than later. Long lines come in
    chunks of twice the size, so that enough of them share what each chunk costs."""
    read = partial(stream.read, min(size, _BLOCK))
    parts: list[bytes] = []
    total = 0
    try:
        for block in _with_pauses(read) if live else iter(read, b""):
            total += len(block)
            if block and (total < size or (total < 2 * size and _has_long_lines(block))):
                parts.append(block)
                continue
            whole, rest = whole_lines(block)  # ending on a line saves the parser two copies
            chunk, parts = b"".join([*parts, whole or rest]), [rest] if whole else []
            total = 0
            yield chunk
    except Exception:
        yield b"".join(parts)
        raise
    yield b"".join(parts)


def _has_long_lines(block: bytes) -> bool:
    return len(sample := block[: 1 << 14]) > _LONG_LINE * count_lines(sample)


def _with_pauses(read: Callable[[], bytes]) -> Iterator[bytes]:
    """A pipe's blocks, and b"" whenever those so far should wait no longer. A thread reads them,
    since a read cannot be given a time limit. On a silent pipe it is left behind."""
    arrived: queue.Queue[bytes | Exception] = queue.Queue(16)
    stopped = threading.Event()

    def produce() -> None:
        try:
            while not stopped.is_set() and (block := read()):
                arrived.put(block)
            arrived.put(b"")
        except Exception as error:
            arrived.put(error)

    reader = threading.Thread(target=produce, daemon=True)
    reader.start()
    try:
        while True:
            block, deadline = arrived.get(), time.monotonic() + _MAX_DELAY
            with suppress(queue.Empty):
                while True:
                    if isinstance(block, Exception):
                        raise block
                    if not block:
                        return
                    yield block
                    if time.monotonic() > deadline:
                        break
                    block = arrived.get(timeout=_LULL)
            yield b""
    finally:
        stopped.set()
        while not arrived.empty():
            arrived.get()
        reader.join(_MAX_DELAY)
