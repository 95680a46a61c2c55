"""Rotation, without a detector: the follower must yield each uid once, in order."""

import gzip
import json
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from eddyline.run.logs import follow
from eddyline.run.logs.follow import Follower

LIVE = Path("conn.log")


class Watcher:
    def __init__(self, followed=LIVE):
        self.followed, self.uids, self.notices = followed, [], []
        self._start({})

    def _start(self, position):
        self.source = Follower(
            [self.followed], None, None, position, self.notices.append, lambda path: False
        )
        self._batches = self.source.batches()

    def read(self, batches=None):
        """Until it has long been quiet, or for so many batches."""
        quiet = 0
        while quiet < 20 and batches != 0:
            records = next(self._batches)
            self.uids += records["uid"].to_list() if len(records) else []
            quiet, batches = (0 if len(records) else quiet + 1), batches and batches - 1
        return self.uids

    def restart(self):
        position = json.loads(json.dumps(self.source.position()))
        self._batches.close()
        self._start(position)


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    monkeypatch.setattr(follow, "PAUSE", 0)
    monkeypatch.setattr(follow, "_SCAN", 0)
    monkeypatch.setattr(follow, "_SCAN_REST", 0)


def append(data, path=LIVE):
    with path.open("ab") as file:
        file.write(data)


def compress(path):
    path.with_name(f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()


def rename(old, header):
    LIVE.rename(old)
    LIVE.write_bytes(header)


def rename_and_compress(old, header):
    rename(old, header)
    compress(old)


def copy_and_truncate(old, header):
    shutil.copy(LIVE, old)
    LIVE.write_bytes(header)


def copy_truncate_and_compress(old, header):
    copy_and_truncate(old, header)
    compress(old)


def truncate_under_the_writer(old, header):
    copy_and_truncate(old, b"")


def truncate_and_leave_a_hole(old, header):
    copy_and_truncate(old, bytes(LIVE.stat().st_size))


WITH_HEADER = [rename, rename_and_compress, copy_and_truncate, copy_truncate_and_compress]
ROTATIONS = [*WITH_HEADER, truncate_under_the_writer, truncate_and_leave_a_hole]


@pytest.mark.parametrize("rotate", ROTATIONS)
@pytest.mark.parametrize("down", [False, True])
@pytest.mark.parametrize("size", [3, 400])
def test_a_rotation_loses_and_doubles_nothing(log, rotate, down, size):
    LIVE.write_bytes(log.text(0, size))
    (watcher := Watcher()).read()
    if down:
        watcher.restart()
    append(log.body(size, 2 * size))
    rotate(Path("conn.log.1"), log.header)
    append(log.body(2 * size, 5 * size))  # longer than what it replaced
    assert watcher.read() == log.uids[: 5 * size]
    watcher.restart()
    assert watcher.read() == log.uids[: 5 * size]
    assert not watcher.notices


STEPS = st.integers(1, 300) | st.sampled_from(["read", "read once", "restart", *WITH_HEADER])


@given(st.lists(STEPS, min_size=5, max_size=15))
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_any_order_of_writes_rotations_and_restarts(log, tmp_path_factory, steps):
    os.chdir(tmp_path_factory.mktemp("steps"))
    LIVE.write_bytes(log.header)
    watcher, written = Watcher(), 0
    for number, step in enumerate(steps):
        if isinstance(step, int):
            append(log.body(written, written := written + step))
        elif step == "restart":
            watcher.restart()
        elif isinstance(step, str):
            watcher.read(1 if step == "read once" else None)
        else:
            step(Path(f"conn.log.{99 - number}"), log.header)
    assert sorted(watcher.read()) == sorted(log.uids[:written])


def test_a_half_written_line_waits_for_its_end(log):
    LIVE.write_bytes(log.header[:20])
    (watcher := Watcher()).read()
    append(log.text(0, 2)[20:-1])
    assert watcher.read() == log.uids[:1]
    watcher.restart()
    assert watcher.read() == log.uids[:1]
    append(b"\n")
    assert watcher.read() == log.uids[:2]
    assert watcher.source.ledger.rejected == 0


def test_a_writer_may_go_on_with_the_renamed_file(log):
    LIVE.write_bytes(log.text(0, 10))
    (watcher := Watcher()).read()
    rename(old := Path("elsewhere"), log.header)
    watcher.read()
    append(log.body(10, 20), old)
    append(log.body(20, 30))
    assert watcher.read() == log.uids[:30]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_copy_that_is_still_being_written_is_not_new(log, pack):
    LIVE.write_bytes(log.text(0, 1000))
    (watcher := Watcher()).read()
    whole = pack(log.text(0, 1000))
    for length in 1, 5, 2000, len(whole) // 2, len(whole):
        Path("conn.log.1").write_bytes(whole[:length])
        assert watcher.read() == log.uids[:1000]
    assert not watcher.notices


def test_rotations_from_before_the_first_run_are_left_alone(log):
    Path("conn.log.2").write_bytes(log.text(0, 500))
    Path("conn.log.1").write_bytes(log.text(500, 510))
    LIVE.write_bytes(log.text(510, 520))
    (watcher := Watcher()).read()
    compress(Path("conn.log.2"))
    watcher.restart()
    assert watcher.read() == log.uids[510:520]


def test_a_zeek_folder_that_rotated_thrice_while_we_were_down(log):
    for folder in "spool", "logs/2024-03-04":
        Path(folder).mkdir(parents=True)
    Path("logs/current").symlink_to("../spool")
    Path("spool/stderr.log").write_text("listening on eth0\n")
    (live := Path("spool/conn.log")).write_bytes(log.text(0, 300))
    (watcher := Watcher(Path("logs"))).read()
    watcher.restart()
    for hour, start in ("23", 0), ("00", 600), ("01", 1200):
        archived = Path(f"logs/2024-03-04/conn.{hour}:00:00.log.gz")
        archived.write_bytes(gzip.compress(log.text(start, start + 600) + b"#close\tnow\n"))
    live.write_bytes(log.text(1800, 2000))
    assert watcher.read() == log.uids[:2000]


def test_a_short_table_is_read_as_it_grows():
    LIVE.write_text("uid,size\n" + "".join(f"a{number},{number}\n" for number in range(120)))
    assert len((watcher := Watcher()).read()) == 120
    rename(Path("conn.log.1"), b"uid,size\nb,7\n")
    assert watcher.read()[120:] == ["b"]


def test_many_files_and_a_bad_one(log, monkeypatch):
    monkeypatch.setattr(follow, "_MOST_OPEN", 3)
    for number in range(8):
        Path(f"{number}.log").write_bytes(log.text(100 * number, 100 * number + 100))
    Path("notes.txt").write_text("nothing to see here\n" * 2000)
    watcher = Watcher(Path())
    assert watcher.read() == log.uids[:800]
    append(log.body(800, 810), Path("0.log"))
    assert watcher.read() == log.uids[:810]
    assert ["notes.txt" in notice for notice in watcher.notices] == [True]
