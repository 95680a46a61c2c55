import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import normalized_mutual_info_score as nmi
from sklearn.pipeline import make_pipeline

from eddyline.cluster import LatentSubspace
from eddyline.cluster.subspace import labelled
from eddyline.cluster.subspace.dictionary import directions
from eddyline.cluster.subspace.pursuit import encode

both_trainings = pytest.mark.parametrize("training", ["batch", "incremental"])


def paired_blobs(rows=400):
    """Two classes of two blobs each, which only labels can pair; the labels of the first 120."""
    random = np.random.default_rng(0)
    blob = np.arange(rows) % 4
    X = random.random((4, 20))[blob] + 0.1 * random.normal(size=(rows, 20))
    return X, blob % 2, np.where(np.arange(rows) < 120, blob % 2, -1)


def started(n_nonzero=3):
    X, truth, _ = paired_blobs(40)
    examples = labelled.Examples(directions(X), np.linspace(1, 3, 40), truth)
    return *labelled.start(examples, 8, n_nonzero, 0.3, 2, np.random.default_rng(0)), examples


def loss(atoms, teacher, examples, codes):
    """With each code fitted by least squares on the support that it has in `codes`."""
    total = 0
    for signal, weight, number, support, gains in zip(
        *examples, codes.support, codes.gains, strict=True
    ):
        support = support[gains > 0]
        x = np.linalg.lstsq(atoms[support].T, signal)[0]
        total += weight * np.sum((teacher.maps[:, support] @ x - teacher.targets[number]) ** 2)
    return (total / examples.weights.sum() + labelled.RIDGE * np.sum(teacher.maps**2)) / 2


def test_gradients_match_finite_differences():
    dictionary, teacher, examples = started()
    random = np.random.default_rng(1)
    teacher = teacher._replace(maps=random.normal(size=teacher.maps.shape))
    examples.signals[0] = dictionary.atoms[5]  # a code shorter than the others
    codes = encode(dictionary, examples.signals, 3)
    of_atoms, of_maps = labelled.gradients(dictionary, teacher, examples, codes)
    for on_atoms, on_maps in [(1e-6, 0), (0, 1e-6)] * 5:
        atoms = on_atoms * random.normal(size=of_atoms.shape)
        maps = on_maps * random.normal(size=of_maps.shape)
        ahead, behind = (
            loss(
                dictionary.atoms + sign * atoms,
                teacher._replace(maps=teacher.maps + sign * maps),
                examples,
                codes,
            )
            for sign in (1, -1)
        )
        assert_allclose(
            (ahead - behind) / 2, np.sum(of_atoms * atoms) + np.sum(of_maps * maps), 1e-5
        )


def test_the_maps_start_at_the_ridge_optimum():
    dictionary, teacher, examples = started()
    codes = encode(dictionary, examples.signals, 3)
    assert_allclose(labelled.gradients(dictionary, teacher, examples, codes)[1], 0, atol=1e-12)


@both_trainings
def test_training_lowers_the_loss(training):
    dictionary, teacher, examples = started()
    before = loss(dictionary.atoms, teacher, examples, encode(dictionary, examples.signals, 3))
    if training == "batch":
        dictionary, teacher = labelled.stacked_ksvd(dictionary, teacher, examples, 3, 1.0, 10)
    else:
        for _ in range(50):
            dictionary, teacher = labelled.descend(dictionary, teacher, examples, 3, 0.1)
    after = loss(dictionary.atoms, teacher, examples, encode(dictionary, examples.signals, 3))
    assert after < 0.95 * before


@both_trainings
def test_a_few_labels_cluster_all_rows(training):
    random = np.random.default_rng(0)
    truth = np.arange(600) % 5
    X = np.einsum("rd,rdf->rf", random.normal(size=(600, 4)), random.normal(size=(5, 4, 60))[truth])
    y = np.where(np.arange(600) < 100, 10 * truth, -1)
    pipeline = make_pipeline(LatentSubspace(use_labels=True, training=training))
    assert nmi(truth, pipeline.fit_predict(X, y)) >= 0.95
    assert_array_equal(pipeline[-1].classes_, [0, 10, 20, 30, 40])


@both_trainings
def test_unlabelled_rows_do_not_train_the_atoms(training):
    X, _, y = paired_blobs()
    model, few = (LatentSubspace(use_labels=True, training=training) for _ in range(2))
    model.fit(X, y).partial_fit(X).partial_fit(X, np.full(len(X), -1))
    assert_array_equal(model.components_, few.fit(X[:120], y[:120]).components_)


def test_a_labelled_stream_continues_after_saving(tmp_path):
    X, truth, _ = paired_blobs()
    model = LatentSubspace(use_labels=True).partial_fit(X[:100], truth[:100])
    model.save(tmp_path / "model")
    before = model.components_
    loaded = LatentSubspace.load(tmp_path / "model").partial_fit(X[100:], truth[100:])
    assert_array_equal(loaded.components_, model.partial_fit(X[100:], truth[100:]).components_)
    assert not np.allclose(model.components_, before)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([0, 1, 7], "Class 7"),
        ([0, 1], "whole number"),
        ([0, 1, 0.5], "whole number"),
        ([0, 1, np.nan], "whole number"),
        (["a", "b", "a"], "whole number"),
    ],
)
def test_bad_labels_leave_no_trace(y, message):
    X, truth, _ = paired_blobs()
    model, twin = (LatentSubspace(use_labels=True).fit(X, truth) for _ in range(2))
    with pytest.raises(ValueError, match=message):
        model.partial_fit(X[:3], y)
    assert_array_equal(
        model.partial_fit(X, truth).components_, twin.partial_fit(X, truth).components_
    )


@pytest.mark.parametrize("y", [None, [-1, -1, -1]])
def test_training_cannot_begin_without_labels(y):
    with pytest.raises(ValueError, match="With use_labels"):
        LatentSubspace(use_labels=True).fit(np.eye(3), y)
