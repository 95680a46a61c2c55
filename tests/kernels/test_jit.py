import os
import subprocess
import sys

import pytest

KERNEL = """
from eddyline.kernels.jit import jit
from sample.middle import middle

@jit
def kernel():
    return middle()
"""
MIDDLE = """
from eddyline.kernels.jit import step
from sample import constants

@step
def middle():
    return constants.ANSWER
"""
TYPED = """
from collections import namedtuple
from eddyline.kernels.jit import jit

Pair = namedtuple("Pair", "first second")

@jit
def first(pair):
    return pair.first

kernel = lambda: first(Pair(1, 2.0))
kernel.stats = first.stats
"""


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "sample"
    folder.mkdir()
    sources = {"__init__": "", "kernel": KERNEL, "middle": MIDDLE, "constants": "ANSWER = 1"}
    for name, text in sources.items():
        (folder / f"{name}.py").write_text(text)
    return folder


def answer_and_cache_hits(package, **environment):
    program = "from sample.kernel import kernel; print(kernel(), len(kernel.stats.cache_hits))"
    environment = os.environ | {"NUMBA_CACHE_DIR": ""} | environment
    command = [sys.executable, "-B", "-c", program]
    return subprocess.check_output(command, cwd=package.parent, env=environment, text=True).split()


def test_the_cache_is_used_until_an_indirectly_imported_file_changes(package):
    assert answer_and_cache_hits(package) == ["1", "0"]
    assert answer_and_cache_hits(package) == ["1", "1"]
    (package / "constants.py").write_text("ANSWER = 2")
    assert answer_and_cache_hits(package) == ["2", "0"]


def test_runs_without_a_writable_cache_folder(package):
    blocked = package / "__pycache__"
    blocked.write_text("a file where the folder would go")
    homeless = {"HOME": str(blocked), "XDG_CACHE_HOME": str(blocked)}
    assert answer_and_cache_hits(package, **homeless) == ["1", "0"]


def test_a_cache_that_names_a_class_which_has_gone_is_only_stale(package):
    for name in "Before", "After":
        (package / "kernel.py").write_text(TYPED.replace("Pair", name))
        assert answer_and_cache_hits(package) == ["1", "0"]
