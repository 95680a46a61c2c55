"""Zeek's tab-separated logs: blocks of records, each under its own "#" header."""

import re
from collections.abc import Iterator

import polars as pl

from eddyline.formats import catalog
from eddyline.formats.delimited import Delimited, Dialect, whole_lines
from eddyline.formats.layouts import REQUIRED, distinct_names
from eddyline.formats.ledger import Parsed
from eddyline.formats.request import Request

_DIRECTIVE = re.compile(rb"^(#.*\n)", re.MULTILINE)
_LABEL_GAP = "   "  # IoT-23 appends its labels with three spaces in place of a tab


class ZeekLog:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._header = {"separator": "\t"}
        self._block: Delimited | None = None  # None in a log of something else
        self._spaced = False

    def cut(self, data: bytes) -> tuple[bytes, bytes]:
        return whole_lines(data)

    def parse(self, chunk: bytes, first_line: int) -> Iterator[Parsed]:
        pieces = _DIRECTIVE.split(chunk) if b"#" in chunk else [chunk]
        for piece in filter(None, pieces):
            if piece.startswith(b"#"):
                self._obey(piece.decode(errors="replace").rstrip("\r\n"))
                yield Parsed(framing=1)
            else:
                yield from self._records(piece, first_line)
            if len(pieces) > 1:
                first_line += piece.count(b"\n")

    def _records(self, piece: bytes, first_line: int) -> Iterator[Parsed]:
        if self._block:
            if self._spaced:
                piece = piece.replace(_LABEL_GAP.encode(), b"\t")
            for name in "unset_field", "empty_field":
                if (unset := self._header.get(name, "-")) not in ("-", "(empty)", ""):
                    piece = self._without(unset, piece)
            yield from self._block.parse(piece, first_line)
        elif "fields" in self._header:
            yield Parsed(skipped=piece.count(b"\n"))
        else:
            lines = pl.int_range(first_line, first_line + piece.count(b"\n"))
            yield Parsed(faults=pl.select(line=lines, reason=pl.lit("no #fields line before it")))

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
