from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eddyline.cluster import Clique
from eddyline.cluster.clique.grid import Layout, locate
from eddyline.cluster.clique.pruning import least_kept
from eddyline.cluster.clique.regions import cover
from tests.reference import clique as reference

seeds = st.integers(0, 2**32 - 1)


def inside(cluster, points):
    values = points[:, None, cluster.columns]
    low, high = cluster.boxes[..., 0], cluster.boxes[..., 1]
    sides = (low <= values) & ((values < high) | (cluster.closed & (values == high)))
    return sides.all(axis=2).any(axis=1)


def planted(share, columns, rows=2000, seed=0):
    random = np.random.default_rng(seed)
    points = random.random((rows, 20))
    count = int(share * rows)
    points[:count, columns] = random.normal(0.45, 0.012, (count, len(columns)))
    return points


@given(seeds, st.integers(1, 4), st.integers(2, 7), st.sampled_from([0, 0.02, 0.1, 0.3]))
def test_all_clusters_match_brute_force(seed, columns, intervals, density):
    random = np.random.default_rng(seed)
    points = random.binomial(12, 0.5, (60, columns)) - 6.0  # many values lie on an edge
    weights = random.integers(1, 4, 60)
    model = Clique(intervals, density, prune=False).fit(points, sample_weight=weights)
    found = {
        (cluster.columns, frozenset(np.flatnonzero(inside(cluster, points)).tolist()))
        for cluster in model.all_clusters_
    }
    assert found == reference.clusters(points, weights, intervals, density)


@given(seeds, st.sampled_from([2, 10, 11, 12, 27, 1000]))
def test_a_code_counts_the_edges_at_or_below_its_value(seed, intervals):
    points = np.random.default_rng(seed).integers(-50, 50, (200, 3)).astype(float)
    layout = Layout(intervals, np.array([False, True, False]), np.full((2, 3), np.nan))
    grid = layout.grid(points[:20])
    for column, codes in enumerate(locate(grid, points).T):
        edges = grid.edges[grid.starts[column] : grid.starts[column + 1]]
        assert np.array_equal(codes, edges.searchsorted(points[:, column], side="right"))


@given(st.lists(st.integers(0, 60), min_size=1, max_size=25))
def test_the_cut_has_the_shortest_description(coverages):
    assert least_kept(np.array(coverages)) == reference.least_kept(coverages)


@given(st.sets(st.tuples(*[st.integers(0, 3)] * 3), min_size=1, max_size=60))
def test_boxes_are_exact_maximal_and_all_needed(units):
    boxes = cover(np.array(sorted(units)))
    contents = [set(product(*box)) for box in boxes]
    assert set().union(*contents) == units
    for index, box in enumerate(boxes):
        assert set().union(*contents[:index], *contents[index + 1 :]) != units
        for axis, side in enumerate(box):
            for beyond in (side.start - 1, side.stop):
                assert not units >= set(product(*box[:axis], [beyond], *box[axis + 1 :]))


@pytest.mark.parametrize("step", [5, 2.5, 0.625])
def test_two_overlapping_rectangles_are_two_boxes(step):
    first = product(np.arange(30, 50, step), np.arange(4, 8, step / 5))
    second = product(np.arange(40, 60, step), np.arange(2, 6, step / 5))
    frame = pd.DataFrame([*{*first, *second}, (20, 0), (70, 10)], columns=["age", "salary"])
    model = Clique(intervals=10, density=0.02).fit(frame)
    (cluster,) = model.clusters_
    assert cluster.dimensions == ("age", "salary")
    assert cluster.describe() == (
        "(30 <= age < 50 and 4 <= salary < 8) or (40 <= age < 60 and 2 <= salary < 6)"
    )
    assert cluster.boxes.tolist() == [[[30, 50], [4, 8]], [[40, 60], [2, 6]]]
    queries = pd.DataFrame([(30, 4), (50, 7), (59.9, 2), (35, 3)], columns=frame.columns)
    assert model.predict(queries).tolist() == [0, -1, 0, -1]


@pytest.mark.parametrize("share", [0.05, 0.3, 0.7])
@pytest.mark.parametrize("columns", [(3, 11), (0, 4, 9, 10, 17)])
def test_a_planted_cluster_is_named_alone(share, columns):
    points = planted(share, columns)
    model = Clique().fit(points)
    assert [cluster.dimensions for cluster in model.clusters_] == [columns]
    assert np.array_equal(model.labels_ == 0, inside(model.clusters_[0], points))


def test_clusters_in_different_subspaces_are_all_named():
    points = np.vstack([planted(0.5, (3, 11)), planted(0.2, (5, 6, 7), seed=1)])
    assert {cluster.dimensions for cluster in Clique().fit(points).clusters_} == {
        (3, 11),
        (5, 6, 7),
    }


def test_uniform_rows_have_no_cluster():
    assert Clique().fit(planted(0, ())).clusters_ == []


def test_pruning_drops_subspaces_of_low_coverage():
    points = np.random.default_rng(0).random((5000, 8))
    points[:, :4] = points[:, :4].round()
    points[:, 4:] **= 1.3

    def pairs(prune):
        model = Clique(density=0.06, prune=prune).fit(points)
        return {cluster.columns for cluster in model.all_clusters_ if len(cluster.columns) == 2}

    assert (0, 1) in pairs(prune=True)
    assert (0, 4) in pairs(prune=False) - pairs(prune=True)


@pytest.mark.parametrize("exceptions", [0.0, 0.01, 0.05])
def test_nearly_constant_columns_cost_a_bounded_search(exceptions):
    flags = np.random.default_rng(1).random((1000, 285)) < exceptions
    model = Clique().fit(np.hstack([planted(0.3, (3, 11), rows=1000), flags]))
    assert {3, 11} <= set(model.clusters_[0].columns)
    assert len({cluster.columns for cluster in model.all_clusters_}) < 305 + 7 * 70


def test_identical_rows_are_one_cluster():
    model = Clique().fit(np.tile([1.5, -2.0], (100, 1)))
    assert [cluster.describe() for cluster in model.clusters_] == ["x0 == 1.5 and x1 == -2"]
    assert model.predict([[1.5, -2], [1.5, -2.001]]).tolist() == [0, -1]


def test_rows_outside_the_bounds_are_in_no_cluster():
    points = np.repeat([[0.25], [1.05], [50.0]], 100, axis=0)
    model = Clique(bounds=(0, 1)).fit(points)
    assert [cluster.describe() for cluster in model.all_clusters_] == ["0.2 <= x0 < 0.3"]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_categories_are_never_neighbours(frame):
    table = frame({"proto": ["tcp"] * 60 + ["udp"] * 40, "port": [80] * 30 + [81] * 30 + [53] * 40})
    model = Clique(categorical=["proto", 1]).fit(table)
    assert {cluster.describe() for cluster in model.clusters_} == {
        "proto == 'udp' and port == 53",
        "proto == 'tcp' and port == 80",
        "proto == 'tcp' and port == 81",
    }
    queries = frame({"proto": ["udp", "udp", "icmp"], "port": [53, 80, 54]})
    assert model.predict(queries).tolist() == [0, -1, -1]
    assert (np.diff(model.anomaly_score(queries)) > 0).all()


def test_evenly_spread_categories_hide_no_cluster():
    points = planted(0.3, (3, 11))
    points[:, 0] = np.arange(len(points)) % 3
    assert [cluster.columns for cluster in Clique(categorical=[0]).fit(points).clusters_] == [
        (3, 11)
    ]


def test_too_many_candidate_units_are_refused():
    with pytest.raises(ValueError, match="Raise density"):
        Clique(density=0, categorical=[0, 1]).fit(np.arange(8000).reshape(-1, 2))


def test_the_score_rises_by_degrees():
    model = Clique().fit(np.random.default_rng(0).normal(size=(5000, 2)))
    assert (np.diff(model.anomaly_score([[x, 0] for x in (0, 1.5, 3, 10, 100, 1e100)])) > 0).all()


@pytest.mark.parametrize(
    "setting",
    [
        {"intervals": 1},
        {"density": float("nan")},
        {"categorical": ["port"]},
        {"categorical": [True, False]},
        {"bounds": (1, 0)},
        {"bounds": ([0, 0, 0], 1)},
        {"half_life": 0},
        {"capacity": 1},
    ],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        Clique(**setting).fit(np.eye(2))
