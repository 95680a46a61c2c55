import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eddyline.cluster import Clique


def rules(model):
    return [(cluster.describe(), round(cluster.share, 9)) for cluster in model.clusters_]


def blobs(centres, rows, seed=0):
    random = np.random.default_rng(seed)
    return random.normal(np.array(centres)[random.integers(len(centres), size=rows)], 0.4)


def stream(model, points, batch):
    for start in range(0, len(points), batch):
        model.partial_fit(points[start : start + batch])
    return model


def test_single_rows_over_a_growing_range_count_as_a_fit_does():
    points = blobs([(0, 0), (10, 0), (20, 30)], 600)
    points = points[points[:, 0].argsort()]
    assert len(rules(Clique().fit(points))) == 3
    assert rules(stream(Clique(), points, 1)) == rules(Clique().fit(points))


@given(st.integers(1, 300), st.sampled_from([None, 40]), st.integers(2, 200))
def test_batch_size_makes_no_difference(batch, half_life, capacity):
    points = blobs([(0, 0, 0), (9, 0, 9)], 300)
    one, other = (
        stream(Clique(half_life=half_life, capacity=capacity), points, size)
        for size in (batch, 300)
    )
    assert np.array_equal(one.anomaly_score(points), other.anomaly_score(points))


@pytest.mark.parametrize("half_life", [None, 900])
def test_a_full_table_still_counts_exactly_while_the_units_fit(half_life):
    points = blobs([(0, 0), (10, 0), (0, 10)], 5000)
    exact = rules(Clique(half_life=half_life).fit(points))
    assert rules(Clique(half_life=half_life, capacity=200).fit(points)) == exact
    fixed = {"half_life": half_life, "bounds": (-2, 12)}
    model = stream(Clique(capacity=200, **fixed), points, 77)
    assert rules(model) == rules(Clique(**fixed).fit(points))
    assert model.evictions_ == 0


def test_sampling_keeps_old_and_new_in_proportion():
    points = np.random.default_rng(0).random((30_000, 10))
    points[:9000, :2] = 0.25
    model = stream(Clique(capacity=4000), points, 1000)
    assert model.evictions_ >= 26_000
    assert model.clusters_[0].columns == (0, 1)
    assert model.clusters_[0].share == pytest.approx(0.307, abs=0.03)


def test_fading_forgets_a_cluster_and_the_range_it_held_open():
    model = Clique(half_life=100).fit(blobs([(0, 0), (10, 10), (1000, 1000)], 500))
    assert model.predict([[1000, 1000]])[0] >= 0
    model.partial_fit(blobs([(0, 0), (10, 10)], 2500))
    assert sorted(model.predict([[0, 0], [10, 10]])) == [0, 1]
    assert model.predict([[1000, 1000]])[0] == -1


def test_timestamps_fade_as_weights_would():
    points, times = blobs([(0, 0), (10, 10)], 400), np.repeat([0.0, 60.0], 200)
    faded = Clique(half_life=30).fit(points, timestamps=times)
    assert rules(faded) == rules(Clique().fit(points, sample_weight=np.repeat([0.25, 1], 200)))


def test_text_is_kept_only_for_the_rows_held():
    model = Clique(categorical=["host"], capacity=100)
    for batch in range(30):
        model.partial_fit(
            pl.DataFrame({"host": ["www"] * 20 + [f"{batch}.{i}" for i in range(20)]})
        )
    assert model.clusters_[0].describe() == "host == 'www'"
    assert len(model._counts.texts) <= 120
