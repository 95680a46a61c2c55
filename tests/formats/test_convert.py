import subprocess
import sys

import polars as pl
from polars.testing import assert_frame_equal

from eddyline.flow import FLOW_SCHEMA
from eddyline.simulate import write_zeek


def convert(*arguments, piped=b""):
    command = [sys.executable, "-c", "from eddyline.cli.app import main; main()", "convert"]
    done = subprocess.run([*command, *arguments], input=piped, capture_output=True)
    return done.returncode, done.stderr.decode()


def test_standard_input_to_parquet(traffic, tmp_path):
    write_zeek(traffic, tmp_path / "log", labels=True)
    piped = (tmp_path / "log").read_bytes() + b"cut\tshort"
    status, said = convert("-", "-o", tmp_path / "out.parquet", piped=piped)
    assert status == 0
    assert f"standard input:{traffic.height + 8}: 2 fields, not 22" in said
    assert_frame_equal(pl.read_parquet(tmp_path / "out.parquet"), traffic[FLOW_SCHEMA.names()])


def test_unusable_input_leaves_the_output_alone(tmp_path):
    (output := tmp_path / "out.csv").write_text("a,b\n1,2\n")
    assert convert("-", "-o", output) == (2, "eddyline: standard input: is empty\n")
    status, said = convert(output, "-o", output)
    assert (status, "would overwrite an input" in said) == (2, True)
    assert output.read_text() == "a,b\n1,2\n"
