"""The public data sets, as tables and as arrays. docs/benchmarks.md says where each comes from."""

import functools
import zipfile
from pathlib import Path

import numpy as np
import polars as pl

KDD_FILE = "kdd99/kddcup.data_10_percent.gz"
KDD_SYMBOLIC = {1, 2, 3, 6, 11, 20, 21}
KDD_LABEL = 41
LUFLOW_FEATURES = [
    *("avg_ipt", "bytes_in", "bytes_out", "entropy", "num_pkts_out", "num_pkts_in"),
    *("proto", "total_entropy", "duration"),
]


def table(path, **options):
    """A CSV file: plain, gzipped, or alone in a zip."""
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            path = archive.read(archive.namelist()[0])
    return pl.read_csv(path, infer_schema_length=None, **options)


def luflow_days(data: Path):
    return [table(day) for day in sorted((data / "luflow").glob("*.zip"))]


@functools.cache
def points(data: Path, name: str):
    """The continuous columns of kdd99 ("KDD-34"), nsl-kdd or luflow, each as log1p over its
    maximum, and the label of each row."""
    if name == "luflow":
        frame = pl.concat(luflow_days(data), how="vertical_relaxed")
        numbers, labels = frame.select(LUFLOW_FEATURES), frame["label"]
    else:
        file = {"kdd99": KDD_FILE, "nsl-kdd": "nsl-kdd/KDDTrain.zip"}[name]
        frame = table(data / file, has_header=False)
        numbers = frame[:, [i for i in range(KDD_LABEL) if i not in KDD_SYMBOLIC]]
        labels = frame.to_series(KDD_LABEL).str.strip_suffix(".")
    logs = np.log1p(np.abs(numbers.to_numpy(order="c").astype(np.float64)))
    return logs / np.where(logs.any(axis=0), logs.max(axis=0), 1), labels.to_numpy()
