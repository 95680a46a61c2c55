from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from river import anomaly, compose, evaluate, metrics, preprocessing, stream
from sklearn.datasets import make_blobs

from eddyline.cluster import KMeans
from eddyline.detect.detector import Detector
from eddyline.errors import InputError
from eddyline.river import to_river
from eddyline.simulate import Office
from tests.cluster.test_battery import CLASSES, fed, three_groups

X, BLOBS = make_blobs(600, n_features=4, centers=3, random_state=1)


def as_dicts(X):
    return [dict(zip("abcd", row, strict=True)) for row in X.tolist()]


def taught(model, X):
    for x in as_dicts(X):
        model.learn_one(x)
    return model


@pytest.mark.parametrize("cls", CLASSES, ids=lambda cls: cls.__name__)
def test_a_clusterer_answers_as_it_does_on_arrays(cls):
    X, _ = three_groups(cls, rows=300)
    model, plain = to_river(cls(), batch_size=1), fed(cls(), X, 1)
    assert (model.predict_one({"z": 1}), model.score_one({"z": 1})) == (-1, 0)
    taught(model, X)
    rows = [dict(reversed(x.items())) for x in as_dicts(X + 0.5)]
    assert_array_equal([model.predict_one(x) for x in rows], plain.predict(X + 0.5))
    assert_array_equal([model.score_one(x) for x in rows], plain.anomaly_score(X + 0.5))


@pytest.mark.parametrize(("batch_size", "most_waiting"), [(1, 0), (3, 2), (100, 5)])
def test_answers_leave_out_only_the_newest_few_rows(batch_size, most_waiting):
    model, waiting = to_river(KMeans(1), batch_size=batch_size), []
    for row in range(600):
        model.learn_one({"a": row})
        waiting.append(row - round(2 * model.score_one({"a": 0})))  # from the mean of those learnt
    assert (min(waiting), max(waiting)) == (0, most_waiting)
    assert not any(waiting[:100])


def test_the_trained_copy_has_every_row_but_those_refused():
    given = KMeans(3)
    model = taught(to_river(given), X[:-1])
    for x, w in [({"a": np.inf}, 1), ({"a": None}, 1), ({"a": 1}, -1), ({"a": 1}, np.nan)]:
        with pytest.raises(ValueError, match=r"NaN|w must"):
            model.learn_one(x, w)
    centres = taught(model, X[-1:]).model.cluster_centers_
    assert_array_equal(centres, KMeans(3).partial_fit(X).cluster_centers_)
    assert not given.__sklearn_is_fitted__()


def test_pipelines_and_metrics():
    def validated(metric):
        model = preprocessing.StandardScaler() | to_river(KMeans(3))
        return evaluate.progressive_val_score(stream.iter_array(X, BLOBS), model, metric).get()

    assert validated(metrics.AdjustedRand()) > 0.9
    assert 0 < validated(metrics.Silhouette()) < 0.5  # River's is a ratio of distances


def test_an_anomaly_filter_takes_a_clusterers_scores():
    model = taught(anomaly.QuantileFilter(to_river(KMeans(3)), 0.9, False), X)
    near, far = (model.classify(model.score_one(x)) for x in as_dicts(np.array([X[0], X[0] + 99])))
    assert (near, far) == (False, True)


def test_a_clone_has_learnt_nothing():
    model = taught(to_river(KMeans(3), features=list("abcd")), X)
    clone = model.clone()
    assert clone.predict_one({"a": 1}) == -1
    assert taught(clone, X).centers == model.centers
    assert model.clone().clone().predict_one({"a": 1}) == -1


def test_weights_missing_keys_and_new_keys():
    model = to_river(KMeans(1))
    with pytest.raises(ValueError, match="NaN"):
        model.learn_one({"rejected": np.nan})
    model.learn_one({"a": 4, "b": 8})
    model.learn_one({"b": 4}, w=3)
    with pytest.raises(ValueError, match="'c' is a new key"):
        model.learn_one({"a": 1, "c": 2})
    assert model.centers == {0: {"a": 1, "b": 5}}


@pytest.mark.filterwarnings("error")
def test_a_fitted_model_needs_names_for_its_columns():
    on_array, on_frame = KMeans(3).fit(X), KMeans(3).fit(pl.DataFrame(as_dicts(X)))
    with pytest.raises(ValueError, match="name its columns"):
        to_river(on_array)
    for model in (to_river(on_array, features=list("abcd")), to_river(on_frame)):
        assert model.score_one({"d": 4, "b": 2}) == on_array.anomaly_score([[0, 2, 0, 4]])[0]


def records(count):
    """Connections of which every 25th from the 400th is an attack, and whether each is."""
    sizes = np.random.default_rng(0).lognormal(5, size=(count, 2)).tolist()
    for row, (sent, received) in enumerate(sizes):
        attack = row >= 400 and row % 25 == 0
        yield {"sent": sent * (1e6 if attack else 1), "received": received, "kind": "web"}, attack


def test_a_detector_learns_as_it_does_from_a_table():
    rows = [x for x, _ in records(450)]
    model, plain = to_river(Detector(warmup=300)), Detector(warmup=300)
    assert (model.predict_one(rows[400]), model.score_one(rows[400])) == (False, 0)
    for x in rows[:400]:
        model.learn_one(x)
    plain.process(rows[:400])
    assert_array_equal([model.score_one(x) for x in rows[400:]], plain.score(rows[400:]))
    assert (model.predict_one(rows[400]), model.predict_one(rows[401])) == (True, False)
    assert model.clone().score_one(rows[400]) == 0


def test_a_detector_is_validated_by_its_scores():
    model = compose.Discard("kind") | to_river(Detector(warmup=300))
    assert evaluate.progressive_val_score(records(500), model, metrics.ROCAUC()).get() > 0.99


@pytest.mark.parametrize("flows", [False, True])
def test_waiting_records_change_no_answer(flows, monkeypatch):
    monkeypatch.setattr("eddyline.detect.epochs.EPOCH_RECORDS", 64)
    monkeypatch.setattr("eddyline.river._MOST_WAITING", 16)
    monkeypatch.setattr("eddyline.detect.probation.Probation.graduate", graduate_at_once)
    table = Office(hosts=3, days=1).flows()[:500].drop("label", *() if flows else ("ts",))
    model, plain = to_river(Detector(warmup=70)), Detector(warmup=70)
    for row, x in enumerate(table.to_dicts()):
        if row >= 70 and row % 3 == 1:
            assert model.score_one(x) == plain.score([x])[0]
        model.learn_one(x)
        plain.process([x])
    assert len(plain.model.profile.newcomers[0])
    assert (model.model.rows, model.model.threshold) == (500, plain.threshold)


def graduate_at_once(probation):
    return probation.pending()


@pytest.mark.parametrize("bad", [{"a": np.nan}, {"a": np.inf}, {"a": "text"}, {"b": 1.0}])
def test_a_detector_refuses_a_bad_record_at_once_and_loses_no_other(bad):
    model = to_river(Detector())
    for value in range(5):
        model.learn_one({"a": float(value)})
    with pytest.raises(InputError):
        model.learn_one(bad)
    assert model.model.held == 5


@pytest.mark.parametrize(
    ("good", "bad"), [("text", "\udc80"), (Decimal(1), Decimal("1e-50")), (1, 2**200)]
)
def test_a_bad_value_of_a_familiar_type_loses_no_other_record(good, bad):
    model = to_river(Detector())
    for _ in range(5):
        model.learn_one({"a": good})
    with pytest.raises(InputError):
        model.learn_one({"a": bad})
    assert model.model.held == 5


def test_waiting_records_change_no_answer_under_a_verdict():
    plain = Detector().fit([{"size": size % 50 + 100.0} for size in range(500)])
    probes = [{"size": size} for size in np.geomspace(150, 5000, 200).tolist()]
    plain.process(probes)
    for incident in plain.incidents():
        plain.feedback(incident.id, "benign")
    model, before = to_river(plain), plain.score(probes)
    flood = [{"size": 1e9}] * 800
    for x in flood:
        model.learn_one(x)
    plain.process(flood)
    assert (plain.score(probes) != before).any()
    assert_array_equal([model.score_one(x) for x in probes], plain.score(probes))
