"""python -m benchmarks.running.cost: `eddyline detect` on one log, with and without --state."""

import argparse
import resource
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.running import DETECT
from eddyline.simulate import Office, write_zeek


def timed(log, keeps_state):
    """Seconds on the wall and on the CPU, from starting the command to its end."""

    def clocks():
        return time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    with tempfile.TemporaryDirectory() as folder:
        state = ["--state", Path(folder, "state")] if keeps_state else []
        command = [*DETECT, log, "--scores", Path(folder, "scores.csv"), *state]
        before = clocks()
        subprocess.run(command, check=True, capture_output=True)
        return [after - earlier for after, earlier in zip(clocks(), before, strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=500, help="about 6,000 flows each")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        write_zeek(Office(arguments.hosts).batches(), log := Path(folder, "conn.log"))
        pairs = [(timed(log, False), timed(log, True)) for _ in range(arguments.repeats)]
    for clock, name in enumerate(["Wall", "CPU"]):
        plain, kept = (min(pair[side][clock] for pair in pairs) for side in (0, 1))
        cost = 1 - plain / kept
        print(f"{name}: {plain:.1f} s without, {kept:.1f} s with; {cost:.1%} of the throughput")


if __name__ == "__main__":
    main()
