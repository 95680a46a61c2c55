import json
import os
import re
import time
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pyspark.sql import functions

from eddyline import Detector, InputError
from eddyline.detect.detector import SCORES
from eddyline.simulate import Office
from eddyline.spark import detect, store_incidents
from eddyline.store import Query, Store

pytestmark = [
    pytest.mark.xdist_group("spark"),
    pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas"),
]


def office(sensor, seed, attacks=("fast-scan",), days=0.6):
    flows = Office(hosts=10, days=days, seed=seed, attacks=attacks).flows()
    return flows.with_columns(sensor=pl.lit(sensor))


@pytest.fixture(scope="module")
def flows():
    """Three sensors, shuffled. Times are in whole seconds, so that uids have ties to settle."""
    flows = pl.concat(office(sensor, seed) for seed, sensor in enumerate("abc"))
    return flows.with_columns(pl.col("ts").floor()).sample(fraction=1, shuffle=True, seed=0)


def thirds(flows):
    """Micro-batches: the first ends within the warm-up, and the last has some late records."""
    rank = pl.col("ts").rank("ordinal").over("sensor")
    part = pl.when(rank % 50 == 0).then(2).otherwise((rank > 300).cast(int) + (rank > 1500))
    return [flows.filter(part == number) for number in range(3)]


def locally(batches, detector, key):
    """One key's scores from a plain detector, to the end of the input."""
    own = [batch.filter(sensor=key).drop("sensor").sort("ts", "uid") for batch in batches]
    scores = pl.concat([*map(detector.process, own), detector.finish()])
    return pl.concat(own).select("ts", "uid").hstack(scores)


def assert_same(scores, key, expected):
    found = scores.filter(key=key).drop_nulls("row").sort("row").select("ts", "uid", *SCORES)
    assert len(found) > 0
    assert_frame_equal(found, expected, check_exact=True)


def on_spark(spark, frame, folder):
    frame.write_parquet(folder / "frame.parquet")
    return spark.read.parquet(str(folder / "frame.parquet"))


def collected(frame):
    return pl.DataFrame(frame.toArrow())


class Stream:
    """A folder of files through a query with a checkpoint, a micro-batch to a file."""

    def __init__(self, spark, folder, example, **options):
        self.source, self.checkpoint, self.output = folder / "source", folder / "checkpoint", []
        self.source.mkdir()
        schema = on_spark(spark, example, folder).schema
        self.frame = detect(
            spark.readStream.schema(schema).parquet(str(self.source)), "sensor", **options
        )

    def add(self, batch):
        batch.write_parquet(draft := self.source.with_name("draft"))
        draft.rename(self.source / f"{len(list(self.source.iterdir()))}.parquet")

    def start(self, sink=None, **trigger):
        sink = sink or (lambda rows, _: self.output.append(collected(rows)))
        writer = self.frame.writeStream.option("checkpointLocation", str(self.checkpoint))
        return writer.foreachBatch(sink).trigger(**trigger).start()

    def run(self, batch, sink=None):
        """Start from the checkpoint, take this batch, and stop."""
        self.add(batch)
        self.start(sink, availableNow=True).awaitTermination()


@pytest.mark.parametrize("partitions", [1, 5])
def test_a_batch_scores_as_local_detectors_do(spark, flows, tmp_path, partitions):
    frame = on_spark(spark, flows, tmp_path).repartition(partitions)
    spark.conf.set("spark.sql.adaptive.enabled", partitions == 1)  # it merges small partitions
    scores = collected(detect(frame, "sensor", detector=Detector(warmup=1000)))
    assert len(scores) == len(flows)
    for key in "abc":
        assert_same(scores, key, locally([flows], Detector(warmup=1000), key))


def test_there_are_two_executors(spark):
    tasks = spark.sparkContext.parallelize(range(2), 2).barrier()
    daemons = tasks.mapPartitions(lambda _: [os.getppid()]).collect()
    assert len(set(daemons)) == 2


def test_a_stream_scores_as_local_detectors_do_across_restarts(spark, flows, tmp_path):
    stream = Stream(spark, tmp_path, flows, detector=Detector(warmup=1000))
    for batch in thirds(flows):
        stream.run(batch)
    assert stream.output[0].is_empty()
    for key in "abc":
        expected = locally(thirds(flows), Detector(warmup=1000), key)
        assert_same(pl.concat(stream.output), key, expected)


def test_a_micro_batch_that_failed_is_judged_once(spark, flows, tmp_path):
    def fail(rows, _):
        rows.collect()
        raise OSError("the sink is full")

    first, second, third = thirds(flows.filter(sensor="a"))
    stream = Stream(spark, tmp_path, flows, detector=Detector(warmup=100))
    stream.run(first)
    with pytest.raises(Exception, match="the sink is full"):
        stream.run(second, fail)
    stream.run(third)
    expected = locally([first, second, third], Detector(warmup=100), "a")
    assert_same(pl.concat(stream.output), "a", expected)


def test_an_idle_key_gives_up_what_it_held_and_starts_again(spark, flows, tmp_path):
    lives = thirds(flows.filter(sensor="a"))[:2]
    stream = Stream(spark, tmp_path, flows, idle=timedelta(milliseconds=1))
    query = stream.start(processingTime="1 second")
    try:
        for batch in lives:
            stream.output.clear()
            stream.add(batch)
            deadline = time.monotonic() + 300
            while not any(map(len, stream.output)) and time.monotonic() < deadline:
                assert not query.awaitTermination(1)
            assert_same(pl.concat(stream.output), "a", locally([batch], Detector(), "a"))
    finally:
        query.stop()


def test_eight_sensors_on_one_baseline_yield_every_attack(spark, tmp_path):
    offices = {f"site {n}": Office(hosts=60, days=2, seed=n) for n in range(8)}
    flows = pl.concat(o.flows().with_columns(sensor=pl.lit(key)) for key, o in offices.items())
    baseline = Office(hosts=60, days=2, seed=8, attacks=()).flows()
    frame = on_spark(spark, flows, tmp_path)
    incidents = detect(frame, "sensor", output="incidents", detector=Detector().fit(baseline))
    store_incidents(incidents, tmp_path / "state")

    attacks = flows.filter(pl.col("label") != "benign")
    with Store(tmp_path / "state") as store:
        for key, site in offices.items():
            uids = [
                uid for s in store.incidents.find(Query(key=key)) for uid in s.incident.examples
            ]
            shown = attacks.filter(pl.col("uid").is_in(uids), sensor=key)["label"]
            assert set(shown) == {attack.kind for attack in site.attacks}, key


def test_a_streams_incidents_end_up_as_the_local_detectors(spark, tmp_path):
    """With a budget of one, the scan pushes out an incident that is already in the folder."""
    flows = office("a", 0, ["exfiltration", "fast-scan"], days=1).sort("ts", "uid")
    baseline = office("a", 1, (), days=1).drop("sensor")
    upload, scan = (flows.filter(label=kind) for kind in ("exfiltration", "fast-scan"))
    batches = [flows.filter(pl.col("label") != "fast-scan"), scan[:500], scan[500:]]
    local = Detector(budget=1).fit(baseline)
    stream = Stream(spark, tmp_path, flows, output="incidents", detector=local)
    listed = []
    for batch in batches:
        stream.run(batch, lambda rows, _: store_incidents(rows, tmp_path / "state"))
        local.process(batch.drop("sensor"))
        with Store(tmp_path / "state") as store:
            stored = [found.incident for found in store.incidents.find(Query(key="a"))]
        listed.append([incident.examples for incident in stored])
        assert [(i.summary, i.reasons) for i in stored] == [
            (i.summary, i.reasons) for i in local.incidents()
        ]
    assert listed[0][0][0] in upload["uid"]
    assert [examples[0] in scan["uid"] for examples in listed[-1]] == [True]


SPOILT = {
    "sensor is missing": {"sensor": None},
    "ts is missing": {"ts": None},
    "ts cannot be read": {"ts": "yesterday noon"},
    "src_ip is missing": {"src_ip": None},
    "duration is not finite": {"duration": "NaN"},
    "src_bytes is not finite": {"src_bytes": "1e999"},
    "dst_bytes is negative": {"dst_bytes": "-5"},
    "dst_port cannot be read": {"dst_port": "https"},
}


def test_malformed_records_are_counted_and_change_no_score(spark, flows, tmp_path):
    sound = flows.filter(sensor="a").sort("ts")[:1200]
    texts = sound.cast(pl.String)
    spoilt = [{**texts.row(600, named=True), **cells} for cells in SPOILT.values()]
    mixed = pl.concat([texts, pl.DataFrame(spoilt * 2, schema=texts.schema)])
    stream = Stream(spark, tmp_path, mixed, detector=Detector(warmup=1000))
    stream.run(mixed)
    scores = pl.concat(stream.output)
    assert_same(scores, "a", locally([sound], Detector(warmup=1000), "a"))
    assert sorted(scores["rejected"].drop_nulls()) == sorted([*SPOILT] * 2)

    incidents = collected(detect(on_spark(spark, mixed, tmp_path), "sensor", output="incidents"))
    counts = incidents.drop_nulls("rejected").group_by("rejected").agg(pl.sum("count"))
    assert dict(counts.rows()) == dict.fromkeys(SPOILT, 2)


def test_odd_columns_are_taken_as_a_local_detector_takes_them(spark, flows, tmp_path):
    """A timestamp, a numeric key, no uid, a dotted name, a list, and bytes that are not UTF-8."""
    table = flows.filter(sensor="a").drop("uid").sort("ts")[:500]
    table = table.with_columns(sensor=7, **{"tcp.window": pl.col("dst_port") % 5, "tags": ["x"]})
    table = table.with_columns(pl.from_epoch("ts").dt.replace_time_zone("UTC"))
    frame = on_spark(spark, table, tmp_path).withColumn(
        "note", functions.lit(b"\xff").cast("string")
    )
    (tmp_path / "stream").mkdir()
    stream = Stream(spark, tmp_path / "stream", table, detector=Detector(warmup=400))
    stream.run(table)
    local = Detector(warmup=400)
    expected = local.process(table.drop("sensor", "src_port").sort(pl.exclude("tags")))
    assert "tcp.window" in local.features
    assert_frame_equal(stream.output[0].sort("row").select(*SCORES), expected, check_exact=True)
    assert len(collected(detect(frame, "sensor")).filter(key="7").drop_nulls("score")) == 500


def test_the_kafka_example_reads_zeeks_json(spark):
    page = (Path(__file__).parents[2] / "docs/spark.md").read_text("utf-8")
    exec(re.search(r"^```py\n(.*?)^```", page, re.MULTILINE | re.DOTALL)[1], names := {})
    record = {"ts": 1.5, "uid": "C1", "id.orig_h": "10.0.0.1", "id.resp_h": "10.0.0.2"}
    values = [json.dumps({**record, "id.resp_p": 53, "orig_ip_bytes": 80}), "{torn"]
    messages = spark.createDataFrame([(b"a", v.encode()) for v in values], ["key", "value"])
    flows = names["flows_of"](messages)
    assert collected(flows).select("dst_port", "src_bytes").row(0) == ("53", "80")
    scores = collected(detect(flows, "sensor")).select("key", "uid", "row", "rejected")
    assert set(scores.rows()) == {("a", "C1", 0, None), ("a", None, None, "ts is missing")}


def test_storing_incidents_tells_of_rejected_records(spark, flows, tmp_path, caplog):
    keyless = flows[:7].with_columns(sensor=pl.lit(None, pl.String))
    incidents = detect(on_spark(spark, keyless, tmp_path), "sensor", output="incidents")
    store_incidents(incidents, tmp_path / "state")
    assert "rejected records of key None: 7, because sensor is missing" in caplog.messages


def test_wrong_usage_is_refused_before_any_job(spark, flows, tmp_path):
    frame, warming = on_spark(spark, flows, tmp_path), Detector()
    warming.process(flows[:5])
    for arguments, message in [
        ({"key": "site"}, "no column 'site'"),
        ({"frame": frame.drop("ts")}, "no column 'ts'"),
        ({"output": "alerts"}, "output must be"),
        ({"idle": 60}, "timedelta"),
        ({"detector": warming}, "finish"),
        ({"detector": Detector(ignore=["servise"])}, "no column 'servise'"),
    ]:
        with pytest.raises(InputError, match=message):
            detect(**{"frame": frame, "key": "sensor", **arguments})
    with pytest.raises(InputError, match="not incidents"):
        store_incidents(detect(frame, "sensor"), tmp_path)
