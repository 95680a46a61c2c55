"""State folders for the tests of the pages and commands, made by the real `detect`."""

import functools
import shutil

import polars as pl
import pytest
from typer.testing import CliRunner

from eddyline.cli.app import app
from eddyline.simulate import Office
from eddyline.store import Query, Store

MARKUP = "</template></script><img src=x onerror=alert(1)>\"'><b id=planted>{{7*7}}[red]=1+1"
CONTROLS = "\x1b[2J\x07\u202e"
SPELLED = r"\x1b[2J\x07\u202e"


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@functools.cache
def office():
    """Every text field of the scan is hostile, and so is the service of trusted NTP."""
    flows = Office(12, 2, attacks=["fast-scan", "exfiltration", "password-guessing"]).flows()
    scan, hostile = pl.col("label") == "fast-scan", pl.lit(CONTROLS + MARKUP)
    return flows.with_columns(
        service=pl.when(scan | (pl.col("service") == "ntp")).then(hostile).otherwise("service"),
        uid=pl.when(scan).then(pl.col("uid") + hostile).otherwise("uid"),
    )


@functools.cache
def _detected(base):
    (folder := base / "detected-office").mkdir()
    office().write_parquet(folder / "flows.parquet")
    run("detect", folder / "flows.parquet", "--state", folder / "state")
    return folder / "state"


@pytest.fixture
def state(tmp_path, tmp_path_factory):
    return shutil.copytree(_detected(tmp_path_factory.getbasetemp()), tmp_path / "state")


@pytest.fixture
def store(state):
    with Store(state) as store:
        yield store


def of_kind(store, kind):
    return store.incidents.find(Query(kind=kind))[0].incident
