import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError

from eddyline.cluster.base import Clusterer


class Recorder(Clusterer):
    """Keeps the batches it is handed, and then fails if told to."""

    def __init__(self, setting=1):
        self.setting = setting

    def learn(self, X, sample_weight=None, afresh=False, error=None):
        with self._learning(X, sample_weight, afresh=afresh) as batch:
            self.batches_ = [*getattr(self, "batches_", []), batch]
            if error:
                raise error
        return self

    def _predict(self, points):
        return points


X = np.arange(6.0).reshape(3, 2)


@pytest.mark.parametrize(
    "batch", [X.tolist(), X.astype(int), np.asfortranarray(X), np.broadcast_to(X, X.shape)]
)
def test_kernels_get_one_layout_from_the_first_batch_and_later_ones(batch):
    model = Recorder().learn(batch).learn(batch, [1, 0, 2])
    for points in (model.batches_[0][0], model.batches_[1][0], model.predict(batch)):
        assert_array_equal(points, X, strict=True)
        assert points.flags.carray
    assert [weights.tolist() for _, weights in model.batches_] == [[1, 1, 1], [1, 0, 2]]


@pytest.mark.parametrize("value", [np.nan, np.inf, -1e101])
def test_the_quick_path_for_arrays_still_checks_values(value):
    with pytest.raises(ValueError, match=r"NaN|infinity|beyond"):
        Recorder().learn(X).predict(np.array([[0, value]]))


@pytest.mark.parametrize("afresh", [False, True])
def test_an_interruption_puts_the_attributes_back(afresh):
    model = Recorder().learn(X)
    with pytest.raises(KeyboardInterrupt):
        model.learn(X + 1, afresh=afresh, error=KeyboardInterrupt)
    assert [points.tolist() for points, _ in model.batches_] == [X.tolist()]


def test_a_failed_first_batch_leaves_the_model_unfitted():
    model = Recorder()
    with pytest.raises(RuntimeError):
        model.learn(X, error=RuntimeError)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_starting_afresh_keeps_only_the_parameters():
    model = Recorder(setting=5).learn(pd.DataFrame(X, columns=["a", "b"])).learn(X.T, afresh=True)
    assert (model.setting, model.n_features_in_, len(model.batches_)) == (5, 3, 1)
    assert not hasattr(model, "feature_names_in_")


def test_a_weightless_batch_can_be_learnt_but_not_fitted():
    model = Recorder().learn(X, np.zeros(3))
    with pytest.raises(ValueError, match="Every sample_weight is zero"):
        model.learn(X, np.zeros(3), afresh=True)
