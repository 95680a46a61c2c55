"""Logs that are read as far as they go, leaving out what earlier runs have read."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

import polars as pl

from eddyline.formats import FlowReader, streams
from eddyline.formats.files import blame, name_of
from eddyline.run.logs.bookmarks import require_room
from eddyline.run.logs.content import Log, identify
from eddyline.run.logs.tail import Reading, Tail
from eddyline.run.source import Batches


class Logs:
    def __init__(self, reader: FlowReader, position: dict[str, Any]) -> None:
        require_room(len(reader.files))
        self.ledger, self._reader = reader.ledger, reader
        self._reading = Reading.resumed(reader.request, reader.ledger, position)

    def batches(self) -> Batches:
        resumed = False
        for path in self._reader.in_order():
            log = identify(path)
            resumed |= self._reading.bookmarks.get(log.fingerprint).lines > 0
            if not log.lined and not self._reading.is_finished(log):
                yield from self._reading.unlined(log)
            elif not log.fingerprint:
                self.ledger.skipped_files[name_of(path)] = "holds no whole line"
            elif not self._reading.is_finished(log):
                with blame(name_of(path), self.ledger):
                    yield from self._read(log)
        if not resumed:
            self.ledger.require_records()

    def position(self) -> dict[str, Any]:
        return self._reading.position()

    def _read(self, log: Log) -> Iterator[pl.DataFrame]:
        with closing(Tail(log, self._reading)) as tail:
            try:
                yield from tail.read()
            except streams.DAMAGE as damage:
                yield from tail.finish(damage)
            else:
                yield from tail.finish()
