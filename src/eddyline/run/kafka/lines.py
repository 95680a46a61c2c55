"""A topic's messages as the lines of one endless log."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from operator import itemgetter
from typing import Any

import polars as pl

from eddyline.formats import Ledger, Parser, Rejection
from eddyline.formats.lines import count_lines, first_lines
from eddyline.formats.request import Request
from eddyline.formats.table import SAMPLE
from eddyline.run.kafka.merge import Message
from eddyline.run.source import QUIET

_LAST_LINE = itemgetter(0)


class Lines:
    """As a file is, the log is resumed by passing over its first lines again. So its format is
    settled once, and not anew by whatever a restart happens to meet first."""

    def __init__(self, name: str, request: Request, position: dict[str, Any]) -> None:
        self.ledger = Ledger(locate=self._located)
        self.offsets = {int(number): n for number, n in position.get("offsets", {}).items()}
        self._opening: bytes = position.get("opening", "").encode("latin-1")
        self._count = count_lines(self._opening)
        self._unparsed: list[tuple[int, Message]] = []  # each after the line that it ends on
        self._parser = Parser(name, request, self.ledger, endless=True)
        self._parser.skip, self._parser.enough = self._count, self._count or SAMPLE
        list(self._parser.feed(self._opening))

    def position(self) -> dict[str, Any]:
        return {"offsets": self.offsets, "opening": self._opening.decode("latin-1")}

    def feed(self, messages: Iterable[Message]) -> pl.DataFrame:
        texts = []
        for message in messages:
            texts.append(message.text)
            self._count += message.text.count(b"\n")
            self._unparsed.append((self._count, message))
        return self._parsed(self._parser.feed(b"".join(texts)))

    def finish(self) -> pl.DataFrame:
        return self._parsed(self._parser.finish()) if self._unparsed else QUIET

    def _parsed(self, frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
        """An offset moves on only when the parser has let go of the whole message."""
        batch = pl.concat([QUIET, *frames], how="diagonal")
        whole = bisect_right(self._unparsed, self._parser.lines, key=_LAST_LINE)
        done, self._unparsed = self._unparsed[:whole], self._unparsed[whole:]
        self.offsets |= {message.partition: message.offset + 1 for _, message in done}
        if done and self._opening.count(b"\n") < SAMPLE:
            texts = (message.text for _, message in done)
            self._opening, _ = first_lines(b"".join([self._opening, *texts]), SAMPLE)
        return batch

    def _located(self, rejection: Rejection) -> Rejection:
        """Nobody could find a line by its number, so the partition and offset take its place."""
        _, message = self._unparsed[bisect_left(self._unparsed, rejection.line, key=_LAST_LINE)]
        return Rejection(f"{rejection.file}[{message.partition}]", message.offset, rejection.reason)
