"""python -m benchmarks.speed DATA [NAME...]: print the speed table as Markdown."""

import argparse
import importlib
import pkgutil
from pathlib import Path

from benchmarks import speed


def main():
    names = {module.name for module in pkgutil.iter_modules(speed.__path__)}
    names = sorted(names - {"__main__", "timing"})
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(names)}; all by default")
    arguments = parser.parse_args()

    print("| Work | Peer | Ours | Peer's | Ratio | Floor | Goal | Notes |\n" + "|---" * 8 + "|")
    for name in arguments.names or names:
        for row in importlib.import_module(f"benchmarks.speed.{name}").run(arguments.data):
            ratio = row.theirs / row.ours
            times = [f"{seconds:.3g} s" for seconds in (row.ours, row.theirs)]
            targets = [_against(ratio, target) for target in (row.floor, row.goal)]
            shown = f"{ratio:,.0f}x" if ratio >= 100 else f"{ratio:.3g}x"
            cells = [row.work, row.peer, *times, shown, *targets, row.note]
            print(f"| {' | '.join(cells)} |", flush=True)


def _against(ratio, target):
    return "" if target is None else f"{target:.3g}x {'met' if ratio >= target else '**missed**'}"


if __name__ == "__main__":
    main()
