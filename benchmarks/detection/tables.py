"""Record-level results. Each function yields a table's heading, and then its rows."""

from statistics import fmean

import numpy as np
import polars as pl

from benchmarks.detection.peers import PEERS, encoded
from benchmarks.detection.streams import GOALS, ZEEK, features, streams
from eddyline import Detector
from eddyline.detect.settings import MEMBERS, Settings
from eddyline.evaluate import evaluate


def run(stream, **settings):
    scores = Detector(**settings).fit(features(stream.baseline)).process(features(stream.records))
    return scores, evaluate(scores["score"], scores["alert"], stream.records["label"])


def with_plain(data):
    for stream in streams(data):
        yield from [stream, stream.plain()] if stream.name in ZEEK else [stream]


def ranking(data):
    """ROC-AUC, and detection at 1% false positives, each beside the best peer's."""
    yield "Stream", "AUC", "Goal", *PEERS, "Detection", "Best peer", "By kind", "Best peer"
    for stream in with_plain(data):
        ours, labels, plain = run(stream)[1], stream.records["label"], stream.plain()
        points = encoded(features(plain.baseline), features(plain.records))
        peers = [evaluate(peer(*points), np.zeros(len(labels)), labels) for peer in PEERS.values()]
        rates = []
        for rate in ("detection_at_1_percent", "mean_kind_rate_at_1_percent"):
            rates += [getattr(ours, rate), max(getattr(peer, rate) for peer in peers)]
        aucs = [ours.roc_auc, GOALS[stream.name.split(",")[0]], *(peer.roc_auc for peer in peers)]
        yield stream.name, *(f"{auc:.4f}" for auc in aucs), *(f"{rate:.3f}" for rate in rates)


def threshold(data):
    """At the detector's own threshold, and with no baseline at all."""
    yield (
        *("Stream", "False positives", "Detection", "Best at 2%"),
        *("No baseline: AUC", "False positives", "Detection"),
    )
    for stream in with_plain(data):
        scores, ours = run(stream)
        labels, values = stream.records["label"], scores["score"].to_numpy()
        normal = labels.cast(pl.String).str.contains(r"(?i)^(normal|benign|0)").to_numpy()
        best = evaluate(values, values > np.quantile(values[normal], 0.98), labels)
        detector = Detector()
        scores = pl.concat([detector.process(features(stream.whole)), detector.finish()])
        alone = evaluate(scores["score"], scores["alert"], stream.whole["label"])
        yield (
            stream.name,
            *(
                f"{r:.1%}"
                for r in (ours.false_positive_rate, ours.detection_rate, best.detection_rate)
            ),
            *(f"{alone.roc_auc:.4f}", f"{alone.false_positive_rate:.1%}"),
            f"{alone.detection_rate:.1%}",
        )


def members(data):
    """ROC-AUC of the vote, of each member alone, and with each taken out or put in."""
    every, default = list(streams(data)), Settings().members
    yield "Members", *(stream.name for stream in every), "Mean"
    votes = {"Default": default} | {f"Only {name}": [name] for name in MEMBERS}
    votes |= {f"Without {name}": [m for m in default if m != name] for name in default}
    votes |= {f"With {name}": [*default, name] for name in MEMBERS if name not in default}
    for title, chosen in votes.items():
        aucs = [run(stream, members=chosen)[1].roc_auc for stream in every]
        yield title, *(f"{auc:.4f}" for auc in [*aucs, fmean(aucs)])


def verdicts(data):
    """kdd99's second half, after the true verdict on the first half's top 20 incidents."""
    yield "Verdicts", "False positives", "Attacks detected"
    stream = next(streams(data))
    first, second = (
        stream.records[: len(stream.records) // 2],
        stream.records[len(stream.records) // 2 :],
    )
    for given in (0, 20):
        detector = Detector().fit(features(stream.baseline))
        detector.process(features(first))
        for incident in detector.incidents()[:given]:
            # As an analyst would, judge by the examples.
            attack = (first["label"].gather(incident.examples) != "normal.").mean() >= 0.5
            detector.feedback(incident.id, "malicious" if attack else "benign")
        alerts, normal = detector.process(features(second))["alert"], second["label"] == "normal."
        kinds = [verdict.kind for verdict in detector.verdicts]
        title = f"{kinds.count('benign')} benign, {kinds.count('malicious')} malicious"
        yield title, f"{(alerts & normal).sum():,}", f"{(alerts & ~normal).sum():,}"
