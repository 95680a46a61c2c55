"""Where every line of input went."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from eddyline.errors import InputError

REJECTIONS_KEPT = 10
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
