"""Random sequences of insertions and deletions, against DBSCAN from scratch."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cluster import DBSCAN

from eddyline.cluster import IncrementalDBSCAN
from eddyline.cluster.dbscan.shed import shed
from tests.reference import dbscan as reference

seeds = st.integers(0, 2**32)


def grid(random, count):
    """Duplicates, and distances of exactly eps and eps / 2."""
    return random.integers(0, 24, (count, 2)) / 2


def tenths(random, count):
    """Distances that rounding puts on either side of eps."""
    return random.integers(0, 60, (count, 2)) * [0.1, 0.2] + 1000


def line(random, count):
    return random.integers(0, 400, (count, 1)) * 0.1


def corners(random, count):
    """34 dimensions, with duplicates and distances of exactly eps."""
    return (random.random((count, 34)) < 0.1) / 2 + random.integers(0, 2, (count, 1))


def scatter(random, count):
    """Many balls, barely connected."""
    return random.uniform(0, 15, (count, 2))


def clumps(random, count):
    """Full balls in 34 dimensions, about eps apart."""
    return random.normal(0, 0.04, (count, 34)) + random.integers(0, 6, (count, 1)) * 0.185


SHAPES = [grid, tenths, line, corners, scatter, clumps]


def assert_same_clustering(model, ids, labels, core):
    found = model.labels(ids)
    assert np.array_equal(model.is_core(ids), core)
    assert np.array_equal(found == -1, labels == -1)
    pairs = set(zip(found[core], labels[core], strict=True))
    assert len(pairs) == len(set(found[core])) == len(set(labels[core]))


def cores_of(model):
    cores = model.ids_[model.is_core(model.ids_)]
    return dict(zip(cores.tolist(), model.labels(cores).tolist(), strict=True))


@pytest.mark.parametrize("draw", SHAPES)
@settings(max_examples=12)
@given(seed=seeds, min_samples=st.integers(1, 9), weighted=st.booleans())
def test_any_sequence_gives_dbscan_with_lasting_ids(draw, seed, min_samples, weighted):
    random = np.random.default_rng(seed)
    model = IncrementalDBSCAN(1.0, min_samples)
    points = draw(random, 3000)
    weights = random.choice([0, 0.25, 1, 1, 3, 1e90] if weighted else [1.0], len(points))
    live, arrived, before, used = np.arange(0), 0, {}, set()
    for _ in range(20):
        size = random.choice([1, 5, 40, 150])
        if deleting := len(live) > size and random.random() < len(live) / 500:
            gone = random.choice(live, size, replace=False)
            model.delete(gone)
            live = np.setdiff1d(live, gone)
        else:
            batch = slice(arrived, arrived := arrived + size)
            live = np.append(live, model.insert(points[batch], weights[batch]))
        assert np.array_equal(model.ids_, live)
        if weights[live].any():
            expected = reference.dbscan(points[live], weights[live], 1.0, min_samples)
            assert_same_clustering(model, live, *expected)
        after = cores_of(model)
        fewer, more = (after, before) if deleting else (before, after)
        reference.check_ids_last(fewer, more, used, deleting=deleting)
        before, used = after, used | set(after.values())


@pytest.mark.parametrize("draw", [grid, corners, scatter, clumps])
def test_a_window_is_scikit_learn_on_the_newest_points(draw):
    points = draw(np.random.default_rng(0), 2000)
    model = IncrementalDBSCAN(1.0, 5, window=300)
    for end in range(50, len(points), 50):
        model.insert(points[end - 50 : end])
        ids = np.arange(max(end - 300, 0), end)
        peer = DBSCAN(1.0, min_samples=5).fit(points[ids])
        assert np.array_equal(model.ids_, ids)
        assert_same_clustering(
            model, ids, peer.labels_, np.isin(ids, ids[peer.core_sample_indices_])
        )


@pytest.mark.parametrize("draw", SHAPES)
@settings(max_examples=3)
@given(seed=seeds, min_samples=st.integers(2, 12))
def test_shedding_changes_no_label_now_or_later(draw, seed, min_samples):
    random = np.random.default_rng(seed)
    points, weights = draw(random, 1200), random.choice([0, 0.5, 1, 3], 1200)
    model = IncrementalDBSCAN(1.0, min_samples)
    for batch in np.split(np.arange(1200), 6):
        model.insert(points[batch], weights[batch])
        model.delete(random.choice(model.ids_, 120, replace=False))
        ids, labels = model.ids_, model.labels(model.ids_)
        assert_same_clustering(
            model, ids, *reference.dbscan(points[ids], weights[ids], 1.0, min_samples)
        )
        model._cover = shed(model._cover, model._ledger)
        assert np.array_equal(model.labels(ids), labels)


def test_a_cover_with_a_deep_index():
    random = np.random.default_rng(0)
    points = random.uniform(0, 100, (20_000, 2))
    model = IncrementalDBSCAN(1.0, 5).fit(points)
    for size in (1, 10, 100, 1000, 5000):
        model.delete(random.choice(model.ids_, size, replace=False))
        ids = model.ids_
        peer = DBSCAN(1.0, min_samples=5).fit(points[ids])
        assert_same_clustering(
            model, ids, peer.labels_, np.isin(ids, ids[peer.core_sample_indices_])
        )


@settings(max_examples=10)
@given(seed=seeds)
def test_cosine(seed):
    random = np.random.default_rng(seed)
    points = random.normal(size=(400, 3)) * 10.0 ** random.integers(-50, 50, (400, 1))
    model = IncrementalDBSCAN(0.02, 4, metric="cosine").fit(points)
    model.delete(np.arange(100))
    expected = reference.dbscan(points[100:], None, 0.02, 4, "cosine")
    assert_same_clustering(model, model.ids_, *expected)


@pytest.mark.parametrize("draw", SHAPES)
@settings(max_examples=5)
@given(seed=seeds)
def test_queries_find_the_nearest_core_alone_or_in_bulk(draw, seed):
    random = np.random.default_rng(seed)
    points = draw(random, 250)
    queries = np.vstack([draw(random, 300), draw(random, 20) * 1e3, points])
    model = IncrementalDBSCAN(1.0, 4).fit(points)
    cores = cores_of(model)
    labels, scores = reference.nearest_core(
        queries, points[list(cores)], np.array(list(cores.values())), 1.0
    )
    assert np.array_equal(model.labels_, labels[-len(points) :])
    assert np.array_equal(model.predict(queries), labels)
    assert np.array_equal(model.anomaly_score(queries), scores)
    for row in range(250, 320):
        model.delete([])  # any change drops the tree
        assert model.predict(queries[[row]]) == labels[row]
        assert model.anomaly_score(queries[[row]]) == scores[row]


@pytest.mark.parametrize("min_samples", [3, 40, 250])
@pytest.mark.parametrize("eps", [4.5, 6.5, 7.5])
def test_blobs_in_which_each_point_is_a_ball_with_hundreds_of_neighbours(eps, min_samples):
    random = np.random.default_rng(min_samples)
    points = random.normal(size=(2400, 24)) + 2.2 * random.integers(0, 3, (2400, 1))
    model = IncrementalDBSCAN(eps, min_samples).fit(points[:1500])
    for change in (lambda: model.insert(points[1500:]), lambda: model.delete(model.ids_[::2])):
        change()
        ids = model.ids_
        peer = DBSCAN(eps, min_samples=min_samples).fit(points[ids])
        core = np.isin(ids, ids[peer.core_sample_indices_])
        assert_same_clustering(model, ids, peer.labels_, core)
