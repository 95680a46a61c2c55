"""The checks that every clusterer passes, at its defaults."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.utils.estimator_checks import estimator_checks_generator

from eddyline import cluster
from eddyline.cluster.base import Clusterer

EXPORTS = [getattr(cluster, name) for name in cluster.__all__]
CLASSES = [item for item in EXPORTS if isinstance(item, type) and issubclass(item, Clusterer)]

# Class name -> the parameters that a class needs to be independent of batch size, because without
# them it takes its scale from the early batches as they come.
FIXED_SCALE = {
    "IncrementalDBSCAN": {"eps": 1.5},
    "VotingEnsemble": {"members": [cluster.IncrementalDBSCAN(1.5), cluster.CDBDStream()]},
}

# Class name -> scikit-learn's check -> why it cannot apply.
EXEMPTIONS = {}


def name_of(cls):
    return cls.__name__


@pytest.fixture(params=CLASSES, ids=name_of)
def cls(request):
    return request.param


def three_groups(cls, rows=600, features=4, seed=0):
    """Shuffled rows of three clear blobs, and the blob of each. For LatentSubspace, subspaces."""
    random = np.random.default_rng(seed)
    truth = random.permutation(rows) % 3
    noise = random.normal(size=(rows, features))
    plane = np.linalg.qr(random.normal(size=(features, 2)))[0].T
    angles = truth * 2 * np.pi / 3
    spokes = np.column_stack([np.cos(angles), np.sin(angles)]) @ plane
    if cls is not cluster.LatentSubspace:
        return 12 * np.sqrt(features) * spokes + noise, truth
    lengths = random.choice([-1, 1], size=(rows, 1)) * random.uniform(1, 3, size=(rows, 1))
    return lengths * spokes + 0.05 * noise / np.sqrt(features), truth


def fed(model, X, batch):
    for start in range(0, len(X), batch):
        model.partial_fit(X[start : start + batch])
    return model


def probes(X):
    """Rows in, between and outside the clusters."""
    return np.vstack([X[::7], (X[:40] + X[40:80]) / 2, 3 * X[:20] + 1])


def assert_alike(model, other, X):
    assert_array_equal(model.anomaly_score(probes(X)), other.anomaly_score(probes(X)))
    assert_array_equal(model.predict(probes(X)), other.predict(probes(X)))


def assert_alike_now_and_later(model, other, X):
    assert_alike(model, other, X)
    assert_alike(model.partial_fit(X[::-2] * 1.1), other.partial_fit(X[::-2] * 1.1), X)


def assert_sound(model, X):
    scores, labels = model.anomaly_score(X), model.predict(X)
    assert scores.shape == labels.shape == (len(X),)
    assert (scores.dtype, labels.dtype) == (np.float64, np.int64)
    assert np.isfinite(scores).all()
    assert (labels >= -1).all()


# Defaults


@pytest.mark.parametrize("unit", [1e-3, 1e6])
@pytest.mark.parametrize("features", [2, 120])
def test_defaults_find_three_groups(cls, features, unit):
    X, truth = three_groups(cls, features=features)
    model = cls().fit(X * unit)
    assert adjusted_rand_score(truth, model.labels_) > 0.9
    assert adjusted_rand_score(truth, model.predict(X * unit)) > 0.9


@pytest.mark.parametrize("batch", [1, 250])
def test_defaults_find_three_groups_in_a_stream(cls, batch):
    X, truth = three_groups(cls, rows=1500)
    assert adjusted_rand_score(truth, fed(cls(), X, batch).predict(X)) > 0.9


def test_a_far_point_scores_higher_than_any_ordinary_one(cls):
    X, _ = three_groups(cls)
    model = cls().fit(X)
    far = 100 * np.abs(X).max() * np.random.default_rng(1).normal(size=(10, X.shape[1]))
    assert model.anomaly_score(far).min() > np.quantile(model.anomaly_score(X), 0.9)


# Queries


@pytest.mark.parametrize("query", ["predict", "anomaly_score"])
def test_a_query_before_learning_says_so(cls, query):
    with pytest.raises(NotFittedError, match="not fitted"):
        getattr(cls(), query)(np.ones((2, 3)))


def test_queries_change_nothing(cls):
    X, _ = three_groups(cls)
    asked, left_alone = cls(), fed(cls(), X, 150)
    for batch in np.split(X, 4):
        assert_sound(asked.partial_fit(batch), probes(X))
    assert len({asked.anomaly_score(2 * X[:1]).item() for _ in range(1000)}) == 1
    assert_alike_now_and_later(asked, left_alone, X)


def test_a_result_does_not_depend_on_the_rows_beside_it(cls):
    X, _ = three_groups(cls, features=21)
    model, rows = cls().fit(X), probes(X)
    for query in (model.predict, model.anomaly_score):
        assert_array_equal(query(rows), [query(row[None]).item() for row in rows])


def test_a_query_of_no_rows_is_empty(cls):
    X, _ = three_groups(cls)
    assert_sound(cls().fit(X), X[:0])


def test_the_model_shares_no_memory_with_the_caller(cls):
    X, _ = three_groups(cls)
    model, mine, weights = cls(), X.copy(), np.ones(len(X))
    for rows in (slice(300), slice(300, None)):
        model.partial_fit(mine[rows], sample_weight=weights[rows])
        assert_array_equal(mine[rows], X[rows])
        mine[rows], weights[rows] = 7, 7
    model.predict(probes(X))[:] = 7
    model.anomaly_score(probes(X))[:] = 7
    assert_alike_now_and_later(model, fed(cls(), X, 300), X)


# Streams


def test_every_early_row_leaves_a_model_that_answers(cls):
    X, _ = three_groups(cls)
    model = cls()
    for row in X[:20]:
        assert_sound(model.partial_fit(row[None]), X[:30])


@pytest.mark.parametrize("batch", [1, 37])
def test_batch_size_does_not_matter(cls, batch):
    X, _ = three_groups(cls, rows=1300)
    settings = FIXED_SCALE.get(name_of(cls), {})
    whole, cut = cls(**settings).partial_fit(X), fed(cls(**settings), X, batch)
    assert_array_equal(whole.anomaly_score(probes(X)), cut.anomaly_score(probes(X)))
    assert adjusted_rand_score(whole.predict(probes(X)), cut.predict(probes(X))) == 1


@pytest.mark.parametrize("row", [0, 1, 5, 128, 333, 1100])
def test_a_saved_model_continues_as_the_original(cls, row, tmp_path):
    X, _ = three_groups(cls, rows=1300)
    original = fed(cls(), X[:row], 200)
    original.save(tmp_path / "model")
    loaded = cls.load(tmp_path / "model")
    assert repr(loaded) == repr(original)
    unbroken = fed(fed(cls(), X[:row], 200), X[row:], 200)
    assert_alike_now_and_later(fed(loaded, X[row:], 200), unbroken, X)
    assert_alike(fed(original, X[row:], 200).partial_fit(X[::-2] * 1.1), unbroken, X)


def test_a_fitted_model_survives_saving_and_pickling(cls, tmp_path):
    X, _ = three_groups(cls)
    model = cls().fit(X)
    model.save(tmp_path / "model")
    for copy in (cls.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.labels_, model.labels_)
        assert_alike_now_and_later(copy, cls().fit(X), X)


def test_the_labels_of_a_fit_do_not_outlive_its_clusters(cls):
    X, _ = three_groups(cls)
    assert not hasattr(cls().fit(X).partial_fit(X[:5]), "labels_")


def test_what_a_query_works_out_is_not_saved(cls, tmp_path):
    X, _ = three_groups(cls)
    model = cls().partial_fit(X)
    model.save(tmp_path / "before")
    assert_sound(model, X)
    model.save(tmp_path / "after")
    assert (tmp_path / "before").stat().st_size == (tmp_path / "after").stat().st_size


def test_fit_forgets_what_came_before(cls):
    X, _ = three_groups(cls)
    used = cls().fit(three_groups(cls, features=3, seed=1)[0] * 50)
    assert_alike_now_and_later(used.fit(X), cls().fit(X), X)


# Bad and odd input


def with_last(values, last):
    spoilt = values.copy()
    spoilt.flat[-1] = last
    return spoilt


REJECTED = {
    "nan": lambda X: (with_last(X, np.nan), None),
    "infinity": lambda X: (with_last(X, np.inf), None),
    "huge value": lambda X: (with_last(X, 1e200), None),
    "text": lambda X: (with_last(X.astype(object), "tcp"), None),
    "one dimension": lambda X: (X[0], None),
    "no rows": lambda X: (X[:0], None),
    "negative weight": lambda X: (X, with_last(np.ones(len(X)), -1)),
    "nan weight": lambda X: (X, with_last(np.ones(len(X)), np.nan)),
    "too few weights": lambda X: (X, np.ones(3)),
}


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_rejected_batch_leaves_no_trace(cls, method):
    X, _ = three_groups(cls)
    fresh, model = cls(), cls().partial_fit(X)
    for spoil in REJECTED.values():
        batch, weights = spoil(X + 5)
        for target in (fresh, model):
            with pytest.raises(ValueError, match=r"X|NaN|infinity|sample|array|convert"):
                getattr(target, method)(batch, sample_weight=weights)
    with pytest.raises(ValueError, match="features"):
        model.partial_fit(X[:, :3])
    with pytest.raises(NotFittedError):
        fresh.predict(X)
    assert_alike_now_and_later(model, cls().partial_fit(X), X)


@pytest.mark.parametrize("value", [-1, np.nan, "wrong"])
def test_a_bad_parameter_is_named_and_leaves_no_trace(cls, value):
    X, _ = three_groups(cls)
    model = cls().fit(X)
    for name, default in cls().get_params(deep=False).items():
        if name != "random_state" and not isinstance(default, bool):
            with pytest.raises((ValueError, TypeError), match=name):
                model.set_params(**{name: value}).fit(X + 5)
            model.set_params(**{name: default})
    assert_alike_now_and_later(model, cls().fit(X), X)


ODD = {
    "one row": lambda X: X[:1],
    "one column": lambda X: X[:, :1],
    "zeros": lambda X: np.zeros_like(X),
    "10,000 identical rows": lambda X: np.tile(X[0], (10_000, 1)),
    "constant columns": lambda X: np.hstack([X, np.full((len(X), 30), 3.0)]),
    "more columns than rows": lambda X: X[:300].reshape(4, -1),
    "far from the origin": lambda X: X + 1e12,
    "tiny": lambda X: X * 1e-200,
    "huge": lambda X: X * 1e98,
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", ODD)
def test_odd_input_gives_finite_scores(cls, case):
    X = ODD[case](three_groups(cls)[0])
    for model in (cls().fit(X), cls().partial_fit(X).partial_fit(X)):
        assert_sound(model, np.vstack([X[:50], X[:50] + 1, np.full_like(X[:1], -1e100)]))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("weight", [0, 1e-30, 1e30])
def test_odd_weights_give_finite_scores(cls, weight):
    X, _ = three_groups(cls)
    model = cls().partial_fit(X, sample_weight=np.full(len(X), weight))
    assert_sound(model, probes(X))
    assert_sound(model.partial_fit(X), probes(X))


@pytest.mark.parametrize("spread", [0, 1], ids=["identical", "dense"])
def test_memory_is_linear_in_the_rows(cls, spread):
    X = three_groups(cls, rows=12_000, features=2)[0] * spread + 1
    cls().fit(X[:600])  # so that compilation is not measured
    tracemalloc.start()
    try:
        cls().fit(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < len(X) ** 2 / 2  # half a byte a pair


# scikit-learn and the data frames

CONTAINERS = {
    "list": np.ndarray.tolist,
    "float32": lambda X: X.astype(np.float32),
    "integers": lambda X: X.astype(np.int32),
    "column-major": np.asfortranarray,
    "read-only": lambda X: np.broadcast_to(X, X.shape),
    "pandas": lambda X: pd.DataFrame(X, columns=list("abcd")),
    "polars": lambda X: pl.DataFrame(X, schema=list("abcd"), orient="row"),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("container", CONTAINERS)
def test_the_container_does_not_matter(cls, container, tmp_path):
    X, wrap = np.round(three_groups(cls)[0] * 1000), CONTAINERS[container]
    plain = cls().fit(X[:400]).partial_fit(X[400:])
    cls().fit(wrap(X[:400])).save(tmp_path / "model")
    model = cls.load(tmp_path / "model").partial_fit(wrap(X[400:]))
    assert_array_equal(model.predict(wrap(X)), plain.predict(X))
    assert_array_equal(model.anomaly_score(wrap(X)), plain.anomaly_score(X))


@pytest.mark.parametrize("container", ["pandas", "polars"])
def test_columns_in_another_order_are_refused(cls, container):
    frame = CONTAINERS[container](three_groups(cls)[0])
    with pytest.raises(ValueError, match="same order"):
        cls().fit(frame).predict(frame[list("dcba")])


def test_in_a_pipeline_the_targets_are_not_learnt_from(cls):
    X, truth = three_groups(cls)
    pipeline = make_pipeline(MaxAbsScaler(), cls())
    alone = cls().fit_predict(MaxAbsScaler().fit_transform(X))
    assert_array_equal(pipeline.fit_predict(X, truth[::-1]), alone)
    assert adjusted_rand_score(truth, pipeline.fit(X, truth[::-1]).predict(X)) > 0.9


def scikit_learns_checks():
    for cls in CLASSES:
        for estimator, check in estimator_checks_generator(cls()):
            name = check.func.__name__
            reason = EXEMPTIONS.get(name_of(cls), {}).get(name)
            marks = [pytest.mark.xfail(reason=reason, strict=True)] if reason else []
            yield pytest.param(estimator, check, marks=marks, id=f"{name_of(cls)}-{name}")


@pytest.mark.parametrize(("estimator", "check"), list(scikit_learns_checks()))
def test_scikit_learns_check(estimator, check):
    check(estimator)
