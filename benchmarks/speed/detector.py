"""`Detector.process` against River's half-space trees, which score and learn row by row."""

import itertools

from benchmarks.detection import peers
from benchmarks.detection.streams import features, streams
from benchmarks.speed.timing import Result, best_time
from eddyline import Detector
from eddyline.simulate import Office

PEER_ROWS = 50_000  # of a stream, evenly spaced; the trees' cost does not depend on the length
PEER = "River half-space trees"


def run(data):
    for stream in streams(data):
        if stream.name in ("kdd99", "nsl-kdd", "luflow"):
            baseline, records = features(stream.baseline), features(stream.records)
            a_row = _peer_seconds(baseline, records)
            targets = (10, 33) if stream.name == "kdd99" else (None, None)
            yield _result(stream.name, baseline, records, len(records), a_row, *targets)
            if stream.name == "kdd99":
                yield _result("kdd99 ten times", baseline, records, len(records), a_row, laps=10)
                yield _result("kdd99, batches of 100", baseline, records[:100_000], 100, a_row)
                yield _result("kdd99, batches of 1", baseline, records[:2000], 1, a_row)

    flows = Office(hosts=200, days=7, seed=5).flows().drop("label")
    baseline, records = flows[:150_000], flows[150_000:]
    plain = [
        frame.drop("ts", "uid", "src_ip", "dst_ip", "src_port") for frame in (baseline, records)
    ]
    yield _result(
        "generated flows, with context", baseline, records, 100_000, _peer_seconds(*plain)
    )


def _result(name, baseline, records, batch, a_row, floor=None, goal=None, laps=1):
    detectors = iter([Detector().fit(baseline) for _ in range(3)])
    batches = list(records.iter_slices(batch)) * laps

    def work():
        detector = next(detectors)
        for part in batches:
            detector.process(part)

    seconds, rows = best_time(work), len(records) * laps
    note = f"{rows / seconds:,.0f} rows/s against {1 / a_row:,.0f}"
    return Result(f"`Detector.process`, {name}", PEER, seconds, a_row * rows, floor, goal, note)


def _peer_seconds(baseline, records):
    """For one row, already encoded and in a dict."""
    sample = records.gather_every(max(len(records) // PEER_ROWS, 1))
    early, later = peers.as_dicts(*peers.encoded(baseline, sample))
    trees, rows = peers.trained_trees(itertools.islice(early, 5000)), list(later)
    return best_time(lambda: peers.score_and_learn(trees, rows), repeats=2) / len(rows)
