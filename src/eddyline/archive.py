"""Saving and loading without pickle.

An archive is a NumPy ``.npz`` file: the arrays, and one JSON manifest that says how they nest.
Loading builds plain data and classes marked `storable`, and never runs code from the file.

Damage is refused, as is an array of another shape or type than was saved. A file forged to be
consistent is not: kernels index by what it holds, unchecked. So a saved model is trusted input.
"""

import json
import os
import tempfile
import tokenize
import zipfile
import zlib
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import IO, Any, Self, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from eddyline.errors import InputError

VERSION = 1

_Class = TypeVar("_Class", bound=type)
_CLASSES: dict[str, type] = {}
_NAMES: dict[type, str] = {}
_SIGNS_OF_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),  # in the zip file
    *(SyntaxError, tokenize.TokenError),  # in an array's header
    *(AttributeError, LookupError, OverflowError, TypeError, ValueError),  # in the manifest
    *(pl.exceptions.PolarsError, pl.exceptions.PanicException),  # in a frame
)


def storable(name: str) -> Callable[[_Class], _Class]:
    """Let a class or a named tuple be archived. The name and the fields are the stored format."""

    def register(cls: _Class) -> _Class:
        _CLASSES[name], _NAMES[cls] = cls, name
        return cls

    return register


class Archivable:
    """Gives a `storable` class `save` and `load`."""

    def __getstate__(self) -> dict[str, Any]:
        """Cached properties follow from the rest, so they are neither saved nor copied."""
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole state to `path`. A crash leaves the old file or the new, never a mix."""
        with tempfile.TemporaryDirectory(dir=Path(path).parent) as folder:
            draft = Path(folder, "draft")
            with draft.open("wb") as file:
                write(self, file)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `save` wrote. It continues exactly as the original would have."""
        with Path(path).open("rb") as file:
            value = read(file)
        if not isinstance(value, cls):
            raise InputError(f"{path} holds a {type(value).__name__}, not a {cls.__name__}")
        return value


def write(value: object, file: IO[bytes]) -> None:
    arrays: dict[str, Any] = {}
    manifest = json.dumps({"version": VERSION, "value": _flatten(value, arrays)})
    np.savez(file, allow_pickle=False, manifest=np.frombuffer(manifest.encode(), "u1"), **arrays)


def read(file: IO[bytes]) -> object:
    try:
        with np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            # NumPy trusts an array's header before the checksum is seen, so check them all first.
            if arrays.zip and (name := arrays.zip.testzip()):
                raise ValueError(f"{name} fails its checksum")
            manifest = json.loads(arrays["manifest"].tobytes())
            if (version := manifest["version"]) <= VERSION:
                return _rebuild(manifest["value"], arrays)
    except _SIGNS_OF_DAMAGE as error:
        raise InputError(f"not a saved Eddyline model, or a damaged one ({error})") from error
    except MemoryError as error:
        raise InputError(f"a damaged model, or one too large for this machine ({error})") from error
    raise InputError(f"saved by a newer Eddyline, in format {version}; this one reads {VERSION}")


def _flatten(value: Any, arrays: dict[str, NDArray[Any]]) -> Any:
    """`value` as JSON, in which every object is tagged by its first key."""

    def each(values: Any) -> list[Any]:
        return [_flatten(item, arrays) for item in values]

    if type(value) in _NAMES:
        fields = value._asdict() if hasattr(value, "_asdict") else value.__getstate__() or {}
        flat = dict(zip(fields, each(fields.values()), strict=True))
        return {"class": _NAMES[type(value)], "fields": flat}
    match value:
        case np.generic():
            return value.item()
        case None | int() | float() | str():
            return value
        case list():
            return each(value)
        case tuple() if type(value) is tuple:
            return {"tuple": each(value)}
        case dict():
            return {"keys": each(value), "values": each(value.values())}
        case np.random.Generator(bit_generator=np.random.PCG64() as bits):
            return {"generator": bits.state}
        case pl.DataFrame():
            return {
                "frame": _flatten(np.frombuffer(value.write_ipc(None).getvalue(), "u1"), arrays)
            }
        case np.ndarray() if value.dtype == object:
            return {"objects": each(value)}
        case np.ndarray():
            arrays[key := str(len(arrays))] = value
            return {"array": key, "form": _form(value)}
    raise TypeError(f"a {type(value).__name__} cannot be saved")


def _rebuild(node: Any, arrays: Any) -> Any:
    def each(nodes: Any) -> list[Any]:
        return [_rebuild(item, arrays) for item in nodes]

    match node:
        case list():
            return each(node)
        case {"class": name, "fields": dict() as flat}:
            return _instance(_CLASSES[name], dict(zip(flat, each(flat.values()), strict=True)))
        case {"tuple": items}:
            return tuple(each(items))
        case {"keys": keys, "values": values}:
            return dict(zip(each(keys), each(values), strict=True))
        case {"generator": state}:
            generator = np.random.default_rng()
            generator.bit_generator.state = state
            return generator
        case {"frame": stored}:
            return pl.read_ipc(_rebuild(stored, arrays).tobytes())
        case {"objects": items}:
            return np.array(each(items), dtype=object)
        case {"array": key, "form": form}:
            if _form(array := arrays[key]) != form:
                raise ValueError(f"array {key} was saved as {form}, and is now {_form(array)}")
            return array
        case dict():
            raise ValueError(f"unknown entry {list(node)[:3]}")
    return node


def _form(array: NDArray[Any]) -> list[object]:
    return [array.dtype.str, *array.shape]


def _instance(cls: Any, fields: dict[str, Any]) -> Any:
    if issubclass(cls, tuple):
        return cls(**fields)
    instance = cls.__new__(cls)
    vars(instance).update(fields)
    return instance
