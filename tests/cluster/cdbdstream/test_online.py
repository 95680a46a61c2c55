import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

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
    """Drifting points, half the time on a grid full of ties, with unruly weights and times."""
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(rows, rng.choice([1, 2, 5]))) * 3 + np.arange(rows)[:, None] / 50
    weights = rng.choice([0, 0.5, 1, 1, 1, 4], rows)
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
