import subprocess
import sys

import numba

from eddyline.cli.compiling import compiling_on_two_cores


def kernel(value):
    return value


def test_compiling_starts_one_process_that_does_not_outlive_it(monkeypatch, tmp_path):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    started, start = [], subprocess.Popen

    def record(*arguments, **options):
        started.append(start(*arguments, **options))
        return started[-1]

    monkeypatch.setattr(subprocess, "Popen", record)
    with compiling_on_two_cores():
        assert not started
        for number in 1, 1.0:
            numba.njit(cache=True)(kernel)(number)
    [other] = started
    assert other.returncode is not None
    assert subprocess.run(other.args, check=False).returncode == 0
    assert other.args[0] == sys.executable
