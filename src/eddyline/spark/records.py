"""A Spark DataFrame as records that no detector can refuse, with a reason beside the malformed."""

import math
from collections.abc import Collection, Iterator

import polars as pl
from pyspark.sql import Column, DataFrame, functions, types

from eddyline.detect.context import FEATURES
from eddyline.errors import InputError
from eddyline.flow import FLOW_SCHEMA, is_identifier, is_label
from eddyline.formats.layouts import REQUIRED
from eddyline.spark.sensor import FAULT, KEY

_NUMBERS = (types.NumericType, types.BooleanType)
_TIMES = (types.TimestampType, types.TimestampNTZType, types.DateType)

Faults = Iterator[tuple[Column, str]]


def records_of(frame: DataFrame, key: str, ignore: Collection[str]) -> tuple[DataFrame, pl.Schema]:
    """The records, and their schema for Polars: `KEY`, ts, uid, the other columns, and `FAULT`.

    Spark's columns are named by position, since some of its methods read a dot as a path. Numbers
    are all doubles, which is what pandas makes of an integer column as soon as it has a gap.
    """
    for name in (key, "ts", *sorted(set(ignore) - set(FEATURES))):
        if name not in frame.columns:
            raise InputError(f"no column {name!r}; found {', '.join(frame.columns)}")
    placed = _by_position(frame)
    given = dict(zip(frame.columns, placed.schema, strict=True))
    columns = {KEY: _text(placed[given[key].name]), "ts": _null(), "uid": _null()}
    numbers, faults = set(), [(columns[KEY].isNull(), f"{key} is missing")]
    for name, field in given.items():
        cells, kind = placed[field.name], field.dataType
        if name in ignore and name != "ts":
            columns[name] = _text(cells)
        elif name not in FLOW_SCHEMA and (name == key or is_label(name) or is_identifier(name)):
            continue
        elif FLOW_SCHEMA[name].is_numeric() if name in FLOW_SCHEMA else isinstance(kind, _NUMBERS):
            numbers.add(name)
            columns[name] = _seconds(cells, kind) if name == "ts" else cells.try_cast("double")
            faults += _number_faults(name, cells, columns[name])
        elif name in FLOW_SCHEMA or isinstance(kind, types.StringType):
            columns[name] = _text(cells)
        if name == "ts" or (name in REQUIRED and name not in ignore):
            faults.append((cells.isNull(), f"{name} is missing"))
    columns[FAULT] = functions.coalesce(*(functions.when(*fault) for fault in faults))
    schema = pl.Schema({name: pl.Float64 if name in numbers else pl.String for name in columns})
    return _by_position(placed.select(*columns.values())), schema


def _by_position(frame: DataFrame) -> DataFrame:
    return frame.toDF(*(f"c{position}" for position in range(len(frame.columns))))


def _null() -> Column:
    return functions.lit(None).cast("string")


def _text(cells: Column) -> Column:
    """Spark lets any bytes into a string, and Arrow does not."""
    return functions.make_valid_utf8(cells.cast("string"))


def _seconds(cells: Column, kind: types.DataType) -> Column:
    number, moment = cells.try_cast("double"), cells.try_cast("timestamp").cast("double")
    if isinstance(kind, types.StringType):
        return functions.coalesce(number, moment)
    return moment if isinstance(kind, _TIMES) else number


def _number_faults(name: str, cells: Column, values: Column) -> Faults:
    yield cells.isNotNull() & values.isNull(), f"{name} cannot be read"
    yield functions.abs(values) >= math.inf, f"{name} is not finite"  # in Spark, NaN is the largest
    if name in FLOW_SCHEMA:
        yield values < 0, f"{name} is negative"
