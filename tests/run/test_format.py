"""A state folder of format 1 must stay readable. To make the fixture anew, which is right only
until that format is released: python -m tests.run.test_format"""

import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from eddyline.cli.detect import detect as run_detect
from eddyline.detect.feedback.verdict import Verdict
from eddyline.simulate import Office, write_zeek
from eddyline.store import Store

FIXTURE = Path(__file__).with_name("state-1.tar.xz")
READ, UNREAD = 900, 300  # records of the fixture's log


def test_format_1_resumes(detect):
    with tarfile.open(FIXTURE) as fixture:
        for name in "conn.log", "state.sqlite":
            Path(name).write_bytes(fixture.extractfile(name).read())
    with Store(".") as store:
        before = store.incidents.find()
        assert store.verdicts.all() == [before[0].verdict] == store.detector().verdicts
        assert sum(stretch.records for stretch in store.timeline().stretches) == READ
    Path("c.toml").write_text("retention_days = inf")
    detect("conn.log", "--state", ".", "--scores", "s.csv", "--config", "c.toml")
    scores = pl.read_csv("s.csv")
    assert scores["row"].to_list() == list(range(READ, READ + UNREAD))
    assert scores["alert"].any()
    assert not scores["warmup"].any()
    with Store(".") as store:
        assert store.incidents.get(before[0].incident.id).verdict == before[0].verdict


def make_fixture(folder):
    """A thin sample of three days, so that the unread part spans several refreshes of the model."""
    flows = Office(hosts=2, days=3).flows()
    flows = flows.filter(
        (pl.col("label") == "benign") | (pl.int_range(pl.len()).over("label") < 99)
    )
    flows = flows.gather_every(len(flows) // (READ + UNREAD)).head(READ + UNREAD)
    write_zeek(flows[:READ], log := folder / "conn.log")
    run_detect([str(log)], warmup=300, state=folder)
    with Store(folder) as store:
        store.verdicts.put(Verdict.on(store.incidents.find()[0].incident, "malicious"))
    run_detect([str(log)], state=folder)
    write_zeek(flows, log)
    with tarfile.open(FIXTURE, "w:xz") as fixture:
        for name in "conn.log", "state.sqlite":
            entry = tarfile.TarInfo(name)
            entry.size = (folder / name).stat().st_size
            with (folder / name).open("rb") as file:
                fixture.addfile(entry, file)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        make_fixture(Path(folder))
