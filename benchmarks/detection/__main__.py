"""python -m benchmarks.detection DATA [TABLE...]: print the detection tables as Markdown."""

import argparse
from pathlib import Path

from benchmarks.detection.incidents import real, weeks
from benchmarks.detection.tables import members, ranking, threshold, verdicts

TABLES = {table.__name__: table for table in (ranking, threshold, members, weeks, real, verdicts)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}; all by default")
    arguments = parser.parse_args()
    for name in arguments.tables or TABLES:
        print(f"\n{TABLES[name].__doc__}\n")
        for number, row in enumerate(TABLES[name](arguments.data)):
            print(f"| {' | '.join(map(str, row))} |", flush=True)
            if number == 0:
                print("|---" * len(row) + "|")


if __name__ == "__main__":
    main()
