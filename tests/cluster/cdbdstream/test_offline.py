import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal, assert_equal
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from eddyline.cluster import CDBDStream
from eddyline.cluster.cdbdstream.offline import Snapshot, connect
from eddyline.cluster.cdbdstream.pool import empty_pool
from eddyline.cluster.cdbdstream.rules import make_rules
from tests.reference import cdbdstream as reference


def at(*places, each=1):
    return np.tile(np.array(places, float), each)[:, None]


@given(st.integers(0, 10_000), st.sampled_from([0.3, 0.6, 3]))
def test_clusters_are_those_of_a_sorted_list_of_edges(seed, eps):
    rng, pool = np.random.default_rng(seed), empty_pool(60, 2)
    pool.centres[:] = rng.uniform(0, 8, (60, 2))
    pool.weights[:] = rng.choice([1e-3, 2e-3, 10], 60)
    pool.variances[:] = rng.uniform(0, eps**2, 60)
    pool.potential[:] = pool.weights > 1e-3
    pool.groups[:12] = np.arange(12) % 8
    foes = np.array([rng.choice(8, 2, replace=False) for _ in range(seed % 9)], int).reshape(-1, 2)

    sets = connect(Snapshot(0, pool.ids, pool, foes), make_rules(CDBDStream(eps), timed=False))

    bound = np.eye(60, dtype=bool) | ((pool.groups[:, None] == pool.groups) & (pool.groups != -1))
    adjacent = cdist(pool.centres, pool.centres) <= 2 * eps
    core = pool.potential & ((bound & adjacent) @ pool.weights >= 10)
    seeking = pool.potential | (pool.groups != -1)
    reaches = 2 * np.maximum(eps, np.sqrt(2 * pool.variances))
    expected = reference.connect(pool.centres, core, seeking, list(pool.groups), foes, reaches)
    assert_array_equal(sets == -1, expected == -1)
    assert_array_equal(sets[:, None] == sets, expected[:, None] == expected)


def test_a_chain_of_a_thousand_is_one_cluster():
    X = np.random.default_rng(0).permutation(np.arange(1000) * 1.9)[:, None]
    model = CDBDStream(1, decay=0).fit(X, sample_weight=np.full(1000, 10))
    assert len(model.micro_clusters_.ids) == 1000
    assert set(model.labels_) == {0}


def test_a_flat_cluster_much_wider_than_eps_stays_whole():
    X = np.random.default_rng(0).uniform(size=(30_000, 2))
    X[::2, 0] += 1.3
    assert adjusted_rand_score(X[:, 0] > 1, CDBDStream(0.06).fit_predict(X)) > 0.99


def test_lone_points_are_no_cluster():
    model = CDBDStream(1).fit(at(0, 10, 20))
    assert model.labels_.tolist() == [-1, -1, -1]
    assert model.anomaly_score(at(0, 23)).tolist() == [0, 3]


@pytest.mark.parametrize(("middle", "clusters"), [(9, 2), (10, 1)])
def test_only_a_core_bridges_two_clusters(middle, clusters):
    model = CDBDStream(1, decay=0).fit(at(0, 1.9, 3.9), sample_weight=[10, middle, 10])
    assert model.labels_[0] == model.labels_[1] != -1
    assert len(set(model.labels_)) == clusters


@pytest.mark.parametrize("init_size", [0, 60])
def test_ids_last_and_are_not_inherited(init_size):
    model = CDBDStream(1, decay=0.1, speed=10, init_size=init_size)
    a, b, c = model.partial_fit(at(0, 10, 20, each=100)).predict(at(0, 10, 20))
    assert len({a, b, c, -1}) == 4
    assert model.partial_fit(at(10, 20, each=500)).predict(at(0, 10, 20)).tolist() == [-1, b, c]
    d, *others = model.partial_fit(at(0, 10, 20, each=100)).predict(at(0, 10, 20))
    assert others == [b, c]
    assert d not in (a, b, c, -1)


def test_a_drifting_cluster_keeps_its_id_beyond_the_life_of_its_micro_clusters():
    model = CDBDStream(1, decay=1, max_distance=1, init_size=100)
    for place in np.arange(0, 60, 1.5):
        assert model.partial_fit(at(place, each=100)).predict(at(place)) == [0]
    assert model.micro_clusters_.ids.min() > 30


def test_in_a_split_the_heavier_part_keeps_the_id():
    model = CDBDStream(1, decay=1, max_distance=1, init_size=300)
    assert set(model.partial_fit(at(0, 1.5, 3, each=100)).predict(at(0, 3))) == {0}
    light, heavy = model.partial_fit(at(0, 3, 3, each=300)).predict(at(0, 3))
    assert heavy == 0
    assert light > 0


def test_an_earlier_time_is_clustered_as_it_was_then():
    X = np.vstack([at(0, 10, each=200), at(10, 20, each=500)])
    then, model = (CDBDStream(1, decay=1, init_size=0, snapshot_every=100) for _ in "ab")
    then.partial_fit(X[:400], must_link=[(0, 1)])
    model.partial_fit(X, must_link=[(0, 1)])
    assert model.clustering(450).time == 400
    assert_equal(model.clustering(450).micro_clusters, then.micro_clusters_)
    assert model.predict_at(at(0, 10, 20), 450).tolist() == [0, 0, -1]
    assert (model.predict(at(0.1, 10, 20)) == -1).tolist() == [True, False, False]
    with pytest.raises(ValueError, match="No snapshot"):
        model.clustering(50)
