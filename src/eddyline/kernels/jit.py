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
from numba.core.runtime.nrt import rtsys
from numba.extending import register_jitable

_Function = TypeVar("_Function", bound=Callable[..., Any])

_OPTIONS: Any = {"error_model": "numpy", "no_cfunc_wrapper": True}  # no kernel is called from C
_IMPORT = re.compile(r"^from (\w[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def jit(function: _Function) -> _Function:
    """Compile a kernel that Python calls: lazily, once per machine, and free of the GIL."""
    kernel: Any = numba.njit(nogil=True, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # no writable cache folder: compile in each process
        kernel._cache = _ImportAwareCache(function)
    return cast(_Function, kernel)


def step(function: _Function) -> _Function:
    """Compile a step of a kernel. It may not allocate or return an array; in exchange it counts
    no references, so handing it a named tuple of arrays costs nothing."""
    register: Any = register_jitable
    return cast(_Function, register(_nrt=False, forceinline=True, **_OPTIONS)(function))


class _ImportAwareCache(FunctionCache):
    """Numba's own cache goes stale only when the kernel's file changes, and so keeps running old
    steps from other files. This one goes stale with any project file that the kernel imports."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)  # type: ignore[no-untyped-call]
        stamp = _fingerprint(function.__module__, Path(function.__code__.co_filename))
        # The version is compared before the index is unpickled, whose classes may have gone.
        self._cache_file._version += f" {stamp}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own first imports all that a compilation would need, which slows each start."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)  # type: ignore[no-untyped-call]


@functools.cache
def _fingerprint(module: str, file: Path) -> str:
    root = file.parents[module.count(".")]
    sources = {file: None}
    waiting = [file]
    while waiting:
        new = [other for other in _imported(waiting.pop(), root) if other not in sources]
        sources |= dict.fromkeys(new)
        waiting += new
    return hashlib.sha256("".join(map(_text, sources)).encode()).hexdigest()


@functools.cache
def _imported(source: Path, root: Path) -> list[Path]:
    """The files of its own package that `source` takes names from."""
    package, files = source.relative_to(root).parts[0], []
    for module, names in _IMPORT.findall(_text(source)):
        if module.split(".")[0] == package:
            path = root.joinpath(*module.split("."))
            inner = ["__init__", *re.findall(r"\w+", names)] if path.is_dir() else []
            files += [path.with_suffix(".py"), *(path / f"{name}.py" for name in inner)]
    return [file for file in files if file.is_file()]


@functools.cache
def _text(source: Path) -> str:
    return source.read_text(encoding="utf-8")
