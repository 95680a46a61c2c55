"""The SQLite file: making it, knowing it for ours, and changing it all at once or not at all."""

import sqlite3
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing, contextmanager, suppress
from importlib import resources
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from eddyline.errors import InputError

VERSION = 1
FILE = "state.sqlite"

_APPLICATION = int.from_bytes(b"Eddy")
_SCHEMA = resources.files("eddyline.store") / "schema.sql"
_PATIENCE = 60  # seconds to wait for another process's commit
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")


class Database:
    def __init__(self, folder: Path, create: bool) -> None:
        self.path = folder / FILE
        with self._blame():
            if create and not self.path.exists():
                _create(self.path)
            try:
                self.path.stat()  # `exists` may be false for want of permission
            except (FileNotFoundError, NotADirectoryError):
                raise InputError(
                    f"{folder}: not a state folder; `detect --state` makes one"
                ) from None
            self._connection = sqlite3.connect(
                self.path, timeout=_PATIENCE, isolation_level=None, check_same_thread=False
            )
        try:
            self._require_ours()
        except InputError:
            self.close()
            raise
        self.run("PRAGMA foreign_keys = ON")
        self.run("PRAGMA synchronous = FULL")
        self.run(f"PRAGMA journal_size_limit = {64 << 20}")

    def close(self) -> None:
        self._connection.close()

    def run(self, sql: str, *values: object) -> list[Any]:
        with self._blame():
            return self._connection.execute(sql, values).fetchall()

    def value(self, sql: str, *values: object) -> Any:
        """The first cell of the result, or None."""
        return next((row[0] for row in self.run(sql, *values)), None)

    def run_each(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self._blame():
            self._connection.executemany(sql, rows)

    @contextmanager
    def transaction(self) -> Generator[None, None, None]:
        """One inside another is part of the outer."""
        if self._connection.in_transaction:
            yield
            return
        self.run("BEGIN IMMEDIATE")
        with self._blame(), self._connection:
            yield

    def check(self) -> None:
        """Read every page."""
        if (finding := self.value("PRAGMA quick_check(1)")) != "ok":
            raise self.damaged(finding)

    def damaged(self, finding: object) -> InputError:
        return InputError(
            f"{self.path}: is damaged, or not Eddyline's ({finding}). It is left as it is; "
            "restore a backup, or move the folder away to start again"
        )

    def _require_ours(self) -> None:
        if self.value("PRAGMA application_id") != _APPLICATION:
            raise self.damaged("its header lacks our mark")
        if (version := self.value("PRAGMA user_version")) > VERSION:
            raise InputError(
                f"{self.path}: written by a newer Eddyline, in format {version}; "
                f"this one reads {VERSION}"
            )

    @contextmanager
    def _blame(self) -> Generator[None, None, None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorname", "").startswith(_DAMAGE):
                raise self.damaged(error) from error
            raise InputError(f"{self.path}: {error}; the last commit stands") from error


def _create(path: Path) -> None:
    """The file appears whole, so one that is empty or has no tables is known to be damaged."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, FILE)
        draft.touch(0o600)  # SQLite gives its log files the same permissions
        with closing(sqlite3.connect(draft)) as connection:
            connection.executescript(
                f"PRAGMA application_id = {_APPLICATION}; PRAGMA user_version = {VERSION};"
                f"BEGIN; {_SCHEMA.read_text()} COMMIT;"
                "PRAGMA journal_mode = WAL;"
            )
        with suppress(FileExistsError):  # another process was quicker
            path.hardlink_to(draft)
