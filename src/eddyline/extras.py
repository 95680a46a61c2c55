"""Libraries that only some users install."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from eddyline.errors import InputError


class MissingExtraError(InputError, ModuleNotFoundError):
    """A command reports it, and a program can catch it as it would any failed import."""


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Around the imports of an extra's libraries."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise missing(extra) from error


def missing(extra: str) -> MissingExtraError:
    """The command names the libraries, so it works however Eddyline itself was installed."""
    from importlib import metadata

    requirements = (line.partition("; ") for line in metadata.requires("eddyline") or [])
    wanted = [library for library, _, marker in requirements if marker == f"extra == '{extra}'"]
    command = shlex.join([sys.executable, "-m", "pip", "install", *wanted])
    return MissingExtraError(f"this needs the {extra} extra; to install it, run: {command}")
