"""The detector on Spark: one for each key of a batch or streaming DataFrame."""

from eddyline.extras import needing

with needing("spark"):
    from eddyline.spark.folder import store_incidents
    from eddyline.spark.job import detect

__all__ = ["detect", "store_incidents"]
