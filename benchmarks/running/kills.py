"""python -m benchmarks.running.kills: SIGKILL at random moments must change no result.

Each round starts from nothing, and is killed and restarted until it gets to the end of the log.
"""

import argparse
import random
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from benchmarks.running import DETECT
from eddyline.simulate import Office, write_zeek

OUTPUTS = ("scores.csv", "incidents.jsonl")


def start(log, folder, *options):
    outputs = ["--scores", folder / OUTPUTS[0], "--incidents", folder / OUTPUTS[1]]
    quiet = dict.fromkeys(["stdout", "stderr"], subprocess.DEVNULL)
    return subprocess.Popen([*DETECT, log, *outputs, *options], **quiet)


def results(folder):
    return [(folder / name).read_bytes() for name in OUTPUTS]


def next_write(run, scores):
    """Seconds until the scores change, or the run ends."""
    began, written = time.monotonic(), scores.stat().st_mtime_ns
    while run.poll() is None and scores.stat().st_mtime_ns == written:
        time.sleep(0.005)
    return time.monotonic() - began


def killed_round(log, folder, rng, most):
    """The number of kills. Moments are drawn by the run's own pace, so that on any machine they
    fall in start-up, in scoring and in the commit that follows each batch."""
    (config := folder / "config.toml").write_text("checkpoint_seconds = 0.01")
    (scores := folder / OUTPUTS[0]).touch()
    pace = 1.0
    for kills in range(most + 1):
        with start(log, folder, "--state", folder / "state", "--config", config) as run:
            for _ in range(rng.choice([0, 1, 2, 2, 3])):
                pace = next_write(run, scores)
            with suppress(subprocess.TimeoutExpired):
                if run.wait(rng.uniform(0, pace) if kills < most else None):
                    raise RuntimeError(f"a run ended with status {run.returncode}")
                return kills
            run.kill()
    raise AssertionError("the last run is not killed")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng, left = random.Random(arguments.seed), arguments.kills
    with tempfile.TemporaryDirectory() as name:
        write_zeek(Office(hosts=150, days=3).batches(), log := Path(name, "conn.log"))
        start(log, Path(name)).wait()
        unbroken = results(Path(name))
        scores, incidents = (text.count(b"\n") for text in unbroken)
        print(f"Unbroken, with no state: {scores - 1:,} scores and {incidents} incidents")
        while left:
            with tempfile.TemporaryDirectory() as folder:
                left -= (kills := killed_round(log, Path(folder), rng, left))
                if results(Path(folder)) != unbroken:
                    raise SystemExit(f"After {kills} kills: DIFFERENT")
                print(f"After {kills} kills: identical", flush=True)


if __name__ == "__main__":
    main()
