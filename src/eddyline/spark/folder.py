"""Incidents from Spark into a state folder."""

import os

from pyspark.sql import DataFrame, functions

from eddyline.detect.incidents.incident import Incident
from eddyline.errors import InputError
from eddyline.store import Store


def store_incidents(incidents: DataFrame, folder: str | os.PathLike[str]) -> None:
    """Put the latest form of each incident in a state folder on the driver, for `eddyline report`
    and `serve`. `incidents` is `detect`'s output: a batch frame, or a micro-batch of a stream."""
    if not {"key", "id", "version", "incident"} <= set(incidents.columns):
        raise InputError("these are not incidents; they come from detect(..., output='incidents')")
    latest = functions.max_by("incident", "version")
    rows = incidents.dropna(subset="id").groupBy("key", "id").agg(latest).collect()
    with Store(folder, create=True) as store, store.transaction():
        for key, id, incident in rows:
            if incident is None:
                store.incidents.remove([id], key)
            else:
                store.incidents.put([Incident.from_json(incident)], key)
