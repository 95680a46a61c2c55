"""Incidents on their way to outputs. They wait here, whatever retention does to the originals."""

import json
from collections.abc import Iterable

from eddyline.detect.incidents.incident import Incident
from eddyline.store.database import Database


class Outbox:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, output: str, incidents: Iterable[Incident]) -> None:
        """A later form of an incident takes the place of one that is still waiting."""
        rows = ((output, incident.id, incident.to_json()) for incident in incidents)
        self._database.run_each("REPLACE INTO outbox VALUES (NULL, ?, ?, ?)", rows)

    def peek(self, output: str, limit: int) -> dict[int, Incident]:
        """Those that have waited longest, each under the number with which to confirm it."""
        sql = "SELECT number, json FROM outbox WHERE output = ? ORDER BY number LIMIT ?"
        return {
            n: Incident(**json.loads(text)) for n, text in self._database.run(sql, output, limit)
        }

    def confirm(self, numbers: Iterable[int]) -> None:
        with self._database.transaction():
            self._database.run_each("DELETE FROM outbox WHERE number = ?", ([n] for n in numbers))

    def waiting(self) -> dict[str, int]:
        return dict(self._database.run("SELECT output, count(*) FROM outbox GROUP BY output"))
