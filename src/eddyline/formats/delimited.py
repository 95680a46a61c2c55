"""Lines of separated cells."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import polars as pl
from polars import col

from eddyline.errors import InputError
from eddyline.formats.layouts import FlowLayout, Layout
from eddyline.formats.ledger import Parsed

MAX_CELL_LINES = 20


def split(line: str, separator: str) -> list[str]:
    """One line's cells; none if a quote in it is left open."""
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return []


def whole_lines(data: bytes, boundary: bytes = b"\n") -> tuple[bytes, bytes]:
    end = data.rfind(boundary) + 1
    return data[:end], data[end:]


def _only(chunk: bytes, marks: bytes) -> bytes:
    return chunk.translate(None, bytes(set(range(256)) - set(marks)))


def text_lines(chunk: bytes, first_line: int) -> pl.DataFrame:
    """Columns `line` and `text`. Bytes that are not UTF-8 become U+FFFD."""
    # The leading newline keeps Polars from taking the first bytes for a compressed stream's.
    text = pl.read_lines(b"\n" + chunk.decode(errors="replace").encode(), name="text").slice(1)
    return text.with_columns(line=pl.int_range(first_line, first_line + pl.len(), dtype=pl.Int64))


@dataclass
class Dialect:
    separator: str
    names: list[str]
    quoted: bool = True
    trailer: str = "^$"

    def fold(self, data: bytes) -> tuple[bytes, bytes]:
        """Whole records, each on its first line with blank lines for the others, and the rest.

        A quote left open joins lines only if that gives a sound record, so it swallows none.
        """
        chunk, rest = whole_lines(data)
        if b'"' not in chunk or b'"' not in (odd := _only(chunk, b'"\n').replace(b'""', b"")):
            return chunk, rest
        lines = chunk.split(b"\n")
        opens = [number for number, quote in enumerate(odd.split(b"\n")) if quote]
        for start, end in pairwise(opens):
            if lines[start] and end - start < MAX_CELL_LINES:
                record = b" ".join(line.rstrip(b"\r") for line in lines[start : end + 1])
                if len(split(record.decode(errors="replace"), self.separator)) == len(self.names):
                    lines[start : end + 1] = [record] + [b""] * (end - start)
        if lines[opens[-1]] and len(lines) - opens[-1] <= MAX_CELL_LINES:
            lines[opens[-1] :], rest = [b""], b"\n".join(lines[opens[-1] :]) + rest
        return b"\n".join(lines), rest

    def cells(
        self, chunk: bytes, first_line: int, wanted: list[str]
    ) -> tuple[pl.DataFrame, pl.Series, Parsed]:
        """The wanted cells of the well-formed lines, their numbers, and the rest's account."""
        separator = self.separator.encode()
        marks = separator + (b'\n"' if self.quoted else b"\n")
        skeleton = _only(chunk, marks)
        count = skeleton.count(b"\n")
        if len(self.names) > 1 and skeleton == (separator * (len(self.names) - 1) + b"\n") * count:
            lines, rest = pl.int_range(first_line, first_line + count, eager=True), Parsed()
        else:
            chunk, lines, rest = self._sieve(chunk, first_line)

        positions = [str(position) for position in range(len(self.names))]
        position_of = dict(zip(self.names, positions, strict=True))
        table = pl.scan_csv(
            self.separator.join(positions).encode() + b"\n" + chunk,
            separator=self.separator,
            quote_char='"' if self.quoted else None,
            infer_schema=False,
            encoding="utf8" if chunk.isascii() else "utf8-lossy",
        )
        cells = table.select(col(position_of[name]).alias(name) for name in wanted).collect()

        if (framing := self._framing(cells)).any():
            rest.framing += int(framing.sum())
            cells, lines = cells.filter(~framing), lines.filter(~framing)
        return cells, lines, rest

    def _framing(self, cells: pl.DataFrame) -> pl.Series:
        """Files joined end to end repeat their header, and spreadsheets leave rows of nothing."""
        first = cells.to_series()
        if not first.has_nulls() and not first.str.contains_any(self.names).any():
            return pl.Series([False])
        leading = {n: pl.nth(i).str.strip_chars(" \ufeff") for i, n in enumerate(cells.columns[:3])}
        repeats = pl.all_horizontal(cell == name for name, cell in leading.items())
        is_header = pl.all_horizontal(cell.is_in(self.names) for cell in leading.values())
        if len(leading) == 3 and cells.select((is_header & ~repeats).any()).item():
            raise InputError("changes the order of its columns part-way; split it at that header")
        is_empty = pl.all_horizontal(pl.all().is_null())
        return cells.select((repeats | is_empty).fill_null(False)).to_series()

    def _sieve(self, chunk: bytes, first_line: int) -> tuple[bytes, pl.Series, Parsed]:
        """Only the lines of the right width, which Polars cannot then misread."""
        lines, text = text_lines(chunk, first_line), col("text")
        separator, width = re.escape(self.separator).replace("\\\t", "\t"), len(self.names)
        bare = text
        if self.quoted and b'"' in chunk:
            cell = rf'(?:"(?:[^"]|"")*"|[^"{separator}]*)'
            odd = lines.select(~text.str.contains(f"^{cell}(?:{separator}{cell})*$")).to_series()
            mended = pl.Series(
                [self._requote(t) for t in lines["text"].filter(odd)], dtype=pl.String
            )
            lines = lines.with_columns(lines["text"].scatter(odd.arg_true(), mended))
            bare = text.str.replace_all('"[^"]*"', "")
        lines = lines.with_columns(width=bare.str.count_matches(self.separator, literal=True) + 1)
        fits = ((col("width") == width) & (text != "")).fill_null(False)
        good, others = lines.filter(fits), lines.filter(~fits)
        is_framing = text.str.contains(rf"^[\s\x1a{separator}]*$|^#|{self.trailer}")
        faults = others.filter(~is_framing.fill_null(False)).select(
            "line",
            reason=pl.format(f"{{}} fields, not {width}", "width").fill_null("unbalanced quotes"),
        )
        sound = io.BytesIO()
        good.select(text).write_csv(sound, include_header=False, quote_style="never")
        return (
            sound.getvalue(),
            good["line"],
            Parsed(faults=faults, framing=len(others) - len(faults)),
        )

    def _requote(self, line: str) -> str | None:
        cells = split(line, self.separator)
        return self.separator.join('"' + c.replace('"', '""') + '"' for c in cells) or None


@dataclass
class Delimited:
    dialect: Dialect
    layout: Layout

    def __post_init__(self) -> None:
        if isinstance(self.layout, FlowLayout):
            self.dialect.trailer = self.layout.format.trailer

    def cut(self, data: bytes) -> tuple[bytes, bytes]:
        return self.dialect.fold(data)

    def parse(self, chunk: bytes, first_line: int) -> Iterator[Parsed]:
        cells, lines, rest = self.dialect.cells(chunk, first_line, self.layout.columns)
        parsed = self.layout.read(cells, lines)
        parsed.add_faults(rest.faults)
        parsed.framing = rest.framing
        yield parsed
