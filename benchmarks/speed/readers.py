"""Each text reader against Polars only parsing the same file, with the types it infers.

Polars keeps every column and leaves times and addresses as text. A reader keeps only the columns
that it needs, but checks each line's width and each cell, and works out sides and states.
"""

import gzip
import tempfile
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.data import KDD_FILE
from benchmarks.logs import WRITERS
from benchmarks.speed.timing import Result, best_time
from eddyline.formats import FlowReader
from eddyline.simulate import Office

FLOWS = 500_000
PEERS = {
    "zeek-tsv": partial(  # told where the records are, since looking for comments slows it
        pl.read_csv, separator="\t", skip_lines=7, n_rows=FLOWS, has_header=False, null_values="-"
    ),
    "zeek-json": pl.read_ndjson,
    "suricata": partial(pl.read_ndjson, infer_schema_length=10_000),
    "argus": partial(pl.read_csv, schema_overrides={"Sport": pl.String}),
    "nfdump-csv": pl.read_csv,
    "nfdump-ndjson": pl.read_ndjson,
    "nfdump-json": pl.read_json,
    "goflow2": pl.read_ndjson,
    "aws-vpc": partial(pl.read_csv, separator=" "),
    "cicflowmeter": pl.read_csv,
}


def compare(name, path, parse):
    ours = best_time(lambda: sum(map(len, FlowReader(path))))
    theirs = best_time(lambda: parse(path))
    rate = path.stat().st_size / ours / 1e6
    return Result(f"Read {name}", "Polars", ours, theirs, floor=0.5, note=f"{rate:,.0f} MB/s")


def run(data):
    flows = Office(hosts=400, days=3).flows().drop("label").head(FLOWS)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log")
        for name, write in WRITERS.items():
            write(flows, path)
            yield compare(name, path, PEERS[name])
        path.write_bytes(gzip.decompress((data / KDD_FILE).read_bytes()))
        yield compare("kdd99", path, partial(pl.read_csv, has_header=False))
