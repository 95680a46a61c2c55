"""Which records, and which of their columns, a model learns normal from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from eddyline.detect import screening
from eddyline.detect.context import CLOCK, SIGNS
from eddyline.detect.encoding import Encoder
from eddyline.detect.feedback.constraints import Constraints
from eddyline.detect.feedback.verdict import Verdict
from eddyline.flow import FLOW_SCHEMA
from eddyline.kernels.arrays import Floats, Ints, Mask

_FEWEST_TO_TELL = 50
_ADDRESS = r"^(\d{1,3}(\.\d{1,3}){3}(:\d+)?|[0-9a-fA-F]{0,4}(:[0-9a-fA-F.]{0,15}){2,7})$"


class Baseline(NamedTuple):
    records: pl.DataFrame
    features: list[str]
    trusted: Mask  # (records,) never all false
    spans: Ints  # (records,) the stretch of time that each falls in

    @property
    def flows(self) -> bool:
        return "src_ip" in self.records

    def points(self) -> tuple[Encoder, Floats]:
        """The records, under an encoding drawn from them all."""
        encoder = Encoder(self.records.select(self.features), self.flows)
        return encoder, encoder.encode(self.records)

    def trusting(self, trusted: Mask) -> "Baseline":
        """A model needs something to learn from, so an empty choice changes nothing."""
        return self._replace(trusted=trusted) if trusted.any() else self


def given(records: pl.DataFrame, features: list[str]) -> Baseline:
    """The user vouches for all of these."""
    kept = [name for name in features if _describes(records[name])] or features
    whole = Baseline(records, kept, np.ones(len(records), bool), np.zeros(len(records), np.int64))
    clock = records[CLOCK].to_numpy()
    if clock[0] == clock[-1]:
        clock = screening.clock_of_changes(whole.points()[1])
    return whole._replace(spans=screening.spans_of(clock))


def screened(records: pl.DataFrame, features: list[str]) -> Baseline:
    """Nobody vouches for these, so they vouch for each other."""
    normal = given(records, features)
    if normal.flows and (ordinary := ordinary_values(records)):
        # A network's traffic changes by the hour, so being unlike other times is not enough.
        signs = records.select(*ordinary)
        steady = screening.is_steady(Encoder(signs, flows=True).encode(signs), normal.spans)
        burst = screening.is_private_burst(_unstretched(normal), normal.spans, records["src_ip"])
        calm = within(records, ordinary) | (steady & may_be_trusted(records))
        return normal.trusting(calm & ~burst)
    return normal.trusting(screening.is_ordinary(_unstretched(normal), normal.spans))


def _unstretched(normal: Baseline) -> Floats:
    """The points, under an encoding whose ranges are those of a typical span. A burst then lies
    outside them, where it would otherwise have set them."""
    table = normal.records.select(normal.features)
    numbers = table.select(pl.col(pl.Float64).fill_null(0))
    spans = numbers.group_by(pl.Series("", normal.spans))
    lows, highs = spans.min().quantile(0.5, "higher"), spans.max().quantile(0.5, "lower")
    clipped = (column.clip(lows[column.name][0], highs[column.name][0]) for column in numbers)
    return Encoder(table.with_columns(clipped), normal.flows).encode(table)


def without_condemned(normal: Baseline, verdicts: Sequence[Verdict]) -> Baseline:
    if not verdicts:
        return normal
    encoder, points = normal.points()
    condemned = Constraints(verdicts, encoder).condemned(normal.records, points)
    return normal.trusting(normal.trusted & ~condemned)


def ordinary_values(records: pl.DataFrame) -> dict[str, float]:
    return {name: sign.ordinary for name, sign in SIGNS.items() if name in records}


def within(records: pl.DataFrame, ceilings: dict[str, float]) -> Mask:
    inside = np.ones(len(records), bool)
    for name, ceiling in ceilings.items():
        inside &= records[name].to_numpy() <= ceiling
    return inside


def may_be_trusted(records: pl.DataFrame) -> Mask:
    """Knocking on many closed doors is never normal, however long or steadily it goes on."""
    doors = [name for name in ("dead_ends", "probers") if name in records]
    return within(records, {name: SIGNS[name].ordinary for name in doors})


def _describes(column: pl.Series) -> bool:
    """False if the column has no value, or if its values give away an identifier that its name did
    not: addresses, text that seldom repeats, or a number that only rises, as counters do."""
    values = column.drop_nulls()
    if column.name in SIGNS or column.name in FLOW_SCHEMA or values.is_empty():
        return not values.is_empty()
    varied = len(values) >= _FEWEST_TO_TELL and 2 * values.n_unique() > len(values)
    if column.dtype == pl.String:
        return not (varied or values.str.contains(_ADDRESS).all())
    return not (varied and values.is_sorted())
