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
        timestamps, each row comes one unit after the last."""
        if timestamps is None:
            times = np.arange(1.0, rows + 1) + (self.now if self.rows else 0.0)
        else:
            times = np.asarray(timestamps, np.float64)
            if times.shape != (rows,) or not (np.abs(times) <= LARGEST_VALUE).all():
                raise ValueError("timestamps must be one finite number a row.")
            times = np.maximum.accumulate(np.maximum(times, self.now))
        return Clock(self.rows + rows, float(times[-1])), times


def fading_rate(half_life: float | None) -> float:
    """Halvings in a unit of time. None never fades."""
    if half_life is None:
        return 0.0
    require_number("half_life", half_life, np.inf)
    return 1 / max(float(half_life), 1 / LARGEST_VALUE)
