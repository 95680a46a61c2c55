import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from eddyline.cluster import CluStream
from tests.reference.clustream import clustream


def in_order(centres, weights):
    table = np.column_stack([centres, weights])
    return table[np.argsort(table[:, 0])]


@given(
    st.integers(0, 10_000),
    st.sampled_from([2, 6, 16, 20]),
    st.sampled_from([0.5, 2]),
    st.sampled_from([None, 25]),
)
def test_each_horizon_holds_just_the_records_since_its_snapshot(seed, count, factor, lifetime):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(203, 3)) + np.arange(203)[:, None] / 20
    weights, times = rng.choice([0, 0.5, 1, 7], 203), np.cumsum(rng.uniform(0.1, 2, 203))
    model = CluStream(
        n_micro_clusters=count, radius_factor=factor, lifetime=lifetime, snapshot_every=5
    )
    for rows in np.array_split(np.arange(203), 1 + seed % 30):
        model.partial_fit(X[rows], sample_weight=weights[rows], timestamps=times[rows])
    clusters = clustream(X, weights, times, count, factor, lifetime)

    # Snapshots 1 and 27 of the 40 have gone, so those horizons reach back to 0 and 26.
    for asked, first in [(5, 0), (42, 40), (135, 130), (187, 185)]:
        recent = [kept for rows in clusters if (kept := [row for row in rows if row >= first])]
        centres = [np.average(X[rows], axis=0, weights=weights[rows]) for rows in recent]
        expected = in_order(centres, [weights[rows].sum() for rows in recent])
        assert_allclose(in_order(*model.micro_clusters(times[-1] - times[asked])), expected)


def test_the_horizon_decides_which_clusters_are_seen():
    X = (
        np.random.default_rng(0).normal(size=(8000, 1))
        + np.repeat([0, 50, 100, 150], 2000)[:, None]
    )
    model = CluStream(horizon=4000).partial_fit(X)
    assert_allclose(model.cluster_centers_, [[100], [150]], atol=0.2)
    assert_allclose(model.over(n_clusters=2).cluster_centers_, [[25], [125]], atol=0.2)
    assert_array_equal(model.anomaly_score([[0.0], [150.0]]) > 90, [True, False])


def test_an_empty_horizon_has_no_clusters():
    model = CluStream(horizon=2, snapshot_every=1).partial_fit([[1.0], [2.0]])
    model.partial_fit([[1.0], [2.0]], sample_weight=[0, 0])
    assert model.predict([[1.0]]).tolist() == [-1]
    assert model.cluster_centers_.shape == (0, 1)
    with pytest.raises(ValueError, match="horizon"):
        model.over(2)


def test_more_clusters_than_micro_clusters_are_refused():
    with pytest.raises(ValueError, match="n_micro_clusters"):
        CluStream(n_clusters=5, n_micro_clusters=4).fit([[0.0]])
