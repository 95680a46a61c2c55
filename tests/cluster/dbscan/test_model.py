"""Small named geometries, and the estimator's promises."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from eddyline.cluster import IncrementalDBSCAN
from eddyline.cluster.dbscan import insert
from eddyline.cluster.scale import SAMPLE


def on_a_line(*places, min_samples=2, **options):
    return IncrementalDBSCAN(1, min_samples, **options).fit(np.reshape(places, (-1, 1)))


def all_labels(model):
    return model.labels(model.ids_).tolist()


def saved_size(model, folder):
    model.save(folder / "model")
    return (folder / "model").stat().st_size


def test_a_merge_keeps_the_id_of_the_larger_cluster():
    model = on_a_line(0, 1, 3, 4, 5)
    assert all_labels(model) == [0, 0, 1, 1, 1]
    model.insert([[2], [-1], [-2]])  # what the smaller gains in the same batch does not count
    assert all_labels(model) == [1] * 8


def test_a_new_cluster_never_takes_the_id_of_a_dead_one():
    model = on_a_line(0, 1, 10, 11)
    model.delete([0, 1])
    model.insert([[0], [1]])
    assert all_labels(model) == [1, 1, 2, 2]


def test_two_cuts_far_apart_separate_the_long_ends():
    model = on_a_line(*range(1000))
    model.delete([400, 410])
    left, middle = model.labels([0, 401])
    assert {left, middle} == {1, 2}
    assert all_labels(model) == [left] * 400 + [middle] * 9 + [0] * 589


def test_a_ring_survives_one_cut_but_not_two():
    angles = np.arange(100) * 2 * np.pi / 100
    model = IncrementalDBSCAN(0.07, 2).fit(np.c_[np.cos(angles), np.sin(angles)])
    model.delete([0])
    assert set(all_labels(model)) == {0}
    model.delete([30])
    assert all_labels(model) == [1] * 29 + [0] * 69


def test_a_border_point_joins_no_clusters():
    model = on_a_line(-1, -0.5, -0.5, 0, 1, 1.75, 2.25, 2.25, 2.5, min_samples=4)
    assert all_labels(model) == [0, 0, 0, 0, 1, 1, 1, 1, 1]
    assert not model.is_core([4])


def test_weights_leave_no_residue():
    model = IncrementalDBSCAN(1, 1)
    ids = model.insert(np.zeros((10, 1)), np.full(10, 0.1))
    assert model.is_core(ids).all()
    model.delete(model.insert([[0.9], [0]], [1e100, 1 / 3]))
    assert model.is_core(ids).all()
    model.delete(ids[0])
    assert not model.is_core(ids[1:]).any()


def test_cosine_includes_exactly_eps_and_sets_zero_rows_apart():
    assert IncrementalDBSCAN(0.5, 2, metric="cosine").fit_predict(
        [[1, 1, 0], [0, 3, 3], [0, 0, 0], [0, 0, 0], [-1, 0, 0]]
    ).tolist() == [0, 0, 1, 1, -1]
    model = IncrementalDBSCAN(0.25, 1, metric="cosine").fit([[2, 0]])
    assert model.anomaly_score([[9, 0], [0, 1], [0, 0], [-1, 0]]) == pytest.approx([0, 4, 4, 8])


def test_scores_without_cores_and_without_points():
    model = on_a_line(0, 10)
    assert model.anomaly_score([[0], [7]]).tolist() == [2, 5]
    assert model.predict([[0]]) == -1
    model.delete([0, 1])
    assert model.anomaly_score([[7]]) == 2


def test_an_emptied_model_goes_on():
    model = on_a_line(*range(1000))
    model.delete(model.ids_)
    assert model.insert(np.empty((0, 1))).size == 0
    assert model.insert([[0], [1]]).tolist() == [1000, 1001]
    assert all_labels(model) == [1, 1]


@pytest.mark.parametrize("ids", [[1, 9], [1, -1], [1, 0], [1, 2, 1], [1.0], [True], [[1]], ["1"]])
def test_bad_ids_delete_nothing(ids):
    model = on_a_line(0, 1, 2, 3)
    model.delete([0])
    with pytest.raises(ValueError, match="id"):
        model.delete(ids)
    assert model.ids_.tolist() == [1, 2, 3]
    assert all_labels(model) == [0, 0, 0]


@pytest.mark.parametrize(
    "setting",
    [{"eps": 0}, {"eps": np.nan}, {"eps": 2}, {"min_samples": 0}, {"metric": "l1"}, {"window": 0}],
)
def test_a_bad_or_changed_setting_inserts_nothing(setting):
    model = on_a_line(0, 1).set_params(**setting)
    with pytest.raises(ValueError, match=next(iter(setting))):
        model.insert([[2]])
    assert all_labels(model) == [0, 0]


def test_an_interrupted_change_is_reported(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    model = on_a_line(0, 1)
    with monkeypatch.context() as patch:
        patch.setattr(insert, "update_support", interrupt)
        with pytest.raises(KeyboardInterrupt):
            model.insert([[2]])
    for use in (model.predict, model.insert):
        with pytest.raises(RuntimeError, match="interrupted"):
            use([[2]])
    assert model.fit([[0], [1]]).labels_.tolist() == [0, 0]


def test_a_window_counts_live_points_and_takes_a_longer_batch():
    model = on_a_line(9, 0, 0, 1, 2, window=3)
    assert model.labels_.tolist() == [-1, 0, 0, 0, 0]
    model.delete([3])
    model.insert([[5], [6]])
    assert model.ids_.tolist() == [4, 5, 6]


def test_an_endless_slide_keeps_its_size_and_its_ids(tmp_path):
    random = np.random.default_rng(0)
    model, sizes = IncrementalDBSCAN(1, 3, window=200), []
    for step in range(300):
        drift = random.random((20, 2)) + np.array([step / 2, 0])
        ids = model.insert(np.vstack([drift, -5 - drift]))
        assert model.labels(ids).tolist() == [0] * 20 + [1] * 20
        sizes.append(saved_size(model, tmp_path))
    assert max(sizes[50:]) < 1.1 * max(sizes[:50])


def test_equal_rows_are_stored_once(tmp_path):
    assert saved_size(IncrementalDBSCAN(1).fit(np.ones((10_000, 100))), tmp_path) < 500_000


def test_a_loaded_model_slides_on_identically(tmp_path):
    batches = np.random.default_rng(0).uniform(0, 14, (40, 50, 2))
    whole, resumed = IncrementalDBSCAN(1, 4, window=300), IncrementalDBSCAN(1, 4, window=300)
    for batch in batches:
        whole.insert(batch)
        resumed.partial_fit(batch).predict(batch)
        resumed.save(tmp_path / "model")
        resumed = IncrementalDBSCAN.load(tmp_path / "model")
        assert all_labels(resumed) == all_labels(whole)


def test_eps_settles_when_rows_come_one_at_a_time():
    truth = np.arange(2 * SAMPLE + 50) % 3
    points = np.random.default_rng(0).normal(size=(len(truth), 2)) + 12 * truth[:, None]
    model, radii, labels = IncrementalDBSCAN(), [], []
    for row in points:
        model.insert(row[None])
        radii.append(model.eps_)
        labels.append(model.predict([[0, 0], [12, 12], [24, 24]]).tolist())
    assert len(set(radii[SAMPLE:])) == 1
    assert labels[100:] == labels[-1:] * len(labels[100:])
    assert adjusted_rand_score(truth, all_labels(model)) > 0.9
