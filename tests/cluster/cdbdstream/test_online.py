import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

from eddyline.cluster import CDBDStream
from tests.reference.cdbdstream import Online

SETTINGS = st.fixed_dictionaries(
    {
        "eps": st.sampled_from([0.3, 1.0]),
        "decay": st.sampled_from([0, 0.01, 0.3]),
        "beta": st.just(0.5),
        "mu": st.sampled_from([3, 8]),
        "xi": st.sampled_from([0, 0.2]),
        "lifetime": st.sampled_from([None, 20]),
        "max_distance": st.sampled_from([None, 1.0]),
        "capacity": st.sampled_from([1, 7, 70, 1000]),
    }
)


def stream(seed, rows=400):
    """Drift and floods, half the time on a grid full of ties, with unruly weights and times."""
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(rows, rng.choice([1, 2, 5]))) * 3 + np.arange(rows)[:, None] / 50
    for start in rng.integers(0, rows, 4):
        flood = points[start : start + 60]
        flood[:] = flood[0] + np.cumsum(rng.normal(size=flood.shape), axis=0) / 10
    weights = rng.choice([0, 0.5, 1, 4], rows, p=[0.03, 0.2, 0.6, 0.17])
    times = np.cumsum(rng.choice([-0.2, 0, 0.5, 1e9], rows, p=[0.2, 0.2, 0.598, 0.002]))
    return points.round(0 if seed % 2 else 9), weights, times


@given(SETTINGS, st.integers(0, 10_000))
def test_records_go_where_a_full_scan_sends_them(settings, seed):
    points, weights, times = stream(seed)
    reference, model = Online(**settings), CDBDStream(**settings, init_size=0)
    ids, slots, totals = zip(*map(reference.learn, points, weights, times), strict=True)

    absorbed = model.absorb(points, weights, times)

    assert_array_equal(absorbed.ids, ids)
    assert_array_equal(absorbed.slots, slots)
    assert_allclose(absorbed.weights, totals)
    assert model.evictions_ == reference.evictions
    expected, live = sorted(reference.clusters, key=lambda c: c.slot), model.micro_clusters_
    assert_array_equal(live.ids, [cluster.id for cluster in expected])
    assert_allclose(live.weights, [reference.weight(cluster) for cluster in expected])


@given(SETTINGS, st.integers(0, 10_000), st.sampled_from([0, 50]), st.sampled_from([1, 7, 150]))
def test_batches_and_restarts_change_no_bit(settings, seed, init_size, batch):
    points, weights, times = stream(seed, 200)
    whole, cut = (CDBDStream(**settings, init_size=init_size, snapshot_every=16) for _ in "ab")
    whole.partial_fit(points, sample_weight=weights, timestamps=times)
    for start in range(0, len(points), batch):
        rows = slice(start, start + batch)
        cut.partial_fit(points[rows], sample_weight=weights[rows], timestamps=times[rows])
        if start % 3 == 0:
            cut = copy.deepcopy(cut)

    for time in (None, times[:150].max()):
        ours, theirs = whole.clustering(time), cut.clustering(time)
        assert_equal(ours.micro_clusters, theirs.micro_clusters)
        assert_array_equal(ours.labels, theirs.labels)


def test_moments_are_those_of_the_faded_records_far_from_the_origin():
    offsets = np.random.default_rng(0).normal(size=(300, 3))
    faded = 2 ** (-0.1 * np.arange(300)[::-1] / 10)
    centre = np.average(offsets, axis=0, weights=faded)
    radius = np.sqrt(np.average(((offsets - centre) ** 2).sum(axis=1), weights=faded))
    for init_size in (0, 100, 1000):
        model = CDBDStream(10, decay=0.1, speed=10, init_size=init_size).partial_fit(offsets + 1e9)
        live = model.micro_clusters_
        assert_allclose(live.centres - 1e9, [centre], atol=1e-5)
        assert_allclose([*live.radii, *live.weights], [radius, faded.sum()], rtol=1e-5)


def test_a_failed_merge_leaves_the_micro_cluster_as_it_was():
    model = CDBDStream(1, decay=0, init_size=0).partial_fit([[0.1], [0.7], [0.3]])
    before = model.micro_clusters_
    after = model.partial_fit([[9.0]]).micro_clusters_
    assert after.ids.tolist() == [0, 1]
    assert_equal([field[:1] for field in after], list(before))


@pytest.mark.parametrize(("max_distance", "joined"), [(None, 0), (10, 0), (9.9, 1)])
def test_max_distance_stops_a_heavy_micro_cluster_swallowing_a_far_record(max_distance, joined):
    model = CDBDStream(1, max_distance=max_distance, init_size=0)
    assert model.absorb([[0.0], [10.0]], [1000, 1]).ids[1] == joined


def test_the_lightest_by_faded_weight_is_evicted():
    model = CDBDStream(0.1, decay=1, xi=0, capacity=2, init_size=0)
    absorbed = model.absorb([[0.0], [10.0], [20.0]], [100, 2, 1], [0, 10, 10])
    assert (absorbed.ids.tolist(), absorbed.slots.tolist()) == ([0, 1, 2], [0, 1, 0])
    assert model.evictions_ == 1


def test_initialisation_keeps_the_heaviest_that_fit():
    model = CDBDStream(0.1, decay=0, capacity=2).fit([[0.0], [1], [1], [2], [2], [2]])
    assert model.micro_clusters_.weights.tolist() == [3, 2]
    assert model.evictions_ == 1


@pytest.mark.parametrize("timestamps", [None, [1, np.nan], [1]])
def test_bad_timestamps_are_refused_and_leave_no_trace(timestamps):
    model = CDBDStream(1, init_size=0).partial_fit([[0.0]], timestamps=[0])
    with pytest.raises(ValueError, match="timestamps"):
        model.partial_fit([[0.0], [5.0]], timestamps=timestamps)
    assert model.micro_clusters_.weights.tolist() == [1]


def test_absorb_refuses_to_hold_records_back():
    with pytest.raises(ValueError, match="init_size=0"):
        CDBDStream(1).absorb([[0.0]])
    assert CDBDStream(1).fit([[0.0]]).absorb([[0.0]]).ids.tolist() == [0]


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"mu": 2}, "beta . mu"), ({"xi": 0.6}, "xi"), ({"init_size": 0}, "Give eps")],
)
def test_parameters_that_do_not_fit_together_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        CDBDStream(**settings).fit([[0.0]])


@pytest.mark.parametrize("ending", [[1.01], [-0.9] * 3 + [0.4] * 30 + [1.2]])
def test_a_flood_does_not_capture_a_record_that_is_nearer_another_centre(ending):
    X = np.array([2.0] * 9 + [0.0] * 9 + ending)[:, None]
    ids = CDBDStream(0.9, decay=0, max_distance=1.5, init_size=0).absorb(X).ids
    assert ids.tolist() == [0] * 9 + [1] * (8 + len(ending)) + [0]
