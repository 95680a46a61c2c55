"""From a user's table to records: checked, typed, numbered, and with their context."""

import math
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from eddyline.archive import storable
from eddyline.detect.context import CLOCK, FEATURES, Context
from eddyline.detect.settings import Settings
from eddyline.errors import InputError
from eddyline.flow import FLOW_SCHEMA, is_identifier, is_label, ticks_a_second

# A Polars or pandas frame, an Arrow table, a two-dimensional array, or a list of dicts.
Table = Any

MOST_COLUMNS = 2000
WHO = ("ts", "src_ip", "dst_ip", "uid")  # carried along for incidents, and never features

_POLARS_ERRORS = pl.exceptions.PolarsError, pl.exceptions.PanicException
_TYPES = {"number": pl.Float64, "text": pl.String, "unseen": pl.Null}


@storable("intake")
class Intake:
    """The first batch fixes the columns. One with `ts`, `src_ip` and `dst_ip` is a log of flows."""

    def __init__(self, frame: pl.DataFrame, settings: Settings) -> None:
        flows = {"ts", "src_ip", "dst_ip"} <= set(frame.columns) - set(settings.ignore)
        self.context = Context(settings.home_net) if flows else None
        added = list(FEATURES) if flows else []
        self._unmet = sorted(set(settings.ignore) - {*frame.columns, *added})
        self._added = [name for name in added if name not in settings.ignore]
        self._kinds = {
            name: (_kind(FLOW_SCHEMA[name]) if flows and name in FLOW_SCHEMA else None) or "unseen"
            for name, dtype in frame.schema.items()
            if not (name in settings.ignore or is_label(name) or is_identifier(name))
            and name not in added
            and _kind(dtype)
        }
        if not 0 < len(self.features) <= MOST_COLUMNS:
            raise InputError(
                f"the detector needs 1 to {MOST_COLUMNS:,} columns that are neither labels nor "
                f"identifiers, and found {len(self.features):,} in {_listed(frame.columns)}"
            )
        for name in self._kinds:
            if name.startswith("^") and name.endswith("$"):  # Polars takes it for a pattern
                raise InputError(f"rename or ignore the column {name!r}: no name may be like ^...$")
        self._width = frame.width

    @property
    def features(self) -> list[str]:
        return [*self._kinds, *self._added]

    def require_ignored(self, frame: pl.DataFrame) -> None:
        """A misspelt name would let the column in. The baseline need not have had it."""
        if unknown := [name for name in self._unmet if name not in frame]:
            raise InputError(
                f"cannot ignore {unknown[0]!r}: the columns are {_listed(frame.columns)}"
            )
        self._unmet = []

    def take(self, frame: pl.DataFrame, *, learn: bool = True) -> pl.DataFrame:
        return self.check(frame, learn=learn)(slice(None))

    def check(self, frame: pl.DataFrame, *, learn: bool = True) -> Callable[[slice], pl.DataFrame]:
        """Refuse the frame and change nothing, or return a function to be called on its parts in
        order, which gives their features, `WHO` for flows, and the clock."""
        given = {column.name: column for column in frame.get_columns()}
        if frame.width > self._width and f"column_{self._width}" in given:
            raise InputError(f"the array has {frame.width} columns; earlier ones had {self._width}")
        if missing := [name for name in self._kinds if name not in given]:
            raise InputError(f"the column {missing[0]!r} is missing; earlier records had it")
        kinds = {name: _checked(given[name], known) for name, known in self._kinds.items()}
        if self.context:
            given |= {name: _flow_column(frame, name) for name in WHO}
            frame = pl.DataFrame(list(given.values()))
        if learn:
            self._kinds = kinds
        return lambda part: self._records(frame[part], learn, kinds)

    def _records(self, frame: pl.DataFrame, learn: bool, kinds: dict[str, str]) -> pl.DataFrame:
        own = [_conformed(frame.get_column(name), kind) for name, kind in kinds.items()]
        if self.context is None:
            return pl.DataFrame([*own, pl.Series(CLOCK, np.zeros(len(frame)))])
        context = (self.context.update if learn else self.context.peek)(frame)
        own += map(frame.get_column, WHO[1:])  # the context gives a believable `ts`
        return pl.DataFrame([*own, *map(context.get_column, ["ts", *self._added, CLOCK])])


def as_frame(table: Table) -> pl.DataFrame:
    """In pandas NaN is the mark of a missing value, so it becomes null."""
    if isinstance(table, pl.DataFrame):
        return table
    try:
        if type(table).__module__.startswith("pandas"):
            return pl.DataFrame(pl.from_pandas(table))
        if isinstance(table, str | bytes | os.PathLike):
            raise ValueError("to read a file, call read_flows")
        if isinstance(table, np.ndarray) and table.dtype.names is None:
            if table.ndim != 2:
                raise ValueError(f"an array needs two dimensions, and this has {table.ndim}")
            table = table.tolist() if table.dtype == object else np.asarray(table)
        rows = isinstance(table, np.ndarray | list)
        return pl.DataFrame(table, orient="row" if rows else None, infer_schema_length=None)
    except (TypeError, ValueError, OverflowError, *_POLARS_ERRORS) as error:
        raise InputError(f"the records are not a table: {error}") from error


def _kind(dtype: pl.DataType) -> str | None:
    if dtype.is_numeric() or dtype in (pl.Boolean, pl.Duration):
        return "number"
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        return "text"
    return "unseen" if dtype == pl.Null else None


def _checked(column: pl.Series, known: str) -> str:
    """The kind of a column, which must agree with what is `known` unless it holds nothing."""
    dtype = column.dtype
    if column.null_count() == len(column):
        return known
    kind = _kind(dtype)
    if kind is None or known not in (kind, "unseen"):
        raise InputError(f"the column {column.name!r} holds {dtype}; it held {known} before")
    if dtype.is_float():
        _require_finite(column)
    return kind


def _conformed(column: pl.Series, kind: str) -> pl.Series:
    """A checked column, in the type of its kind."""
    dtype = column.dtype
    if dtype == _TYPES[kind]:
        return column
    if column.null_count() == len(column):
        return pl.Series(column.name, [None] * len(column), _TYPES[kind])
    seconds = dtype == pl.Duration
    return column.dt.total_microseconds() / 1e6 if seconds else column.cast(_TYPES[kind])


def _require_finite(column: pl.Series) -> None:
    if not math.isfinite(column.sum()) and not (sound := column.is_finite()).all():
        row = int((~sound).arg_true()[0])
        raise InputError(
            f"row {row} of this batch has {column[row]} in {column.name!r}: a number must be "
            "finite, or null if it is missing"
        )


def _flow_column(frame: pl.DataFrame, name: str) -> pl.Series:
    if name not in frame:
        return pl.Series(name, dtype=FLOW_SCHEMA[name]).extend_constant(None, len(frame))
    try:
        return _seconds(frame[name]) if name == "ts" else frame[name].cast(FLOW_SCHEMA[name])
    except pl.exceptions.PolarsError as error:
        wanted = "times; parse dates first" if name == "ts" else "text"
        raise InputError(f"the column {name!r} cannot be read as {wanted}") from error


def _seconds(times: pl.Series) -> pl.Series:
    """Epoch seconds, from dates or from ticks of any usual length."""
    if times.dtype in (pl.Datetime, pl.Date):
        return times.dt.epoch("us") / 1e6
    numbers = times.cast(pl.Float64).to_numpy()
    return pl.Series(times.name, numbers / ticks_a_second(numbers))


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names[:50])) + (", ..." if len(names) > 50 else "")
