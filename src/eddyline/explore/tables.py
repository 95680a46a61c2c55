"""One file as one table: what `eddyline.formats` reads, and the forms in which arrays are kept."""

import warnings
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.io import arff

from eddyline.errors import InputError
from eddyline.formats import FlowReader, Ledger

_SIGNS_OF_DAMAGE = (ValueError, IndexError, EOFError, StopIteration, zipfile.BadZipFile)


def read_table(path: Path) -> tuple[pl.DataFrame, Ledger]:
    """The records, and an account of the lines that were left out."""
    if read := {".arff": _arff, ".npy": _numpy, ".npz": _numpy}.get(path.suffix.lower()):
        try:
            table = read(path)
        except (*_SIGNS_OF_DAMAGE, NotImplementedError, arff.ArffError) as error:
            raise InputError(f"{path}: {str(error) or f'is not a {path.suffix} file'}") from error
    else:
        reader = FlowReader(path)
        try:
            return pl.concat(reader, how="diagonal"), reader.ledger
        except InputError:
            if (spaced := _spaced_numbers(path)) is None:
                raise
            table = spaced
    if table.is_empty():
        raise InputError(f"{path}: holds no values")
    return table, Ledger(records=len(table))


def _arff(path: Path) -> pl.DataFrame:
    with path.open(encoding="utf-8-sig") as file:
        rows, header = arff.loadarff(file)
    columns = {name: rows[name] for name in header.names()}
    return pl.DataFrame(
        {
            name: values.astype(str if values.dtype.kind == "S" else np.float64)
            for name, values in columns.items()
        }
    )


def _numpy(path: Path) -> pl.DataFrame:
    with path.open("rb") as file:
        stored = np.load(file, allow_pickle=False)
        if isinstance(stored, np.ndarray):
            return _numbered(stored)
        if "X" not in stored and len(stored) != 1:
            raise ValueError(f"has no array named X; found {', '.join(stored)}")
        table = _numbered(stored["X" if "X" in stored else stored.files[0]])
        if "X" in stored and "y" in stored and stored["y"].shape == (len(table),):
            return table.with_columns(label=pl.Series(stored["y"].astype(str)))
        return table


def _spaced_numbers(path: Path) -> pl.DataFrame | None:
    """What `numpy.savetxt` writes."""
    strictly = warnings.catch_warnings(action="error", category=UserWarning)  # of an empty file
    with strictly, suppress(ValueError, OSError, EOFError, UserWarning):
        if path.is_file():
            return _numbered(np.loadtxt(path, ndmin=2))
    return None


def _numbered(array: NDArray[Any]) -> pl.DataFrame:
    if array.ndim not in (1, 2) or array.dtype.kind not in "biuf":
        raise ValueError(f"holds {array.dtype} of shape {array.shape}, not rows of real numbers")
    columns = np.atleast_2d(array.T).astype(np.float64)
    return pl.DataFrame({f"column_{place}": column for place, column in enumerate(columns, 1)})
