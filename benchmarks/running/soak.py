"""python -m benchmarks.running.soak: memory, state size and speed over a long stream.

An office's Zeek log is piped to `eddyline detect --state`. Every tenth flow is turned into a probe
from an address that is never seen again. At full size, each tenth of the stream is about a week.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import polars as pl
import psutil

from benchmarks.running import DETECT
from eddyline.simulate import Office, write_zeek


def with_strangers(flows, first_row):
    row = pl.int_range(pl.len()) + first_row
    number = (row // 10) * 2_654_435_761 % 2**26 + (32 << 24)  # one-to-one, within 32.0.0.0/6
    address = pl.concat_str([number // 256**i % 256 for i in (3, 2, 1, 0)], separator=".")
    probe = {
        "src_ip": address,
        "dst_ip": pl.col("src_ip"),
        "state": pl.lit("S0"),
        "src_packets": 1,
        "src_bytes": 60,
        "dst_packets": 0,
        "dst_bytes": 0,
        "service": None,
        "duration": None,
    }
    return flows.with_columns(
        pl.when(row % 10 == 0).then(value).otherwise(name).alias(name)
        for name, value in probe.items()
    )


def watched(flows, detector, state):
    """The stream, with a row of the table after each tenth."""
    print("| Tenth | Flows/s | Flows per CPU second | Peak memory | State |\n" + "|---" * 5 + "|")
    sent, peak, rates = 0, 0, []
    before = (0, time.perf_counter(), 0.0)
    for batch in Office(hosts=715, days=365).batches():
        yield with_strangers(batch := batch.head(flows - sent), sent)
        sent, peak = sent + len(batch), max(peak, detector.memory_info().rss)
        if sent >= flows * (len(rates) + 1) // 10:
            now = sent, time.perf_counter(), sum(detector.cpu_times()[:2])
            count, wall, cpu = (after - earlier for after, earlier in zip(now, before, strict=True))
            size = sum(file.stat().st_size for file in state.glob("state.sqlite*"))
            rates.append(count / cpu)
            print(
                f"| {len(rates)} | {count / wall:,.0f} | {count / cpu:,.0f} "
                f"| {peak / 1e6:,.0f} MB | {size / 1e6:,.0f} MB |",
                flush=True,
            )
            before, peak = now, 0
        if sent == flows:
            print(f"\nThe last tenth ran at {rates[-1] / rates[1]:.0%} of the second, by CPU time.")
            return


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flows", type=int, default=50_000_000)
    flows = parser.parse_args().flows
    with tempfile.TemporaryDirectory() as folder:
        command = [*DETECT, "-", "--state", folder]
        with psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as detector:
            write_zeek(watched(flows, detector, Path(folder)), f"/dev/fd/{detector.stdin.fileno()}")
    raise SystemExit(detector.returncode)


if __name__ == "__main__":
    main()
