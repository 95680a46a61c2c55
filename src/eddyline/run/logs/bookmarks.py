"""How far each log has been read. A log is known by its first lines, since rotation changes its
name, its inode and its encoding."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from eddyline.errors import InputError

HEAD = 256  # lines that tell one log from another
CAPACITY = 100_000

_OPENINGS = 8 * HEAD

# A digest of a log's first line, one of its first two lines, and so on up to `HEAD`.
Fingerprint = list[str]


class Bookmark(NamedTuple):
    lines: int = 0  # read so far; records, in a file that is not made of lines
    size: int | None = None  # on disk, if that was the whole file


def fingerprint(lines: Iterable[bytes]) -> Fingerprint:
    digest, digests = hashlib.blake2s(digest_size=8), []
    for line in lines:
        digest.update(line + b"\n")
        digests.append(digest.hexdigest())
    return digests


class Bookmarks:
    def __init__(
        self, marks: Mapping[str, Any] | None = None, openings: Sequence[str] = ()
    ) -> None:
        # Under the longest digest of what has been read; the least recently used first.
        self._marks = {digest: Bookmark(*mark) for digest, mark in (marks or {}).items()}
        # The shorter digests of recent logs, by which to know a copy that has only just begun.
        self._openings = dict.fromkeys(openings)

    def get(self, log: Fingerprint) -> Bookmark:
        if 0 < len(log) < HEAD and log[-1] in self._openings and log[-1] not in self._marks:
            return Bookmark(len(log))
        for digest in reversed(log):
            if mark := self._marks.pop(digest, None):
                self._marks[digest] = mark
                return mark
        return Bookmark()

    def advance(self, log: Fingerprint, mark: Bookmark) -> None:
        read = log[: mark.lines]
        if not read or mark.lines < self.get(log).lines:
            return
        if read[-1] not in self._marks:
            if read[-1] in self._openings and len(read) < HEAD:
                return
            for digest in read:
                self._marks.pop(digest, None)
            self._openings |= dict.fromkeys(read)
            _trim(self._openings, _OPENINGS)
        self._marks[read[-1]] = mark
        _trim(self._marks, CAPACITY)

    def to_dict(self) -> dict[str, Any]:
        return {"marks": self._marks, "openings": list(self._openings)}


def require_room(files: int) -> None:
    if files > CAPACITY:
        raise InputError(f"{files:,} logs are too many to keep track of; the limit is {CAPACITY:,}")


def _trim(entries: dict[str, Any], capacity: int) -> None:
    for oldest in list(islice(entries, max(len(entries) - capacity, 0))):
        del entries[oldest]
