import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.cluster import DBSCAN

from eddyline.cluster import IncrementalDBSCAN, KMeans, VotingEnsemble
from tests.reference import ensemble as reference

RADII = (1, 2, 5)
# With min_samples=2 there are no border points, which DBSCAN leaves free to join either side.
MEMBERS = [IncrementalDBSCAN(eps, min_samples=2) for eps in RADII]

records = st.lists(st.tuples(st.integers(0, 60), st.integers(1, 3)), min_size=1, max_size=40)
rules = st.tuples(st.integers(2, 12), st.integers(0, 2))


def as_arrays(records):
    values, weights = np.array(records, float).T
    return values[:, None], weights


def assert_follows_the_paper(model, X, weights):
    clusterings = [
        DBSCAN(eps + 0.01, min_samples=2).fit_predict(X, sample_weight=weights) for eps in RADII
    ]
    votes = reference.votes(clusterings, weights, model.theta)
    assert model.votes(X).tolist() == np.floor(model.anomaly_score(X)).tolist() == votes
    anomalies = reference.anomalies(clusterings, weights, model.theta, model.lambda_)
    assert (model.predict(X) == -1).tolist() == anomalies


@given(records, rules)
def test_a_batch_follows_the_paper(records, rule):
    X, weights = as_arrays(records)
    model = VotingEnsemble(MEMBERS, theta=rule[0], lambda_=rule[1]).fit(X, sample_weight=weights)
    assert_follows_the_paper(model, X, weights)
    assert model.labels_.tolist() == model.predict(X).tolist()


@given(records, rules, st.none() | st.integers(1, 20), st.integers(3, 25))
def test_a_stream_follows_the_paper_over_its_window(records, rule, window, batch):
    X, weights = as_arrays(records)
    model = VotingEnsemble(MEMBERS, theta=rule[0], lambda_=rule[1], window=window)
    for end in range(batch, len(X) + batch, batch):
        model.partial_fit(X[end - batch : end], sample_weight=weights[end - batch : end])
        newest = slice(-(window or 0), None)
        assert_follows_the_paper(model, X[:end][newest], weights[:end][newest])


def test_a_member_with_no_window_is_weighed_over_the_window():
    model = VotingEnsemble([KMeans(2)], theta=5, window=20)
    model.fit([[0]] * 10 + [[9]] * 10)
    assert model.votes([[0], [9]]).tolist() == [0, 0]
    assert model.partial_fit([[9]] * 5).votes([[0], [9]]).tolist() == [0, 0]
    assert model.partial_fit([[9]]).votes([[0], [9]]).tolist() == [1, 0]


def test_a_row_that_only_the_first_member_rejects_gets_a_label_of_its_own():
    rows = [[0], [1], [2], [4], [40]]
    model = VotingEnsemble(MEMBERS, theta=2).fit(rows)
    assert model.ballots(rows)[3].tolist() == [True, False, False]
    assert model.labels_.tolist() == [0, 0, 0, 1, -1]


def test_a_window_bounds_the_saved_size(tmp_path):
    model, sizes = VotingEnsemble([KMeans(1)], window=50), []
    for _ in range(2):
        for row in np.random.default_rng(0).normal(size=(1500, 1, 8)):
            model.partial_fit(row)
        model.save(tmp_path / "model")
        sizes.append((tmp_path / "model").stat().st_size)
    assert sizes[1] < 1.1 * sizes[0]


def test_the_given_members_are_left_alone():
    members = clone(MEMBERS)
    VotingEnsemble(members, window=2).fit([[0], [1], [2]])
    assert not hasattr(members[0], "labels_")
    assert members[0].window is None


@pytest.mark.parametrize("settings", [{"members": []}, {"members": [DBSCAN()]}, {"lambda_": 3}])
def test_a_vote_that_cannot_be_held_is_refused(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        VotingEnsemble(**settings).fit([[0], [1]])
