"""JSON objects, one a line or in an indented array."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from typing import Any

import numpy as np
import polars as pl
from polars import col

from eddyline.formats.layouts import Layout
from eddyline.formats.ledger import Parsed, Task
from eddyline.formats.lines import count_lines, one_task, text_lines, whole_lines

Path = tuple[str, ...]
PADDING = " \t\r\ufeff\x1a[,]"  # what may stand around an object on its line

_NEWLINE, _SPACE, _COMMA = b"\n ,"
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
        path = (*above, key.encode(errors="replace").decode())  # Polars takes no lone surrogate
        if isinstance(value, dict) and len(path) < 4:
            found |= paths(value, path)
        else:
            found[".".join(path)] = path
    return found


def _schema(wanted: Mapping[Path, type[pl.DataType]]) -> dict[str, Any]:
    schema: dict[str, Any] = {path[0]: dtype for path, dtype in wanted.items()}
    for key in {path[0] for path in wanted if path[1:]}:
        inner = {path[1:]: dtype for path, dtype in wanted.items() if path[0] == key and path[1:]}
        schema[key] = pl.Struct(_schema(inner))
    return schema


def cells(
    chunk: bytes,
    wanted: Mapping[str, Path],
    native: Mapping[Path, type[pl.DataType]],
    trailer: str = "^$",
) -> tuple[pl.DataFrame, pl.Series, Parsed]:
    """The wanted values of the well-formed lines, their numbers, and the rest's account.

    Values are text, but to save time those with a `native` type take it if all can.
    """
    as_text = dict.fromkeys(wanted.values(), pl.String)
    table = _parse(chunk, _schema({**as_text, **native})) if chunk[0] in b"{ \t" else None
    if table is not None and table.height == count_lines(chunk):
        lines, rest = pl.int_range(table.height, eager=True), Parsed()
    else:
        table, lines, rest = _sieve(text_lines(chunk), _schema(as_text), trailer)
    columns = {}
    for name, (key, *inner) in wanted.items():
        column = table[key]
        for key in inner:
            column = column.struct.field(key)
        columns[name] = column.struct.json_encode() if column.dtype == pl.Struct else column
    return pl.DataFrame(columns), lines, rest


def _parse(chunk: bytes, schema: dict[str, Any]) -> pl.DataFrame | None:
    try:
        return pl.read_ndjson(chunk, schema=schema)
    except pl.exceptions.PolarsError:
        return None


def _sieve(
    lines: pl.DataFrame, schema: dict[str, Any], trailer: str
) -> tuple[pl.DataFrame, pl.Series, Parsed]:
    """Polars stops at a bad line without naming it. Python finds most, and halving the rest."""
    lines = lines.with_columns(col("text").str.strip_chars(PADDING))
    filled = lines.filter(col("text") != "", ~col("text").str.contains(trailer))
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


class JsonLines:
    def __init__(
        self, layout: Layout, seen: Mapping[str, Path], example: Mapping[str, Any]
    ) -> None:
        self._layout = layout
        self._wanted = {name: seen.get(name, tuple(name.split("/"))) for name in layout.columns}
        self._native = {
            self._wanted[name]: dtype
            for name, dtype in layout.native.items()
            if isinstance(reduce(_member, self._wanted[name], example), int | float)
        }

    def cut(self, data: bytes, final: bool) -> tuple[list[Task], bytes]:
        return one_task(self.parse, *whole_lines(data), final)

    def parse(self, chunk: bytes) -> Parsed:
        found, lines, rest = cells(chunk, self._wanted, self._native, self._layout.trailer)
        return self._layout.read(found, lines).with_rest(rest)


def _member(value: Any, key: str) -> Any:
    return value.get(key) if isinstance(value, dict) else None


def indented_opener(lines: list[str]) -> bytes | None:
    """If objects are spread over many lines, the bytes with which each begins."""
    filled = (line for line in lines if line.strip(PADDING))  # empty arrays may come first
    first = next((line for line in islice(filled, 5) if "{" in line), "")
    return b"\n" + first.rstrip().encode() if re.fullmatch(r"[ \t]*\{\s*", first) else None


def spread_array(data: bytes) -> bytes:
    """If the first line is an array of objects, give each a line."""
    if re.match(rb"[ \t\r]*\[[ \t\r]*\{.*\n", data):
        first, rest = data.split(b"\n", 1)
        with suppress(ValueError, RecursionError):
            return "".join(json.dumps(each) + "\n" for each in json.loads(first)).encode() + rest
    return data


def unindent(chunk: bytes, opener: bytes) -> tuple[bytes, pl.Series]:
    """The same text with an object a line, and the line on which each began."""
    text = np.frombuffer(chunk, np.uint8).copy()
    ends = np.flatnonzero(text == _NEWLINE)[:-1]
    before_object = np.arange(len(ends))
    for offset in range(1, len(opener)):
        following = text.take(ends[before_object] + offset, mode="clip")
        before_object = before_object[following == opener[offset]]
    text[ends] = _SPACE
    breaks = np.append(ends[before_object], len(text) - 1)
    text[breaks] = _NEWLINE
    text[breaks[text[breaks - 1] == _COMMA] - 1] = _SPACE
    return text.tobytes(), pl.Series(np.append(0, before_object + 1))


@dataclass
class IndentedJson:
    """A record counts as its first line, and its other lines as framing."""

    records: JsonLines
    opener: bytes

    def cut(self, data: bytes, final: bool) -> tuple[list[Task], bytes]:
        return one_task(self.parse, *whole_lines(data, self.opener), final)

    def parse(self, chunk: bytes) -> Parsed:
        lines, starts = unindent(chunk, self.opener)
        parsed = self.records.parse(lines)
        parsed.faults = parsed.faults.with_columns(line=starts.gather(parsed.faults["line"]))
        parsed.framing += count_lines(chunk) - len(starts)
        return parsed
