"""Which records, and which of their columns, a model learns normal from."""

from typing import NamedTuple

import numpy as np
import polars as pl

from eddyline.detect import screening
from eddyline.detect.context import CLOCK, SIGNS
from eddyline.detect.encoding import Encoder
from eddyline.kernels.arrays import Ints, Mask

_FEWEST_TO_TELL = 50
_ADDRESS = r"^(\d{1,3}(\.\d{1,3}){3}(:\d+)?|[0-9a-fA-F]{0,4}(:[0-9a-fA-F.]{0,15}){2,7})$"


class Baseline(NamedTuple):
    features: pl.DataFrame
    trusted: Mask  # (records,) never all false
    spans: Ints  # (records,) the stretch of time that each falls in


def given(records: pl.DataFrame, features: list[str]) -> Baseline:
    """The user vouches for all of these."""
    kept = [name for name in features if not _identifies(records[name])]
    table = records.select(kept or features)
    spans = screening.spans_of(Encoder(table).encode(table), records[CLOCK].to_numpy())
    return Baseline(table, np.ones(len(table), bool), spans)


def screened(records: pl.DataFrame, features: list[str]) -> Baseline:
    """Nobody vouches for these, so they vouch for each other."""
    table, everything, spans = given(records, features)
    if any(name in table for name in SIGNS):
        # A network's traffic changes by the hour, and its bursts of attack show in the signs.
        steady = screening.is_steady(Encoder(table).encode(table), spans)
        trusted = within(table, ordinary_values(table)) | (steady & may_be_trusted(table))
    else:
        trusted = everything.copy()
        for _ in range(2):  # the second encoding is no longer stretched by the first strays
            rest = table.filter(trusted)
            trusted[trusted] = screening.is_ordinary(Encoder(rest).encode(rest), spans[trusted])
    return Baseline(table, trusted if trusted.any() else everything, spans)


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


def _identifies(column: pl.Series) -> bool:
    """Whether the values give away an identifier that its name did not: addresses, text that
    seldom repeats, or a number that only rises, as counters and times do."""
    values = column.drop_nulls()
    if column.name in SIGNS or values.is_empty():
        return False
    varied = len(values) >= _FEWEST_TO_TELL and 2 * values.n_unique() > len(values)
    if column.dtype == pl.String:
        return varied or values.str.contains(_ADDRESS).all()
    return varied and values.is_sorted()
