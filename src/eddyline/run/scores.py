"""The --scores file of a run with state: a CSV whose length is committed with the rest."""

import os
import zlib
from io import FileIO
from pathlib import Path
from typing import Any

import polars as pl

from eddyline.detect.detector import SCORES
from eddyline.errors import InputError

_HEADER = f"{','.join(SCORES)}\n".encode()
_ENDING = 1024  # bytes by which the committed file is known, wherever it has been moved


class ScoreFile:
    """Rows are written at once. Those after the last commit are cut off at the next start."""

    def __init__(self, path: Path, mark: dict[str, Any] | None, rows: int) -> None:
        if path.suffix.lower() != ".csv":
            raise InputError(
                f"{path}: with --state the scores are CSV, so its name must end in .csv"
            )
        self._path, self._mark, self._rows = path, mark, rows
        self._opened: FileIO | None = None

    def close(self) -> None:
        if self._opened:
            self._opened.close()

    @property
    def _file(self) -> FileIO:
        """An existing file is untouched until the input has proved usable."""
        if self._opened is None:
            self._opened, mark = FileIO(self._path, "a+"), self._mark
            if mark and self._ending(mark["length"]) == mark["ending"]:
                self._opened.truncate(mark["length"])
            elif mark and mark["path"] == str(self._path.resolve()):  # rotated since the commit
                self._opened.truncate(self._length_before(self._rows))
            else:
                self._opened.truncate(0)
            self.write(SCORES.to_frame())
        return self._opened

    def write(self, scores: pl.DataFrame) -> None:
        try:
            scores.write_csv(self._file, include_header=not self._length())
        except OSError as error:
            raise InputError(f"{self._path}: {error.strerror or error}") from error

    def mark(self) -> dict[str, Any]:
        """What to commit. The rows are on the disk before a commit can speak of them."""
        os.fsync(self._file.fileno())
        length = self._length()
        return {"path": str(self._path.resolve()), "length": length, "ending": self._ending(length)}

    def _length(self) -> int:
        return os.fstat(self._file.fileno()).st_size

    def _ending(self, length: int) -> int:
        size = min(length, _ENDING)
        return zlib.crc32(os.pread(self._file.fileno(), size, length - size))

    def _length_before(self, row: int) -> int:
        length = 0
        with self._path.open("rb") as lines:
            for line in lines:
                number = line.partition(b",")[0]
                committed = number.isdigit() and int(number) < row and line.endswith(b"\n")
                if not committed and line != _HEADER:
                    break
                length += len(line)
        return length
