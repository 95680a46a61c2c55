"""Where every line of input went."""

from collections.abc import Callable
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
    faults: pl.DataFrame = field(default_factory=FAULTS.to_frame)  # in order, from line 0
    skipped: int = 0
    framing: int = 0

    @classmethod
    def broken_off(cls, why: str) -> "Parsed":
        """The one rejection that stands for the rest of a damaged file."""
        return cls(faults=pl.DataFrame([(0, why)], FAULTS, orient="row"))

    def with_rest(self, rest: "Parsed") -> "Parsed":
        """Add the lines that never became cells."""
        faults = (
            pl.concat([self.faults, rest.faults]).sort("line") if len(rest.faults) else self.faults
        )
        return Parsed(self.records, faults, self.skipped, self.framing + rest.framing)


Task = Callable[[], Parsed]  # may run on any thread, in any order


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
    locate: Callable[[Rejection], Rejection] | None = None  # for lines that are not a file's

    def enter(self, file: str, parsed: Parsed) -> None:
        self.records += parsed.records.height
        self.skipped += parsed.skipped
        self.framing += parsed.framing
        self.rejected += parsed.faults.height
        faults = parsed.faults if self.on_reject else parsed.faults.head(REJECTIONS_KEPT)
        for line, reason in faults.iter_rows():
            rejection = Rejection(file, line, printable(reason))
            rejection = self.locate(rejection) if self.locate else rejection
            if len(self.rejections) < REJECTIONS_KEPT:
                self.rejections.append(rejection)
            if self.on_reject:
                self.on_reject(rejection)

    def require_records(self, otherwise: str = "no input") -> None:
        if not self.records:
            reasons = [f"{name}: {why}" for name, why in self.skipped_files.items()]
            more = [f"and {len(reasons) - 3} more"] if len(reasons) > 3 else []
            raise InputError("; ".join(reasons[:3] + more) or otherwise)


class Account:
    """One file's share of the ledger, which refuses the file if it is mostly damaged."""

    def __init__(self, name: str, ledger: Ledger, endless: bool = False) -> None:
        self.lines, self._endless = 0, endless
        self._name, self._ledger = name, ledger
        self._records = self._skipped = self._rejected = 0
        self._first = ""

    def enter(self, parsed: Parsed) -> None:
        """The next lines of the file."""
        if parsed.faults.height:
            parsed.faults = parsed.faults.with_columns(pl.col("line") + self.lines + 1)
            line, reason = parsed.faults.row(0)
            self._first = self._first or f"line {line}: {printable(reason)}"
            counts = pl.int_range(parsed.faults.height, eager=True) + self._rejected + 1
            hopeless = (counts >= PATIENCE) & (2 * counts > parsed.faults["line"])
            if hopeless.any() and not self._endless:
                raise self._damaged(f"over {PATIENCE:,} lines")
        self._ledger.enter(self._name, parsed)
        self._records += parsed.records.height
        self._skipped += parsed.skipped
        self._rejected += parsed.faults.height
        self.lines += parsed.records.height + parsed.skipped + parsed.faults.height + parsed.framing

    def pass_over(self, lines: int) -> None:
        """The next lines are in an earlier ledger, and count here as sound."""
        self.lines += lines
        self._records += lines

    def close(self, damage: str | None = None) -> None:
        """`damage` says why the file broke off, if it did."""
        if damage and not self._records:
            raise InputError(damage)
        if damage:
            self.enter(Parsed.broken_off(damage))
        if self._rejected > self._records + self._skipped and not self._endless:
            total = self._rejected + self._records + self._skipped
            raise self._damaged(f"{self._rejected:,} of {total:,} records")
        if self._skipped and not self._records:
            raise NoRecordsError(f"holds no flows (other records: {self._skipped:,})")
        if not self._records:
            raise NoRecordsError("holds no records")

    def _damaged(self, extent: str) -> InputError:
        return InputError(f"is mostly damaged: {extent} rejected, the first at {self._first}")
