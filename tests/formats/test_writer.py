import polars as pl
import pytest
from polars.testing import assert_frame_equal

from eddyline.errors import InputError
from eddyline.formats import TableWriter, read_flows, writer

both = pytest.mark.parametrize("name", ["out.csv", "out.parquet"])


def write(path, frames, then=None):
    with TableWriter(path) as table:
        for frame in frames:
            table.write(frame)
        if then:
            raise then


@both
def test_flows_come_back_exactly(traffic, tmp_path, monkeypatch, name):
    monkeypatch.setattr(writer, "ROW_GROUP", 100)
    write(tmp_path / name, traffic.iter_slices(70))
    assert_frame_equal(read_flows(tmp_path / name), traffic, check_exact=True)
    assert [file.name for file in tmp_path.iterdir()] == [name]


@both
def test_a_failure_keeps_the_old_file_or_the_new_rows(traffic, tmp_path, name):
    (path := tmp_path / name).write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write(path, [traffic.clear()], then=KeyboardInterrupt)
    assert path.read_text() == "old"
    with pytest.raises(KeyboardInterrupt):
        write(path, [traffic.head(3)], then=KeyboardInterrupt)
    assert read_flows(path).height == 3


def test_text_cannot_become_a_formula(tmp_path):
    risky, safe = ["=1+1", "+a", "-2+3", "@x", " =1", "\tx"], ["-", "-1.5", "a=b", None]
    write(tmp_path / "out.csv", [pl.DataFrame({"=name": risky + safe}).with_columns(n=-1)])
    back = pl.read_csv(tmp_path / "out.csv")
    assert back["'=name"].to_list() == [f"'{text}" for text in risky] + safe
    assert set(back["n"]) == {-1}


def test_refusals(tmp_path):
    (source := tmp_path / "in.csv").touch()
    (tmp_path / "link.csv").symlink_to(source)
    causes = {"out.xlsx": "must end in", "absent/out.csv": "folder", "link.csv": "overwrite"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            TableWriter(tmp_path / name, [source])
