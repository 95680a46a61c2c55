"""Lines of separated cells."""

import csv
import io
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise

import polars as pl
import polars.selectors as cs
from polars import col

from eddyline.errors import InputError
from eddyline.formats.layouts import Layout
from eddyline.formats.ledger import Parsed, Task
from eddyline.formats.lines import count, count_lines, one_task, text_lines, whole_lines

MAX_CELL_LINES = 20

_GLANCE = 1 << 16  # bytes
_STRAYS = 10  # cells of another type, in one chunk, from which a column is parsed as text


def split(line: str, separator: str) -> list[str]:
    """One line's cells; none if a quote in it is left open."""
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return []


def _only(chunk: bytes, marks: bytes) -> bytes:
    return chunk.translate(None, bytes(set(range(256)) - set(marks)))


@dataclass
class Dialect:
    separator: str
    names: list[str]
    quoted: bool = True
    trailer: str = "^$"
    # Columns to parse straight to their type, which is quicker, until they prove to hold others
    native: Mapping[str, type[pl.DataType]] = field(default_factory=dict)
    dashed: set[str] | None = None  # those in which "-" has been met; looking out for it costs time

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

    def cells(self, chunk: bytes, wanted: list[str]) -> tuple[pl.DataFrame, pl.Series, Parsed]:
        """The wanted cells of the well-formed lines, their numbers, and the rest's account."""
        if (cells := self._if_regular(chunk, wanted)) is not None:
            lines, rest = pl.int_range(cells.height, eager=True), Parsed()
        else:
            chunk, lines, rest = self._sieve(chunk)
            cells = self._parse(chunk, wanted)
        if (framing := self._framing(cells)).any():
            rest.framing += int(framing.sum())
            cells, lines = cells.filter(~framing), lines.filter(~framing)
        return cells, lines, rest

    def _if_regular(self, chunk: bytes, wanted: list[str]) -> pl.DataFrame | None:
        """The cells, if no line is quoted or of the wrong width. Polars would pad or cut it."""
        gaps, lines, last = len(self.names) - 1, count_lines(chunk), self.names[-1]
        skeleton = (self.separator * gaps + "\n").encode()
        if (
            not gaps
            or (self.quoted and b'"' in chunk)
            or _only(chunk[: chunk.find(b"\n") + 1], skeleton) != skeleton
            or count(chunk, self.separator) != gaps * lines
        ):
            return None
        cells = self._parse(chunk, wanted if last in wanted else [*wanted, last])
        # The total is right, so if no line lacks its last cell then none has one too many.
        if cells[last].count() != lines and _only(chunk, skeleton) != skeleton * lines:
            return None
        return cells if last in wanted else cells.drop(last)

    def _parse(self, chunk: bytes, wanted: list[str]) -> pl.DataFrame:
        if self.dashed is None and len(chunk) > _GLANCE:
            self._learn(self._scan(whole_lines(chunk[:_GLANCE])[0], wanted, {}))
        with suppress(pl.exceptions.ComputeError):
            return self._scan(chunk, wanted, self.native)
        self._learn(cells := self._scan(chunk, wanted, {}))
        return cells

    def _learn(self, text: pl.DataFrame) -> None:
        native, dashed = {}, set(self.dashed or ())
        for name, dtype in self.native.items():
            if dashes := (text[name] == "-").sum():
                dashed.add(name)
            if text[name].count() - text[name].cast(dtype, strict=False).count() < dashes + _STRAYS:
                native[name] = dtype
        self.native, self.dashed = native, dashed

    def _scan(
        self, chunk: bytes, wanted: list[str], native: Mapping[str, type[pl.DataType]]
    ) -> pl.DataFrame:
        # Polars looks at the first bytes for compression and a byte-order mark. A digit is neither.
        dummy = self.separator.join("0" * len(self.names)).encode() + b"\n"
        lead = b"" if chunk[:1].isdigit() else dummy
        table = pl.scan_csv(
            lead + chunk,
            has_header=False,
            separator=self.separator,
            quote_char='"' if self.quoted else None,
            schema={name: native.get(name, pl.String) for name in self.names},
            null_values=dict.fromkeys(native.keys() & (self.dashed or ()), "-") or None,
            encoding="utf8" if chunk.isascii() else "utf8-lossy",
            truncate_ragged_lines=True,
        )
        return table.select(wanted).collect().slice(bool(lead))

    def _framing(self, cells: pl.DataFrame) -> pl.Series:
        """Files joined end to end repeat their header, and spreadsheets leave rows of nothing."""
        first = cells.to_series()
        dashes = (cs.string() == "-").fill_null(True)
        is_empty = pl.all_horizontal(cs.numeric().is_null(), dashes)
        if set(cells.dtypes) != {pl.String} or not first.str.contains_any(self.names).any():
            unset = first.has_nulls() or (first.dtype == pl.String and (first == "-").any())
            return cells.select(is_empty).to_series() if unset else pl.Series([False])
        leading = {n: pl.nth(i).str.strip_chars(" \ufeff") for i, n in enumerate(cells.columns[:3])}
        repeats = pl.all_horizontal(cell == name for name, cell in leading.items())
        is_header = pl.all_horizontal(cell.is_in(self.names) for cell in leading.values())
        if len(leading) == 3 and cells.select((is_header & ~repeats).any()).item():
            raise InputError("changes the order of its columns part-way; split it at that header")
        return cells.select((repeats | is_empty).fill_null(False)).to_series()

    def _sieve(self, chunk: bytes) -> tuple[bytes, pl.Series, Parsed]:
        """Only the lines of the right width, which Polars cannot then misread."""
        lines, text = text_lines(chunk), col("text")
        separator, width = re.escape(self.separator).replace("\\\t", "\t"), len(self.names)
        if self.separator == " ":
            lines = lines.with_columns(text.str.strip_chars().str.replace_all("  +", " "))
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
        rest = Parsed(faults=faults, framing=len(others) - len(faults))
        return sound.getvalue(), good["line"], rest

    def _requote(self, line: str) -> str | None:
        cells = split(line, self.separator)
        return self.separator.join('"' + c.replace('"', '""') + '"' for c in cells) or None


@dataclass
class Delimited:
    dialect: Dialect
    layout: Layout

    def __post_init__(self) -> None:
        self.dialect.native, self.dialect.trailer = self.layout.native, self.layout.trailer

    def cut(self, data: bytes, final: bool) -> tuple[list[Task], bytes]:
        return one_task(self.parse, *self.dialect.fold(data), final)

    def parse(self, chunk: bytes) -> Parsed:
        cells, lines, rest = self.dialect.cells(chunk, self.layout.columns)
        return self.layout.read(cells, lines).with_rest(rest)
