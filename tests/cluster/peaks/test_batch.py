import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import config
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

from eddyline.cluster import DensityPeaks
from eddyline.cluster.peaks import model as estimator
from eddyline.cluster.peaks.nearby import nearest_earlier, saddles, sort_into_leaves
from tests.reference import peaks as reference

seeds = st.integers(0, 2**32 - 1)


@given(seeds, st.integers(6, 600), st.integers(1, 20), st.integers(1, 6))
def test_fit_matches_the_full_matrix(seed, rows, features, count):
    points = np.random.default_rng(seed).random((rows, features))
    cutoff = 0.2 * np.sqrt(features)
    model = DensityPeaks(count, cutoff=cutoff).fit(points)
    assert_allclose(model.rho_, reference.density(points, cutoff), rtol=1e-9, atol=1e-12)
    delta, labels, halo = reference.cluster(points, model.rho_, cutoff, count)
    assert_allclose(model.delta_, delta)
    assert_array_equal(model.labels_, labels)
    assert_array_equal(model.halo_, halo)
    assert_array_equal(model.predict(points), labels)
    assert_array_equal(labels[model.center_indices_], model.cluster_ids_)
    assert_array_equal(points[model.center_indices_], model.cluster_centers_)


@given(seeds, st.integers(2, 600))
def test_searches_among_balls_match_the_full_matrix(seed, rows):
    random = np.random.default_rng(seed)
    points = random.integers(0, 30, (rows, 2)).astype(float)  # many distances tie
    radii = random.integers(1, 5, rows) * (random.random(rows) < 0.05) * 1.0
    rho, basins = random.random(rows), random.integers(0, 40, rows)
    leaves, squares = sort_into_leaves(points, radii), cdist(points, points, "sqeuclidean")
    earlier = np.where(np.tri(rows, k=-1), squares - radii**2, np.inf)
    assert_array_equal(nearest_earlier(leaves)[0], earlier.argmin(axis=1))

    a, b = np.nonzero((squares <= 4 + radii**2 + radii[:, None] ** 2) & (basins[:, None] != basins))
    heights = np.zeros((basins.max() + 1,) * 2)
    np.maximum.at(heights, (basins[a], basins[b]), (rho[a] + rho[b]) / 2)
    assert_array_equal(saddles(leaves, rho, basins, 2.0), heights)


def test_weights_count_as_repeated_rows():
    random = np.random.default_rng(0)
    points, weights = make_blobs(200, random_state=1)[0], random.integers(0, 4, 200)
    repeated = points.repeat(weights, axis=0)
    weighted, plain = (
        DensityPeaks().fit(points, sample_weight=weights),
        DensityPeaks().fit(repeated),
    )
    assert_allclose(plain.rho_, reference.density(repeated, plain.cutoff_))
    assert_array_equal(weighted.rho_.repeat(weights), plain.rho_)
    assert_array_equal(weighted.labels_, plain.predict(points))
    assert np.count_nonzero(plain.delta_) == np.count_nonzero(weights)


def test_the_cutoff_is_the_quantile_among_distinct_rows():
    points = np.random.default_rng(0).random((400, 3))
    flooded = DensityPeaks().fit(np.vstack([points, np.tile(points[0], (5000, 1))]))
    assert flooded.cutoff_ == pytest.approx(np.quantile(pdist(points), 0.04), rel=1e-3)


@pytest.mark.parametrize("features", [2, 10, 120])
@pytest.mark.parametrize("count", [1, 2, 5, 12])
def test_the_number_of_blobs_is_found(count, features):
    centres = 15 * np.sqrt(features) * np.eye(features)[:2].T @ np.divmod(np.arange(count), 4)
    points, truth = make_blobs(100 * count + 200, centers=centres.T, random_state=0)
    assert adjusted_rand_score(truth, DensityPeaks().fit_predict(points)) == 1


def test_a_sparse_blob_beside_a_tight_one_is_a_cluster_that_takes_new_rows():
    centres = np.outer([0, 25, 50], np.ones(30))
    points, truth = make_blobs(900, centers=centres, cluster_std=[0.5, 1, 2], random_state=0)
    model = DensityPeaks().fit(points[:600])
    assert adjusted_rand_score(truth[600:], model.predict(points[600:])) == 1
    assert len(model.cluster_ids_) == 3


@pytest.mark.parametrize(
    "shapes",
    [
        make_moons(2000, noise=0.06, random_state=0),
        make_circles(2000, noise=0.04, factor=0.4, random_state=0),
    ],
)
def test_lesser_summits_stay_on_their_side_of_a_valley(shapes):
    assert adjusted_rand_score(shapes[1], DensityPeaks().fit_predict(shapes[0])) == 1


def test_spirals_are_followed():
    turn = np.linspace(2, 7, 110)
    arms = [turn * np.exp(1j * (turn + 2 * np.pi * arm / 3)) for arm in range(3)]
    labels = DensityPeaks(3).fit_predict(np.concatenate(arms).view(float).reshape(-1, 2))
    assert adjusted_rand_score(np.arange(330) // 110, labels) == 1


def test_the_thread_count_changes_no_bit(monkeypatch):
    points = make_blobs(2500, 5, random_state=0)[0]
    results = []
    for threads in (1, 3):
        monkeypatch.setattr(config, "NUMBA_NUM_THREADS", threads)
        model = DensityPeaks().fit(points)
        results.append([model.rho_, model.delta_, model.labels_, model.halo_])
    assert_array_equal(*results)


def test_too_many_distinct_rows_are_refused(monkeypatch):
    monkeypatch.setattr(estimator, "MOST_ROWS", 2000)
    points = np.arange(2001.0).reshape(-1, 1)
    with pytest.raises(ValueError, match="partial_fit"):
        DensityPeaks().fit(points)
    assert len(DensityPeaks().fit(points % 10).labels_) == 2001
