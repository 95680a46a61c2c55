"""Names for the arrays that kernels take. Each is C-contiguous and writable, because any other
layout would compile the kernel again."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
