import contextlib
import io
import json
import zipfile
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
        {"array": "missing", "form": ["<f8", 1]},
        {"array": "pickled", "form": ["|O", 1]},
        {"frame": {"array": "junk", "form": ["|u1", 64]}},
        {"frame": 7},
        {"generator": {"bit_generator": "PCG64", "state": {"state": -1, "inc": 1}}},
        {"unheard of": 1},
    ],
    ids=str,
)
def test_only_known_classes_and_plain_arrays_are_built(value):
    arrays = {"pickled": np.array([{}], dtype=object), "junk": np.ones(64, "u1")}
    with pytest.raises(InputError, match="damaged"):
        read(with_manifest({"version": 1, "value": value}, **arrays))


@pytest.mark.parametrize(
    ("sound", "changed"),
    [
        (b"(2, 3)", b"(3, 2)"),
        (b"(2, 3)", b"(1, 3)"),
        (b"(2, 3)", b"((2, 3"),
        (b"<f8", b"<i8"),
        (b"<f8", b",f8"),
        (b"(2, 3), }" + b" " * 15, b"(2, 3000000000000000), }"),
    ],
)
def test_an_array_that_changed_form_is_refused_though_its_checksum_holds(sound, changed):
    source = zipfile.ZipFile(io.BytesIO(written(Box(np.ones((2, 3))))))
    with zipfile.ZipFile(file := io.BytesIO(), "w") as repacked:
        repacked.writestr("manifest.npy", source.read("manifest.npy"))
        repacked.writestr("0.npy", source.read("0.npy").replace(sound, changed))
    with pytest.raises(InputError, match="damaged"):
        read(file.getvalue())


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
