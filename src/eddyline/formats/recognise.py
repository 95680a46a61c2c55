"""Which syntax a text is in, from its first lines.

The earliest line that settles the matter decides, so the answer does not depend on how many more
have arrived. Only a table of unknown columns needs the whole sample.
"""

import re
from collections import Counter
from typing import Protocol

import polars as pl

from eddyline.errors import InputError
from eddyline.formats import advice, catalog, jsonlines
from eddyline.formats.delimited import Delimited, Dialect, split
from eddyline.formats.jsonlines import IndentedJson, JsonLines
from eddyline.formats.layouts import distinct_names
from eddyline.formats.ledger import NoRecordsError, Task
from eddyline.formats.request import Request
from eddyline.formats.table import SAMPLE
from eddyline.formats.zeek import ZeekLog

MAX_COLUMNS = 10_000
KDD_COLUMNS = """duration protocol_type service flag src_bytes dst_bytes land wrong_fragment urgent
    hot num_failed_logins logged_in num_compromised root_shell su_attempted num_root
    num_file_creations num_shells num_access_files num_outbound_cmds is_host_login is_guest_login
    count srv_count serror_rate srv_serror_rate rerror_rate srv_rerror_rate same_srv_rate
    diff_srv_rate srv_diff_host_rate dst_host_count dst_host_srv_count dst_host_same_srv_rate
    dst_host_diff_srv_rate dst_host_same_src_port_rate dst_host_srv_diff_host_rate
    dst_host_serror_rate dst_host_srv_serror_rate dst_host_rerror_rate dst_host_srv_rerror_rate
    label difficulty"""
AWS_COLUMNS = """version account-id interface-id srcaddr dstaddr srcport dstport protocol packets
    bytes start end action log-status"""

_SEPARATORS = "\t,;| "
_NOT_RECORDS = "looks like JSON, but is neither an object a line nor an array of objects"
_PREAMBLE = 30  # lines that may stand above a header
_ZEEK_HEADER = re.compile(r"#(separator |fields\t)")
_AWS_RECORD = re.compile(r"(\S+Z )?(\S+,)?2 \S+ eni-(\S+ ){11}(OK|NODATA|SKIPDATA)\s*$")
_NUMBER = re.compile(r"\s*[-+]?([0-9]+([.,][0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?\s*")
_BINARY = re.compile(r"[\x00-\x08\x0e-\x19\ufffd]")


class Syntax(Protocol):
    def cut(self, data: bytes, final: bool) -> tuple[list[Task], bytes]:
        """Tasks that parse the whole records in `data`, and the bytes left over."""


def recognise(lines: list[str], complete: bool, request: Request) -> tuple[Syntax, int] | None:
    """The syntax and the number of lines above the records, or None to wait for more lines.

    `complete` says that the sample is as long as it will get.
    """
    advice.refuse(advice.LOOKALIKES, lines)
    if not (opener := jsonlines.indented_opener(lines)):
        return _by_lines(lines, complete, request)
    records = jsonlines.unindent(_join(lines), opener)[0].decode().split("\n")[:-1]
    if not (found := _by_lines(records, complete, request)):
        return None
    if not isinstance(found[0], JsonLines):
        raise NoRecordsError(_NOT_RECORDS)
    return IndentedJson(found[0], opener), 0


def _by_lines(lines: list[str], complete: bool, request: Request) -> tuple[Syntax, int] | None:
    seen: dict[str, jsonlines.Path] = {}
    example: dict[str, object] = {}
    for number, line in enumerate(lines):
        if record := jsonlines.load(line.strip(jsonlines.PADDING)):
            keys = jsonlines.paths(record)
            if not keys.keys() <= seen.keys():
                seen, example = seen | keys, example | record
                if format := request.recognise(list(keys), catalog.JSON_FORMATS):
                    layout = request.flow_layout(format, list(keys), sparse=True)
                    return JsonLines(layout, keys, record), 0
        elif _ZEEK_HEADER.match(line) and request.allows("zeek"):
            return ZeekLog(request), 0
        elif number < _PREAMBLE and (found := _known_columns(lines[: number + 1], request)):
            return found
    if not complete:
        return None

    filled = [line for line in lines if line.strip()]
    if not filled:
        raise NoRecordsError("is empty" if len(lines) < SAMPLE else "begins with only blank lines")
    if request.format != "table":
        advice.refuse(advice.NEAR_MISSES, filled)
    braced = sum(line.lstrip(jsonlines.PADDING).startswith("{") for line in filled)
    if seen and 2 * braced >= len(filled):
        _check_width(len(seen))
        seen = dict(zip(distinct_names(seen), seen.values(), strict=True))
        sample, _, _ = jsonlines.cells(_join(lines), seen, {})
        return JsonLines(request.table_layout(sample), seen, example), 0
    if filled[0].lstrip().startswith(("{", "[")):
        raise NoRecordsError(_NOT_RECORDS)
    if 10 * sum(len(_BINARY.findall(line)) for line in filled) > sum(map(len, filled)):
        raise NoRecordsError("is binary, and not in a format that can be read")
    return _table(lines, request)


def _known_columns(lines: list[str], request: Request) -> tuple[Syntax, int] | None:
    """Whether the last of these lines is a flow log's header, or a record of a headless format."""
    *above, line = lines
    if (aws := _AWS_RECORD.match(line)) and request.allows("aws-vpc"):
        names = ["exported"] * bool(aws[1]) + AWS_COLUMNS.split()  # CloudWatch adds a time
        layout = request.flow_layout(catalog.AWS_VPC, names)
        return Delimited(Dialect(" ", names), layout), 0
    for separator in _SEPARATORS:
        cells = split(line, separator)
        if not 3 <= len(cells) <= MAX_COLUMNS:
            continue
        names = distinct_names(cells)
        if format := request.recognise(names, catalog.COLUMN_FORMATS):
            layout = request.flow_layout(format, names)
            return Delimited(Dialect(separator, names), layout), len(lines)
        if _is_kdd(cells) and request.format in (None, "kdd", "table"):
            if any(_is_header(split(earlier, separator), cells) for earlier in above):
                return None
            names = KDD_COLUMNS.split()[: len(cells)]
            filled = [cell.strip() or "0" for cell in cells]  # a gap must not make a column text
            sample = pl.DataFrame([filled], schema=names, orient="row")
            return Delimited(Dialect(separator, names), request.table_layout(sample)), 0
    return None


def _words(cells: list[str]) -> list[int]:
    """The positions of the cells that are neither blank nor numbers."""
    return [i for i, cell in enumerate(cells) if cell.strip() and not _NUMBER.fullmatch(cell)]


def _is_kdd(cells: list[str]) -> bool:
    return len(cells) in (41, 42, 43) and _words(cells[:41]) == [1, 2, 3]


def _is_header(cells: list[str], below: list[str]) -> bool:
    """Names are words, or the positions that pandas puts in their place."""
    positions, words = list(map(str, range(len(below)))), _words(cells)
    if cells in (positions, ["", *positions[:-1]]):
        return True
    like_a_record = words == _words(below) and any(map(_NUMBER.fullmatch, cells))
    return len(cells) == len(below) and 2 * len(words) >= len(cells) and not like_a_record


def _table(lines: list[str], request: Request) -> tuple[Syntax, int]:
    """The separator is the one that splits the most lines into equally many cells."""
    rows = {separator: [split(line, separator) for line in lines[:100]] for separator in "\t;,|"}

    def agreement(separator: str) -> tuple[int, int]:
        widths = Counter(len(cells) for cells in rows[separator] if len(cells) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 1))

    separator = max(rows, key=lambda separator: agreement(separator)[0])
    count, width = agreement(separator)
    if 2 * count < sum(bool(line.strip()) for line in lines[:100]) - _PREAMBLE or not count:
        width = 1
    _check_width(width)
    fewest = max(width / 2, 1 + (width > 2))  # a title, or a row of group names, has fewer cells
    filled = [
        (number, cells)
        for number, cells in enumerate(rows[separator])
        if len(cells) == width and sum(bool(cell.strip()) for cell in cells) >= fewest
    ]
    number, first = filled[0] if filled else (0, [""])
    if _is_header(first, filled[1][1] if filled[1:] else [""] * width):
        above, names = number + 1, distinct_names(first)
    elif all(map(_NUMBER.fullmatch, first)):
        above, names = 0, [f"column_{position + 1}" for position in range(width)]
    else:
        raise NoRecordsError("is not a known log, nor a table with a header line")
    dialect = Dialect(separator, names)
    sample, _, _ = dialect.cells(dialect.fold(_join(lines[above:]))[0], names)
    layout = request.table_layout(sample)
    if width == 1 and layout.read(sample[:0], pl.Series()).records.dtypes != [pl.Float64]:
        raise NoRecordsError("is not a known log, nor a table")
    return Delimited(dialect, layout), above


def _check_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise InputError(f"has {width:,} columns; the limit is {MAX_COLUMNS:,}")


def _join(lines: list[str]) -> bytes:
    return "".join(line + "\n" for line in lines).encode()
