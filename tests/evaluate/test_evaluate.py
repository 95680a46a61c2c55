import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eddyline.errors import InputError
from eddyline.evaluate import Kind, evaluate


def counts(labels, **options):
    result = evaluate(np.arange(len(labels)), np.zeros(len(labels)), pl.Series(labels), **options)
    return result.normal, result.attacks, result.unjudged


def test_a_case_worked_by_hand():
    labels = pl.Series(["normal.", "normal.", "smurf.", "smurf.", "smurf.", "perl.", "-"])
    scores = np.array([1, 4, 7, 6, 3, 2, 9])
    result = evaluate(scores, scores >= 3, labels)
    assert (result.normal, result.attacks, result.unjudged) == (2, 4, 1)
    assert (result.detection_rate, result.false_positive_rate) == (0.75, 0.5)
    assert (result.roc_auc, result.detection_at_1_percent) == (0.75, 0.5)
    assert result.average_precision == pytest.approx((1 + 1 + 3 / 4 + 4 / 5) / 4)
    assert result.kinds == (Kind("smurf", 3, 1, 2 / 3), Kind("perl", 1, 0, 0))
    assert (result.mean_kind_rate, result.mean_kind_rate_at_1_percent) == (0.5, 1 / 3)


@given(st.integers(0, 1000), st.sampled_from([1, 99, 100, 250]))
def test_ranking_figures_match_their_definitions_with_ties(seed, normals):
    rng = np.random.default_rng(seed)
    normal, attack = rng.integers(0, 200, normals), rng.integers(150, 220, 30)
    scores = np.append(normal, attack)
    result = evaluate(scores, scores > 180, pl.Series([0] * normals + [1] * 30))
    assert result.roc_auc == pytest.approx((np.sign(attack[:, None] - normal).mean() + 1) / 2)
    allowed = [cut for cut in range(221) if (normal >= cut).mean() <= 0.01]
    assert result.detection_at_1_percent == (attack >= min(allowed)).mean()


@pytest.mark.parametrize(
    "labels",
    [
        ["normal.", "smurf.", None],
        [" Normal ", "Exploits", ""],
        ["BENIGN", "DDoS", "No Label"],
        ["Benign", "Malicious", "Background"],
        ["0.0", "10.0", "unknown"],
        ["False", "True", "-"],
        [0, 1, None],
        [0.0, 1.0, float("nan")],
        [False, True, None],
        pl.Series(["benign", "scan", None], dtype=pl.Categorical),
    ],
)
def test_labels_as_data_sets_write_them(labels):
    result = evaluate([0, 1, 2], [False, True, True], pl.Series(labels))
    assert (result.normal, result.attacks, result.unjudged, result.roc_auc) == (1, 1, 1, 1)


def test_the_caller_names_what_is_normal():
    assert counts([1, 1, 0], normal=1) == (2, 1, 0)
    assert counts([1.0, 1.0, -1.0], normal="1") == (2, 1, 0)
    assert counts(["OK", "fine", "normal"], normal=["ok", "fine"]) == (2, 1, 0)
    assert counts(["-", "C&C", ""], normal="-") == (1, 1, 1)


def test_kinds_come_from_their_own_series_or_else_the_label():
    labels, kinds = pl.Series(["benign", "bad", "bad"]), pl.Series(["web", "scan", "-"])
    result = evaluate([0, 1, 1], [0, 1, 0], labels, kinds=kinds)
    assert result.kinds == (Kind("bad", 1, 0, 1), Kind("scan", 1, 1, 1))


def test_without_attacks_only_false_positives_are_defined():
    result = evaluate([0, 1], [False, True], pl.Series(["benign", "benign"]))
    assert result.false_positive_rate == 0.5
    assert result.roc_auc is result.detection_rate is result.mean_kind_rate is None


@pytest.mark.parametrize("labels", [["ok", "bad"], [1, -1], ["smurf."], [None], []])
def test_no_normal_label_is_refused(labels):
    with pytest.raises(InputError, match="no label means normal"):
        counts(labels)


@pytest.mark.parametrize(
    ("scores", "alerts"),
    [
        ([0], [0, 1]),
        ([0, np.nan], [0, 1]),
        ([0, np.inf], [0, 1]),
        ([0, 1], pl.Series([True, None])),
    ],
)
def test_missing_scores_or_alerts_are_refused(scores, alerts):
    with pytest.raises(InputError, match="record"):
        evaluate(scores, alerts, pl.Series([0, 1]))
