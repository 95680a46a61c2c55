import contextlib
import io
import json
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from eddyline import archive
from eddyline.archive import Archivable, storable
from eddyline.errors import InputError


@storable("test-pair")
class Pair(NamedTuple):
    left: object
    right: object


@storable("test-box")
class Box(Archivable):
    def __init__(self, content):
        self.content = content


@storable("test-crate")
class Crate(Archivable):
    pass


def written(value):
    file = io.BytesIO()
    archive.write(value, file)
    return file.getvalue()


def read(data):
    return archive.read(io.BytesIO(data))


def with_manifest(manifest, **arrays):
    file = io.BytesIO()
    np.savez(file, manifest=np.frombuffer(json.dumps(manifest).encode(), "u1"), **arrays)
    return file.getvalue()


@pytest.mark.parametrize(
    "value",
    [
        *(None, True, 2**100, 0.1, -0.0, float("nan"), -float("inf"), "größe"),
        [1, (2, [3]), ()],
        {1: "a", (2, "b"): {"class": "test-box", "fields": {}}},
        Pair(Pair(1, 2), [None]),
    ],
    ids=repr,
)
def test_plain_values_come_back_with_their_types(value):
    assert repr(read(written(value))) == repr(value)


@pytest.mark.parametrize(
    "array",
    [
        np.arange(6, dtype=np.float32).reshape(2, 3),
        np.zeros((0, 4), np.int64),
        np.array(["tcp", None], dtype=object),
        np.ones(2, dtype=[("core", "?"), ("weight", "f8")]),
    ],
)
def test_arrays_come_back_writable(array):
    loaded = read(written(array))
    assert_array_equal(loaded, array, strict=True)
    assert loaded.flags.writeable


def test_a_generator_continues_its_sequence():
    random = np.random.default_rng(0)
    random.integers(9, dtype=np.uint32)  # leaves half a draw in hand
    assert_array_equal(read(written(random)).integers(9, size=9), random.integers(9, size=9))


def test_a_failed_save_keeps_the_old_file_and_leaves_nothing_else(tmp_path):
    path = tmp_path / "model"
    Box(1).save(path)
    with pytest.raises(TypeError, match="a set cannot be saved"):
        Box({2}).save(path)
    assert Box.load(path).content == 1
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_of_another_class_is_refused(tmp_path):
    Box(1).save(tmp_path / "model")
    with pytest.raises(InputError, match="holds a Box, not a Crate"):
        Crate.load(tmp_path / "model")


def test_a_newer_format_is_refused_as_such():
    with pytest.raises(InputError, match="newer Eddyline"):
        read(with_manifest({"version": archive.VERSION + 1, "value": {"unheard of": 1}}))


@pytest.mark.parametrize(
    "value",
    [
        {"class": "no-such-class", "fields": {}},
        {"class": "test-pair", "fields": {"left": 1}},
        {"array": "missing"},
        {"array": "pickled"},
        {"unheard of": 1},
    ],
    ids=str,
)
def test_only_known_classes_and_plain_arrays_are_built(value):
    with pytest.raises(InputError, match="damaged"):
        read(with_manifest({"version": 1, "value": value}, pickled=np.array([{}], dtype=object)))


def test_a_file_cut_short_anywhere_is_refused():
    data = written(Box(np.arange(5.0)))
    for length in range(len(data)):
        with pytest.raises(InputError, match="damaged"):
            read(data[:length])


@pytest.mark.parametrize("bits", [0x01, 0x08, 0x80])
def test_a_changed_byte_is_refused_or_harmless(bits, tmp_path):
    content, path = np.arange(1000.0), tmp_path / "model"
    data = written(Box(content))
    for place in [*range(700), *range(len(data) - 200, len(data))]:
        path.write_bytes(data[:place] + bytes([data[place] ^ bits]) + data[place + 1 :])
        with contextlib.suppress(InputError):
            assert_array_equal(Box.load(path).content, content, strict=True)
