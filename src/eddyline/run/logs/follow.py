"""Logs that are followed as they grow and rotate."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from eddyline.errors import InputError
from eddyline.formats import Ledger, streams
from eddyline.formats.files import cut_short, name_of
from eddyline.formats.reader import start_of
from eddyline.formats.request import Request
from eddyline.run.logs.bookmarks import HEAD, Bookmark, require_room
from eddyline.run.logs.content import Log, OverwrittenError, identify
from eddyline.run.logs.listing import candidates
from eddyline.run.logs.tail import Reading, Tail
from eddyline.run.source import PAUSE, QUIET, Batches, Notify

_MOST_OPEN = 64
_SCAN, _SCAN_REST = 0.2, 10  # seconds between listings, or so many times what one takes
_RETRY = 60  # seconds before a file that could not be read is tried again
_LINGER, _IDLE = 60, 3600  # seconds without a write that close a rotated log, and any other

_Inode = tuple[int, int]


class Follower:
    """Each round lists the files, reads the open ones to their ends, and then opens the new ones,
    oldest first. So the last lines of a rotated log come before the first of its successor.
    """

    def __init__(
        self,
        inputs: list[Path],
        format: str | None,
        columns: dict[str, str] | None,
        position: dict[str, Any],
        notify: Notify,
        leave_out: Callable[[Path], bool],
    ) -> None:
        self.ledger, self._notify = Ledger(), notify
        self._inputs, self._leave_out = [path.absolute() for path in inputs], leave_out
        self._start = partial(start_of, format=format, columns=columns)
        self._reading = Reading.resumed(Request(format, columns), self.ledger, position)
        self._reading.request.tables = position.get("tables", True)
        self._tails: dict[_Inode, Tail] = {}
        self._settled: dict[_Inode, tuple[int, int]] = {}  # the size and time that need no look
        self._refused: dict[_Inode, float] = {}  # until when
        self._followed: list[str] = position.get("followed", [])
        for path in self._inputs:
            if str(path) not in self._followed:
                self._pass_over_history(path)
                self._followed.append(str(path))

    def batches(self) -> Batches:
        due = 0.0
        try:
            while True:
                try:
                    found, before = [], self.ledger.records
                    if (began := time.monotonic()) >= due:
                        changed = self._changed()
                        due = began + max(_SCAN, _SCAN_REST * (time.monotonic() - began))
                        found = self._in_order(changed)
                    yield from self._read_open()
                    for log in found:
                        yield from self._open(log)
                except (OverwrittenError, FileNotFoundError):  # rotated just now; list them again
                    due = 0.0
                if self.ledger.records == before:
                    yield QUIET
                    time.sleep(PAUSE)
        finally:
            for tail in self._tails.values():
                tail.close()

    def position(self) -> dict[str, Any]:
        tables = self._reading.request.tables
        return self._reading.position() | {"followed": self._followed, "tables": tables}

    def _pass_over_history(self, followed: Path) -> None:
        """A file's rotations from before it was first followed were not asked for."""
        if followed.is_dir():
            return
        live, bookmarks = identify(followed).fingerprint, self._reading.bookmarks
        for path in candidates(followed):
            old = identify(path).fingerprint if os.access(path, os.R_OK) else []
            if old and old[-1] not in live and not bookmarks.get(old).lines:
                bookmarks.advance(old, Bookmark(sys.maxsize if len(old) == HEAD else len(old)))

    def _changed(self) -> dict[_Inode, Path]:
        listed = {_inode(s := p.stat()): (p, s) for i in self._inputs for p in candidates(i)}
        require_room(len(listed))
        now = time.monotonic()
        self._settled = {inode: seen for inode, seen in self._settled.items() if inode in listed}
        self._refused = {i: t for i, t in self._refused.items() if i in listed and t > now}
        return {
            inode: path
            for inode, (path, stat) in listed.items()
            if inode not in self._tails
            and inode not in self._refused
            and self._settled.get(inode) != _version(stat)
            and not self._leave_out(path)
        }

    def _in_order(self, changed: dict[_Inode, Path]) -> list[Log]:
        ranked = []
        for inode, path in changed.items():
            try:
                log = identify(path)
            except (PermissionError, InputError) as error:
                self._refuse(inode, path, error)
                continue
            if not log.fingerprint or self._reading.is_finished(log):
                self._settled[_inode(log.stat)] = _version(log.stat)
                continue
            if (start := self._start(path)) is not None:
                self._reading.request.tables = False  # among flow logs, tables are strays
            fresh = not self._reading.bookmarks.get(log.fingerprint).lines
            rank = self._is_twin(log), fresh, path in self._inputs, start or log.stat.st_mtime
            ranked.append((rank, log))
        return [log for _, log in sorted(ranked, key=lambda item: item[0])]

    def _is_twin(self, log: Log) -> bool:
        """Whether it is an open log, compressed. That must be looked through, but can wait."""
        tails = self._tails.values()
        return log.packed and any(log.fingerprint[-1] in t.content.fingerprint for t in tails)

    def _open(self, log: Log) -> Iterator[pl.DataFrame]:
        inode, twin = _inode(log.stat), self._is_twin(log)
        try:
            if not log.lined:
                yield from self._reading.unlined(log)
            elif log.packed:
                yield from self._unpack(Tail(log, self._reading), twin)
            else:
                self._tails[inode] = Tail(log, self._reading)
                yield from self._read(inode)
                return
        except streams.DAMAGE as damage:
            if not twin:  # which is most likely still being written
                self._notify(f"{name_of(log.path)}: {cut_short(damage)}; waiting for the rest")
        except InputError as error:
            self._notify(f"passed over {name_of(log.path)}: {error}")
        self._settled[inode] = _version(log.stat)

    def _unpack(self, tail: Tail, twin: bool) -> Iterator[pl.DataFrame]:
        try:
            for frame in tail.read(ahead=not twin):
                yield frame
                if twin and frame is QUIET:
                    yield from self._read_open()
            yield from tail.finish()
        finally:
            tail.close()

    def _read_open(self) -> Iterator[pl.DataFrame]:
        for inode in list(self._tails):
            yield from self._read(inode)

    def _read(self, inode: _Inode) -> Iterator[pl.DataFrame]:
        tail, keep = self._tails[inode], False
        try:
            yield from tail.read()
            if not (keep := self._may_grow(tail)):
                self._settled[inode] = _version(tail.stat)
                yield from tail.finish()
        except InputError as error:
            self._settled[inode] = _version(tail.stat)
            self._refuse(inode, tail.log.path, error)
        finally:
            if not keep:
                self._tails.pop(inode).close()

    def _may_grow(self, tail: Tail) -> bool:
        """Closing a log loses nothing, but if it grows again it must be read up to its bookmark."""
        tails, path = self._tails.values(), tail.log.path
        if len(tails) > _MOST_OPEN and tail is min(tails, key=lambda tail: tail.stat.st_mtime):
            return False
        if (idle := time.time() - tail.stat.st_mtime) < _LINGER:
            return True
        in_place = path.exists() and os.path.samestat(path.stat(), tail.stat)
        return in_place and (idle < _IDLE or path in self._inputs)

    def _refuse(self, inode: _Inode, path: Path, error: Exception) -> None:
        self._refused[inode] = time.monotonic() + _RETRY
        name, why = name_of(path), str(getattr(error, "strerror", error))
        if self.ledger.skipped_files.get(name) != why:
            self.ledger.skipped_files[name] = why
            self._notify(f"passed over {name}: {why}")


def _inode(stat: os.stat_result) -> _Inode:
    return stat.st_dev, stat.st_ino


def _version(stat: os.stat_result) -> tuple[int, int]:
    return stat.st_size, stat.st_mtime_ns
