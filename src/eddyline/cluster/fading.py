"""Time for models whose weights halve every `half_life`."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from eddyline.archive import storable
from eddyline.cluster.base import LARGEST_VALUE
from eddyline.cluster.settings import require_number
from eddyline.kernels.arrays import Floats


@storable("fading-clock")
class Clock(NamedTuple):
    rows: int = 0  # seen so far
    now: float = -LARGEST_VALUE  # time of the latest

    def advance(self, rows: int, timestamps: ArrayLike | None) -> tuple["Clock", Floats]:
        """The clock after a batch, and each row's time, which never runs backwards. Without
        timestamps, each row comes one unit after the last. Dates count in seconds."""
        if timestamps is None:
            times = np.arange(1.0, rows + 1) + (self.now if self.rows else 0.0)
        else:
            times = _as_numbers(timestamps)
            if times.shape != (rows,) or not (np.abs(times) <= LARGEST_VALUE).all():
                raise ValueError("timestamps must be one finite number a row.")
            times = np.maximum.accumulate(np.maximum(times, self.now))
        return Clock(self.rows + rows, float(times[-1])), times


def _as_numbers(timestamps: ArrayLike) -> Floats:
    """A plain cast would count dates in whatever unit their library stores."""
    times = np.asarray(timestamps)
    if times.dtype.kind in "mM":
        times = (times - np.zeros((), times.dtype)) / np.timedelta64(1, "s")
    return np.asarray(times, np.float64)


def fading_rate(half_life: float | None) -> float:
    """Halvings in a unit of time. None never fades."""
    if half_life is None:
        return 0.0
    require_number("half_life", half_life, most=np.inf)
    return 1 / max(float(half_life), 1 / LARGEST_VALUE)
