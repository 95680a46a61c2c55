import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numba import njit

from eddyline.cluster.cdbdstream import index
from eddyline.cluster.micro import NONE

nearest, move, leave = njit(index.nearest), njit(index.move), njit(index.leave)


@settings(max_examples=15)
@given(st.integers(0, 10_000), st.sampled_from([1, 14, 300, 5000]), st.sampled_from([0, 0.9]))
def test_answers_are_those_of_a_scan_as_centres_move_come_and_go(seed, slots, filled):
    rng = np.random.default_rng(seed)
    centres = rng.integers(0, 20, (slots, 3)).astype(float)
    members = rng.random(slots) < filled
    finder = index.build_index(centres, members)
    for slot in rng.integers(0, slots, 600):
        centres[slot] += rng.integers(-3, 4, 3)
        if not members[slot]:
            index.enter(finder, slot, centres)
            members[slot] = True
        elif rng.random() < 0.3:
            leave(finder, slot)
            members[slot] = False
        else:
            move(finder, slot, centres[slot])

        point, limit = rng.integers(0, 20, 3).astype(float), rng.choice([4, 50, np.inf])
        squares, barred = ((centres - point) ** 2).sum(axis=1), rng.random(slots) < 0.2
        near = members & (squares <= limit)
        expected = min(np.flatnonzero(near & ~barred), key=squares.__getitem__, default=NONE)
        found, square = nearest(finder, point, limit, barred)
        assert found == expected
        assert found == NONE or square == squares[found]
