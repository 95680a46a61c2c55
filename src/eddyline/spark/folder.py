"""Incidents from Spark into a state folder."""

import logging
import os

from pyspark.sql import DataFrame, functions

from eddyline.detect.incidents.incident import Incident
from eddyline.errors import InputError
from eddyline.store import Store

_LOG = logging.getLogger("eddyline.spark")


def store_incidents(incidents: DataFrame, folder: str | os.PathLike[str]) -> None:
    """Put the latest form of each incident in a state folder on the driver, for `eddyline report`
    and `serve`. `incidents` is `detect`'s output: a batch frame, or a micro-batch of a stream.
    Rejected records are logged, since the folder would not show them."""
    if not {"key", "id", "version", "count", "incident", "rejected"} <= set(incidents.columns):
        raise InputError("these are not incidents; they come from detect(..., output='incidents')")
    totals = functions.max_by("incident", "version"), functions.sum("count")
    rows = incidents.groupBy("key", "id", "rejected").agg(*totals).collect()
    with Store(folder, create=True) as store, store.transaction():
        for key, id, rejected, incident, count in rows:
            if rejected:
                _LOG.warning("rejected records of key %r: %d, because %s", key, count, rejected)
            elif incident is None:
                store.incidents.remove([id], key)
            else:
                store.incidents.put([Incident.from_json(incident)], key)
