"""Checks of a clusterer's parameters, cheap enough to run on every batch.

With `optional`, None passes too.
"""

import math

import numpy as np

from eddyline.cluster.base import LARGEST_VALUE

_WHOLE = int, np.integer
_REAL = int, float, np.integer, np.floating
_ABOVE_ZERO = math.ulp(0)


def require_count(
    name: str, value: object, *, least: int = 1, most: int = 2**31, optional: bool = False
) -> None:
    if not (optional if value is None else isinstance(value, _WHOLE) and least <= value <= most):
        raise ValueError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")


def require_number(
    name: str,
    value: object,
    *,
    least: float = _ABOVE_ZERO,
    most: float = LARGEST_VALUE,
    optional: bool = False,
) -> None:
    if value is None and optional:
        return
    if not (isinstance(value, _REAL) and least <= float(value) <= most):
        lower = "above 0" if least == _ABOVE_ZERO else f"at least {least:g}"
        raise ValueError(f"{name} must be {lower} and at most {most:g}, not {value!r}.")


def require_choice(name: str, value: object, *choices: str) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}.")
