"""python -m benchmarks.spark: what a flow costs on Spark and in a local detector, in CPU time."""

import argparse
import os
import tempfile
import time
from contextlib import suppress
from pathlib import Path

os.environ.update(NUMBA_NUM_THREADS="1", POLARS_MAX_THREADS="1", OMP_NUM_THREADS="1")

import polars as pl
import psutil

from benchmarks.spark_session import local_session
from eddyline import Detector
from eddyline.simulate import Office
from eddyline.spark import detect

SETTINGS = {"spark.driver.memory": "2g", "spark.sql.execution.arrow.maxRecordsPerBatch": "100000"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=500, help="in each of two sensors' offices")
    parser.add_argument("--micro-batches", type=int, nargs="*", default=[500_000, 100_000, 10_000])
    arguments = parser.parse_args()
    sensors = [
        Office(arguments.hosts, days=4, seed=seed).flows().drop("label").sort("ts", "uid")
        for seed in range(2)
    ]
    print("| Work | Flows a CPU second | Of local | Cores for 10⁹ a day | MB of state a key |")
    print("|---" * 5 + "|")
    locally([sensors[0][:50_000]])  # compiles
    local = sum(map(len, sensors)) / cpu_time(locally, sensors)

    def row(work, rate, state=""):
        cells = [work, f"{rate:,.0f}", f"{rate / local:.2f}", f"{1e9 / 86_400 / rate:.2f}", state]
        print(f"| {' | '.join(cells)} |", flush=True)

    row("Local detector", local)
    with (
        tempfile.TemporaryDirectory() as name,
        local_session("local[1]", Path(name), **SETTINGS) as spark,
    ):
        for output in ("incidents", "scores"):
            row(f"Batch, {output}", in_batch(spark, Path(name), sensors, output))
        for size in arguments.micro_batches:
            for output in ("incidents", "scores"):
                rate, state = in_stream(spark, Path(name), sensors, output, size)
                row(f"Stream, {output}, {size:,} a key and micro-batch", rate, f"{state / 1e6:.1f}")


def locally(sensors):
    for flows in sensors:
        detector = Detector()
        for batch in flows.iter_slices(100_000):
            detector.process(batch)
        detector.incidents()


def in_batch(spark, folder, sensors, output):
    keyed(sensors).write_parquet(file := folder / "flows.parquet")

    def run(frame):
        detect(frame, "sensor", output=output).write.format("noop").mode("overwrite").save()

    frame = spark.read.parquet(str(file))
    run(frame.sample(0.2))  # so that the JVM has compiled its code, and the workers have started
    return sum(map(len, sensors)) / cpu_time(run, frame)


def in_stream(spark, parent, sensors, output, size):
    """The rate over up to ten micro-batches, and the state's size after them. A first micro-batch
    of two days' flows is not timed, so that the detectors are in their stride."""
    source = Path(tempfile.mkdtemp(dir=parent))
    start = min(map(len, sensors)) // 2
    keyed(flows[:start] for flows in sensors).write_parquet(source / "first.parquet")
    reader = spark.readStream.schema(spark.read.parquet(str(source)).schema)
    frame = reader.option("maxFilesPerTrigger", 1).parquet(str(source))
    writer = detect(frame, "sensor", output=output).writeStream.format("noop")
    writer = writer.option("checkpointLocation", tempfile.mkdtemp(dir=parent))
    query = writer.trigger(processingTime="200 milliseconds").start()
    query.processAllAvailable()

    staged, count = Path(tempfile.mkdtemp(dir=parent)), 0
    for number in range(min(max(start // size, 1), 10)):
        batch = keyed(flows.slice(start + number * size, size) for flows in sensors)
        batch.write_parquet(staged / f"{number}.parquet")
        count += len(batch)

    def run():
        for file in sorted(staged.iterdir()):
            file.rename(source / file.name)
        query.processAllAvailable()

    seconds = cpu_time(run)
    state = query.lastProgress.stateOperators[0].customMetrics["stateOnCurrentVersionSizeBytes"]
    query.stop()
    return count / seconds, state / len(sensors)


def keyed(sensors):
    return pl.concat(flows.with_columns(sensor=pl.lit(key)) for key, flows in enumerate(sensors))


def cpu_time(work, *arguments):
    """Of this process and all below it: the JVM, with its compiler and collector, and workers."""

    def spent():
        seconds = time.process_time()
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                seconds += sum(child.cpu_times()[:4])
        return seconds

    before = spent()
    work(*arguments)
    return spent() - before


if __name__ == "__main__":
    main()
