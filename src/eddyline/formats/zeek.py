"""Zeek's tab-separated logs: blocks of records, each under its own "#" header."""

import re
from collections.abc import Iterator
from functools import partial

import polars as pl

from eddyline.formats import catalog
from eddyline.formats.delimited import Delimited, Dialect
from eddyline.formats.layouts import REQUIRED, distinct_names
from eddyline.formats.ledger import Parsed, Task
from eddyline.formats.lines import count_lines, whole_lines
from eddyline.formats.request import Request

_DIRECTIVES = re.compile(rb"(?:^#.*\n)+", re.MULTILINE)
_LABEL_GAP = "   "  # IoT-23 appends its labels with three spaces in place of a tab


def _directives(chunk: bytes) -> Iterator[re.Match[bytes]]:
    position = 0
    while (position := chunk.find(b"#", position)) >= 0:  # far faster than the pattern's own search
        if match := _DIRECTIVES.match(chunk, position):
            yield match
        position = match.end() if match else chunk.find(b"\n", position)


class ZeekLog:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._header = {"separator": "\t"}
        self._block: Delimited | None = None  # None in a log of something else
        self._spaced = False

    def cut(self, data: bytes, final: bool) -> tuple[list[Task], bytes]:
        chunk, rest = whole_lines(data)
        tasks: list[Task] = []
        start = 0
        for directives in _directives(chunk):
            tasks += self._records(chunk[start : directives.start()])
            lines = directives[0].decode(errors="replace").split("\n")[:-1]
            for line in lines:
                self._obey(line.rstrip(" \r"))
            tasks.append(partial(Parsed, framing=len(lines)))
            start = directives.end()
        return tasks + self._records(chunk[start:]), rest

    def _records(self, piece: bytes) -> list[Task]:
        if not piece:
            return []
        if self._block:
            if self._spaced:
                piece = piece.replace(_LABEL_GAP.encode(), b"\t")
            for name in "unset_field", "empty_field":
                if (unset := self._header.get(name, "-")) not in ("-", "(empty)", ""):
                    piece = self._without(unset, piece)
            return [partial(self._block.parse, piece)]
        if "fields" in self._header:
            return [partial(Parsed, skipped=count_lines(piece))]
        lines = pl.int_range(count_lines(piece))
        return [partial(Parsed, faults=pl.select(line=lines, reason=pl.lit("no #fields line yet")))]

    def _without(self, unset: str, piece: bytes) -> bytes:
        inside = f"[^{re.escape(self._header['separator'])}\r\n]"
        return re.sub(f"(?<!{inside}){re.escape(unset)}(?!{inside})".encode(), b"-", piece)

    def _obey(self, directive: str) -> None:
        match = re.fullmatch(r"#([a-z_]+).(.*)", directive)
        if not match:
            return
        name, value = match.groups()
        if name == "separator":
            value = re.sub(r"\\x([0-7][0-9a-f])", lambda code: chr(int(code[1], 16)), value)[:1]
            self._header, self._block = {name: value if "\t" <= value <= "~" else "\t"}, None
        elif name in ("path", "unset_field", "empty_field", "fields"):
            self._header[name] = value
        if name == "fields":
            self._block = self._begin_block(value)

    def _begin_block(self, fields: str) -> Delimited | None:
        separator = self._header["separator"]
        self._spaced = _LABEL_GAP in fields
        names = distinct_names(fields.replace(_LABEL_GAP, "\t").split(separator))
        is_conn = re.match(catalog.ZEEK_CONN_PATH, self._header.get("path", "conn"))
        if not (is_conn and catalog.ZEEK.locate(names).keys() >= set(REQUIRED)):
            return None
        layout = self._request.flow_layout(catalog.ZEEK, names)
        return Delimited(Dialect(separator, names, quoted=False), layout)
