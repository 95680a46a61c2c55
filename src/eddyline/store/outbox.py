"""Incidents on their way to outputs. They wait here, whatever retention does to the originals."""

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

    def peek(self, output: str, after: int = 0) -> tuple[int, Incident] | None:
        """The next in line and its number. After the last comes the first again."""
        sql = "SELECT number, json FROM outbox WHERE output = ? ORDER BY number <= ?, number"
        rows = self._database.run(f"{sql} LIMIT 1", output, after)
        return (rows[0][0], Incident.from_json(rows[0][1])) if rows else None

    def confirm(self, number: int) -> None:
        self._database.run("DELETE FROM outbox WHERE number = ?", number)

    def waiting(self) -> dict[str, int]:
        return dict(self._database.run("SELECT output, count(*) FROM outbox GROUP BY output"))
