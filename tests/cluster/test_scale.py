import numpy as np
import pytest
from sklearn.cluster import DBSCAN
from sklearn.metrics import adjusted_rand_score

from eddyline.cluster.scale import neighbourhood_radius


def blobs(size, features, seed=0):
    truth = np.arange(3 * size) % 3
    noise = np.random.default_rng(seed).normal(size=(3 * size, features))
    return 12.0 * truth[:, None] + noise, truth


@pytest.mark.parametrize("features", [1, 2, 120])
@pytest.mark.parametrize("size", [20, 100, 1000])
@pytest.mark.parametrize("neighbours", [1, 5, 10])
def test_blobs_are_connected_and_mostly_core(features, size, neighbours):
    points, truth = blobs(size, features)
    found = DBSCAN(neighbourhood_radius(points, neighbours), min_samples=neighbours).fit(points)
    assert adjusted_rand_score(truth, found.labels_) > 0.9
    assert len(found.core_sample_indices_) > 0.85 * len(points)


@pytest.mark.parametrize("rows", [1, 2, 7, 300, 9000])
@pytest.mark.parametrize("unit", [1e-3, 1e6])
def test_it_scales_with_the_points(rows, unit):
    points = blobs(3000, 2)[0][:rows]
    radius = neighbourhood_radius(points, 5)
    assert radius > 0
    assert neighbourhood_radius(points * unit, 5) == pytest.approx(radius * unit)


def test_repeats_change_nothing_and_outliers_little():
    points = blobs(100, 2)[0]
    radius = neighbourhood_radius(points, 5)
    assert neighbourhood_radius(np.vstack([points, points[[0] * 5000]]), 5) == radius
    far = np.random.default_rng(1).normal(scale=1e6, size=(15, 2))
    assert radius <= neighbourhood_radius(np.vstack([points, far]), 5) < 1.5 * radius


def test_a_few_repeated_rows_stay_apart():
    assert neighbourhood_radius(np.repeat([[0.0], [4.0], [8.0]], 100, axis=0), 5) == 2


def test_rows_of_zeros_have_a_radius():
    assert neighbourhood_radius(np.zeros((50, 3)), 5) == 1
