import numba
import pytest

from eddyline.cli.terminal import announcing_compilation


def kernel():
    return 1


@pytest.mark.parametrize(("cache", "told"), [(True, "happens once"), (False, "NUMBA_CACHE_DIR")])
def test_compiling_is_said_to_happen_once_only_if_it_is_kept(
    cache, told, capsys, monkeypatch, tmp_path
):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    started = []
    with announcing_compilation(lambda: started.append(True)):
        numba.njit(cache=cache)(kernel)()
    assert bool(started) == cache
    assert told in capsys.readouterr().err
