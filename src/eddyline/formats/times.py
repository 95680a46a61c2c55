"""From the many spellings of a moment to seconds since the epoch. No zone means UTC."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import polars as pl

from eddyline.errors import InputError
from eddyline.formats.ledger import printable
from eddyline.formats.values import Kind, only

_LAST = 1e10  # the year 2286
_CLOCKS = ["%H:%M:%S%.f", "%H:%M:%S%.f%#z", "%I:%M:%S%.f %p", "%H:%M", "%I:%M %p"]
_NAMED_MONTHS = ["%d %b %Y", "%b %d %Y", "%d-%b-%Y", "%a %d %b %Y"]
_FIX = 'state its layout in [columns], as in ts_format = "%d/%m/%Y %H:%M:%S"'


def _seconds(ticks: pl.Series, per_second: int | np.ndarray) -> pl.Series:
    # NumPy's division rounds correctly, so every spelling of a moment gives the same float.
    seconds = pl.Series(ticks.to_numpy() / per_second, nan_to_null=True)
    return only(seconds, (seconds >= 0) & (seconds < _LAST))


def _epoch(cells: pl.Series) -> pl.Series:
    """Seconds, or milli-, micro- or nanoseconds: for any date after 1973 the size tells."""
    ticks = cells.cast(pl.Float64, strict=False)
    if ((ticks >= 0) & (ticks < _LAST)).all():
        return ticks
    return _seconds(ticks, 1000 ** np.digitize(ticks.to_numpy(), [1e11, 1e14, 1e17]))


def _parse(cells: pl.Series, layouts: Iterable[str]) -> pl.Series:
    seconds = pl.repeat(None, len(cells), dtype=pl.Float64, eager=True)
    for layout in layouts:
        if seconds.has_nulls():
            moments = cells.str.to_datetime(layout, time_unit="us", strict=False, cache=False)
            seconds = seconds.fill_null(_seconds(moments.to_physical(), 10**6))
    return seconds


def _with_clocks(*dates: str) -> list[str]:
    return [f"{date} {clock}" for date in dates for clock in _CLOCKS] + list(dates)


def _written(cells: pl.Series, day_first: bool = False) -> pl.Series:
    """Dates in words and figures. One that reads two ways stops the run."""
    iso = ["%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d %H:%M:%S%.f"]
    year_first = cells.str.contains(r"^[0-9]{4}[-/]")
    if year_first.all():
        seconds = _parse(cells, [*iso, "%Y/%m/%d %H:%M:%S%.f"])
        if not seconds.has_nulls():
            return seconds

    cells = cells.str.replace(r"([0-9])T([0-9])", "$1 $2").str.replace(r" ?(UTC|GMT)$", "")
    cells = cells.str.replace_all(", ", " ", literal=True)
    seconds = _parse(only(cells, year_first), _with_clocks("%Y-%m-%d", "%Y/%m/%d"))
    cells = only(cells, ~year_first)
    seconds = seconds.fill_null(_parse(cells, _with_clocks("%d.%m.%Y", *_NAMED_MONTHS)))
    slashed = cells.str.replace(r"^([0-9]{1,2})-([0-9]{1,2})-", "$1/$2/")
    european = _parse(slashed, _with_clocks("%d/%m/%Y"))
    american = european if day_first else _parse(slashed, _with_clocks("%m/%d/%Y"))
    _refuse(cells.filter(european != american), f"could be day or month first; {_FIX}")
    _refuse(
        cells.filter(cells.str.contains(r"^([0-9]{2}/[0-9]{2}\.)?[0-9]{2}:[0-9]{2}:[0-9.]+$")),
        "has no year; write the log with full dates or epoch seconds (for Argus, ra -u)",
    )
    return seconds.fill_null(european).fill_null(american)


def _refuse(cells: pl.Series, why: str) -> None:
    if len(cells):
        raise InputError(f"the time '{printable(cells[0], 40)}' {why}")


def laid_out(layout: str) -> Kind:
    """Times in one strftime layout."""
    layout = layout.replace(".%f", "%.f")  # Python's spelling of a fraction, in chrono's

    def usual(cells: pl.Series) -> pl.Series:
        return _parse(cells.cast(pl.String), [layout])

    try:
        usual(pl.Series([""]))
    except pl.exceptions.PolarsError as error:
        raise InputError(f"ts_format '{printable(layout)}' is not a strftime layout") from error
    return Kind(f"a time like {layout}", usual)


def _unpadded(cells: pl.Series) -> pl.Series:
    cells = cells.str.replace(r"\.([0-9]{1,2})$", ".00$1")
    return _written(cells.str.replace(r"\.0([0-9]{3})$", ".$1"))


TIME = Kind("a time", _epoch, _written)
DAY_FIRST_TIME = Kind("a time", _epoch, partial(_written, day_first=True))
UNPADDED_TIME = Kind("a time", _epoch, _unpadded)  # nfdump 1.6 writes 2 ms as ".2"
