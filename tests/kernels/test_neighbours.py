import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from eddyline.kernels.neighbours import build_tree, nearest


@given(
    seed=st.integers(0, 2**32),
    count=st.sampled_from([1, 2, 15, 16, 17, 33, 256, 257, 700, 4100]),
    features=st.sampled_from([1, 2, 5, 34]),
    k=st.integers(1, 6),
    ties=st.booleans(),
)
def test_finds_what_a_full_scan_finds(seed, count, features, k, ties):
    data = np.random.default_rng(seed).normal(size=(count + 50, features))
    points, queries = np.split(data.round() if ties else data, [count])
    rows, distances = nearest(build_tree(points), queries, k)

    everything = cdist(queries, points)
    found = min(k, count)
    np.testing.assert_allclose(distances[:, :found], np.sort(everything)[:, :found])
    named = np.take_along_axis(everything, rows[:, :found], axis=1)
    np.testing.assert_allclose(named, distances[:, :found])
    assert all(len(set(row)) == found for row in rows[:, :found])
    assert (rows[:, found:] == -1).all()


def test_an_empty_tree_has_no_neighbours():
    rows, distances = nearest(build_tree(np.empty((0, 3))), np.zeros((2, 3)))
    assert rows.tolist() == [[-1], [-1]]
    assert np.isinf(distances).all()


def test_distances_match_scalar_code_to_the_bit():
    point, query = np.random.default_rng(0).normal(size=(2, 1, 200))
    total = 0.0
    for gap in (point - query)[0]:
        total += gap * gap
    assert nearest(build_tree(point), query)[1].item() == np.sqrt(total)
