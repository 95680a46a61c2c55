"""Libraries that only some users install."""

import importlib
from typing import Any

from eddyline.errors import InputError


def import_extra(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f'this needs the {extra} extra; in Eddyline\'s checkout, run: pip install ".[{extra}]"'
        ) from error
