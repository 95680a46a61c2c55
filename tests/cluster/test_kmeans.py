import numpy as np
import pytest
import sklearn.cluster
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

from eddyline.cluster import KMeans
from eddyline.cluster.kmeans.sample import Sample, draw


def blobs(count, rows=200):
    """Rows in the order of their blobs, and the blob of each."""
    random = np.random.default_rng(0)
    truth = np.repeat(np.arange(count), rows)
    return 30 * np.eye(10)[truth] + random.normal(size=(len(truth), 10)), truth


def test_fit_finds_scikit_learns_weighted_centres():
    X, _ = blobs(4)
    weights = np.random.default_rng(1).exponential(size=len(X))
    ours = KMeans(4).fit(X, sample_weight=weights)
    theirs = sklearn.cluster.KMeans(4, n_init=4, random_state=0).fit(X, sample_weight=weights)
    assert_allclose(cdist(ours.cluster_centers_, theirs.cluster_centers_).min(axis=0), 0, atol=1e-9)


@given(st.integers(0, 2**32), st.integers(1, 40), st.integers(1, 20))
def test_queries_give_the_nearest_centre(seed, count, features):
    X, rows = np.random.default_rng(seed).normal(size=(2, 60, features))
    model = KMeans(count).fit(X)
    distances = cdist(rows, model.cluster_centers_)
    assert_array_equal(model.predict(rows), distances.argmin(axis=1))
    assert_allclose(model.anomaly_score(rows), distances.min(axis=1))


def test_updates_keep_each_centre_the_weighted_mean_of_its_rows():
    X, truth = blobs(3, rows=1000)
    weights = np.random.default_rng(1).integers(0, 5, size=len(X))
    model = KMeans(3).fit(X[::2], sample_weight=weights[::2])
    labels = model.predict(X)
    model.partial_fit(X[1::2], sample_weight=weights[1::2])
    for blob in range(3):
        mean = np.average(X[truth == blob], axis=0, weights=weights[truth == blob])
        assert_allclose(model.cluster_centers_[labels[truth == blob][0]], mean)


@pytest.mark.parametrize("count", [2, 5, 9])
def test_the_number_of_clusters_is_found(count):
    X, truth = blobs(count)
    assert adjusted_rand_score(truth, KMeans().fit_predict(X)) == 1


@pytest.mark.parametrize("n_clusters", [4, None])
def test_a_sorted_stream_recovers_from_its_poor_start(n_clusters):
    X, truth = blobs(4, rows=1100)
    assert adjusted_rand_score(truth, KMeans(n_clusters).partial_fit(X).predict(X)) == 1


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_there_are_no_more_centres_than_distinct_rows(method):
    model = getattr(KMeans(5), method)([[0.0], [1.0], [-0.0]] * 3)
    assert model.cluster_centers_.tolist() == [[0], [1]]
    assert model.partial_fit([[7.0]]).cluster_centers_.tolist() == [[0], [1], [7]]


def test_the_thread_count_does_not_matter():
    X, centres = np.random.default_rng(0).random((3000, 5)), []
    for threads in (1, 2):
        with threadpool_limits(threads):
            centres.append(KMeans(6).fit(X).cluster_centers_)
    assert_array_equal(*centres)


def test_the_sample_holds_the_highest_priorities_and_estimates_the_weight():
    random = np.random.default_rng(0)
    weights, draws = random.pareto(1.5, 20_000), random.random(20_000)
    sample = Sample(np.zeros((1000, 1)), np.zeros(1000), np.zeros(1000), np.zeros(1))
    draw(sample, np.arange(20_000.0)[:, None], weights, draws)
    rows, estimates = sample.weighted()
    assert set(rows.ravel()) == set(np.argsort(weights / (1 - draws))[-1000:])
    assert estimates.sum() == pytest.approx(weights.sum(), rel=0.1)
