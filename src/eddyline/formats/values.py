"""From cells of text to typed values. No value depends on the cells around it."""

import math
import socket
import threading
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import cache, partial
from typing import Any, NamedTuple

import polars as pl

UNSET = frozenset({"", "-", "?", "NA", "null", "NULL", "(empty)", "\\N"})
FIN, SYN, RST, PSH, ACK = 1, 2, 4, 8, 16

_FLAG_LETTERS = {"F": FIN, "S": SYN, "R": RST, "P": PSH, "A": ACK}
_SERVICES = threading.Lock()  # getservbyname is not re-entrant
_OCTET = r"(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_IPV4 = rf"^{_OCTET}(?:\.{_OCTET}){{3}}$"
_PROTOCOLS = {
    "1": "icmp",
    "2": "igmp",
    "6": "tcp",
    "17": "udp",
    "41": "ipv6",
    "47": "gre",
    "50": "esp",
    "51": "ah",
    **dict.fromkeys(["89", "ospfigp"], "ospf"),
    "103": "pim",
    "112": "vrrp",
    "132": "sctp",
    **dict.fromkeys(["58", "icmp6", "icmpv6", "ipv6-icmp"], "icmp"),  # as Zeek has it
    **dict.fromkeys(["rtp", "rtcp", "udt"], "udp"),  # Argus's guesses at what UDP carries
}


class Kind(NamedTuple):
    """A type of cell. Each reader gives null for what it cannot read."""

    expected: str  # completes "... is not"; empty if no cell is a fault
    usual: Callable[[pl.Series], pl.Series]  # the common spelling, quickly
    unusual: Callable[[pl.Series], pl.Series] | None = None  # the others, already trimmed
    native: type[pl.DataType] | None = None  # a type that `usual` reads as it does text


def read(kind: Kind, cells: pl.Series, unset: Collection[str]) -> tuple[pl.Series, pl.Series]:
    """The values of a column, and the positions of the cells that are set but unreadable."""
    values = kind.usual(cells)
    if not (kind.expected or kind.unusual) or values.null_count() == cells.null_count():
        return values, pl.Series(dtype=pl.UInt32)
    rows = (values.is_null() & cells.is_not_null()).arg_true()
    rest = cells.gather(rows).cast(pl.String).str.strip_chars()
    is_set = ~rest.is_in(list(unset))
    rows, rest = rows.filter(is_set), rest.filter(is_set)
    for reader in kind.usual, kind.unusual:
        if reader and len(rows):
            found = reader(rest)
            values = values.scatter(rows, found)
            rows, rest = rows.filter(found.is_null()), rest.filter(found.is_null())
    return values, rows if kind.expected else rows.clear()


def each_distinct(
    parse: Callable[[str], object], dtype: type[pl.DataType]
) -> Callable[[pl.Series], pl.Series]:
    """A reader that calls Python once for each distinct cell."""

    def parsed(cells: Iterable[object]) -> pl.Series:
        return pl.Series([_or_none(parse, str(cell)) for cell in cells], dtype=dtype)

    @cache
    def of_bytes() -> pl.Series:
        return parsed(range(256))

    def reader(cells: pl.Series) -> pl.Series:
        if cells.dtype.is_integer() and all_within(cells, 0, 255):
            return of_bytes().gather(cells)
        cells = cells.cast(pl.String)
        distinct = cells.unique().drop_nulls()
        found = parsed(spelt := distinct.to_list())
        if found.to_list() == spelt:
            return cells.cast(dtype)
        return found.gather(cells.cast(pl.Enum(distinct)).to_physical())  # twice replace's speed

    return reader


def _or_none(parse: Callable[[str], object], cell: str) -> object:
    with suppress(ValueError, OSError, OverflowError):
        return parse(cell)
    return None


def only(values: pl.Series, valid: pl.Series) -> pl.Series:
    return values if valid.all() else values.set(~valid.fill_null(True), None)


def all_within(values: pl.Series, least: float, most: float) -> bool:
    ends: list[Any] = [values.min(), values.max()]
    return all(end is None or least <= end <= most for end in ends)


def within(values: pl.Series, least: float, most: float) -> pl.Series:
    if all_within(values, least, most):
        return values
    return only(values, (values >= least) & (values <= most))


def matching(cells: pl.Series, pattern: str) -> pl.Series:
    text = cells.cast(pl.String)
    return only(text, text.str.contains(pattern))


def _number(cells: pl.Series) -> pl.Series:
    values = cells.cast(pl.Float64, strict=False)
    return values if math.isfinite(values.sum()) else only(values, values.is_finite())


def _grouped(group: str, decimal: str) -> Callable[[pl.Series], pl.Series]:
    groups = rf"[{group} '\u00a0\u202f]"
    digits = rf"[1-9][0-9]{{0,2}}({groups}[0-9]{{3}})+|[0-9]+"
    pattern = rf"^[-+]?({digits})([{decimal}][0-9]+)?([eE][-+]?[0-9]+)?$"

    def reader(cells: pl.Series) -> pl.Series:
        cells = matching(cells, pattern)
        return _number(cells.str.replace_all(groups, "").str.replace(",", ".", literal=True))

    return reader


def _whole(name: str, dtype: type[pl.DataType], most: int) -> Kind:
    def usual(cells: pl.Series) -> pl.Series:
        values = cells.cast(dtype, strict=False)
        if cells.dtype.is_float():
            values = only(values, values == cells)
        return within(values, 0, most)

    return Kind(name, usual, lambda cells: usual(GROUPED_NUMBER.usual(cells)), pl.Int64)


def _port(cell: str, limit: int = 2**16) -> int | None:
    if cell[0].isalpha():
        with _SERVICES:
            return socket.getservbyname(cell)
    port = int(cell, 16) if cell.startswith("0x") else float(cell)
    return int(port) if 0 <= port < limit and port == int(port) else None


def _ipv4(cells: pl.Series) -> pl.Series:
    cells = cells.cast(pl.String)
    all_sound = cells.unique().str.contains(_IPV4).all()  # they repeat, and hashing is cheaper
    return cells if all_sound else matching(cells, _IPV4)


def _ipv6(cell: str) -> str:
    address = socket.inet_ntop(socket.AF_INET6, socket.inet_pton(socket.AF_INET6, cell))
    return address.removeprefix("::ffff:") if "." in address else address


def _word(cell: str) -> str | None:
    return None if cell.strip() in UNSET else cell.strip()


def _protocol(cell: str) -> str | None:
    name = _word(cell.lower().removesuffix(".0"))
    return name and _PROTOCOLS.get(name.lstrip("0"), name)  # Suricata writes "047"


def flag_bits(letters: str) -> int:
    return sum(bit for letter, bit in _FLAG_LETTERS.items() if letter in letters)


def _flags(cell: str) -> int | None:
    if set(cell) <= set("CEUAPRSF."):
        return flag_bits(cell)
    return int(cell.removesuffix(".0"), 0) & 31


def _trimmed(cells: pl.Series) -> pl.Series:
    cells = cells.cast(pl.String).str.strip_chars()
    return only(cells, cells != "")


NUMBER = Kind("a finite number", _number, native=pl.Float64)
GROUPED_NUMBER = Kind("a finite number", _grouped(",", "."))  # 1,234.5
COMMA_NUMBER = Kind("a finite number with a decimal comma", _grouped(".", ","))  # 1.234,5
COUNT = _whole("a count", pl.Int64, 2**63 - 1)
FLOAT_COUNT = COUNT._replace(usual=lambda cells: COUNT.usual(_number(cells)))  # 675.0, 1.68E+07
PORT = _whole("a port", pl.Int32, 65535)._replace(unusual=each_distinct(_port, pl.Int32))
WIDE_PORT = Kind(  # Argus puts IPsec's 32-bit security index in a port's place
    "a port", COUNT.usual, each_distinct(partial(_port, limit=2**32), pl.Int64)
)
ADDRESS = Kind("an IP address", _ipv4, each_distinct(_ipv6, pl.String))
FLAGS = Kind("a set of TCP flags", each_distinct(_flags, pl.Int32), native=pl.Int64)
HEX_FLAGS = Kind("a set of TCP flags", each_distinct(lambda cell: int(cell, 16) & 31, pl.Int32))

PROTOCOL = Kind("", each_distinct(_protocol, pl.String), native=pl.Int64)
WORD = Kind("", each_distinct(_word, pl.String), native=pl.String)
TEXT = Kind("", _trimmed)
