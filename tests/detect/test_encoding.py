import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist

from eddyline.detect.anchors import BASELINE_ANCHORS, folded, summarise
from eddyline.detect.encoding import MISMATCH, Encoder
from eddyline.detect.threshold import Threshold
from tests.detect.traffic import ordinary

numbers = st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=30)


@given(numbers, numbers)
def test_a_larger_number_never_lies_lower(baseline, values):
    encoder = Encoder(pl.DataFrame({"x": baseline}))
    places = encoder.encode(pl.DataFrame({"x": sorted(values + baseline)}))[:, 0]
    assert np.isfinite(places).all()
    assert (np.diff(places) >= -1e-9 * np.abs(places).max()).all()


def test_a_missing_number_is_zero_and_a_missing_text_is_empty():
    encoder = Encoder(ordinary(100).select("sent", "service"))
    first, second = encoder.encode(pl.DataFrame({"sent": [None, 0.0], "service": [None, ""]}))
    assert (first == second).all()


def test_known_and_new_categories_are_equally_far_apart():
    encoder = Encoder(ordinary(100).select("service"))
    points = encoder.encode(pl.DataFrame({"service": ["http", "dns", "smtp", "irc"]}))
    np.testing.assert_allclose(pdist(points), MISMATCH)


def test_a_row_is_encoded_alike_alone_and_among_others():
    records = ordinary(200).with_columns(
        pl.col("sent") // 1000, service=(pl.col("sent") // 100).cast(str)
    )
    encoder = Encoder(records[:20])
    alone = np.vstack([encoder.encode(row) for row in records.iter_slices(1)])
    assert (encoder.encode(records) == alone).all()


def test_anchors_are_the_means_of_their_points():
    points = np.random.default_rng(0).normal(size=(3000, 4))
    centres, own = summarise(points)
    assert BASELINE_ANCHORS / 4 < len(centres) <= BASELINE_ANCHORS
    np.testing.assert_allclose(
        centres, [points[own == i].mean(axis=0) for i in range(len(centres))]
    )


def test_a_flood_raises_the_threshold_only_so_far_and_for_a_while():
    threshold = Threshold(2.5)
    assert (threshold.follow(np.array([1.0, 1e9] * 50)) == 3).all()
    assert threshold.follow(np.full(100_000, 1e9))[-1] == 3 * 1.6
    assert threshold.follow(np.ones(300_000))[-1] == 3


def test_folding_keeps_distances_to_points_that_are_zero_on_the_folded_axes():
    points, anchors = np.random.default_rng(0).normal(size=(2, 9, 5))
    kept = np.array([True, False, True, False, False])
    anchors *= kept
    found = cdist(folded(points, np.arange(9), kept), folded(anchors, np.arange(9), kept))
    np.testing.assert_allclose(found, cdist(points, anchors))
