"""The stored verdicts: at most one for each incident, kept until it is undone."""

from eddyline.detect.feedback.verdict import Verdict
from eddyline.store.database import Database


class Verdicts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, verdict: Verdict) -> None:
        """Replaces any earlier verdict on the same incident."""
        row = verdict.incident, verdict.kind, verdict.to_json()
        self._database.run("REPLACE INTO verdicts VALUES (?, ?, ?)", *row)

    def undo(self, incident: str) -> bool:
        """Whether there was one to undo."""
        sql = "DELETE FROM verdicts WHERE incident = ? RETURNING true"
        return bool(self._database.value(sql, incident))

    def all(self) -> list[Verdict]:
        """In the order in which they were given, expired ones too."""
        rows = self._database.run("SELECT json FROM verdicts ORDER BY rowid")
        return [Verdict.from_json(text) for (text,) in rows]
