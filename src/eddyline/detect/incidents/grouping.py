"""Which alerts belong together. Those with the same key make one incident."""

import numpy as np
import polars as pl

from eddyline.detect.context import SIGNS

_SRC, _DST = pl.col("src_ip").fill_null(""), pl.col("dst_ip").fill_null("")
_KEYS = {
    "source": pl.format("source {}", _SRC),
    "pair": pl.format("pair {} {}", _SRC, _DST),
    "victim": pl.format("victim {}", _DST),
}
# A victim's sign sums up many sources, and must not hide the one that stands out among them.
_WEIGHTS = {"source": 1, "pair": 1, "victim": 0.5}


def strongest_signs(records: pl.DataFrame) -> pl.Series:
    """The name of the sign that is farthest above its ordinary value, or null if none is above."""
    names = [name for name in SIGNS if name in records]
    surges = [
        (records[name].to_numpy() / SIGNS[name].ordinary) ** _WEIGHTS[SIGNS[name].subject]
        for name in names
    ]
    strongest = np.argmax([np.ones(len(records)), *surges], axis=0)
    return pl.Series("sign", [None, *names], pl.String).gather(strongest)


def flow_keys(flows: pl.DataFrame, signs: pl.Series) -> pl.Series:
    """A sign says whose records make one incident. With none, they are those to one service."""
    subjects = {name: sign.subject for name, sign in SIGNS.items()}
    subject = signs.replace_strict(subjects, default="", return_dtype=pl.String)
    port = pl.col("dst_port").fill_null(-1) if "dst_port" in flows else pl.lit(-1)
    key = pl.format("service {} {}", _DST, port)
    for name, expression in _KEYS.items():
        key = pl.when(subject == name).then(expression).otherwise(key)
    return flows.select(key=key).to_series()
