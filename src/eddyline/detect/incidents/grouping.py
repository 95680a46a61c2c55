"""Which alerts belong together. Those with the same key make one incident."""

import polars as pl

from eddyline.archive import storable
from eddyline.cluster import CDBDStream
from eddyline.detect.anchors import micro_clusters
from eddyline.detect.context import SIGNS
from eddyline.detect.incidents.alerts import Alerts
from eddyline.detect.incidents.case import ROWS_A_DAY

_SRC, _DST = pl.col("src_ip").fill_null(""), pl.col("dst_ip").fill_null("")
_KEYS = {
    "source": pl.format("source {}", _SRC),
    "pair": pl.format("pair {} {}", _SRC, _DST),
    "victim": pl.format("victim {}", _DST),
}
_SUBJECTS = {name: sign.subject for name, sign in SIGNS.items()}
_CLUSTERS = 256
_BREADTH = 2  # the radius of a cluster of alerts, in thresholds


@storable("grouping")
class Grouping:
    def __init__(self) -> None:
        self._clusters: CDBDStream | None = None

    def keys(self, alerts: Alerts) -> pl.Series:
        """For flows, the strongest sign says whose records belong together; with none, they are
        those to one service. Other records are grouped by cluster."""
        if alerts.model.flows:
            return _flow_keys(alerts.records, alerts.signs)
        if self._clusters is None:
            radius = _BREADTH * alerts.model.threshold.base
            self._clusters = micro_clusters(radius, _CLUSTERS, ROWS_A_DAY)
        return pl.Series(self._clusters.absorb(alerts.points).ids).cast(pl.String)


def are_twins(key: str, other: str) -> bool:
    """Whether one is a source, and the other a pair with that source."""
    pair, source = sorted((key, other))
    return source.startswith("source ") and pair.startswith(f"pair {source[len('source ') :]} ")


def _flow_keys(flows: pl.DataFrame, signs: pl.Series) -> pl.Series:
    subjects = signs.replace_strict(_SUBJECTS, default="", return_dtype=pl.String)
    port = pl.col("dst_port").fill_null(-1) if "dst_port" in flows else pl.lit(-1)
    key = pl.format("service {} {}", _DST, port)
    for subject, expression in _KEYS.items():
        key = pl.when(subjects == subject).then(expression).otherwise(key)
    return flows.select(key=key).to_series()
