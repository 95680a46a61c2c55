"""The bytes of one text log, in pieces of any size, to records."""

import io
import re
from codecs import BOM_UTF8
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice

import polars as pl

from eddyline.errors import InputError
from eddyline.formats.jsonlines import spread_array
from eddyline.formats.ledger import Account, Ledger, Parsed
from eddyline.formats.lines import count_lines, first_lines
from eddyline.formats.recognise import Syntax, recognise
from eddyline.formats.request import Request
from eddyline.formats.table import SAMPLE

MAX_LINE = 16 << 20

_MAX_SAMPLE_BYTES = 16 << 20
_MAX_LINES_AT_ONCE = 1 << 17  # each costs memory, however short it is
_LONG_LINE = 1 << 16
_THREADS = min(pl.thread_pool_size(), 4)


class Parser:
    """Whoever has the bytes, of a file, a pipe or a queue, feeds them in as they come.

    >>> parser = Parser("conn.log", Request(), Ledger())
    >>> list(parser.feed(b"ts,id.orig_h,id.resp_h,conn_state\\n1.5,10.0.0.1,10.0"))
    []
    >>> [flows["dst_ip"].item() for flows in parser.feed(b".0.2,SF\\n")]
    ['10.0.0.2']

    `header` stands in for one that the bytes lack. Lines up to `skip` were read on an earlier
    occasion, and are looked at only for headers. An `endless` log is never given up as damaged.
    """

    def __init__(
        self,
        name: str,
        request: Request,
        ledger: Ledger,
        header: bytes = b"",
        endless: bool = False,
    ) -> None:
        self.skip = 0
        self.enough = SAMPLE  # lines from which to type a table, if no more have come
        self._request = request
        self._account = Account(name, ledger, endless)
        self._account.lines = -count_lines(header)
        self._syntax: Syntax | None = None
        self._held = header  # an unfinished record, and all before it until the syntax is known
        self._opening, self._above = header, 0  # the first bytes, and their lines above the records
        self._ends_in_cr = False
        self._pool = ThreadPoolExecutor(_THREADS)
        self._pending: deque[Future[Parsed]] = deque()

    @property
    def lines(self) -> int:
        """Those accounted for, up to the end of the latest records."""
        return self._account.lines

    @property
    def header(self) -> bytes:
        """What stands above the records."""
        found = re.match(rb"(#.*\n)+|(.*\n){%d}" % self._above, self._opening)
        return found[0] if found else b""

    def feed(self, data: bytes, more: bool = False) -> Iterator[pl.DataFrame]:
        """The records that `data` completes. If `more` will follow at once, they may lag
        behind, so that parsing goes on while the caller works."""
        data = data.replace(b"\r", b"\n") if self._ends_in_cr else data
        if count_lines(data) > _MAX_LINES_AT_ONCE:
            yield from self.feed(data[: len(data) // 2], more=True)
            yield from self.feed(data[len(data) // 2 :], more)
            return
        unfinished = len(self._held) - (0 if self._syntax else self._held.rfind(b"\n") + 1)
        if unfinished + (data.find(b"\n") + 1 or len(data)) > MAX_LINE:
            yield from self._collect()
            line = self._account.lines + 1 + (0 if self._syntax else self._held.count(b"\n"))
            raise InputError(f"line {line} is longer than the limit of {MAX_LINE >> 20} MiB")
        self._held += data
        self._opening += data[: max(_LONG_LINE - len(self._opening), 0)]
        if b"\n" in data or self._adopt_cr(final=False):
            self._submit(final=False)
        yield from self._collect(leave=_THREADS if more else 0)

    def finish(self, damage: str | None = None) -> Iterator[pl.DataFrame]:
        """The remaining records. `damage` says why the input broke off, if it did."""
        self._adopt_cr(final=True)
        if damage:
            self._held = self._held[: self._held.rfind(b"\n") + 1]
        elif self._held and not self._held.endswith(b"\n"):
            self._held += b"\n"
        try:
            self._submit(final=True)
        except InputError as error:
            raise InputError(damage) if damage else error from None
        yield from self._collect()
        self._account.close(damage)

    def _adopt_cr(self, final: bool) -> bool:
        """Excel for the Mac ends its lines in a carriage return alone."""
        head = self._held[:_LONG_LINE]
        if not self._syntax and b"\n" not in head and (final or len(head) == _LONG_LINE):
            self._ends_in_cr = b"\r" in head
            self._held = self._held.replace(b"\r", b"\n") if self._ends_in_cr else self._held
        return self._ends_in_cr

    def _submit(self, final: bool) -> None:
        if syntax := self._syntax or self._recognise(final):
            if self.skip > max(self.lines, 0):
                old, self._held = first_lines(self._held, self.skip - self.lines)
                syntax.cut(old, True)
                self._account.pass_over(count_lines(old))
            tasks, self._held = syntax.cut(self._held, final)
            self._pending += map(self._pool.submit, tasks)

    def _recognise(self, final: bool) -> Syntax | None:
        self._held = spread_array(self._held.removeprefix(BOM_UTF8))
        sample = islice(io.BytesIO(self._held[:_MAX_SAMPLE_BYTES]), SAMPLE)
        lines = [line for line in sample if line.endswith(b"\n")]
        complete = final or len(lines) >= self.enough or len(self._held) >= _MAX_SAMPLE_BYTES
        text = [line.decode(errors="replace").rstrip("\r\n") for line in lines]
        if found := recognise(text, complete, self._request):
            self._syntax, self._above = found
            self._held = self._held[sum(map(len, lines[: self._above])) :]
            self._account.enter(Parsed(framing=self._above))
        return self._syntax

    def _collect(self, leave: int = 0) -> Iterator[pl.DataFrame]:
        # For a caller that is the slower, one task ahead is enough, and more only take memory.
        pending = self._pending
        while len(pending) > leave or (len(pending) > 1 and pending[0].done()):
            parsed = pending.popleft().result()
            self._account.enter(parsed)
            if parsed.records.height:
                yield parsed.records
