import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import normalized_mutual_info_score as nmi
from threadpoolctl import threadpool_limits

from eddyline.cluster import LatentSubspace
from eddyline.cluster.subspace import spectral
from eddyline.cluster.subspace.dictionary import directions
from tests.reference import subspace as reference


def subspaces(count, seed=0, rows=100, noise=0.05):
    """Shuffled rows of 4-dimensional subspaces of 60 dimensions, with noise of that share of their
    length, and the subspace of each."""
    random = np.random.default_rng(seed)
    truth = random.permutation(count * rows) % count
    bases = np.linalg.qr(random.normal(size=(count, 60, 4)))[0]
    X = np.einsum("rfd,rd->rf", bases[truth], random.normal(size=(len(truth), 4)))
    return X + random.normal(size=X.shape) * noise * np.sqrt(4 / 60), truth


TRAININGS = {
    "batch": lambda count, X: LatentSubspace(count).fit_predict(X),
    "incremental": lambda count, X: LatentSubspace(count, training="incremental").fit_predict(X),
    "one pass": lambda count, X: LatentSubspace(count).partial_fit(X).predict(X),
    "number unknown": lambda count, X: LatentSubspace().fit_predict(X),
}


@pytest.mark.parametrize("training", TRAININGS)
@pytest.mark.parametrize("count", range(2, 9))
def test_random_subspaces_are_recovered(count, training):
    for seed in range(3):
        X, truth = subspaces(count, seed)
        assert nmi(truth, TRAININGS[training](count, X)) >= 0.95


def test_blobs_that_share_an_offset_are_told_apart():
    random = np.random.default_rng(0)
    truth = np.arange(300) % 3
    X = random.uniform(5, 20, size=(3, 30))[truth] + random.normal(size=(300, 30))
    assert nmi(truth, LatentSubspace().fit_predict(X)) == 1


def test_a_subspace_that_comes_late_gets_atoms_and_a_cluster():
    X, truth = subspaces(3, rows=1000)
    model = LatentSubspace(3).partial_fit(X[truth < 2])
    assert np.median(model.anomaly_score(X[truth == 2])) > 1
    model.partial_fit(X[truth == 2])
    assert model.anomaly_score(X).max() < 0.5
    assert nmi(truth, model.predict(X)) >= 0.95


def test_a_subspace_that_ends_is_forgotten():
    X, truth = subspaces(2, rows=3000)
    model = LatentSubspace(half_life=100).partial_fit(X[truth == 0]).partial_fit(X[truth == 1])
    assert np.median(model.anomaly_score(X[truth == 0])) > 1


def test_the_score_is_the_residual_in_the_units_of_the_input():
    X, _ = subspaces(3)
    model = LatentSubspace(3).fit(X)
    residuals = X - model.sparse_code(X) @ model.components_
    assert_allclose(model.anomaly_score(1000 * X), 1000 * np.linalg.norm(residuals, axis=1))
    assert_array_equal(model.predict(-1000 * X), model.labels_)
    assert model.predict(np.zeros((1, 60))) == -1


def test_the_graph_is_the_bipartite_graph_seen_from_the_atoms():
    X, _ = subspaces(2, rows=40)
    weights = np.linspace(0.1, 5, len(X))
    model = LatentSubspace(2, n_atoms=12).fit(X, sample_weight=weights)
    expected = reference.atom_graph(model.components_, directions(X), weights, 4)
    assert_allclose(model._usage.graph, expected, atol=1e-9)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_fewer_distinct_rows_than_atoms_are_each_explained(method):
    distinct = np.hstack([np.random.default_rng(0).random((7, 10)), np.ones((7, 30))])
    model = getattr(LatentSubspace(), method)(np.tile(distinct, (50, 1)))
    assert model.anomaly_score(distinct).max() < 1e-3
    assert model.anomaly_score(distinct + np.eye(7, 40, 20)).min() > 0.9


def test_learning_and_scoring_do_not_pay_for_the_cut(monkeypatch):
    X, _ = subspaces(2)
    monkeypatch.delattr(spectral, "cut")
    assert LatentSubspace().partial_fit(X).anomaly_score(X).max() < 0.5


def test_the_thread_count_does_not_matter():
    X, _ = subspaces(8, rows=300)
    models = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            models.append(LatentSubspace(8).fit(X))
    assert_array_equal(models[0].components_, models[1].components_)
    assert_array_equal(models[0].labels_, models[1].labels_)


@pytest.mark.parametrize("settings", [{"n_clusters": 9, "n_atoms": 8}, {"n_atoms": 10**6}])
def test_too_few_or_too_many_atoms_are_refused(settings):
    with pytest.raises(ValueError, match="n_atoms must be between"):
        LatentSubspace(**settings).fit(np.eye(3))
