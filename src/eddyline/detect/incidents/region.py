"""The part of feature space that an incident's records lie in, in the user's units."""

from dataclasses import dataclass, field
from typing import Any

from eddyline.archive import storable

MOST_VALUES = 8


@storable("region")
@dataclass(frozen=True)
class Region:
    """A category with more than `MOST_VALUES` values is left out, and so is open to any."""

    numbers: dict[str, list[float]] = field(default_factory=dict)  # the lowest and the highest
    categories: dict[str, list[Any]] = field(default_factory=dict)
