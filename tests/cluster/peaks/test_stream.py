import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs

from eddyline.cluster import DensityPeaks
from eddyline.cluster.peaks import factors
from eddyline.cluster.peaks.profile import Lookup, Profile
from tests.reference import peaks as reference

A, B, C, D = (0, 0), (15, 0), (0, 15), (15, 15)


def blobs(centres, rows, seed=0):
    random = np.random.default_rng(seed)
    return random.normal(np.array(centres)[random.integers(len(centres), size=rows)])


def on_a_line(positions, labels, rho=1.0, radii=0.0):
    columns = [np.broadcast_to(values, len(labels)) * 1.0 for values in (1, rho, radii, 2)]
    return Profile(np.array(positions, float)[:, None], *columns, np.array(labels))


@pytest.mark.parametrize("start", ["fit", "partial_fit"])
@pytest.mark.parametrize("seed", range(3))
def test_a_cluster_appears_another_ends_and_the_rest_keep_their_labels(start, seed):
    model = getattr(DensityPeaks(), start)(blobs([A, B, C], 2000, seed))
    a, b, c, d = model.predict([A, B, C, D])
    assert sorted([d, a, b, c]) == [-1, *model.cluster_ids_]

    model.partial_fit(blobs([B, C, D], 150, seed))
    d = model.predict([D])[0]
    assert d > max(a, b, c)
    assert model.predict([A, B, C]).tolist() == [a, b, c]

    model.partial_fit(blobs([B, C, D], 9000, seed))
    assert model.predict([A, B, C, D]).tolist() == [-1, b, c, d]
    assert model.cluster_ids_.tolist() == sorted([b, c, d])
    assert model.partial_fit(blobs([A], 100, seed)).predict([A])[0] > d


def test_the_remains_of_a_cluster_join_no_other():
    centres = np.outer([0, 25, 50], np.ones(10))
    rows = make_blobs(4000, centers=centres, cluster_std=[0.5, 1, 2], shuffle=False, random_state=0)
    first, second, third = DensityPeaks().partial_fit(rows[0]).predict(centres)
    assert second == -1
    assert -1 < first < third


def test_a_drifting_cluster_keeps_its_label():
    model = DensityPeaks(half_life=300).partial_fit(blobs([A, C], 1000))
    labels = model.predict([A, C]).tolist()
    for shift in range(100):
        model.partial_fit(blobs([(shift / 10, 0), C], 200, shift))
    assert model.predict([(10, 0), C, A]).tolist() == [*labels, -1]


def test_outliers_become_a_centre_at_the_row_that_makes_the_step():
    model = DensityPeaks(cutoff=1, centre_step=10.5, half_life=None).fit(blobs([A], 2000))
    labels = [model.partial_fit([D]).predict([D])[0] for _ in range(13)]
    assert labels == [-1] * 11 + [1, 1]


def test_rows_inside_a_radius_are_only_counted():
    model = DensityPeaks(cutoff=1, half_life=None).partial_fit(blobs([A], 600))
    before = model.profile_
    centre = before.radii.argmax()
    after = model.partial_fit(before.points[[centre] * 5] + 0.1).profile_
    assert_array_equal(after.points, before.points)
    assert_allclose(after.weights - before.weights, 5 * (np.arange(len(after.points)) == centre))


def test_densities_fade_and_gain_from_every_row():
    model = DensityPeaks(cutoff=0.5, half_life=80)
    before = model.partial_fit(blobs([A], 400), timestamps=np.zeros(400)).profile_
    rows, times = blobs([A], 200, seed=1), np.random.default_rng(0).exponential(size=200).cumsum()
    after = model.partial_fit(rows, timestamps=times).profile_
    old, new = np.nonzero(cdist(before.points, after.points) == 0)
    gained = reference.faded_density(before.points, rows, times, 0.5, 80)
    assert len(old) > 100
    assert_allclose(after.rho[new], (before.rho * 0.5 ** (times[-1] / 80) + gained)[old])


@given(st.integers(1, 200), st.sampled_from([None, 30]), st.integers(1, 100), st.booleans())
def test_capacity_holds_and_batch_size_makes_no_difference(batch, half_life, capacity, fixed):
    rows = np.vstack([blobs([A], 100), blobs([A, D], 100)])
    settings = {"half_life": half_life, "capacity": capacity, "cutoff": 0.7 if fixed else None}
    whole, cut = DensityPeaks(**settings).partial_fit(rows), DensityPeaks(**settings)
    for start in range(0, len(rows), batch):
        assert len(cut.partial_fit(rows[start : start + batch]).profile_.points) <= capacity
    for one, other in zip(whole.profile_, cut.profile_, strict=True):
        assert_array_equal(one, other)
    assert whole.evictions_ == cut.evictions_


def test_evictions_are_counted():
    lone = 100.0 * np.arange(50).reshape(-1, 1)
    model = DensityPeaks(cutoff=1, capacity=20).partial_fit(lone)
    assert model.evictions_ == 30
    assert sorted(model.profile_.points[:, 0]) == lone[30:, 0].tolist()
    assert len(model.cluster_ids_) == 0


def test_a_jump_of_the_clock_forgets_everything():
    model = DensityPeaks().partial_fit(blobs([A, B], 1000), timestamps=np.zeros(1000))
    model.partial_fit([C], timestamps=[1e9])
    assert model.predict([A, B, C]).tolist() == [-1, -1, -1]
    assert np.isfinite(model.anomaly_score([A, C])).all()


def test_a_given_count_holds_in_a_stream():
    model = DensityPeaks(2).partial_fit(blobs([A, B, C, D], 3000))
    assert len(model.cluster_ids_) == 2


def test_factors_scale_the_distance_to_the_nearest_centre():
    profile = on_a_line([0, 2, 4, 10], [0, 0, 0, -1], rho=[9, 4, 4, 3], radii=[1, 0, 0, 0])
    assert factors.selection_factors(profile, 1).tolist() == [0, 0, 1, 3]
    assert factors.selection_factors(profile, 2).tolist() == [0, 0, 0.25, 3]


def test_a_step_is_measured_from_outliers_elsewhere():
    profile, sequence = on_a_line([0, 1, 50, 90], [-1, -1, -1, 0]), np.array([10, 9, 4, 8])
    assert factors.steps_up(profile, sequence, 0, cutoff=1, step=5.9)
    assert not factors.steps_up(profile, sequence, 0, cutoff=1, step=6)


def test_outliers_lie_below_the_first_low_step():
    sequence = np.append(np.linspace(5, 6, 40), [0.1, 0.3])
    assert np.flatnonzero(factors.below_step(sequence, None)).tolist() == [40, 41]
    assert not factors.below_step(sequence, 5).any()


@pytest.mark.parametrize(("labels", "radius"), [([-1] * 6, 2.9), ([-1, -1, -1, 0, 0, 0], 1.5)])
def test_a_radius_grows_until_a_gap_or_a_cluster(labels, radius):
    profile = on_a_line([0, 0.8, 1.5, 2.2, 2.9, 4.5], labels)
    assert factors.grown_radius(profile, 0, cutoff=1) == radius
    covered = factors.covered(profile, 0, radius)
    assert covered.weights.sum() == 6
    assert (covered.points[1:] > radius).all()


@given(st.integers(0, 2**32 - 1))
def test_lookup_finds_the_shortest_tangent(seed):
    random = np.random.default_rng(seed)
    radii = 3 * random.random(60) * (random.random(60) < 0.2)
    profile = on_a_line(50 * random.random(60), [0] * 60, radii=radii)
    queries = 50 * random.random((100, 1))
    distances = cdist(queries, profile.points)
    rows, found = Lookup(profile, 1).nearest(queries)
    assert_array_equal(rows, (distances**2 - radii**2).argmin(axis=1))
    assert_allclose(found, distances[np.arange(100), rows], atol=1e-6)
