"""A state folder, open for reading and writing."""

import dataclasses
import fcntl
import io
import json
import os
import zipfile
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from eddyline import archive
from eddyline.errors import InputError
from eddyline.store.database import Database
from eddyline.store.incidents import Incidents
from eddyline.store.outbox import Outbox
from eddyline.store.timeline import Timeline
from eddyline.store.verdicts import Verdicts

if TYPE_CHECKING:
    from eddyline.detect.detector import Detector


@dataclasses.dataclass(frozen=True)
class Status:
    """How the detector stood at its last commit, for those who would rather not load it."""

    committed: float  # epoch seconds, by the wall clock
    records: int  # scored
    alerts: int
    held: int  # records that wait for the warm-up to end
    warmup: int
    threshold: float | None  # None during the warm-up
    allow: list[dict[str, Any]]  # the allow rules in force


class Store:
    """Any number of processes may have a folder open. Each thread needs a `Store` of its own,
    which is cheap to open. Every call commits before it returns, unless in `transaction()`.

    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder, Store(folder, create=True) as store:
    ...     store.incidents.count(), store.verdicts.all(), store.detector()
    (0, [], None)
    """

    def __init__(self, folder: str | os.PathLike[str], *, create: bool = False) -> None:
        self.folder = Path(folder)
        self._database = database = Database(self.folder, create)
        self._cleanup = ExitStack()
        self._version = None
        self.transaction = database.transaction
        self.incidents = Incidents(database)
        self.verdicts = Verdicts(database)
        self.outbox = Outbox(database)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._cleanup:
            self._database.close()

    @property
    def files(self) -> list[Path]:
        """The database, and the logs that SQLite keeps beside it."""
        return [Path(f"{self._database.path}{suffix}") for suffix in ("", "-wal", "-shm")]

    def claim(self) -> None:
        """Become the folder's one detector until closed, and check the file for damage."""
        descriptor = os.open(self.folder, os.O_RDONLY)
        self._cleanup.callback(os.close, descriptor)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{self.folder}: another detector is using this state") from None
        self._database.check()

    def changed_by_others(self) -> bool:
        """Whether another `Store` has committed since the last call. True the first time."""
        before, self._version = self._version, self._database.value("PRAGMA data_version")
        return bool(before != self._version)

    def status(self) -> Status | None:
        """None if no detector has committed here."""
        fields = self.note("status")
        return Status(**fields) if fields else None

    def timeline(self) -> Timeline:
        return Timeline(**self.note("timeline") or {})

    def ask_to_relearn(self) -> None:
        """The detector starts a new warm-up: within seconds if it is running, else when it does."""
        with self.transaction():
            self.put_note("relearn", self.relearn_requests() + 1)

    def relearn_requests(self) -> int:
        """How many there have ever been."""
        return self.note("relearn") or 0

    def note(self, name: str) -> Any:
        try:
            return json.loads(
                self._database.value("SELECT json FROM notes WHERE name = ?", name) or "null"
            )
        except ValueError as error:
            raise self._database.damaged(error) from error

    def put_note(self, name: str, value: object) -> None:
        self._database.run("REPLACE INTO notes VALUES (?, ?)", name, json.dumps(value))

    def detector(self) -> "Detector | None":
        """The detector as last committed, if there is one."""
        pieces = self._database.run("SELECT bytes FROM detector ORDER BY piece")
        if not pieces:
            return None
        from eddyline.detect.detector import Detector

        try:
            detector = archive.read(io.BytesIO(b"".join(piece for (piece,) in pieces)))
        except (InputError, TypeError) as error:
            raise InputError(f"{self._database.path}: {error}") from error
        if not isinstance(detector, Detector):
            raise self._database.damaged("it holds no detector")
        return detector

    def put_detector(self, detector: "Detector") -> None:
        # A piece for each array. Most keep their size, and then SQLite writes only the pages that
        # differ, so a commit on a quiet network costs the disk a small part of the whole.
        archive.write(detector, file := io.BytesIO())
        starts = [member.header_offset for member in zipfile.ZipFile(file).infolist()]
        whole = file.getbuffer()
        pieces = [whole[start:end] for start, end in pairwise([*starts, len(whole)])]
        with self.transaction():
            self._database.run("DELETE FROM detector WHERE piece >= ?", len(pieces))
            self._database.run_each(
                "INSERT INTO detector VALUES (?, ?)"
                " ON CONFLICT (piece) DO UPDATE SET bytes = excluded.bytes",
                enumerate(pieces),
            )
