"""Detection rates, false positives and ranking quality."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from sklearn.metrics import auc, average_precision_score, roc_curve

from eddyline.errors import InputError
from eddyline.evaluate.labels import Label, judge


@dataclass(frozen=True)
class Kind:
    """The attack records of one kind, and the shares of them that were detected."""

    name: str
    count: int
    detection_rate: float
    detection_at_1_percent: float


@dataclass(frozen=True)
class Evaluation:
    """Counts of records, and figures over those judged. With no attack, most are None: undefined.

    The rates are those of the alerts, except "at 1 percent", which is at the best threshold on the
    scores that flags at most 1% of normal records.
    """

    normal: int
    attacks: int
    unjudged: int
    false_positive_rate: float
    detection_rate: float | None = None
    roc_auc: float | None = None
    average_precision: float | None = None
    detection_at_1_percent: float | None = None
    mean_kind_rate: float | None = None
    mean_kind_rate_at_1_percent: float | None = None
    kinds: tuple[Kind, ...] = ()  # the commonest first


def evaluate(
    scores: ArrayLike,
    alerts: ArrayLike,
    labels: pl.Series,
    *,
    normal: Label | Iterable[Label] | None = None,
    kinds: pl.Series | None = None,
) -> Evaluation:
    """Compare each record's score (higher is stranger) and alert with its label.

    "normal", "benign", 0 and false are normal, in any letter case, unless `normal` names other
    values. "background", "unknown", "-", empty and the like are unjudged. Any other label is an
    attack, and is also its kind unless `kinds` gives one.

    >>> labels = pl.Series(["normal.", "smurf.", "normal.", "Background"])
    >>> result = evaluate([0.1, 0.9, 0.6, 0.7], [False, True, True, True], labels)
    >>> result.roc_auc, result.false_positive_rate, result.unjudged
    (1.0, 0.5, 1)
    """
    score, alert = np.asarray(scores, np.float64), np.asarray(alerts, np.float64)
    if not score.shape == alert.shape == labels.shape == (labels if kinds is None else kinds).shape:
        raise InputError("scores, alerts, labels and kinds must each have one value per record")
    records = judge(labels, normal, kinds).with_columns(score=score, alert=alert)
    judged = records.drop_nulls("attack")
    if not (judged["score"].is_finite() & judged["alert"].is_in([0.0, 1.0])).all():
        raise InputError("each labelled record needs a finite score, and an alert of true or false")

    benign, attacks = judged.filter(~pl.col("attack")), judged.filter("attack")
    counts = benign.height, attacks.height, records.height - judged.height
    if attacks.is_empty():
        return Evaluation(*counts, false_positive_rate=fmean(benign["alert"]))

    truth, score = judged["attack"].to_numpy(), judged["score"].to_numpy()
    false_rates, true_rates, thresholds = roc_curve(truth, score, drop_intermediate=False)
    best = np.flatnonzero(false_rates <= 0.01)[-1]
    by_kind = attacks.group_by("kind").agg(
        pl.len(), pl.col("alert").mean(), (pl.col("score") >= thresholds[best]).mean()
    )
    found = [Kind(*row) for row in by_kind.sort("len", "kind", descending=[True, False]).rows()]
    return Evaluation(
        *counts,
        false_positive_rate=fmean(benign["alert"]),
        detection_rate=fmean(attacks["alert"]),
        roc_auc=float(auc(false_rates, true_rates)),
        average_precision=float(average_precision_score(truth, score)),
        detection_at_1_percent=float(true_rates[best]),
        mean_kind_rate=fmean(kind.detection_rate for kind in found),
        mean_kind_rate_at_1_percent=fmean(kind.detection_at_1_percent for kind in found),
        kinds=tuple(found),
    )
