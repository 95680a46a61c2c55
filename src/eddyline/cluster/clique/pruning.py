"""Step 3: prune subspaces by minimum description length."""

import numpy as np

from eddyline.kernels.arrays import Ints


def least_kept(coverages: Ints) -> int:
    """The lowest coverage above the cut that encodes `coverages` in the fewest bits.

    Each side is sent as its mean and the differences from it. Equal values are never parted, and
    of equally short codes the one that keeps most wins.

    >>> least_kept(np.array([900, 880, 910, 40, 55, 30]))
    880
    """
    values, repeats = np.unique(coverages, return_counts=True)
    kept = np.triu(np.tile(repeats, (len(values), 1)))  # row i keeps values[i:]
    bits = np.log2(np.maximum(np.arange(values[-1] + 1), 1))
    lengths = np.zeros(len(values))
    for side in (kept, repeats - kept):
        means = -(-(side @ values) // np.maximum(side.sum(axis=1), 1))
        lengths += bits[means] + (side * bits[np.abs(values - means[:, None])]).sum(axis=1)
    return int(values[lengths.round(9).argmin()])
