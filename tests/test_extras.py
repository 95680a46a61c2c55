"""`.ci/wheel` runs one of these commands, from a real installation."""

import importlib
import shlex
import sys

import pytest

from eddyline import InputError


@pytest.mark.parametrize(
    ("module", "library", "extra"),
    [
        ("eddyline.river", "river", "river"),
        ("eddyline.run.kafka", "confluent_kafka", "kafka"),
        ("eddyline.run.metrics", "prometheus_client", "web"),
        ("eddyline.spark", "pyspark", "spark"),
        ("eddyline.web", "uvicorn", "web"),
    ],
)
def test_a_missing_extra_gives_the_command_that_installs_it(module, library, extra, monkeypatch):
    listed = ["numpy>=2", f"{library}>=1; extra == '{extra}'", "pytest; extra == 'dev'"]
    monkeypatch.setattr("importlib.metadata.requires", lambda _: listed)
    for name in [name for name in sys.modules if name.startswith((module, library))]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ImportError, match=f"the {extra} extra") as error:
        importlib.import_module(module)
    assert isinstance(error.value, InputError)
    command = shlex.split(str(error.value).partition("run: ")[2])
    assert command == [sys.executable, "-m", "pip", "install", f"{library}>=1"]
