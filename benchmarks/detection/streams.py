"""The eight streams, and the three of them that are Zeek logs again as plain tables."""

from typing import NamedTuple

import numpy as np
import polars as pl

from benchmarks.data import KDD_FILE, LUFLOW_FEATURES, luflow_days, table
from eddyline import read_flows
from eddyline.flow import FLOW_SCHEMA

ZEEK = {
    "zeek-008": "stratosphere-zeek/008-zeek-mixed.conn.log.labeled.gz",
    "zeek-010": "stratosphere-zeek/010-zeek-mixed.conn.log.labeled.gz",
    "iot23-34": "iot23/CTU-IoT-Malware-Capture-34-1.conn.log.labeled.gz",
}
PLAIN = [
    *("dst_port", "proto", "service", "state", "duration"),
    *("src_bytes", "dst_bytes", "src_packets", "dst_packets"),
]
GOALS = {
    "kdd99": 0.9980,
    "nsl-kdd": 0.9954,
    "unsw-nb15": 0.9550,
    "cicids2017": 0.9372,
    "luflow": 0.9774,
    "zeek-008": 0.9934,
    "zeek-010": 0.9955,
    "iot23-34": 0.9967,
}


class Stream(NamedTuple):
    """Each frame has the features and `label`, which `features` removes."""

    name: str
    baseline: pl.DataFrame
    records: pl.DataFrame
    whole: pl.DataFrame  # all records in their order, for a run with no baseline

    def plain(self):
        """What the peers get: no addresses and no times."""
        if self.name not in ZEEK:
            return self
        return Stream(f"{self.name}, plain", *(frame.select(*PLAIN, "label") for frame in self[1:]))


def features(frame):
    return frame.drop("label")


def streams(data):
    kdd = read_flows(data / KDD_FILE)
    yield Stream("kdd99", kdd[:5000], kdd[5000:], kdd)

    nsl = read_flows(data / "nsl-kdd/KDDTrain.zip").drop("difficulty")
    yield _first_normal("nsl-kdd", nsl, "normal")

    unsw = table(data / "unsw-nb15/UNSW_NB15_training-set.zip").drop("id", "label")
    shuffled = unsw[np.random.default_rng(0).permutation(len(unsw))]
    yield _first_normal("unsw-nb15", shuffled.rename({"attack_cat": "label"}), "Normal")

    cic = table(data / "cicids2017/cic_0.01km.csv.gz").rename({"Labelb": "label"})
    yield _first_normal("cicids2017", cic, 0)

    start = pl.col("time_start").cast(pl.String).str.pad_end(16, "0")  # its last zeros are dropped
    first, *rest = (
        day.filter(pl.col("label") != "outlier")
        .sort(start, maintain_order=True)
        .select(pl.col(LUFLOW_FEATURES).cast(pl.Float64), "label")
        for day in luflow_days(data)
    )
    yield Stream("luflow", first, pl.concat(rest), pl.concat([first, *rest]))

    for name, file in ZEEK.items():
        log = read_flows(data / file).select(*FLOW_SCHEMA, "label")
        benign = (log["label"] == "Benign").arg_true()
        third = benign[: len(benign) // 3]
        yield Stream(name, log[third], log[third[-1] + 1 :], log)


def _first_normal(name, frame, normal):
    is_normal = pl.col("label") == normal
    early = is_normal & (is_normal.cum_sum() <= 2048)
    return Stream(name, frame.filter(early), frame.filter(~early), frame)
