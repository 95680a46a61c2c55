import subprocess
import sys
import time
from typing import NamedTuple

import polars as pl
import pytest
from typer.testing import CliRunner

from eddyline.cli.app import app
from eddyline.simulate import Office, write_zeek


class Log(NamedTuple):
    header: bytes
    lines: list[bytes]
    uids: list[str]

    def text(self, start=0, end=None):
        return self.header + self.body(start, end)

    def body(self, start=0, end=None):
        return b"".join(self.lines[start:end])


@pytest.fixture(scope="session")
def log(tmp_path_factory):
    """A small office's Zeek log, with the beginning of each attack."""
    early = pl.int_range(pl.len()).over("label") < 300
    flows = Office(hosts=6, days=2).flows().filter(early | (pl.col("label") == "benign"))
    write_zeek(flows, path := tmp_path_factory.mktemp("log") / "conn.log")
    lines = path.read_bytes().splitlines(keepends=True)
    return Log(b"".join(lines[: -len(flows)]), lines[-len(flows) :], flows["uid"].to_list())


@pytest.fixture(scope="session")
def detect():
    """The command, in this process. Gives its standard error."""

    def detect(*arguments):
        result = CliRunner().invoke(app, ["detect", *map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        return result.stderr

    return detect


@pytest.fixture(scope="session")
def unbroken(log, detect, tmp_path_factory):
    """The scores and incidents of one pass with no state."""
    folder = tmp_path_factory.mktemp("unbroken")
    (folder / "conn.log").write_bytes(log.text())
    detect(folder / "conn.log", "--scores", folder / "s.csv", "--incidents", folder / "i.jsonl")
    assert (folder / "i.jsonl").read_text().count("\n") > 3
    return (folder / "s.csv").read_text(), (folder / "i.jsonl").read_text()


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def spawn(tmp_path):
    """The command, in another process, with its standard error in the file `stderr`."""
    started = []

    def spawn(*arguments, **options):
        command = [sys.executable, "-m", "eddyline", "detect", *arguments]
        with (tmp_path / "stdout").open("wb") as out, (tmp_path / "stderr").open("wb") as err:
            started.append(subprocess.Popen(command, stdout=out, stderr=err, **options))
        return started[-1]

    yield spawn
    for process in started:
        with process:
            process.kill()


@pytest.fixture(scope="session")
def eventually():
    def eventually(condition):
        deadline = time.monotonic() + 180  # room to compile on a busy machine
        while not (result := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return result

    return eventually
