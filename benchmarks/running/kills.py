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


def killed_round(log, folder, rng, most):
    """The number of kills. Most come within a second of the first new scores, when
    commits follow each other closely, and the others at any moment of starting up."""
    (config := folder / "config.toml").write_text("checkpoint_seconds = 0.01")
    (scores := folder / OUTPUTS[0]).touch()
    for kills in range(most + 1):
        written = scores.stat().st_mtime_ns
        with start(log, folder, "--state", folder / "state", "--config", config) as run:
            early = rng.random() < 0.2
            while not early and run.poll() is None and scores.stat().st_mtime_ns == written:
                time.sleep(0.005)
            with suppress(subprocess.TimeoutExpired):
                if run.wait(rng.uniform(0, 4 if early else 1) if kills < most else None):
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
