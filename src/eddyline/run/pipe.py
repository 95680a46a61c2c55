"""Standard input, or a named pipe, as a source."""

import queue
import threading
from typing import Any

import polars as pl

from eddyline.formats import FlowReader
from eddyline.run.source import PAUSE, QUIET, Batches


class Pipe:
    """What has passed through a pipe cannot be asked for again, so all of it counts as new."""

    def __init__(self, reader: FlowReader) -> None:
        self.ledger, self._reader = reader.ledger, reader

    def batches(self) -> Batches:
        arrived: queue.Queue[pl.DataFrame | Exception | None] = queue.Queue(1)

        def read() -> None:
            try:
                for frame in self._reader:
                    arrived.put(frame)
                arrived.put(None)
            except Exception as error:
                arrived.put(error)

        threading.Thread(target=read, daemon=True).start()
        while True:
            try:
                item = arrived.get(timeout=PAUSE)
            except queue.Empty:
                item = QUIET
            if item is None:
                return
            if isinstance(item, Exception):
                raise item
            yield item

    def position(self) -> dict[str, Any]:
        return {}
