"""Bytes as lines."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from eddyline.formats.ledger import Parsed, Task

_CACHED = 1 << 18  # bytes to work on at once, so that they stay in the cache


def whole_lines(data: bytes, boundary: bytes = b"\n") -> tuple[bytes, bytes]:
    """Split after the newline with which the last `boundary` begins."""
    end = data.rfind(boundary) + 1
    return data[:end], data[end:]


def first_lines(data: bytes, lines: int) -> tuple[bytes, bytes]:
    """Split after so many lines, or after all that are whole."""
    rest = data.split(b"\n", lines)[-1]
    return data[: len(data) - len(rest)], rest


def count(chunk: bytes, byte: str) -> int:
    """Ten times as fast as `bytes.count`, and other threads run meanwhile."""
    text = np.frombuffer(chunk, np.uint8)
    starts = range(0, len(text), _CACHED)
    return sum(int(np.count_nonzero(text[at : at + _CACHED] == ord(byte))) for at in starts)


def count_lines(chunk: bytes) -> int:
    return count(chunk, "\n")


def text_lines(chunk: bytes) -> pl.DataFrame:
    """Columns `text` and `line`, from 0. Bytes that are not UTF-8 become U+FFFD."""
    # The leading newline keeps Polars from taking the first bytes for a compressed stream's.
    text = pl.read_lines(b"\n" + chunk.decode(errors="replace").encode(), name="text").slice(1)
    return text.with_columns(line=pl.int_range(pl.len(), dtype=pl.Int64))


def one_task(
    parse: Callable[[bytes], Parsed], chunk: bytes, rest: bytes, final: bool
) -> tuple[list[Task], bytes]:
    if final:
        chunk, rest = chunk + rest, b""
    return [partial(parse, chunk)] if chunk else [], rest
