import itertools
import pickle
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from eddyline.cluster import CDBDStream
from eddyline.cluster.cdbdstream import online

BLOBS = np.tile([[0.0], [10.0], [20.0]], (30, 1))
CENTRES = BLOBS[:3]
SETTINGS = st.fixed_dictionaries(
    {
        "eps": st.sampled_from([0.3, 0.7, 3]),
        "decay": st.sampled_from([0, 0.5]),
        "mu": st.sampled_from([3, 10]),
        "capacity": st.sampled_from([12, 1000]),
        "init_size": st.sampled_from([0, 100, 1000]),
    }
)


def constrained_stream(seed, rows=300):
    """Points, and consistent constraints that pay no heed to where the points lie."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 2)) + 5 * rng.integers(0, 2, (rows, 2))
    chains = np.array_split(rng.permutation(rows)[:60], 20)
    must = [pair for chain in chains for pair in itertools.pairwise(chain)]
    foes = [rng.choice(20, 2, replace=False) for _ in range(15)]
    cannot = [(rng.choice(chains[a]), rng.choice(chains[b])) for a, b in foes]
    return X, must, cannot, chains, foes


def assert_met(labels, chains, foes):
    clusters = [set(labels[chain]) - {-1} for chain in chains]
    assert all(len(cluster) <= 1 for cluster in clusters)
    assert not any(clusters[a] & clusters[b] for a, b in foes)


@settings(max_examples=150)
@given(SETTINGS, st.integers(0, 10_000))
def test_constraints_declared_in_time_are_met(parameters, seed):
    X, must, cannot, chains, foes = constrained_stream(seed)
    model = CDBDStream(**parameters).fit(X, must_link=must, cannot_link=cannot)
    assert_met(model.labels_, chains, foes)
    assert model.unmet_constraints_ == 0
    if parameters["decay"] == 0 and parameters["capacity"] == 1000:
        assert_met(model.predict(X), chains, foes)


@given(SETTINGS, st.integers(0, 10_000), st.sampled_from([1, 23]))
def test_batches_do_not_matter_once_constraints_are_known(parameters, seed, batch):
    X, must, cannot, *_ = constrained_stream(seed)
    whole = CDBDStream(**parameters).partial_fit(X, must_link=must, cannot_link=cannot)
    cut = CDBDStream(**parameters).partial_fit(X[:1], must_link=must, cannot_link=cannot)
    for start in range(1, len(X), batch):
        cut.partial_fit(X[start : start + batch])
        if start % 50 == 1:
            cut.predict(X)
    assert_array_equal(whole.micro_clusters_.centres, cut.micro_clusters_.centres)
    assert_array_equal(whole.predict(X), cut.predict(X))


@given(st.integers(0, 10_000), st.sampled_from([0, 100]))
def test_pairs_declared_with_their_first_record_are_met(seed, init_size):
    X, rng = constrained_stream(seed)[0], np.random.default_rng(seed)
    must, cannot = rng.permutation(len(X))[:80].reshape(2, 20, 2)
    model = CDBDStream(0.7, decay=0, init_size=init_size)
    for start in range(0, len(X), 30):
        due = [pairs[pairs.min(axis=1) // 30 == start // 30] for pairs in (must, cannot)]
        model.partial_fit(X[start : start + 30], must_link=due[0], cannot_link=due[1])
    labels = model.predict(X)
    assert (labels[must] != -1).any()
    assert all(a == b for a, b in labels[must])
    assert all(a != b or a == -1 for a, b in labels[cannot])


@pytest.mark.parametrize("init_size", [0, 1000])
def test_equal_records_are_parted_for_a_partner_yet_to_come(init_size):
    model = CDBDStream(1, init_size=init_size)
    model.partial_fit(np.zeros((2, 1)), must_link=[(0, 50)], cannot_link=[(1, 50)])
    assert len(model.micro_clusters_.ids) == 2


def test_initialisation_leaves_out_the_farther_of_two_that_cannot_link():
    model = CDBDStream(1, decay=0).fit([[0.0], [0.9], [0.2]], cannot_link=[(1, 2)])
    assert model.micro_clusters_.centres.tolist() == [[0.1], [0.9]]


def test_a_cannot_link_cuts_a_chain_at_its_widest_gap():
    X = [[0.0], [1.5], [3.0], [4.9], [6.4]]
    model = CDBDStream(1, decay=0).fit(X, sample_weight=[10] * 5, cannot_link=[(0, 4)])
    assert model.labels_.tolist() == [0, 0, 0, 1, 1]


@pytest.mark.parametrize(("place", "label"), [(1.5, 0), (2.5, -1)])
def test_adjacent_micro_clusters_that_must_link_weigh_together(place, label):
    model = CDBDStream(1, decay=0).fit([[0.0], [place]], sample_weight=[6, 6], must_link=[(0, 1)])
    assert model.labels_.tolist() == [label, label]


@pytest.mark.parametrize(
    ("must", "cannot", "message"),
    [
        ([(90, 91), (91, 92)], [(92, 90)], r"\(92, 90\).*must_link joins"),
        ([(200, 95), (95, 201)], [], r"\(200, 201\).*must_link joins"),
        ([], [(93, 93)], r"\(93, 93\).*the same"),
        ([(89, 95)], [], r"\(89, 95\).*starts at 90"),
        ([(90.5, 95)], [], "arrival numbers"),
        ([90, 95], [], "arrival numbers"),
    ],
)
def test_bad_constraints_are_refused_by_name_and_leave_no_trace(must, cannot, message):
    model = CDBDStream(1, init_size=0).partial_fit(BLOBS, cannot_link=[(200, 201)])
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        model.partial_fit(BLOBS, must_link=must, cannot_link=cannot)
    assert pickle.dumps(model) == before


def test_a_link_that_completes_a_chain_too_late_is_counted():
    model = CDBDStream(1, init_size=0).partial_fit(BLOBS, must_link=[(0, 100), (3, 101)])
    assert model.partial_fit(BLOBS, cannot_link=[(100, 101)]).unmet_constraints_ == 1


def test_late_constraints_bind_micro_clusters(tmp_path):
    model = CDBDStream(1).partial_fit(BLOBS).constrain(must_link=[([0.5], [19.5])])
    model.constrain(cannot_link=[([0.2], [10.0])]).save(tmp_path / "model")
    model = CDBDStream.load(tmp_path / "model").partial_fit(BLOBS)
    a, b, c = model.predict(CENTRES)
    assert a == c != b
    assert model.unmet_constraints_ == 0

    model.constrain(must_link=[([10.5], [20.5]), ([0.0], [99.0])], cannot_link=[([9.9], [10.1])])
    assert model.unmet_constraints_ == 3
    assert model.predict(CENTRES).tolist() == [a, b, c]
    with pytest.raises(ValueError, match=r"\(0.5,\), \(19.5,\).*contradiction"):
        model.constrain(cannot_link=[([0.5], [19.5])])
    with pytest.raises(ValueError, match="two points"):
        model.constrain(must_link=[(0, 1)])


def test_constraints_are_forgotten_with_their_micro_clusters():
    model, sizes = CDBDStream(1, decay=5, init_size=0, snapshot_every=None), []
    for batch in range(60):
        pairs = batch * 200 + np.arange(200).reshape(-1, 2)
        model.partial_fit(np.arange(200)[:, None] % 2 * 10 + 100 * batch, cannot_link=pairs)
        sizes.append(len(pickle.dumps(model)))
    assert max(sizes[30:]) < 1.3 * max(sizes[:30])
    assert model.unmet_constraints_ == 0


def test_the_stream_goes_on_after_an_interrupted_batch():
    model = CDBDStream(1, decay=0, init_size=0).partial_fit(BLOBS)
    with (
        mock.patch.object(online, "learn", side_effect=KeyboardInterrupt),
        pytest.raises(KeyboardInterrupt),
    ):
        model.partial_fit(BLOBS, must_link=[(100, 101)])
    a, b, c = model.partial_fit(BLOBS, must_link=[(180, 182)]).predict(CENTRES)
    assert a == c != b
    assert model.micro_clusters_.weights.tolist() == [60, 60, 60]
