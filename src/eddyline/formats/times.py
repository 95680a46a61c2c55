"""From the many spellings of a moment to seconds since the epoch. No zone means UTC."""

import re
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
import polars as pl

from eddyline.errors import InputError
from eddyline.flow import ticks_a_second
from eddyline.formats.ledger import printable
from eddyline.formats.values import NUMBER, Kind, all_within, matching, only, within

_LAST = 9_999_999_999  # the year 2286
_CLOCKS = ["%H:%M:%S%.f", "%H:%M:%S%.f%#z", "%I:%M:%S%.f %p", "%H:%M", "%I:%M %p"]
_NAMED_MONTHS = ["%d %b %Y", "%b %d %Y", "%d-%b-%Y", "%a %d %b %Y"]
_FIX = 'state its layout under [columns], as in ts_format = "%d/%m/%Y %H:%M:%S"'
_YEAR_FIRST = re.compile(
    r"\d{4}(?P<dash>[-/])\d\d(?P=dash)\d\d(?P<gap>[T ])\d\d:\d\d:\d\d(?P<fraction>\.(\d{3}){1,3})?"
    r"(?P<zone>Z|(?P<sign>[-+])(?P<hours>[01]\d):?(?P<minutes>[0-5]\d))?",
    re.ASCII,
)


def _seconds(ticks: pl.Series, per_second: int | np.ndarray) -> pl.Series:
    # NumPy's division rounds correctly, so every spelling of a moment gives the same float.
    seconds = pl.Series(ticks.to_numpy() / per_second, nan_to_null=True)
    return within(seconds, 0, _LAST)


def _epoch(cells: pl.Series) -> pl.Series:
    ticks = NUMBER.usual(cells)
    if all_within(ticks, 0, _LAST):
        return ticks
    return _seconds(ticks, ticks_a_second(ticks.to_numpy()))


def _parse(cells: pl.Series, layouts: Iterable[str]) -> pl.Series:
    seconds = pl.repeat(None, len(cells), dtype=pl.Float64, eager=True)
    for layout in layouts:
        if seconds.null_count() > cells.null_count():
            moments = cells.cast(pl.String).str.to_datetime(layout, time_unit="us", strict=False)
            seconds = seconds.fill_null(_seconds(moments.to_physical(), 10**6))
    return seconds


def _like_the_first(cells: pl.Series) -> pl.Series:
    """Polars is ten times faster on a layout of fixed width with its zone as a literal."""
    first = cells[cells.is_not_null().arg_max() or 0] if len(cells) else None
    if not (match := _YEAR_FIRST.fullmatch(str(first))):
        return _epoch(cells)
    dash, gap, fraction, zone, sign, hours, minutes = match.groupdict("").values()
    layout = f"%Y{dash}%m{dash}%d{gap}%H:%M:%S" + (fraction and f".%{len(fraction) - 1}f") + zone
    cells = only(cells, cells.str.len_bytes() == len(match[0]))
    local = cells.str.to_datetime(layout, time_unit="us", strict=False, cache=False)
    offset = 60 * (60 * int(sign + hours) + int(sign + minutes)) if sign else 0
    return _seconds(local.to_physical() - offset * 10**6, 10**6)


def _with_clocks(*dates: str) -> list[str]:
    return [f"{date} {clock}" for date in dates for clock in _CLOCKS] + list(dates)


def _any_spelling(cells: pl.Series, day_first: bool = False) -> pl.Series:
    """A date that reads two ways stops the run."""
    text = cells.unique()
    tidy = text.str.replace(r"([0-9])T([0-9])", "$1 $2").str.replace(r" ?(UTC|GMT)$", "")
    tidy = tidy.str.replace_all(", ", " ", literal=True).str.replace(r"([ap])\. ?m\.$", "${1}m")
    tidy = tidy.str.replace(r"^([0-9]{1,2})-([0-9]{1,2})-([0-9]{4})", "$1/$2/$3")

    def parse(shape: str, *dates: str) -> pl.Series:
        return _parse(matching(tidy, shape), _with_clocks(*dates))

    slashed = r"^[0-9]{1,2}/[0-9]{1,2}/[0-9]{4}"
    european = parse(slashed, "%d/%m/%Y")
    american = european if day_first else parse(slashed, "%m/%d/%Y")
    if len(unclear := text.filter(european != american)):
        first = printable(unclear.min(), 40)
        raise InputError(f"the time '{first}' could be day or month first; {_FIX}")
    readings = [
        *(_epoch(text), european, american),
        parse(r"^[0-9]{4}[-/]", "%Y-%m-%d", "%Y/%m/%d"),
        parse(r"^[0-9]{1,2}\.[0-9]{1,2}\.[0-9]{4}", "%d.%m.%Y"),
        parse(r"[A-Za-z]{3}.*[0-9]{4}", *_NAMED_MONTHS),
    ]
    return cells.replace_strict(text, pl.select(pl.coalesce(readings)).to_series())


def laid_out(layout: str) -> Kind:
    """Times in one strftime layout."""
    layout = layout.replace(".%f", "%.f")  # Python's spelling of a fraction, in chrono's

    usual = partial(_parse, layouts=[layout])
    try:
        usual(pl.Series([""]))
    except pl.exceptions.PolarsError as error:
        raise InputError(f"ts_format '{printable(layout)}' is not a strftime layout") from error
    return Kind(f"a time like {layout}", usual)


def _padded(cells: pl.Series) -> pl.Series:
    cells = cells.cast(pl.String).str.replace(r"\.([0-9]{2})$", ".0$1")
    return _like_the_first(cells.str.replace(r"\.([0-9])$", ".00$1"))


def _no_day_number(reader: Callable[[pl.Series], pl.Series], cells: pl.Series) -> pl.Series:
    """A spreadsheet counts days from 1900, and 45355.5 would pass for a moment in 1970."""
    seconds = reader(cells)
    if all_within(seconds, 1e5, _LAST):
        return seconds
    return only(seconds, ~cells.cast(pl.String).str.contains(r"^ *[0-9]{5}\.[0-9]*[1-9]"))


def _never_in_seconds(*readers: Callable[[pl.Series], pl.Series]) -> Kind:
    """For a tool that writes dates or whole ticks."""
    usual, unusual = (partial(_no_day_number, reader) for reader in readers)
    return Kind("a time", usual, unusual)


TIME = Kind("a time", _like_the_first, _any_spelling, pl.Float64)
NFDUMP_TIME = _never_in_seconds(_like_the_first, _any_spelling)
UNPADDED_TIME = Kind("a time", _padded, _any_spelling)  # nfdump 1.6 writes 2 ms as ".2"
DAY_FIRST_TIME = _never_in_seconds(
    partial(_parse, layouts=["%d/%m/%Y %I:%M:%S %p"]),
    partial(_any_spelling, day_first=True),
)
