"""`detect` and `evaluate` in one pass, with no state."""

import gzip
import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from eddyline import Detector, Incident, read_flows
from eddyline.cli.app import main
from eddyline.simulate import write_zeek
from tests.detect.traffic import alike, office, ordinary, run


@pytest.fixture
def eddyline(tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder, and returns its status, output and diagnostics."""
    monkeypatch.chdir(tmp_path)

    def command(line):
        monkeypatch.setattr(sys, "argv", ["eddyline", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return command


@pytest.fixture
def table(eddyline):
    parts = {"ok": ordinary(1000, seed=1), "flood": alike(200)}
    table = pl.concat(part.with_columns(truth=pl.lit(name)) for name, part in parts.items())
    table.write_csv("table.csv")
    ordinary(2000).write_csv("normal.csv")
    return table


@pytest.mark.parametrize("scores", ["scores.csv", "scores.parquet"])
def test_a_zeek_log_gives_the_librarys_scores_and_incidents(eddyline, scores):
    write_zeek(office(hosts=10, attacks=("fast-scan",))[1], "conn.log")
    status, out, err = eddyline(f"detect conn.log --scores {scores} --incidents found.jsonl")
    detector, expected = run(read_flows("conn.log"))
    assert status == 0
    read = pl.read_csv if scores.endswith("csv") else pl.read_parquet
    assert_frame_equal(read(scores), expected, check_exact=True)
    lines = Path("found.jsonl").read_text().splitlines()
    assert list(map(Incident.from_json, lines)) == detector.incidents()
    assert detector.incidents()[0].id in out
    assert "Port scan" in out
    assert f"{len(expected):,} records scored" in err


def test_a_baseline_and_the_config_file_reach_the_detector(eddyline, table):
    Path("vote.toml").write_text('members = ["peaks", "clique", "kmeans"]\nlambda = 2\ntheta = 0.2')
    eddyline(
        "detect table.csv --baseline normal.csv --ignore truth --config vote.toml --scores s.csv"
    )
    detector = Detector(members=["peaks", "clique", "kmeans"], lambda_=2, theta=0.2)
    assert_frame_equal(pl.read_csv("s.csv"), detector.fit(ordinary(2000)).process(table))


def test_a_bad_line_is_counted_and_named(eddyline, table):
    lines = Path("table.csv").read_text().splitlines()
    lines[5], lines[9] = "1,2", "nan,1,1,dns,ok"
    Path("table.csv").write_text("\n".join(lines))
    status, _, err = eddyline("detect table.csv --warmup 100 --scores s.csv")
    assert status == 0
    assert all(text in err for text in ("table.csv:6: ", "table.csv:10: ", "2 rejected"))
    assert pl.read_csv("s.csv")["warmup"].to_list() == [True] * 100 + [False] * 1098


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("detect missing.csv", "missing.csv: No such file"),
        ("detect empty", "empty"),
        ("detect binary", "binary"),
        ("detect table.csv --baseline other.csv", "'size' is missing"),
        ("detect table.csv --ignore truht", "cannot ignore 'truht'"),
        ("detect table.csv --warmup 0", "warmup must be"),
        ("detect table.csv --home-net office", "not a network"),
        ("detect table.csv --config none.toml", "none.toml"),
        ("detect table.csv --scores table.csv", "overwrite an input"),
        ("detect table.csv --incidents table.csv", "overwrite an input"),
        ("evaluate table.csv --label class", "no column 'class'"),
        ("evaluate table.csv --label truth", "no label means normal"),
    ],
)
def test_unusable_input_exits_2_with_the_cause(eddyline, table, arguments, message):
    before = Path("table.csv").read_bytes()
    Path("empty").touch()
    Path("binary").write_bytes(gzip.compress(before)[20:])
    Path("other.csv").write_text("size,kind\n1,a\n2,b\n")
    status, _, err = eddyline(arguments)
    assert status == 2
    assert message in err
    assert Path("table.csv").read_bytes() == before


def test_text_from_a_log_stays_text_in_the_terminal(eddyline, table):
    hostile = "\x1b]0;title\x07[bold]x[/nothing]"
    ordinary(1).with_columns(service=pl.lit(hostile)).write_csv("odd.csv")
    status, out, _ = eddyline("detect odd.csv --baseline normal.csv")
    assert status == 0
    assert "[bold]x[/nothing]" in out
    assert "\x1b" not in out


def test_evaluate_hides_the_label_and_reports_each_kind(eddyline, table):
    arguments = "evaluate table.csv --label truth --normal ok"
    result = json.loads(eddyline(f"{arguments} --warmup 1000 --json")[1])
    scores = Detector(warmup=1000).process(table.drop("truth"))
    assert result["false_positive_rate"] == scores["alert"][:1000].mean()
    assert (result["roc_auc"], result["detection_rate"], result["attacks"]) == (1, 1, 200)
    out = eddyline(f"{arguments} --baseline normal.csv")[1]
    assert "flood 200 100.0%" in " ".join(out.split())


def test_an_incident_marked_benign_leaves_the_closing_table(eddyline, table):
    command = "detect table.csv --baseline normal.csv --state state --incidents found.jsonl"
    out = eddyline(command)[1]
    flood = Incident.from_json(Path("found.jsonl").read_text().splitlines()[0]).id
    assert flood in out
    eddyline(f"feedback --state state {flood} benign")
    assert flood not in eddyline(command)[1]
    assert flood in Path("found.jsonl").read_text()


def test_help_loads_nothing_heavy():
    program = "import sys, eddyline.cli.app; print({'numba', 'polars', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
