"""Checks of a clusterer's parameters, cheap enough to run on every batch."""

import numpy as np

from eddyline.cluster.base import LARGEST_VALUE


def require_count(name: str, value: object, most: int = 2**31) -> None:
    if not (isinstance(value, int | np.integer) and 1 <= value <= most):
        raise ValueError(f"{name} must be a whole number from 1 to {most:,}, not {value!r}.")


def require_number(name: str, value: object, most: float = LARGEST_VALUE) -> None:
    if not (isinstance(value, int | float | np.integer | np.floating) and 0 < value <= most):
        raise ValueError(f"{name} must be above 0 and at most {most:g}, not {value!r}.")
