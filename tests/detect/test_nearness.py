import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from eddyline.detect.anchors import BASELINE_ANCHORS
from eddyline.detect.nearness import UNITS, Gauge
from eddyline.detect.profile import NEWCOMERS
from eddyline.kernels.sieve import MOST_POINTS


@given(
    seed=st.integers(0, 10_000),
    anchors=st.sampled_from([1, 2, 5, 32, 33, 300, MOST_POINTS]),
    axes=st.sampled_from([1, 3, 40, 300]),
    scale=st.sampled_from([1e-25, 1e-3, 1, 1e12]),
    offset=st.sampled_from([0, 500]),  # so far out that single precision cannot tell them apart
    digits=st.sampled_from([0, 9]),  # with none there are ties
)
def test_gauge_agrees_with_measuring_everything(seed, anchors, axes, scale, offset, digits):
    random = np.random.default_rng(seed)
    centres, points = (
        (random.normal(size=(rows, axes)).round(digits) + offset) * scale for rows in (anchors, 11)
    )
    points[0] = centres[-1]
    weights, cores = random.choice([1, 1, 2, 9], anchors), random.random(anchors) < 0.2
    near = Gauge.of(centres, weights.astype(float), cores).measure(points)

    distances = cdist(points, centres)
    units = np.sort(np.repeat(distances, weights, axis=1), axis=1)[:, :UNITS]
    to_cores = distances[:, cores] if cores.any() else distances
    np.testing.assert_allclose(distances[range(11), near.anchors], units[:, 0], rtol=1e-12)
    np.testing.assert_allclose(near.means, units.mean(axis=1), rtol=1e-12)
    np.testing.assert_allclose(near.cores, to_cores.min(axis=1), rtol=1e-12)


def test_a_full_profile_fits_and_more_is_refused():
    assert BASELINE_ANCHORS + NEWCOMERS <= MOST_POINTS
    with pytest.raises(ValueError, match="holds up to"):
        Gauge.of(np.zeros((MOST_POINTS + 1, 1)), np.ones(MOST_POINTS + 1))
