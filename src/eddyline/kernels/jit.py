"""The two decorators that all compiled code uses."""

import contextlib
import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

_Function = TypeVar("_Function", bound=Callable[..., Any])

_IMPORT = re.compile(r"^from (\w[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def jit(function: _Function) -> _Function:
    """Compile a kernel that Python calls: lazily, once per machine, and free of the GIL."""
    kernel: Any = numba.njit(nogil=True, error_model="numpy")(function)
    with contextlib.suppress(RuntimeError):  # no writable cache folder: compile in each process
        kernel._cache = _ImportAwareCache(function)
    return cast(_Function, kernel)


def step(function: _Function) -> _Function:
    """Compile a step of a kernel. It may not allocate or return an array; in exchange it counts
    no references, so handing it a named tuple of arrays costs nothing."""
    register: Any = register_jitable
    return cast(_Function, register(_nrt=False, error_model="numpy", forceinline=True)(function))


class _ImportAwareCache(FunctionCache):
    """Numba's own cache goes stale only when the kernel's file changes, and so keeps running old
    steps from other files. This one goes stale with any project file that the kernel imports."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)  # type: ignore[no-untyped-call]
        stamp = _fingerprint(function.__module__, Path(function.__code__.co_filename))
        self._cache_file._source_stamp = stamp


@functools.cache
def _fingerprint(module: str, file: Path) -> str:
    root = file.parents[module.count(".")]
    sources = [file]
    for source in sources:
        sources += [other for other in _imported(source, root) if other not in sources]
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()


@functools.cache
def _imported(source: Path, root: Path) -> list[Path]:
    """The files under `root` that `source` takes names from."""
    files = []
    for module, names in _IMPORT.findall(source.read_text(encoding="utf-8")):
        path = root.joinpath(*module.split("."))
        files += [path.with_suffix(".py"), path / "__init__.py"]
        files += [path / f"{name}.py" for name in re.findall(r"\w+", names)]
    package = root / source.relative_to(root).parts[0]
    return [file for file in files if file.is_relative_to(package) and file.is_file()]
