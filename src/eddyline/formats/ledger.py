"""Where every line of input went."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from eddyline.errors import InputError

REJECTIONS_KEPT = 10
PATIENCE = 10_000  # rejections after which a file must be mostly sound so far
FAULTS = pl.Schema({"line": pl.Int64, "reason": pl.String})


class NoRecordsError(InputError):
    """A file is not a log of ours at all. Among other inputs it is named and passed over."""


def printable(text: object, limit: int = 200) -> str:
    """Text from a log, made safe for a terminal: short, with control characters spelled out."""
    whole = str(text)
    shown = "".join(c if c.isprintable() else repr(c)[1:-1] for c in whole[:limit])
    return shown if len(shown) <= limit >= len(whole) else shown[:limit] + "..."


class Rejection(NamedTuple):
    file: str
    line: int  # from 1; in a Parquet file or a capture, the row
    reason: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.reason}"


@dataclass
class Parsed:
    """What became of some lines of one file."""

    records: pl.DataFrame = field(default_factory=pl.DataFrame)
    faults: pl.DataFrame = field(default_factory=FAULTS.to_frame)  # in order of line
    skipped: int = 0
    framing: int = 0

    @property
    def lines(self) -> int:
        return self.records.height + self.faults.height + self.skipped + self.framing

    def add_faults(self, faults: pl.DataFrame) -> None:
        if faults.height:
            self.faults = pl.concat([self.faults, faults]).sort("line")


@dataclass
class Ledger:
    """Each line read adds to exactly one of the four counts."""

    records: int = 0
    skipped: int = 0  # sound records that are not flows: alerts, ARP, other Zeek logs
    rejected: int = 0
    framing: int = 0  # headers, trailers, comments and blank lines
    rejections: list[Rejection] = field(default_factory=list)  # the first few
    skipped_files: dict[str, str] = field(default_factory=dict)  # name -> why
    on_reject: Callable[[Rejection], None] | None = None  # hears of every one, in order

    def enter(self, file: str, parsed: Parsed) -> None:
        self.records += parsed.records.height
        self.skipped += parsed.skipped
        self.framing += parsed.framing
        self.rejected += parsed.faults.height
        faults = parsed.faults if self.on_reject else parsed.faults.head(REJECTIONS_KEPT)
        for line, reason in faults.iter_rows():
            rejection = Rejection(file, line, printable(reason))
            if len(self.rejections) < REJECTIONS_KEPT:
                self.rejections.append(rejection)
            if self.on_reject:
                self.on_reject(rejection)


class Account:
    """One file's share of the ledger, which refuses the file if it is mostly damaged."""

    def __init__(self, name: str, ledger: Ledger) -> None:
        self._name, self._ledger = name, ledger
        self._records = self._skipped = self._rejected = 0
        self._first: Rejection | None = None

    def enter(self, parsed: Parsed) -> Iterator[pl.DataFrame]:
        lines = parsed.faults["line"]
        if len(lines):
            line, reason = parsed.faults.row(0)
            self._first = self._first or Rejection(self._name, line, printable(reason))
            counts = pl.int_range(len(lines), eager=True) + self._rejected + 1
            if ((counts >= PATIENCE) & (2 * counts > lines)).any():
                raise self._damaged(f"over {PATIENCE:,} lines")
        self._ledger.enter(self._name, parsed)
        self._records += parsed.records.height
        self._skipped += parsed.skipped
        self._rejected += len(lines)
        if parsed.records.height:
            yield parsed.records

    def close(self) -> None:
        if self._rejected > self._records + self._skipped:
            total = self._rejected + self._records + self._skipped
            raise self._damaged(f"{self._rejected:,} of {total:,} records")
        if not self._records:
            others = f" (other records: {self._skipped:,})" if self._skipped else ""
            raise NoRecordsError(f"holds no flows{others}" if others else "holds no records")

    def _damaged(self, extent: str) -> InputError:
        assert self._first
        _, line, reason = self._first
        return InputError(f"is mostly damaged: {extent} rejected, first line {line}: {reason}")
