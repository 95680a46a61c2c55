"""Whole commands, each in a process of its own: start-up, and a long Zeek log."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.speed.timing import Result, best_time
from eddyline.simulate import Office, write_zeek

PARSE = (  # told where the records are, since looking for comments slows it
    "import polars, sys; polars.read_csv(sys.argv[1], separator='\\t', has_header=False, "
    "skip_lines=7, n_rows=int(sys.argv[2]), null_values='-', infer_schema_length=10_000)"
)
# A child's peak memory counts what it inherits at the fork, so a small process launches it.
LAUNCH = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], check=True, capture_output=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)"
)


def run(data):
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small.log"), Path(folder, "large.log")
        write_zeek(Office(hosts=5, days=1, attacks=["fast-scan"]).flows(), small)
        cold = {"NUMBA_CACHE_DIR": folder}
        yield _limited("The very first run", _time("detect", small, repeats=1, **cold), 45, 20)
        yield _limited("`eddyline --help`", _time("--help"), 0.5, 0.2)
        yield _limited("`eddyline detect`, a small log", _time("detect", small), 3, 1.5)

        write_zeek(Office(hosts=1000, days=7).batches(), large)
        rows = sum(not line.startswith(b"#") for line in large.open("rb"))
        peer = [sys.executable, "-c", PARSE, large, str(rows)]
        parse = best_time(lambda: subprocess.run(peer, check=True))
        start = time.perf_counter()
        command = [sys.executable, "-c", LAUNCH, sys.executable, "-m", "eddyline", "detect", large]
        peak = subprocess.check_output(command, text=True).strip()
        seconds = time.perf_counter() - start
        work = f"`eddyline detect`, Zeek log of {rows:,} rows"
        note = f"{seconds / parse:.1f} times as long; peak {peak} MB"
        yield Result(work, "Polars, only parsing", seconds, parse, 1 / 10, 1 / 4, note)


def _time(*arguments, repeats=3, **environment):
    command, environment = [sys.executable, "-m", "eddyline", *arguments], os.environ | environment
    return best_time(
        lambda: subprocess.run(command, check=True, capture_output=True, env=environment), repeats
    )


def _limited(work, seconds, floor, goal):
    return Result(work, "the time allowed", seconds, floor, 1, floor / goal, f"goal {goal} s")
