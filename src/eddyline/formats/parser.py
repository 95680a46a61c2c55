"""The bytes of one text log, in pieces of any size, to records."""

from codecs import BOM_UTF8
from collections.abc import Iterator

import polars as pl

from eddyline.errors import InputError
from eddyline.formats.ledger import FAULTS, Account, Ledger, Parsed
from eddyline.formats.recognise import Syntax, recognise
from eddyline.formats.request import Request
from eddyline.formats.table import SAMPLE

MAX_LINE = 16 << 20

_MAX_SAMPLE_BYTES = 16 << 20
_LONG_LINE = 1 << 16


class Parser:
    """Whoever has the bytes, of a file, a pipe or a queue, feeds them in as they come.

    >>> parser = Parser("conn.log", Request(), Ledger())
    >>> list(parser.feed(b"ts,id.orig_h,id.resp_h,conn_state\\n1.5,10.0.0.1,10.0"))
    []
    >>> [flows["dst_ip"].item() for flows in parser.feed(b".0.2,SF\\n")]
    ['10.0.0.2']
    """

    def __init__(self, name: str, request: Request, ledger: Ledger) -> None:
        self._request = request
        self._account = Account(name, ledger)
        self._syntax: Syntax | None = None
        self._held = b""  # an unfinished record, and before it all lines until the syntax is known
        self._ends_in_cr = False
        self._line = 1  # the number of the first line held

    def feed(self, data: bytes) -> Iterator[pl.DataFrame]:
        """The records of the lines that `data` completes."""
        unfinished = len(self._held) - (0 if self._syntax else self._held.rfind(b"\n") + 1)
        if unfinished + (data.find(b"\n") + 1 or len(data)) > MAX_LINE:
            line = self._line + (0 if self._syntax else self._held.count(b"\n"))
            raise InputError(f"line {line} is longer than the limit of {MAX_LINE >> 20} MiB")
        self._held += data.replace(b"\r", b"\n") if self._ends_in_cr else data
        if b"\n" in data or self._ends_in_cr or self._adopt_cr(final=False):
            yield from self._release(final=False)

    def finish(self, damage: str | None = None) -> Iterator[pl.DataFrame]:
        """The remaining records. `damage` says why the input broke off, if it did."""
        self._adopt_cr(final=True)
        if damage:
            self._held = self._held[: self._held.rfind(b"\n") + 1]
            if self._syntax is None and not self._held:
                raise InputError(damage)
        elif self._held and not self._held.endswith(b"\n"):
            self._held += b"\n"
        yield from self._release(final=True)
        if damage:
            faults = pl.DataFrame([(self._line, damage)], FAULTS, orient="row")
            yield from self._account.enter(Parsed(faults=faults))
        self._account.close()

    def _adopt_cr(self, final: bool) -> bool:
        """Excel for the Mac ends its lines in a carriage return alone."""
        head = self._held[:_LONG_LINE]
        if not self._syntax and b"\n" not in head and (final or len(head) == _LONG_LINE):
            self._ends_in_cr = b"\r" in head
            self._held = self._held.replace(b"\r", b"\n") if self._ends_in_cr else self._held
        return self._ends_in_cr

    def _release(self, final: bool) -> Iterator[pl.DataFrame]:
        if self._syntax is None:
            self._held = self._held.removeprefix(BOM_UTF8)
            lines = self._held[:_MAX_SAMPLE_BYTES].split(b"\n", SAMPLE)[:-1]
            complete = final or len(lines) == SAMPLE or len(self._held) >= _MAX_SAMPLE_BYTES
            text = [line.decode(errors="replace").rstrip("\r") for line in lines]
            if not (found := recognise(text, complete, self._request)):
                return
            self._syntax, above = found
            self._held = self._held.split(b"\n", above)[-1]
            self._line += above
            yield from self._account.enter(Parsed(framing=above))

        chunk, self._held = self._syntax.cut(self._held)
        if chunk := chunk + self._held if final else chunk:
            for parsed in self._syntax.parse(chunk, self._line):
                self._line += parsed.lines
                yield from self._account.enter(parsed)
