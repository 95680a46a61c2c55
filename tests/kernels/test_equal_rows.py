import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from eddyline.kernels.equal_rows import group_equal_rows


@given(st.integers(0, 300), st.integers(1, 5), st.sampled_from([np.int32, np.float64]))
def test_groups_match_a_dictionary(rows, columns, dtype):
    table = np.random.default_rng(rows).integers(0, 3, (rows, columns)).astype(dtype)
    numbers = {}
    expected = [numbers.setdefault(tuple(row), len(numbers)) for row in table]
    firsts, groups = group_equal_rows(table)
    assert groups.tolist() == expected
    assert firsts.tolist() == [expected.index(group) for group in range(len(numbers))]
