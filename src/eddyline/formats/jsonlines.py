"""JSON objects, one a line or in an indented array."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl
from polars import col

from eddyline.formats.delimited import text_lines, whole_lines
from eddyline.formats.layouts import Layout
from eddyline.formats.ledger import Parsed

Path = tuple[str, ...]

_DECODER = json.JSONDecoder(parse_constant=int)  # refuses NaN and Infinity, as Polars does


def load(line: str) -> dict[str, Any] | None:
    """The object on a line, if it holds one."""
    try:
        record = _DECODER.decode(line)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def paths(record: Mapping[str, Any], above: Path = ()) -> dict[str, Path]:
    """The keys that lead to each value, by a column name such as "flow.start"."""
    found: dict[str, Path] = {}
    for key, value in record.items():
        path = (*above, key)
        if isinstance(value, dict) and len(path) < 4:
            found |= paths(value, path)
        else:
            found[".".join(path)] = path
    return found


def _schema(wanted: list[Path]) -> dict[str, Any]:
    below: dict[str, list[Path]] = {path[0]: [] for path in wanted}
    for path in wanted:
        if path[1:]:
            below[path[0]].append(path[1:])
    return {key: pl.Struct(_schema(rest)) if rest else pl.String for key, rest in below.items()}


def cells(
    chunk: bytes, first_line: int, wanted: Mapping[str, Path]
) -> tuple[pl.DataFrame, pl.Series, Parsed]:
    """The wanted values of the well-formed lines, their numbers, and the rest's account."""
    schema = _schema(list(wanted.values()))
    count = chunk.count(b"\n")
    table = _parse(chunk, schema) if chunk.startswith(b"{") else None
    if table is not None and table.height == count:
        lines, rest = pl.int_range(first_line, first_line + count, eager=True), Parsed()
    else:
        table, lines, rest = _sieve(text_lines(chunk, first_line), schema)
    columns = {}
    for name, (key, *inner) in wanted.items():
        columns[name] = table[key]
        for key in inner:
            is_object = columns[name].dtype == pl.Struct
            columns[name] = columns[name].struct.field(key) if is_object else columns[name]
    return pl.DataFrame(columns).cast(pl.String), lines, rest


def _parse(chunk: bytes, schema: dict[str, Any]) -> pl.DataFrame | None:
    try:
        return pl.read_ndjson(chunk, schema=schema)
    except pl.exceptions.PolarsError:
        return None


def _sieve(lines: pl.DataFrame, schema: dict[str, Any]) -> tuple[pl.DataFrame, pl.Series, Parsed]:
    """Polars stops at a bad line without naming it. Python finds most, and halving the rest."""
    lines = lines.with_columns(col("text").str.strip_chars(" \t\r\ufeff\x1a,"))
    filled = lines.filter(~col("text").str.contains(r"^[\[\]\s]*$"))
    objects = filled.filter(col("text").str.starts_with("{"), col("text").str.ends_with("}"))
    tables, sound = [pl.DataFrame(schema=schema)], [filled["line"].clear()]
    pending = [objects]
    while pending:
        if (part := pending.pop()).is_empty():
            continue
        table = _parse(part["text"].str.join("\n").item().encode(), schema)
        if table is not None and table.height == part.height:
            tables.append(table)
            sound.append(part["line"])
        elif part is objects:
            pending.append(part.filter([load(text) is not None for text in part["text"]]))
        elif part.height > 1:
            pending += [part[part.height // 2 :], part[: part.height // 2]]
    numbers = pl.concat(sound)
    faults = filled.filter(~col("line").is_in(numbers.implode())).select(
        "line", reason=pl.format("not a JSON record: '{}'", col("text").str.head(40))
    )
    return pl.concat(tables), numbers, Parsed(faults=faults, framing=len(lines) - len(filled))


@dataclass
class JsonLines:
    layout: Layout
    seen: Mapping[str, Path]

    def cut(self, data: bytes) -> tuple[bytes, bytes]:
        return whole_lines(data)

    def parse(self, chunk: bytes, first_line: int) -> Iterator[Parsed]:
        wanted = {n: self.seen.get(n, tuple(n.split("/"))) for n in self.layout.columns}
        found, lines, rest = cells(chunk, first_line, wanted)
        parsed = self.layout.read(found, lines)
        parsed.add_faults(rest.faults)
        parsed.framing = rest.framing
        yield parsed


def indented_opener(lines: list[str]) -> bytes | None:
    """If objects are spread over many lines, the bytes with which each begins."""
    for line in lines:
        if line.strip() not in ("", "["):
            return b"\n" + line.rstrip().encode() if re.fullmatch(r"[ \t]*\{\s*", line) else None
    return None


def unindent(chunk: bytes, opener: bytes) -> tuple[list[bytes], list[int]]:
    """What precedes the first object, then each object, as one line; and the lines each spans."""
    before, *bodies = (b"\n" + chunk[:-1]).split(opener)
    records = [b"{" + body.replace(b"\n", b"").rstrip(b" \t\r,[]") for body in bodies]
    spans = [before.count(b"\n")] + [body.count(b"\n") + 1 for body in bodies]
    return [before.replace(b"\n", b""), *records], spans


@dataclass
class IndentedJson:
    """A record counts as its first line, and its other lines as framing."""

    records: JsonLines
    opener: bytes

    def cut(self, data: bytes) -> tuple[bytes, bytes]:
        return whole_lines(data, self.opener)

    def parse(self, chunk: bytes, first_line: int) -> Iterator[Parsed]:
        lines, spans = unindent(chunk, self.opener)
        if not lines[0].strip(b" \t\r["):
            first_line, lines, spans = first_line + spans[0], lines[1:], spans[1:]
        starts = pl.Series([first_line, *spans]).cum_sum()
        for parsed in self.records.parse(b"\n".join([*lines, b""]), 0):
            parsed.faults = parsed.faults.with_columns(line=starts.gather(parsed.faults["line"]))
            parsed.framing += chunk.count(b"\n") - len(lines)
            yield parsed
