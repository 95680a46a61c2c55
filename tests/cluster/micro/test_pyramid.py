import math

import numpy as np

from eddyline.cluster.micro.pyramid import displaced


def test_few_snapshots_cover_every_age_to_within_a_half():
    kept = set()
    for number in range(1, 1500):
        kept = (kept | {number}) - {displaced(number)}
        assert len(kept) < 4 * math.log2(number) + 4
        wanted, numbers = np.arange(1, number + 1), np.array([0, *sorted(kept)])
        found = numbers[np.searchsorted(numbers, wanted, side="right") - 1]
        assert (wanted - found <= (number - wanted) / 2).all()
