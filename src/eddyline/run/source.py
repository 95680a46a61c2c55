"""What the loop asks of an input, and the one input that has no position: a pipe."""

import queue
import threading
from collections.abc import Callable, Generator
from typing import Any, Protocol

import polars as pl

from eddyline.formats import FlowReader, Ledger

Notify = Callable[[str], None]  # tells the operator
Batches = Generator[pl.DataFrame, None, None]

PAUSE = 0.05  # seconds between looks at a quiet input
QUIET = pl.DataFrame()


class Source(Protocol):
    ledger: Ledger

    def batches(self) -> Batches:
        """Records in order. While there are none, `QUIET` comes several times a second."""

    def position(self) -> dict[str, Any]:
        """JSON from which a later run goes on with the record after the last batch. Kinds of source
        use different keys, so that one state can have had several."""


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
