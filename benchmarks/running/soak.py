"""python -m benchmarks.running.soak: memory, state size and speed over a long stream.

One `eddyline detect --follow --state` is given an office's Zeek log in ten rotations, each about a
week at full size. Every tenth flow is turned into a probe from an address that is never seen again.
"""

import argparse
import re
import time
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path
from subprocess import DEVNULL, PIPE
from tempfile import TemporaryDirectory
from urllib.request import ProxyHandler, build_opener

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


def tenths(flows):
    """Ten iterators of batches, each to be used up before the next is taken."""

    def numbered():
        sent = 0
        for batch in Office(hosts=715, days=365).batches():
            while len(batch):
                tenth, done = divmod(sent, flows // 10)
                part, batch = batch[: flows // 10 - done], batch[flows // 10 - done :]
                yield tenth, with_strangers(part, sent)
                sent += len(part)

    for _, group in islice(groupby(numbered(), itemgetter(0)), 10):
        yield map(itemgetter(1), group)


def watch(detector, url, records):
    """Seconds on the wall and on the CPU until so many are scored, and the most memory held."""
    wall, cpu, peak = time.perf_counter(), sum(detector.cpu_times()[:2]), 0
    while True:
        peak = max(peak, detector.memory_info().rss)
        with build_opener(ProxyHandler({})).open(url) as page:
            if float(re.search(rb"\neddyline_records_total (.+)", page.read())[1]) == records:
                return time.perf_counter() - wall, sum(detector.cpu_times()[:2]) - cpu, peak
        time.sleep(0.25)


def soak(flows, detector, logs, state):
    url = next(line for line in detector.stderr if "/metrics" in line).split()[-1]
    print("| Tenth | Flows/s | Flows per CPU second | Peak memory | State |\n" + "|---" * 5 + "|")
    size, rates = flows // 10, []
    for number, batches in enumerate(tenths(flows), 1):
        write_zeek(batches, draft := logs / ".draft")
        draft.replace(logs / "conn.log")
        wall, cpu, peak = watch(detector, url, number * size)
        stored = sum(file.stat().st_size for file in state.iterdir())
        rates.append(size / cpu)
        speeds = f"{size / wall:,.0f} | {size / cpu:,.0f}"
        print(f"| {number} | {speeds} | {peak / 1e6:.0f} MB | {stored / 1e6:.0f} MB |", flush=True)
    print(f"\nThe last tenth ran at {rates[-1] / rates[1]:.0%} of the second, by CPU time.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flows", type=int, default=50_000_000)
    flows = parser.parse_args().flows
    with TemporaryDirectory() as logs, TemporaryDirectory() as state:
        command = [*DETECT, logs, "--follow", "--state", state, "--metrics", "0"]
        with psutil.Popen(command, stdout=DEVNULL, stderr=PIPE, text=True) as detector:
            try:
                soak(flows, detector, Path(logs), Path(state))
            finally:
                detector.terminate()
                print(detector.stderr.read())


if __name__ == "__main__":
    main()
