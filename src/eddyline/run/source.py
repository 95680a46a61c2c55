"""What the loop asks of an input."""

from collections.abc import Callable, Generator
from typing import Any, Protocol

import polars as pl

from eddyline.formats import Ledger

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
