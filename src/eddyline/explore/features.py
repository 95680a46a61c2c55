"""From a table to points between which distance means something."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
import polars.selectors as cs

from eddyline.cluster.base import LARGEST_VALUE
from eddyline.errors import InputError
from eddyline.flow import is_identifier, is_label
from eddyline.kernels.arrays import Floats

_ALIKE = 10  # columns whose ranges are within this factor are taken to share a unit
_LONG_TAIL = 50  # a column's range over that of its middle 80%
_CATEGORIES = 12  # values of a category that get an axis each; the rest share one


class Features(NamedTuple):
    table: pl.DataFrame  # numbers and categories, with no gaps
    scaled: bool  # whether `points` divides each number by its column's range
    notes: list[str]  # what was done to the input, for the user

    def points(self) -> Floats:
        """Two categories are as far apart as the ends of a scaled column."""
        axes: list[Floats] = []
        for column in self.table:
            if column.dtype == pl.String:
                axes += [hot / math.sqrt(2) for hot in _one_hot(column)]
            else:
                values = column.to_numpy()
                axes.append(values / np.ptp(values) if self.scaled else values)
        return np.column_stack(axes)


def prepare(table: pl.DataFrame, ignore: Sequence[str], scale: bool | None) -> Features:
    """With `scale=None`, columns are scaled only if they seem to be in different units."""
    for name in ignore:
        if name not in table.columns:
            raise InputError(f"no column '{name}' to ignore; found {', '.join(table.columns)}")
    table = table.drop(ignore).with_columns(cs.numeric().cast(pl.Float64).fill_nan(None))
    table = table.with_columns((~cs.numeric()).cast(pl.String).fill_null(""))
    notes = []
    for kind, test in _NOT_FEATURES.items():
        if names := [column.name for column in table if test(column)]:
            notes.append(f"left out as {kind}: {_some(names)}")
            table = table.drop(names)
    if not table.width:
        raise InputError("; ".join(["no column is left to cluster by", *notes]))

    if categories := table.select(cs.string()).columns:
        notes.append(f"taken as categories: {_some(categories)}")
    numbers = table.select(cs.numeric())
    for column in numbers:
        if (beyond := column.abs() > LARGEST_VALUE).any():
            row = beyond.arg_true()[0]
            raise InputError(f"{column.name} is {column[row]} in row {row}, which is too large")
    if gaps := [column.name for column in numbers if column.has_nulls()]:
        notes.append(f"missing numbers taken as the median: {_some(gaps)}")
        table = table.with_columns(cs.by_name(gaps).fill_null(cs.by_name(gaps).median()))

    if scale is None:
        ranges = [np.ptp(column.drop_nulls().to_numpy()) for column in numbers]
        scale = bool(categories or max(ranges) > _ALIKE * min(ranges))
    if scale:
        notes.append("each column is scaled to a range of 1, so distances are too; see --no-scale")
        table = pl.DataFrame([_tamed(column) for column in table])
    return Features(table, scale, notes)


def _names_rows(column: pl.Series) -> bool:
    unique = column.dtype == pl.String and column.n_unique() > max(len(column) / 2, _CATEGORIES)
    return unique or is_identifier(column.name)


_NOT_FEATURES: dict[str, Callable[[pl.Series], bool]] = {
    "labels": lambda column: is_label(column.name),
    "identifiers": _names_rows,
    "constant": lambda column: column.drop_nulls().n_unique() < 2,
}


def _tamed(column: pl.Series) -> pl.Series:
    """A long tail would squeeze all other values into one spot of the range."""
    if column.dtype == pl.String:
        return column
    values = column.to_numpy()
    if np.ptp(values) <= max(_LONG_TAIL * np.ptp(np.quantile(values, [0.1, 0.9])), 1):
        return column
    logs = np.sign(values) * np.log1p(np.abs(values))
    return pl.Series(f"log1p({column.name})", logs) if np.ptp(logs) else column


def _one_hot(column: pl.Series) -> list[Floats]:
    counts = column.rename("value").value_counts().sort("count", "value", descending=True)
    common = counts["value"][:_CATEGORIES].to_list()
    rare = [~column.is_in(common)] if len(counts) > _CATEGORIES else []
    return [hot.cast(pl.Float64).to_numpy() for hot in [*(column == v for v in common), *rare]]


def _some(names: list[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8:,} more" if len(names) > 8 else "")
